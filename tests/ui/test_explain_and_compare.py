import shutil

from PIL import Image
from playwright.sync_api import expect

from tests import drawn
from tests.ui.actions import bring, diagnose, download, field, named, open_tab, press, unfold


def test_explain(page, rusty):
    diagnose(page, rusty)
    open_tab(page, "explain")
    maps, overlay = page.locator("#maps .wiped"), page.locator("#maps .wiped img + img").first
    expect(page.locator("#maps")).to_contain_text("Evidence: Rust")
    expect(maps).to_have_count(2)
    before = overlay.get_attribute("src")
    named(page, "keep").fill("10")
    expect(overlay).not_to_have_attribute("src", before)

    page.check("[name=methods][value=xrai]")
    expect(page.locator("#maps")).to_contain_text("XRAI for Default")
    page.uncheck("[name=methods][value=xrai]")
    page.check("[name=methods][value=gradcam]")
    expect(maps).to_have_count(3)
    press(page, "Can these maps be trusted?")
    expect(page.locator("#trust .judgement")).to_have_count(2)
    assert Image.open(download(page, "PNG for a slide")).size == (1920, 1080)


def test_compare_shipped_models_with_one_from_the_hub(page, rusty):
    diagnose(page, rusty)
    open_tab(page, "compare")
    columns = page.locator("#opinions .opinion")
    expect(columns).to_have_count(3)
    unfold(page, "Add a model")
    field(page, "Add a model from the Hub").fill("https://huggingface.co/timm/resnet18.a1_in1k")
    page.keyboard.press("Enter")
    expect(columns.locator("figure img")).to_have_count(4)
    expect(columns.first).to_contain_text("Unhealthy: rust")
    expect(columns.last).to_contain_text("No health verdict")
    assert len({round(image.bounding_box()["y"]) for image in columns.locator("img").all()}) == 1
    expect(page.locator("#opinions")).not_to_contain_text("___")

    named(page, "included").select_option("resnet50")
    expect(page.locator("#toast")).to_contain_text("Remove one first")
    expect(columns.last).to_contain_text("resnet18")


def test_compare_on_a_collection_leaves_out_training_photos(page, data, leaves, tmp_path):
    for split in ("train", "test"):
        for kind in (data / "beans" / split).iterdir():
            (tmp_path / "set" / kind.name).mkdir(parents=True, exist_ok=True)
            for photo in sorted(kind.iterdir())[:3]:
                shutil.copy(photo, tmp_path / "set" / kind.name)
    open_tab(page, "compare")
    press(page, "On a collection")
    bring(page, "compare", drawn.zipped(tmp_path / "set", tmp_path / "beans.zip"))
    press(page, "Score the models")
    expect(page.locator("#scores")).to_contain_text("Default was trained on 9 of these 18 photos")
    assert "default,all,health," in download(page, "Scores as CSV").read_text()
    expect(page.locator("#disagreements button").first).to_contain_text("Labelled")
    page.locator("#disagreements img").first.click()
    expect(page.locator("#opinions .opinion").first).to_be_in_viewport()

    press(page, "On a collection")
    expect(page.locator("#scores")).to_be_visible()
    page.set_input_files("#compare-files", leaves / "rust/rust0.jpg")
    expect(page.locator("#scores")).to_be_hidden()
