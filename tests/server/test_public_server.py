"""The guards of a public server, over HTTP and past the page's own controls."""

import html
import re
import shutil
import zipfile

import pytest
from huggingface_hub.constants import HF_HUB_CACHE

from benchmarks.server import PUBLIC, serving
from benchmarks.visitor import RefusedError, Visitor, pictures_in, values_of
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
def photo(leaves):
    return leaves / "rust/rust0.jpg"


@pytest.fixture
def archive(leaves, tmp_path):
    return drawn.zipped(leaves, tmp_path / "set.zip")


def as_file(path):
    return {"path": str(path), "meta": {"_type": "gradio.FileData"}}


def start_training(visitor, archive, epochs, password=PASSWORD):
    collection = values_of(visitor.bring("train", archive), "start")
    settings = {"recipe": "simplecnn-combined", "epochs": epochs, "password": password}
    return values_of(visitor.do("train", "start", **collection, **settings), "stop")


def test_no_input_reads_a_folder_or_file_of_the_server(visitor, photo, tiny_run, leaves):
    with pytest.raises(RefusedError, match="There is no model"):
        visitor.post(photo, model=str(tiny_run))
    with pytest.raises(RefusedError, match="There is no model"):
        visitor.do("diagnose", "add_model", model_address=tiny_run)
    with pytest.raises(RefusedError, match="Upload the file"):
        visitor.call(as_file(photo), "", "", False)
    assert visitor.http.get(f"/gradio_api/file={photo}").status_code == 403
    with pytest.raises(RefusedError, match="does not read its own folders"):
        visitor.do("train", "bring_folder", tab="train", folder=leaves)


def test_no_address_is_fetched_and_only_listed_routes_are_open(visitor, hub):
    address = f"{hub.url}/photo.jpg"
    with pytest.raises(RefusedError, match="Upload the file"):
        visitor.call(as_file(address), "", "", False)
    for route in (f"gradio_api/file={address}", f"gradio_api/proxy={address}", "gradio_api/new"):
        assert visitor.http.get(route).status_code == 403
    assert "/photo.jpg" not in [path for _, path, _ in hub.requests]
    assert "default-src 'self'" in visitor.http.get("/").headers["Content-Security-Policy"]


def test_the_hosts_token_is_never_sent(visitor, photo, hub):
    with pytest.raises(RefusedError, match="private"):
        visitor.post(photo, model="host/private")
    assert visitor.post(photo, model="host/open")["symptom"] == "rust"
    assert {authorisation for *_, authorisation in hub.requests} == {None}


def test_what_is_too_large_is_refused(visitor, tmp_path):
    with pytest.raises(RefusedError, match="too large"):
        visitor.call(None, "x" * gate.MAX_MESSAGE_BYTES, "", False)
    with pytest.raises(RefusedError, match="too large"):
        visitor.do("diagnose", "choose_crop", crop="x" * gate.MAX_MESSAGE_BYTES)
    with zipfile.ZipFile(tmp_path / "big.zip", "w", zipfile.ZIP_DEFLATED, compresslevel=1) as big:
        big.writestr("rust/1.bmp", bytes(110 * 2**20))
    assert "there is room for" in visitor.bring("train", tmp_path / "big.zip")


def test_names_stay_text_and_files_stay_in_their_folder(visitor, server, photo, leaves, tmp_path):
    name = "<img src=x onerror=alert(1)>"
    with zipfile.ZipFile(tmp_path / "set.zip", "w") as archive:
        archive.write(photo, f"{name}/1.jpg")
        archive.writestr("../../../../out/2.jpg", (leaves / "spot/spot0.jpg").read_bytes())
    drawn_panel = visitor.bring("train", tmp_path / "set.zip")
    assert html.escape(name) in drawn_panel and name not in drawn_panel
    visitor.http.put(
        f"/app/uploads/{'a' * 32}/0", params={"name": "../../../../x/3.jpg"}, content=b"1"
    )
    (sent,) = server.folder.rglob("3.jpg")
    assert sent.parts[-5:-1] == ("a" * 32, "sent", "0", "x")


def test_work_is_no_one_elses_and_deleting_leaves_no_copy_or_link(visitor, server, photo, archive):
    before = set(server.folder.glob("home/**/*"))
    links = pictures_in(visitor.show(photo))[:1] + pictures_in(visitor.bring("train", archive))
    for key, mine in ((visitor.key, True), ("", False)):
        page = Visitor(server.url, key)
        assert ("data-verdict" in page.settled("diagnose")) == mine
        assert ("60 photos" in page.settled("survey")) == mine
    assert {visitor.http.get(link).status_code for link in links} == {200}
    visitor.do("about", "delete_everything")
    assert {visitor.http.get(link).status_code for link in links} == {404}
    assert set(server.folder.glob("home/**/*")) - before <= {server.folder / "home/visitors"}


def test_runs_queue_and_only_their_owner_stops_them(visitor, server, hub, archive):
    other = Visitor(server.url)
    with pytest.raises(RefusedError, match="password"):
        start_training(visitor, archive, 1000, "guess")
    run = start_training(visitor, archive, 1000)
    with pytest.raises(RefusedError, match="one of your runs"):
        other.do("train", "stop", **run)
    wait_until(lambda: re.search(r"Epoch \d+ of", visitor.do("train")))
    (trainer,) = (p for p in server.process.children() if run["run"] in " ".join(p.cmdline()))
    trainer.suspend()  # or on a busy machine it could finish before the other has queued
    own = start_training(other, archive, 1)
    wait_until(lambda: "1 run is ahead" in other.do("train"))
    visitor.do("train", "stop", **run)
    trainer.resume()
    assert "Right on" in other.settled("train")

    other.do("train", "publish_model", **own, repo="guest/model", token=TOKEN)
    assert (hub.repo("guest/model") / "model.safetensors").is_file()
    hub.requests.clear()
    files = (path for path in server.folder.rglob("*") if path.is_file())
    assert not any(TOKEN.encode() in path.read_bytes() for path in files)


def test_a_run_outlives_a_killed_server(archive, tmp_path):
    with serving(tmp_path, PUBLIC) as first:
        visitor = Visitor(first.url)
        named = start_training(visitor, archive, 1000, "")
        (run,) = (Run(path.parent) for path in tmp_path.rglob("run.json"))
        wait_until(run.checkpoint.exists)
        (trainer,) = (p for p in first.process.children() if str(run.folder) in p.cmdline())
        first.process.kill()
        first.process.wait()
    with serving(tmp_path, PUBLIC) as second:
        visitor, before = Visitor(second.url, visitor.key), len(run.points())
        wait_until(lambda: len(run.points()) > before)
        assert "Epoch" in visitor.do("train")
        trainer.kill()
        assert "Resume it to go on" in visitor.settled("train")
        visitor.do("train", "resume", **named)
        wait_until(lambda: "Epoch" in visitor.do("train"))
