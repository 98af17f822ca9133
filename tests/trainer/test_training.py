import errno
import json
import os
import shutil
import signal
import subprocess
import sys
from pathlib import Path

import psutil
import pytest
import safetensors.torch
import torch

from leafdemo import LeafdemoError, diagnose, evaluate, load_model
from leafdemo.data.inspection import inspect
from leafdemo.data.opening import open_dataset
from leafdemo.models.config import Architecture
from leafdemo.models.networks import build_network
from leafdemo.trainer import engine, features, initialisation, loop
from leafdemo.trainer.optimisers import update_average
from leafdemo.trainer.planning import plan_run
from leafdemo.trainer.processes import launch
from leafdemo.trainer.recipes import settings_for
from leafdemo.trainer.runs import Run
from leafdemo.trainer.sharing import publish, zip_model
from tests import drawn
from tests.conftest import TINY_RECIPE
from tests.stand_in_hub import TOKEN
from tests.waiting import wait_until

UNSEEN_RUST = drawn.leaf("rust", seed=999)


@pytest.fixture
def plan(leaves, tmp_path):
    def planned(name="run", recipe="simplecnn-combined", folder=leaves, **changes):
        changes = {"optimiser": "adam", "rate": 0.002, "batch": 8, "epochs": 4} | changes
        return plan_run(
            inspect(open_dataset(folder)), settings_for(recipe, **changes), tmp_path / name
        )

    return planned


def validation_losses(run):
    return [point.loss for point in run.points() if point.split == "validation"]


def weights(run):
    return torch.load(run.checkpoint)["network"]


@pytest.mark.parametrize(("outputs", "count"), [(1, 267_489), (12, 268_908), (13, 269_037)])
def test_simple_cnn_parameter_counts(outputs, count):
    network = build_network(Architecture(kind="simple_cnn", size=32), outputs)
    assert sum(weight.numel() for weight in network.parameters()) == count


def test_a_run_ends_in_a_model_with_curves_scores_and_a_card(tiny_run, leaves):
    run = Run.open(tiny_run)
    assert run.status().state == "finished"
    assert {point.split for point in run.points()} == {"train", "validation"}
    assert diagnose(UNSEEN_RUST, tiny_run).symptom == "rust"
    assert run.scores()["scores"]["all"]["accuracy"]["value"] == 1
    assert "simplecnn-combined" in (tiny_run / "README.md").read_text()
    assert evaluate(leaves, tiny_run).cards[0].trained_on == len(run.dataset.split("train"))


@pytest.mark.parametrize(
    ("recipe", "changes", "task", "labels"),
    [
        ("simplecnn-detection", {"epochs": 12}, "binary", ["healthy", "unhealthy"]),
        ("simplecnn-symptom", {"balance": True}, "binary", ["rust", "spot"]),
        ("simplecnn-two-stage", {"epochs": 12}, "two_stage", ["healthy", "rust", "spot"]),
        (
            "scratch-cnn",
            {"size": 80, "epochs": 40, "rate": 5e-4},
            "classes",
            ["healthy", "rust", "spot"],
        ),
        (
            "resnet50-focal",
            {"size": 64, "backbone": "resnet18.a1_in1k", "rate": 1e-3, "epochs": 6},
            "classes",
            ["healthy", "rust", "spot"],
        ),
        ("frozen-mobilenetv2", {"size": 64}, "classes", ["healthy", "rust", "spot"]),
        (
            "frozen-vgg16",
            {"size": 64},
            "classes",
            ["healthy", "rust", "spot"],
        ),
        (
            "default",
            {"size": 64, "backbone": "resnet18.a1_in1k"},
            "classes",
            ["healthy", "rust", "spot"],
        ),
    ],
)
def test_recipes_learn_and_load(plan, recipe, changes, task, labels):
    run = plan(recipe=recipe, validation=0.2, **changes)
    engine.train(run)
    model = load_model(run.folder)
    assert (model.config.task, list(model.config.labels)) == (task, labels)
    assert run.scores()["scores"]["all"]["accuracy"]["value"] >= 0.8
    assert sum(diagnose(UNSEEN_RUST, model).labels.values()) == pytest.approx(1)


def test_the_default_recipe_picks_a_start_and_gives_evidence(plan, tmp_path):
    run = plan(
        recipe="default",
        folder=drawn.class_folders(tmp_path / "few", 6),
        epochs=1,
        optimiser="adamw",
    )
    engine.train(run)
    answer = diagnose(UNSEEN_RUST, run.folder)
    assert (answer.top_answer, answer.evidence.shape) == ("rust", (16, 16))
    assert (run.folder / "model.safetensors").stat().st_size < 12 * 2**20


@pytest.mark.parametrize("depth", ["head", "all"])
def test_a_transformer_trains_at_any_depth(plan, depth):
    run = plan(recipe="default", depth=depth, size=56, epochs=1, optimiser="adamw")
    engine.train(run)
    assert diagnose(UNSEEN_RUST, run.folder).top_answer == "rust"
    assert any("blocks" in name for name in weights(run)) == (depth == "all")


def test_a_small_set_gets_more_epochs_unless_they_are_given(plan):
    assert plan("chosen", "default", epochs=0).settings.epochs == 8
    assert plan("given", "default", epochs=1).settings.epochs == 1


def test_multi_label_and_classes_that_are_no_diseases(plan, leaves, tmp_path):
    names = {"healthy": "plain", "rust": "plain orange", "spot": "dark"}
    rows = [
        f"{path.name},{names[path.parent.name].replace(' ', ';')}"
        for path in leaves.glob("*/*.jpg")
    ]
    (tmp_path / "set").mkdir()
    for path in leaves.glob("*/*.jpg"):
        shutil.copy(path, tmp_path / "set")
    (tmp_path / "set/labels.csv").write_text("\n".join(["file,labels", *rows]))
    run = plan(recipe="default", folder=tmp_path / "set", network="simple_cnn", size=32, epochs=15)
    engine.train(run)
    answer = diagnose(UNSEEN_RUST, run.folder)
    assert {name for name, p in answer.labels.items() if p > 0.5} == {"plain", "orange"}
    assert answer.verdict is None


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


def test_a_setting_that_a_recipe_has_no_use_for_is_refused(cli, leaves):
    status, _, messages = cli("train", leaves, *TINY_RECIPE, "--backbone", "resnet50.a1_in1k")
    assert status == 1 and "no use for --backbone" in messages


def test_a_set_with_no_healthy_class_is_warned_of_beforehand(cli, tmp_path):
    folder = drawn.class_folders(tmp_path / "ill", 8, ["rust", "spot"])
    assert "no health verdict" in cli("train", folder, "--plan-only", "--out", tmp_path / "run")[2]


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


def test_the_scratch_network_can_be_exported_at_any_size(cli, plan, tmp_path):
    engine.train(run := plan(recipe="scratch-cnn", size=224, epochs=1))
    assert cli("export", "--model", run.folder, "--out", tmp_path / "m.onnx")[0] == 0
