"""The guards of a public server, over HTTP and past the page's own controls."""

import html
import shutil
import zipfile

import pytest
from huggingface_hub.constants import HF_HUB_CACHE

from benchmarks.server import PUBLIC, serving
from benchmarks.visitor import RefusedError, Visitor, as_file
from leafdemo.diagnosis.pipeline import warm_up
from leafdemo.server import gate
from leafdemo.trainer.runs import Run
from tests import drawn
from tests.stand_in_hub import TOKEN, StandInHub
from tests.waiting import wait_until

PASSWORD = "open sesame"


@pytest.fixture(scope="module")
def hub(tmp_path_factory, tiny_run):
    stand_in = StandInHub(tmp_path_factory.mktemp("hub"))
    for name in ("host/private", "host/open"):
        shutil.copytree(tiny_run, stand_in.repo(name), dirs_exist_ok=True)
    stand_in.private.add("host/private")
    yield stand_in
    stand_in.shutdown()


@pytest.fixture(scope="module")
def server(tmp_path_factory, hub, default_model):
    warm_up(default_model)
    environment = {
        "HF_ENDPOINT": hub.url,
        "HF_HUB_CACHE": HF_HUB_CACHE,
        "HF_TOKEN": TOKEN,
        "LEAFDEMO_TRAINING_PASSWORD": PASSWORD,
        "LEAFDEMO_DISK_GB": "0.2",
    }
    with serving(tmp_path_factory.mktemp("public"), PUBLIC, **environment) as running:
        yield running


@pytest.fixture
def visitor(server):
    return Visitor(server.url)


@pytest.fixture
def photo(visitor, leaves):
    return visitor.upload("leaf.jpg", leaves / "rust/rust0.jpg")


def choose_zip(visitor, archive):
    visitor.open("Train")
    visitor["train-zip"] = visitor.upload(archive.name, archive)
    visitor.fire("train-zip", "upload")
    return visitor["train-overview"]


def start_training(visitor, archive, epochs, password=PASSWORD):
    choose_zip(visitor, archive)
    visitor["Recipe"] = "simplecnn-combined"
    visitor.fire("Recipe", "input")
    visitor["Epochs"], visitor["Training password"] = epochs, password
    visitor.fire("Start training")


def status(visitor):
    visitor.open("Train")
    return visitor["run-status"]


def test_no_input_reads_a_folder_or_file_of_the_server(visitor, photo, tiny_run, leaves):
    with pytest.raises(RefusedError, match="There is no model"):
        visitor.call("diagnose", photo, str(tiny_run), "")
    with pytest.raises(RefusedError, match="Upload the file"):
        visitor.call("diagnose", as_file(str(leaves / "rust/rust0.jpg")), "", "")
    assert visitor.http.get(f"/gradio_api/file={leaves}/rust/rust0.jpg").status_code == 403
    visitor.open("Train")
    visitor["Folder on this computer"] = str(leaves)
    with pytest.raises(RefusedError, match="does not read its own folders"):
        visitor.fire("Read the folder")


def test_no_address_is_fetched_for_a_visitor(visitor, hub):
    address = f"{hub.url}/photo.jpg"
    with pytest.raises(RefusedError, match="Upload the file"):
        visitor.call("diagnose", as_file(address), "", "")
    assert "Upload the file" in visitor.http.get(f"/gradio_api/file={address}").text
    assert "/photo.jpg" not in [path for _, path, _ in hub.requests]
    assert "default-src 'self'" in visitor.http.get("/").headers["Content-Security-Policy"]


def test_the_hosts_token_is_never_sent(visitor, photo, hub):
    with pytest.raises(RefusedError, match="private"):
        visitor.call("diagnose", photo, "host/private", "")
    assert visitor.call("diagnose", photo, "host/open", "")[0]["symptom"] == "rust"
    assert {authorisation for *_, authorisation in hub.requests} == {None}


