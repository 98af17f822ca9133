"""The loop and its runs: stopping, failing, resuming and tracking."""

import errno
import os
import shutil
import signal
import subprocess
import sys
from pathlib import Path

import psutil
import pytest
import torch

from leafdemo import LeafdemoError, diagnose
from leafdemo.trainer import engine, features, initialisation, loop
from leafdemo.trainer.optimisers import update_average
from leafdemo.trainer.processes import launch
from leafdemo.trainer.runs import Run
from tests.conftest import TINY_RECIPE
from tests.drawn import UNSEEN_RUST
from tests.waiting import wait_until


def validation_losses(run):
    return [point.loss for point in run.points() if point.split == "validation"]


def weights(run):
    return torch.load(run.checkpoint)["network"]


@pytest.mark.parametrize("depth", ["head", "all"])
def test_a_transformer_trains_at_any_depth(plan, depth):
    run = plan(recipe="default", depth=depth, size=56, epochs=1, optimiser="adamw")
    engine.train(run)
    assert diagnose(UNSEEN_RUST, run.folder).top_answer == "rust"
    assert any("blocks" in name for name in weights(run)) == (depth == "all")


def interrupt_at(monkeypatch, step, action):
    original = loop.Trainer._step

    def stepping(trainer, *arguments):
        original(trainer, *arguments)
        if trainer.state.step == step:
            action(trainer.run)

    monkeypatch.setattr(loop.Trainer, "_step", stepping)


def test_the_average_steadies_jittering_weights_and_ends_on_the_last():
    average = {}
    for step in range(1, 101):
        jittering = {"weight": torch.tensor(5.0 + (-1) ** step), "count": torch.tensor(step)}
        update_average(average, jittering, step, step / 100)
        if step == 30:
            assert average["weight"] == pytest.approx(5, abs=0.1)
    torch.testing.assert_close(average, jittering)


def test_stop_keeps_a_model_and_resuming_ends_where_a_whole_run_does(plan, monkeypatch):
    changes = {"size": 80, "epochs": 2, "averaged": True}
    whole, parted = (plan(name, "scratch-cnn", **changes) for name in ("whole", "parted"))
    engine.train(whole)
    interrupt_at(monkeypatch, 3, Run.request_stop)
    engine.train(parted)
    assert parted.status().state == "stopped"
    assert diagnose(UNSEEN_RUST, parted.folder).labels
    engine.train(parted)
    assert parted.status().state == "finished"
    torch.testing.assert_close(weights(parted), weights(whole))
    assert validation_losses(parted)[-2:] == validation_losses(whole)


@pytest.mark.parametrize(
    ("error", "words"),
    [
        (OSError(errno.ENOSPC, "No space"), "disk is full"),
        (RuntimeError("can't allocate memory"), "not enough memory"),
    ],
)
def test_failures_are_put_in_words_and_the_run_resumes(plan, monkeypatch, error, words):
    def fail(_):
        raise error

    run = plan()
    with monkeypatch.context() as patch:
        interrupt_at(patch, 8, fail)
        with pytest.raises(LeafdemoError, match=words):
            engine.train(run)
    assert words in run.status().message
    engine.train(run)
    steps = [point.step for point in run.points() if point.split == "validation"]
    assert steps == [5, 10, 15, 20]


def test_divergence_is_put_in_words(plan):
    run = plan(optimiser="sgd", rate=1e9)
    with pytest.raises(LeafdemoError, match="diverged"):
        engine.train(run)
    assert not run.status().resumable


def test_early_stopping(plan):
    run = plan(optimiser="sgd", rate=1e-30, epochs=50, patience=2)
    engine.train(run)
    assert (run.status().state, run.points()[-1].epoch) == ("finished", 3)


def test_a_killed_process_shows_as_interrupted_and_resumes(plan):
    run = plan(epochs=1000)
    launch(run)
    wait_until(run.checkpoint.exists)
    assert run.status().active
    (process,) = (p for p in psutil.Process().children() if str(run.folder) in p.cmdline())
    process.send_signal(signal.SIGKILL)
    wait_until(lambda: run.status().state == "interrupted")
    saved = torch.load(run.checkpoint)["standing"]["step"]
    run.request_stop()
    engine.train(run)
    assert torch.load(run.checkpoint)["standing"]["step"] == saved + 1


def test_no_run_overwrites_another(cli, leaves, tiny_run):
    before = (tiny_run / "model.safetensors").read_bytes()
    status, _, messages = cli("train", leaves, *TINY_RECIPE, "--out", tiny_run)
    assert (status, (tiny_run / "model.safetensors").read_bytes()) == (1, before)
    assert "no run overwrites another" in messages


