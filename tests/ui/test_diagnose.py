import io

import numpy as np
import pytest
from gradio_client import Client, handle_file
from PIL import ExifTags, Image
from playwright.sync_api import expect

import leafdemo
from benchmarks.server import serving
from benchmarks.visitor import Visitor
from leafdemo.models.pinned import weights_of
from leafdemo.photos.loading import load_photo
from tests import drawn
from tests.stand_in_hub import StandInHub
from tests.ui.actions import diagnose, download, named, press


def test_a_diseased_and_a_healthy_leaf(page, rusty, healthy):
    diagnose(page, rusty)
    answer = page.locator("#answer")
    expect(answer.locator(".verdict h2")).to_have_text("Unhealthy: rust")
    named(page, "crop").select_option("bean")
    expect(answer).to_contain_text("On bean: bean rust")
    expect(page.locator(".advice")).to_contain_text("What to do about bean rust")
    expect(page.locator(".why img")).to_be_visible()
    report = download(page, "Printable report").read_text()
    assert "Unhealthy: rust" in report and 'src="http' not in report
    named(page, "crop").select_option("another crop")
    expect(answer).not_to_contain_text("On bean")
    diagnose(page, healthy)
    expect(answer.locator(".verdict h2")).to_have_text("Looks healthy")


def test_a_doubtful_crop_is_a_question_that_one_tap_answers(page, data):
    photos = sorted(data.glob("outside/maize/validation/*/*"))
    diagnose(page, next(p for p in photos if leafdemo.diagnose(p).suggested_crop == "maize"))
    expect(page.locator("#crop-question")).to_contain_text("Is this maize?")
    press(page, "Yes, maize")
    expect(named(page, "crop")).to_have_value("maize")
    expect(page.locator("#crop-question")).to_be_hidden()


def test_a_bad_file_is_named_and_replaces_nothing_and_heic_is_shown(page, rusty, tmp_path):
    load_photo(rusty).save(tmp_path / "IMG_1.HEIC", quality=90)
    diagnose(page, tmp_path / "IMG_1.HEIC")
    page.wait_for_function("document.querySelector('#diagnose .shot').naturalWidth === 256")
    (tmp_path / "cut.jpg").write_bytes(rusty.read_bytes()[:3000])
    page.set_input_files("#diagnose-photo", tmp_path / "cut.jpg")
    expect(page.locator("#toast")).to_contain_text("cut off")
    expect(page.locator("#answer .verdict h2")).to_have_text("Unhealthy: rust")


BROWSERS = {
    "usual": "",
    "no decoder": "delete window.ImageDecoder",
    "noisy canvas": """OffscreenCanvasRenderingContext2D.prototype.getImageData =
        (x, y, width, height) => new ImageData(width, height)""",
}


@pytest.mark.parametrize("browser", BROWSERS)
def test_a_phone_photo_travels_reduced_to_what_the_server_would_decode(
    page, server, rusty, tmp_path, browser
):
    exif = Image.Exif()
    exif[ExifTags.Base.Orientation] = 6
    Image.open(rusty).resize((4032, 3024)).save(path := tmp_path / "1.jpg", quality=98, exif=exif)
    page.evaluate(f"() => {{ {BROWSERS[browser]} }}")
    diagnose(page, path)
    sent = max(server.folder.rglob("*.photo"), key=lambda file: file.stat().st_mtime).read_bytes()
    assert (len(sent) < path.stat().st_size / 4) == (browser != "noisy canvas")
    difference = np.abs(np.asarray(load_photo(sent), int) - np.asarray(load_photo(path))).mean()
    assert difference <= (2 if browser == "no decoder" else 0)


def test_the_clipboard_and_the_camera(page, rusty):
    expect(page.locator("#diagnose .strip")).to_be_visible()
    load_photo(rusty).save(copied := io.BytesIO(), "PNG")
    page.evaluate(
        """(bytes) => {
            const clipboardData = new DataTransfer();
            clipboardData.items.add(new File([new Uint8Array(bytes)], "image.png"));
            document.dispatchEvent(new ClipboardEvent("paste", {clipboardData}));
        }""",
        list(copied.getvalue()),
    )
    expect(page.locator("#answer .verdict h2")).to_have_text("Unhealthy: rust")
    press(page, "Use the camera")
    page.wait_for_function("document.querySelector('#camera video').videoWidth")
    press(page, "Take the photo")  # of Chromium's test pattern
    expect(page.locator("#answer .verdict h2")).to_have_text("No leaf found")


def test_without_the_hub_there_are_drawings_and_a_reason_and_later_an_answer(visit, tmp_path):
    backbone = leafdemo.load_model("mobilenetv2").architecture.backbone
    weights = weights_of(backbone)
    stand_in = StandInHub(tmp_path / "hub")
    stand_in.refusing = 407
    offline = {
        "HF_ENDPOINT": stand_in.url,
        "HF_HUB_CACHE": str(tmp_path / "hf"),
        "LEAFDEMO_DATA": "",
    }
    with serving(tmp_path, **offline) as server:
        page = visit(server.url)
        expect(page.locator("#diagnose")).to_contain_text("These are drawings")
        named(page, "model").select_option("mobilenetv2")
        page.locator("#diagnose .strip button").first.click()
        expect(page.locator("#answer")).to_contain_text("try again")
        (stand_in.repo(backbone.repo) / "model.safetensors").symlink_to(weights)
        stand_in.refusing = 0
        press(page, "Try again")
        expect(page.locator("#answer .verdict")).to_be_visible()
    stand_in.shutdown()


def test_several_leaves_of_one_plant(page, rusty, healthy):
    diagnose(page, healthy)
    page.set_input_files("#diagnose-leaves", rusty)
    expect(page.locator("#answer .verdict")).to_contain_text("Clearly unhealthy leaves: 1 of 2")
    expect(page.locator("#leaves button")).to_have_count(2)


def test_both_endpoints_answer_as_python_does(url, rusty, tmp_path):
    client, expected = Client(url, verbose=False, analytics_enabled=False), leafdemo.diagnose(rusty)
    assert (
        client.predict(handle_file(rusty), api_name="/diagnose")
        == {"file": rusty.name} | expected.to_json()
    )
    assert Visitor(url).post(rusty) == {"file": "photo"} | expected.to_json()
    other = client.predict(handle_file(rusty), "simplecnn", "bean", api_name="/diagnose")
    form = {"files": {"photo": rusty.read_bytes()}, "data": {"model": "simplecnn", "crop": "bean"}}
    assert Visitor(url).http.post("/diagnose", **form).json() | {"file": rusty.name} == other
    assert other["labels"] == leafdemo.diagnose(rusty, "simplecnn").to_json()["labels"]
    (tmp_path / "notes.jpg").write_text("hello")
    refused = client.predict(handle_file(tmp_path / "notes.jpg"), api_name="/diagnose")
    assert refused["error"].startswith("not a photo")
    client.close()


def test_a_shared_link_shows_the_page_with_a_hosted_model_and_a_code(visit, tiny_run, tmp_path):
    command = ("tests.ui.stubbed_tunnel", "serve", "--share", "--model", str(tiny_run))
    with serving(tmp_path, module=command) as server:
        page = visit(server.url)
        diagnose(page, drawn.save(drawn.leaf("rust", 99), tmp_path / "leaf.jpg"))
        expect(page.locator("#answer .verdict h2")).to_have_text("Unhealthy: rust")
        expect(named(page, "model")).to_have_value("hosted")
        press(page, "Open on a phone")
        expect(page.locator("#room")).to_contain_text("https://stub.gradio.live")