def test_what_is_too_large_is_refused(visitor, tmp_path):
    with pytest.raises(RefusedError, match="too large"):
        visitor.call("diagnose", None, "x" * gate.MAX_MESSAGE_BYTES, "")
    with zipfile.ZipFile(tmp_path / "big.zip", "w", zipfile.ZIP_DEFLATED, compresslevel=1) as big:
        big.writestr("rust/1.bmp", bytes(110 * 2**20))
    assert "there is room for" in choose_zip(visitor, tmp_path / "big.zip")


def test_names_stay_text_and_a_zip_stays_in_its_folder(visitor, server, leaves, tmp_path):
    name = "<img src=x onerror=alert(1)>"
    with zipfile.ZipFile(tmp_path / "set.zip", "w") as archive:
        archive.write(leaves / "rust/rust0.jpg", f"{name}/1.jpg")
        archive.writestr("../../../../out/2.jpg", (leaves / "spot/spot0.jpg").read_bytes())
    overview = choose_zip(visitor, tmp_path / "set.zip")
    assert html.escape(name) in overview
    assert name not in overview
    (unpacked,) = server.folder.rglob("out")
    assert unpacked.parent.parent.name == "data"


def test_work_survives_a_reload_and_is_no_one_elses(visitor, photo, server, leaves, tmp_path):
    visitor["diagnose-photo"] = photo
    visitor.fire("diagnose-photo", "input")
    visitor.open("Survey")
    visitor["survey-files"] = [photo]
    visitor.fire("Survey these photos")
    choose_zip(visitor, drawn.zipped(leaves, tmp_path / "set.zip"))

    for key, mine in ((visitor.key, True), ("", False)):
        page = Visitor(server.url, key)
        assert ('class="verdict' in page["answer"]) == mine
        page.open("Survey")
        assert ("scouting trip" not in page["survey-summary"]) == mine
        page.open("Train")
        assert ("60 photos" in (page["train-overview"] or "")) == mine


def test_runs_queue_and_only_their_owner_stops_them(visitor, server, hub, leaves, tmp_path):
    archive, other = drawn.zipped(leaves, tmp_path / "set.zip"), Visitor(server.url)
    with pytest.raises(RefusedError, match="password"):
        start_training(visitor, archive, 1000, "guess")
    start_training(visitor, archive, 1000)
    other.open("Train")
    other["run-picker"] = visitor["run-picker"]
    with pytest.raises(RefusedError, match="one of your runs"):
        other.fire("Stop and keep the best")
    wait_until(lambda: "Epoch" in status(visitor))
    start_training(other, archive, 1)
    wait_until(lambda: "1 run is ahead" in status(other))
    visitor.fire("Stop and keep the best")
    wait_until(lambda: "Finished" in status(other))

    other["Hub id"], other["Your token, with write access"] = "guest/model", TOKEN
    other.fire("Publish")
    assert (hub.repo("guest/model") / "model.safetensors").is_file()
    hub.requests.clear()
    files = (path for path in server.folder.rglob("*") if path.is_file())
    assert not any(TOKEN.encode() in path.read_bytes() for path in files)
    other.fire("Delete my files")
    assert "No run yet" in status(other)


def test_a_run_outlives_a_killed_server(leaves, tmp_path):
    with serving(tmp_path, PUBLIC) as first:
        visitor = Visitor(first.url)
        start_training(visitor, drawn.zipped(leaves, tmp_path / "set.zip"), 1000, "")
        (run,) = (Run(path.parent) for path in tmp_path.rglob("run.json"))
        wait_until(run.checkpoint.exists)
        (trainer,) = first.process.children()
        first.process.kill()
        first.process.wait()
    with serving(tmp_path, PUBLIC) as second:
        visitor, before = Visitor(second.url, visitor.key), len(run.points())
        wait_until(lambda: len(run.points()) > before)
        assert "Epoch" in status(visitor)
        trainer.kill()
        wait_until(lambda: "Resume it to go on" in status(visitor))
        visitor.fire("Resume")
        wait_until(lambda: "Epoch" in status(visitor))