def test_a_full_cache_changes_nothing_but_speed(plan, monkeypatch):
    roomy, tight = plan("roomy"), plan("tight")
    engine.train(roomy)
    monkeypatch.setattr(features, "MAX_CACHE_BYTES", 20_000)
    engine.train(tight)
    torch.testing.assert_close(weights(tight), weights(roomy))


def test_two_processes_match_one(plan):
    one, two = (plan(name, optimiser="momentum", rate=0.02, batch=7) for name in ("one", "two"))
    engine.train(one)
    launcher = [
        sys.executable,
        "-m",
        "torch.distributed.run",
        "--nproc-per-node=2",
        "--rdzv-backend=c10d",
        "--rdzv-endpoint=127.0.0.1:0",
        "--local-addr=127.0.0.1",
    ]
    environment = os.environ | ({"GLOO_SOCKET_IFNAME": "lo"} if sys.platform == "linux" else {})
    subprocess.run(
        [*launcher, "-m", "leafdemo", "resume", two.folder],
        check=True,
        env=environment,
        timeout=200,
    )
    assert two.status().state == "finished"
    torch.testing.assert_close(weights(two), weights(one), atol=1e-4, rtol=0)


def test_tracking_and_resuming_from_a_downloaded_checkpoint(
    plan, monkeypatch, tmp_path, cli, leaves
):
    for name, value in {
        "MLFLOW_TRACKING_URI": f"sqlite:///{tmp_path}/mlflow.db",
        "MLFLOW_DISABLE_TELEMETRY": "true",
        "WANDB_MODE": "offline",
        "WANDB_ERROR_REPORTING": "false",
        **dict.fromkeys(
            ["WANDB_DATA_DIR", "WANDB_CACHE_DIR", "WANDB_CONFIG_DIR"], str(tmp_path / "wandb")
        ),
    }.items():
        monkeypatch.setenv(name, value)
    monkeypatch.chdir(tmp_path)
    mlflow, _ = pytest.importorskip("mlflow"), pytest.importorskip("wandb")
    run = plan(track=("mlflow", "wandb"))
    interrupt_at(monkeypatch, 12, Run.request_stop)
    engine.train(run)

    client = mlflow.MlflowClient()
    (logged,) = mlflow.search_runs(experiment_names=["leafdemo"], output_format="list")
    assert logged.data.params["recipe"] == "simplecnn-combined"
    assert [m.step for m in client.get_metric_history(logged.info.run_id, "validation/loss")] == [
        5,
        10,
    ]
    assert {a.path for a in client.list_artifacts(logged.info.run_id)} == {
        "architecture",
        "checkpoint",
        "model",
    }
    (journal,) = run.folder.glob("wandb/offline-run-*/*.wandb")
    for expected in (
        b"simplecnn-combined",
        b"validation/loss",
        b"architecture.txt",
        b"checkpoint.pt",
        b"model.safetensors",
    ):
        assert expected in journal.read_bytes()

    (tmp_path / "elsewhere").mkdir()
    downloaded = Path(
        client.download_artifacts(logged.info.run_id, "checkpoint", str(tmp_path / "elsewhere"))
    )
    assert cli("resume", downloaded, "--data", leaves)[0] == 0
    assert [p.step for p in Run(downloaded).points() if p.split == "validation"] == [5, 10, 15, 20]


@pytest.mark.parametrize("file", ["checkpoint.pt", "run.json", "data.json"])
def test_a_cut_off_file_of_a_run_is_named(cli, tiny_run, tmp_path, file):
    damaged = shutil.copytree(tiny_run, tmp_path / "run") / file
    damaged.write_bytes(damaged.read_bytes()[:60])
    status, _, messages = cli("resume", damaged.parent)
    assert status == 1 and file in messages


def test_a_damaged_status_holds_up_no_other_run(plan, tmp_path):
    broken, run = plan("broken"), plan("next")
    (broken.folder / "status.json").write_text("{")
    engine.train(run, queue=tmp_path / "queue")
    assert (broken.status().active, run.status().state) == (False, "finished")


def test_a_resumed_run_keeps_the_backbone_that_it_began_with(plan, monkeypatch):
    run = plan(recipe="frozen-mobilenetv2", size=32)
    interrupt_at(monkeypatch, 2, Run.request_stop)
    engine.train(run)
    monkeypatch.setattr(initialisation, "pin_backbone", lambda name: pytest.fail("pinned anew"))
    engine.train(run)
    assert run.status().state == "finished"
