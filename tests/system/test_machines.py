"""Computers unlike ours."""

import os
import subprocess
import sys
import threading

import pytest
import torch

from leafdemo import LeafdemoError
from leafdemo.system import devices, machine, memory


@pytest.fixture
def chosen(monkeypatch):
    def choose(name):
        monkeypatch.setenv("LEAFDEMO_DEVICE", name)
        return devices.device.__wrapped__()

    return choose


def test_a_card_that_is_found_but_cannot_run_is_passed_over(chosen, monkeypatch):
    monkeypatch.setattr("shutil.which", lambda name: name)
    monkeypatch.setattr(torch.accelerator, "current_accelerator", lambda **_: "meta")
    assert chosen("") == "cpu"


def test_a_chosen_device_is_used_or_refused_in_words(chosen):
    assert chosen("CPU") == "cpu"
    with pytest.raises(LeafdemoError, match="LEAFDEMO_DEVICE is 'gpu'"):
        chosen("gpu")


def test_a_setting_that_is_no_number_is_named(monkeypatch):
    monkeypatch.setenv("CPU_CORES", "two")
    with pytest.raises(LeafdemoError, match="CPU_CORES"):
        machine.number_from("CPU_CORES")


def test_large_allocations_take_turns_and_small_ones_never_wait():
    budget, entered = memory.Budget(2 * memory.SMALL_BYTES), threading.Event()

    def second():
        with budget.reserved(2 * memory.SMALL_BYTES):
            entered.set()

    with budget.reserved(10**12):
        threading.Thread(target=second).start()
        with budget.reserved(memory.SMALL_BYTES):
            assert not entered.wait(0.1)
    assert entered.wait(30)


def test_a_timeout_that_means_for_ever_still_downloads(stand_in, tmp_path):
    (stand_in.repo("lab/model") / "config.json").write_text("{}")
    own = {"HF_ENDPOINT": stand_in.url, "HF_HUB_CACHE": str(tmp_path / "downloads")}
    own |= dict.fromkeys(["HF_HUB_ETAG_TIMEOUT", "HF_HUB_DOWNLOAD_TIMEOUT"], "9999999999")
    script = "from leafdemo import hub; print(hub.download('lab/model', 'config.json').read_text())"
    assert (
        subprocess.check_output([sys.executable, "-c", script], env=os.environ | own).strip()
        == b"{}"
    )


def test_importing_leaves_pillows_limit_alone():
    script = (
        "from PIL import Image; before = Image.MAX_IMAGE_PIXELS; import leafdemo.photos.loading;"
        "assert Image.MAX_IMAGE_PIXELS == before"
    )
    subprocess.run([sys.executable, "-c", script], check=True)
