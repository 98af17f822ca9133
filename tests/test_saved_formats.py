"""A run and its model as each released format saved them. Never regenerate these files."""

import shutil
from pathlib import Path

import pytest

from leafdemo import diagnose
from leafdemo.trainer import engine
from leafdemo.trainer.runs import Run

FORMAT_1 = Path(__file__).parent / "saved" / "format-1"


def test_a_model_of_format_1_gives_the_answer_it_gave():
    answer = diagnose(FORMAT_1.with_name("rust.png"), FORMAT_1)
    assert answer.labels == pytest.approx(
        {"rust": 0.4063, "healthy": 0.3131, "spot": 0.2807}, abs=0.005
    )


def test_a_run_of_format_1_opens_and_resumes(leaves, tmp_path):
    run = Run.open(shutil.copytree(FORMAT_1, tmp_path / "run")).move_photos(leaves)
    assert (run.status().state, run.points()[-1].step, run.scores()["photos"]) == ("stopped", 10, 6)
    engine.train(run)
    assert (run.status().state, run.points()[-1].step) == ("finished", 20)
