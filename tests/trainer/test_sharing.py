"""What leaves the computer: a zip, or a model on the Hub."""

import json

import pytest
import safetensors.torch
import torch

from leafdemo import LeafdemoError, diagnose, load_model
from leafdemo.trainer.sharing import publish, zip_model
from tests.drawn import UNSEEN_RUST
from tests.stand_in_hub import TOKEN


def test_a_zipped_model_loads_again(tiny_run, tmp_path):
    assert diagnose(UNSEEN_RUST, zip_model(tiny_run, tmp_path / "m.zip")) == diagnose(
        UNSEEN_RUST, tiny_run
    )


def test_publishing_is_private_and_the_model_loads_by_its_id(tiny_run, stand_in, monkeypatch):
    publish(tiny_run, "me/leaves", TOKEN)
    assert {path.name for path in stand_in.repo("me/leaves").iterdir()} == {
        "README.md",
        "config.json",
        "model.safetensors",
    }
    with pytest.raises(LeafdemoError, match="private"):
        load_model("me/leaves")
    monkeypatch.setenv("HF_TOKEN", TOKEN)
    assert diagnose(UNSEEN_RUST, "me/leaves") == diagnose(UNSEEN_RUST, tiny_run)
    stand_in.repo("me/open")
    with pytest.raises(LeafdemoError, match="is public"):
        publish(tiny_run, "me/open", TOKEN)


def test_saved_tensors_are_half_precision_and_name_no_path(tiny_run, leaves):
    tensors = safetensors.torch.load_file(tiny_run / "model.safetensors")
    assert {value.dtype for name, value in tensors.items() if name.startswith("top.")} == {
        torch.float16
    }
    assert json.loads((tiny_run / "config.json").read_text())["format_version"] == 2
    assert (
        str(leaves)
        not in (tiny_run / "config.json").read_text() + (tiny_run / "README.md").read_text()
    )


def test_a_download_that_is_cut_short_is_named_and_the_next_try_works(
    tiny_run, stand_in, monkeypatch
):
    publish(tiny_run, "me/cut", TOKEN, private=False)
    stand_in.cutting = True
    with monkeypatch.context() as patch, pytest.raises(LeafdemoError, match="try again"):
        patch.setattr("time.sleep", lambda _: None)  # between the client's own retries
        load_model("me/cut")
    stand_in.cutting = False
    assert diagnose(UNSEEN_RUST, "me/cut") == diagnose(UNSEEN_RUST, tiny_run)
