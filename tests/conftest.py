import os
import tempfile
from pathlib import Path

import pytest
from hypothesis import settings

from leafdemo import load_model
from leafdemo.cli.main import main
from leafdemo.system import machine, processes
from tests import drawn
from tests.stand_in_hub import StandInHub

settings.register_profile("seeded", derandomize=True, max_examples=60, deadline=None, database=None)
settings.load_profile("seeded")

# Quick to learn the drawn leaves.
TINY_RECIPE = [
    "--recipe",
    "simplecnn-combined",
    "--optimiser",
    "adam",
    "--rate",
    "0.002",
    "--batch",
    "8",
]


def pytest_configure(config):
    scratch = tempfile.TemporaryDirectory()
    config.add_cleanup(scratch.cleanup)
    for name in ("LEAFDEMO_HOME", "GRADIO_TEMP_DIR"):
        os.environ[name] = str(Path(scratch.name, name.lower()))
    if hasattr(config, "workerinput"):
        # One worker's tests must not starve the other's server, whose slow jobs give way.
        processes.yield_processor()
    else:  # workers inherit these, and so convert each network only once
        os.environ["LEAFDEMO_CACHE"] = str(Path(scratch.name, "cache"))
        os.environ["OMP_WAIT_POLICY"] = "passive"


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport():
    report = yield
    if report.skipped and os.environ.get("LEAFDEMO_NO_SKIPS"):
        report.outcome = "failed"
    return report


@pytest.fixture(scope="session")
def data():
    folder = machine.data_folder()
    if folder is None or not (folder / "index.csv").is_file():
        pytest.skip("needs the real photos: set LEAFDEMO_DATA")
    return folder


@pytest.fixture(scope="session")
def rusty(data):
    return sorted((data / "beans/validation/bean_rust").iterdir())[0]


@pytest.fixture(scope="session")
def healthy(data):
    """One that the default model is sure of at first look."""
    return data / "beans/validation/healthy/0c218ecc.jpg"


@pytest.fixture(scope="session")
def default_model():
    return load_model()


@pytest.fixture(scope="session")
def leaves(tmp_path_factory):
    return drawn.class_folders(tmp_path_factory.mktemp("drawn") / "leaves")


@pytest.fixture(scope="session")
def tiny_run(leaves, tmp_path_factory):
    folder = tmp_path_factory.mktemp("runs") / "tiny"
    assert main(["train", str(leaves), *TINY_RECIPE, "--epochs", "24", "--out", str(folder)]) == 0
    return folder


@pytest.fixture
def cli(capsys):
    """Runs the command line, and returns its status, output and messages."""

    def run(*arguments):
        capsys.readouterr()
        return main(list(map(str, arguments))), *capsys.readouterr()

    return run


@pytest.fixture
def stand_in(tmp_path, monkeypatch):
    import datasets.config
    from huggingface_hub import HfFileSystem, constants

    hub = StandInHub(tmp_path / "hub")
    template = hub.url + "/{repo_id}/resolve/{revision}/{filename}"
    monkeypatch.setattr(constants, "ENDPOINT", hub.url)
    monkeypatch.setattr(constants, "HUGGINGFACE_CO_URL_TEMPLATE", template)
    monkeypatch.setattr(constants, "HF_HUB_CACHE", str(tmp_path / "hub-cache"))
    monkeypatch.setattr(constants, "HF_HUB_DISABLE_XET", True)
    monkeypatch.setattr(datasets.config, "HF_ENDPOINT", hub.url)
    monkeypatch.setenv("HF_TOKEN", "")
    monkeypatch.setenv("LEAFDEMO_HOME", str(tmp_path / "home"))
    HfFileSystem.clear_instance_cache()
    yield hub
    hub.shutdown()
    hub.server_close()
