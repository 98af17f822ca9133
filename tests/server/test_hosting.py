import json
import os
import shutil

import pytest
from starlette.responses import PlainTextResponse
from starlette.testclient import TestClient

from leafdemo import LeafdemoError
from leafdemo.models import shipped
from leafdemo.server.gate import Gate
from leafdemo.server.hosting import PUBLIC_MINUTES, Host
from leafdemo.trainer.recipes import settings_for
from leafdemo.workspace import storage
from leafdemo.workspace.models import Models
from tests import drawn

PUBLIC = Host(public=True)


@pytest.mark.parametrize(
    ("address", "share", "public"),
    [("127.0.0.1", False, False), ("127.0.0.1", True, True), ("0.0.0.0", False, True)],
)
def test_anything_but_localhost_is_public(address, share, public):
    assert Host.at(address, share).public == public


def test_visitors_are_kept_apart_and_expire():
    old, new = PUBLIC.workspace("a" * 32), PUBLIC.workspace("b" * 32)
    assert PUBLIC.name_for("../x") != PUBLIC.name_for("../x")
    for workspace in (old, new):
        workspace.store.prefer(crop="bean")
        os.utime(workspace.folder, (0, 0))
    PUBLIC.workspace("b" * 32)  # a visit
    PUBLIC.storage.sweep()
    assert (old.folder.exists(), new.folder.exists()) == (False, True)


def test_training_can_be_off_locked_or_limited():
    workspace = PUBLIC.workspace("c" * 32)
    with pytest.raises(LeafdemoError, match="turned off"):
        Host(True, training=False).admit_training(workspace, "")
    with pytest.raises(LeafdemoError, match="password"):
        Host(True, training_password="sésame").admit_training(workspace, "guess")
    Host(True, training_password="sésame").admit_training(workspace, "sésame")
    assert PUBLIC.limited(settings_for(), 100).max_minutes == PUBLIC_MINUTES
    with pytest.raises(LeafdemoError, match="at most 3,000 photos"):
        PUBLIC.limited(settings_for(), 5000)


def test_disk_use_is_bounded_and_the_oldest_uploads_go_first(tmp_path, monkeypatch):
    monkeypatch.setenv("GRADIO_TEMP_DIR", str(tmp_path / "uploads"))
    monkeypatch.setenv("LEAFDEMO_HOME", str(tmp_path / "home"))
    host = Host(True, storage=storage.Storage(1_000_000))
    for age, folder in enumerate([*(storage.uploads() / n for n in "abc"), storage.visitors()]):
        folder.mkdir(parents=True)
        (folder / "file").write_bytes(bytes(100_000 if age < 3 else 600_000))
        os.utime(folder, (1000 - age,) * 2)
    host.storage.sweep()
    assert {path.name for path in storage.uploads().iterdir()} == {"a", "b"}
    with pytest.raises(LeafdemoError, match="no room"):
        host.workspace("a" * 32).room()


def test_a_visitors_hub_model_is_swept_with_the_files_that_xet_keeps_beside_it():
    cache = storage.visitors_hub("lab/big")
    for file in ("blobs/ab/cdef", "models--lab--big/refs/main"):
        (cache / file).parent.mkdir(parents=True)
        (cache / file).write_bytes(bytes(300_000))
    storage.Storage(1_000_000).sweep()
    assert not cache.exists()


@pytest.mark.parametrize(
    ("change", "words"),
    [
        (lambda a: a["backbone"].update(repo="someone/huge"), "does not offer the backbone"),
        (lambda a: a.update(hidden=[100_000, 100_000]), "damaged"),
    ],
)
def test_a_visitors_config_can_claim_no_repository_and_no_memory(tmp_path, change, words):
    folder = shutil.copytree(shipped.FOLDER / "mobilenetv2", tmp_path / "model")
    config = json.loads((folder / "config.json").read_text())
    change(config["architecture"])
    (folder / "config.json").write_text(json.dumps(config))
    with pytest.raises(LeafdemoError, match=words):
        Models(PUBLIC.workspace("d" * 32)).open_zip(
            drawn.zipped(folder, tmp_path / "m.zip"), "mine"
        )


@pytest.mark.parametrize(
    ("headers", "status"),
    [
        ({}, 200),
        ({"X-Forwarded-For": "203.0.113.7"}, 403),
        ({"Host": "leaves.example"}, 403),
        ({"Origin": "https://other.example"}, 403),
    ],
)
def test_a_local_server_refuses_a_forwarded_request_with_the_remedy(headers, status):
    client = TestClient(Gate(PlainTextResponse("page"), public=False), "http://localhost")
    response = client.get("/", headers=headers)
    assert (response.status_code, "--public" in response.text) == (status, status == 403)
