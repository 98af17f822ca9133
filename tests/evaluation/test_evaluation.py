import csv
import io
import json
from pathlib import Path

import numpy as np
import pytest
from scipy import stats
from sklearn import metrics as sklearn

from leafdemo import LeafdemoError, evaluate, load_model
from leafdemo.data.dataset import Dataset, Sample
from leafdemo.data.opening import open_dataset
from leafdemo.diagnosis import pipeline
from leafdemo.diagnosis.answer import Diagnosis
from leafdemo.evaluation import metrics
from leafdemo.evaluation.matching import match_classes
from leafdemo.evaluation.scorecard import Answer, Scorecard
from leafdemo.evaluation.scoring import evaluate_models
from leafdemo.evaluation.suspects import rank_suspects
from leafdemo.labels.reader import read_labels
from leafdemo.trainer.runs import Run


@pytest.mark.parametrize("seed", range(5))
def test_metrics_agree_with_scikit_learn(seed):
    rng = np.random.default_rng(seed)
    true, said = rng.integers(4, size=80), rng.integers(5, size=80)
    marks, claims = np.eye(6, dtype=bool)[true], np.eye(6, dtype=bool)[said]
    assert metrics.macro_f1(marks, claims) == pytest.approx(
        sklearn.f1_score(true, said, average="macro")
    )
    expected = sklearn.precision_recall_fscore_support(
        true, said, labels=range(6), average=None, zero_division=0
    )
    np.testing.assert_allclose(metrics.per_class(marks, claims), expected[:3])
    marks, claims = marks | (rng.random(marks.shape) < 0.2), rng.random(marks.shape) < 0.4
    assert metrics.mean_photo_f1(marks, claims) == pytest.approx(
        sklearn.f1_score(marks, claims, average="samples")
    )
    sick, called = true > 0, said > 1
    assert metrics.balanced_accuracy(sick == called, sick).value == pytest.approx(
        sklearn.balanced_accuracy_score(sick, called)
    )


def test_intervals_and_the_paired_test():
    score, wilson = (
        metrics.proportion(np.arange(50) < 47),
        stats.binomtest(47, 50).proportion_ci(method="wilson"),
    )
    assert (score.low, score.high) == pytest.approx((wilson.low, wilson.high))
    first = np.array([True] * 9 + [False] + [True] * 30)
    second = np.array([False] * 9 + [True] + [True] * 30)
    assert metrics.mcnemar(first, second) == pytest.approx(2 * 11 / 1024)
    assert metrics.mcnemar(first, first) == 1


def test_calibration_error_uses_bins_of_equal_count():
    p = np.repeat([0.1, 0.9], 50)
    assert metrics.calibration_error(p, p > 0.5) == pytest.approx(0.1)


def test_scores_follow_their_definitions(default_model):
    cases = [
        ("healthy", Diagnosis({}, "unsure", 0.4, symptoms={"rust": 1})),  # right, though unsure
        (
            "healthy",
            Diagnosis({}, "not_leaf", 0.1, symptoms={"rust": 1}),
        ),  # refusing a leaf is wrong
        (
            "rust spot",
            Diagnosis({}, "unhealthy", 0.9, "spot", {"spot": 0.9}),
        ),  # one of two is right
        ("rust spot", Diagnosis({}, "unhealthy", 0.9, "scab", {"scab": 0.9})),
        (
            "complex",
            Diagnosis({}, "unhealthy", 0.9, "scab", {"scab": 0.9}),
        ),  # counts for health only
    ]
    samples = tuple(Sample(Path(f"{n}.jpg"), (label,)) for n, (label, _) in enumerate(cases))
    dataset = Dataset("cases", Path(), samples, read_labels(["healthy", "rust spot", "complex"]))
    answers = [
        Answer(d.verdict, d.top_answer, d.p_unhealthy, d.definite, "", np.ones(3)) for _, d in cases
    ]
    card = Scorecard("m", dataset, match_classes(default_model.config, dataset), answers, 1, 0)
    found = {name: score.value for name, score in card.scores["all"].items()}
    expected = {
        "health": 0.75,
        "diagnosis": 0.5,
        "definite": 0.5,
        "definite_right": 0.5,
        "leaves_refused": 0.2,
    }
    assert found | expected == found


@pytest.mark.parametrize(
    "name", ["beans", "coffee", "plant_pathology_2021", "plantdoc", "plantvillage"]
)
def test_the_default_model_knows_each_sources_own_classes(data, default_model, name):
    assert match_classes(default_model.config, open_dataset(data / name)).unknown == []


def test_a_model_is_marked_where_it_does_not_know_a_class(data):
    assert match_classes(load_model("simplecnn").config, open_dataset(data / "coffee")).unknown == [
        "cercospora",
        "phoma",
    ]


def test_the_command_line_python_and_csv_agree(cli, leaves, tiny_run):
    models = ["--model", tiny_run, "--model", "simplecnn"]
    printed = json.loads(cli("evaluate", leaves, *models, "--json")[1])
    evaluation = evaluate(leaves, str(tiny_run), "simplecnn")
    assert [card["scores"] for card in printed["models"]] == [
        c.to_json()["scores"] for c in evaluation.cards
    ]
    assert "was trained on 42 of these 60 photos" in printed["cautions"][0]
    assert [card["photos"] for card in printed["models"]] == [18, 18]
    assert "beyond chance" in str(evaluation.differences()[1])
    row = next(csv.DictReader(io.StringIO(cli("evaluate", leaves, *models, "--csv")[1])))
    assert float(row["value"]) == pytest.approx(
        printed["models"][0]["scores"]["all"]["health"]["value"]
    )
    assert "Health" in cli("evaluate", leaves, *models)[1]
    assert "has no split 'test'" in cli("evaluate", leaves, *models, "--split", "test")[2]


def test_each_photo_is_decoded_once_for_all_models(leaves, tiny_run, monkeypatch):
    decoded, original = [], pipeline.load_photo
    monkeypatch.setattr(
        pipeline, "load_photo", lambda path, side: decoded.append(path) or original(path, side)
    )
    evaluate(leaves, tiny_run, "simplecnn", "simplecnn-two-stage")
    assert len(decoded) == 60


def test_a_model_is_not_scored_where_it_has_seen_every_photo(tiny_run):
    dataset = Run.open(tiny_run).dataset
    with pytest.raises(LeafdemoError, match="trained on all 42"):
        evaluate_models([load_model(tiny_run)], dataset, "train")


def test_f1_on_a_few_right_photos_is_not_certain():
    marks = np.eye(3, dtype=bool)[[0, 1, 2] * 2]
    assert metrics.f1_score(metrics.macro_f1, marks, marks).low < 0.7


def test_changed_labels_are_the_first_suspects_with_their_true_class():
    rng = np.random.default_rng(0)
    truth = np.arange(90) % 3
    embeddings = rng.normal(size=(3, 40))[truth] + 0.7 * rng.normal(size=(90, 40))
    labels = [("abc"[(own + (at in (4, 50))) % 3],) for at, own in enumerate(truth)]
    assert sorted(rank_suspects(embeddings, labels)) == [(4, "b"), (50, "c")]
