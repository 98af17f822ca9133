"""Each recipe learns, and ends in a model that loads."""

import shutil

import pytest

from leafdemo import diagnose, evaluate, load_model
from leafdemo.models.config import Architecture
from leafdemo.models.networks import build_network
from leafdemo.trainer import engine
from leafdemo.trainer.runs import Run
from tests import drawn
from tests.conftest import TINY_RECIPE
from tests.drawn import UNSEEN_RUST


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


def test_a_setting_that_a_recipe_has_no_use_for_is_refused(cli, leaves):
    status, _, messages = cli("train", leaves, *TINY_RECIPE, "--backbone", "resnet50.a1_in1k")
    assert status == 1 and "no use for --backbone" in messages


def test_a_set_with_no_healthy_class_is_warned_of_beforehand(cli, tmp_path):
    folder = drawn.class_folders(tmp_path / "ill", 8, ["rust", "spot"])
    assert "no health verdict" in cli("train", folder, "--plan-only", "--out", tmp_path / "run")[2]


def test_the_scratch_network_can_be_exported_at_any_size(cli, plan, tmp_path):
    engine.train(run := plan(recipe="scratch-cnn", size=224, epochs=1))
    assert cli("export", "--model", run.folder, "--out", tmp_path / "m.onnx")[0] == 0
