import numpy as np
import pytest
import torch

from leafdemo.models import runtime
from leafdemo.models.conversion import probe

PIXELS = np.ones((1, 3, 8, 8), np.float32)


class Pool(runtime.Part):
    identity = "a pool"

    def build(self):
        return torch.nn.AvgPool2d(2), (probe(8),)


@pytest.fixture(autouse=True)
def cache(tmp_path, monkeypatch):
    monkeypatch.setenv("LEAFDEMO_CACHE", str(tmp_path / "cache"))


def after_a_start():
    return runtime.Runtime(Pool(), "cpu", "int8")(PIXELS)[0].sum()


@pytest.mark.parametrize("length", [0, 20])
def test_a_cut_off_file_in_the_cache_heals(length):
    assert after_a_start() == 48
    whole = (path := runtime.cache_path(Pool(), "int8")).read_bytes()
    path.write_bytes(whole[:length])
    assert (after_a_start(), path.read_bytes()) == (48, whole)


def test_a_cache_that_is_emptied_while_in_use_fills_again():
    (pool := runtime.Runtime(Pool(), "cpu", "int8"))(PIXELS)
    runtime.cache_path(Pool(), "int8").unlink()
    assert pool(np.concatenate([PIXELS, PIXELS]))[0].sum() == 96


def test_one_conversion_serves_both_precisions(monkeypatch):
    assert after_a_start() == 48
    monkeypatch.setattr(Pool, "build", None)
    assert runtime.Runtime(Pool(), "cpu", "float32")(PIXELS)[0].sum() == 48


def test_a_cache_that_cannot_be_written_costs_only_time(tmp_path):
    (tmp_path / "cache").write_text("a file in the folder's place")
    assert after_a_start() == 48


def test_torch_answers_where_the_conversion_fails(monkeypatch):
    def fail(*_):
        raise RuntimeError("unsupported operator")

    monkeypatch.setattr(Pool, "convert", fail)
    assert after_a_start() == 48
