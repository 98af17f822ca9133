from dataclasses import replace

import numpy as np
import pytest

from leafdemo.diagnosis import wording
from leafdemo.diagnosis.answer import Diagnosis
from leafdemo.diagnosis.comparison import agreement
from leafdemo.diagnosis.guidance import guidance
from leafdemo.diagnosis.plant import combine_leaves
from leafdemo.diagnosis.severity import Outline
from leafdemo.diagnosis.verdict import with_severity
from tests.diagnosis.answers import answer_to

MAIZE_BLIGHT = {"maize: northern leaf blight": 9}


def test_weak_evidence_is_unsure_with_candidates_and_advice(default_model):
    answer = answer_to(default_model, 0.3, rust=9)
    assert (answer.verdict, answer.symptom, next(iter(answer.symptoms))) == ("unsure", None, "rust")
    assert wording.BETTER_PHOTO in wording.cautions(answer)


def test_what_may_be_a_fruit_gets_no_definite_answer(default_model):
    said = [answer_to(default_model, -9, not_leaf=logit).verdict for logit in (-9, -1, 1)]
    assert said == ["healthy", "unsure", "not_leaf"]


def test_clear_health_with_an_unclear_symptom_says_so(default_model):
    answer = answer_to(default_model, 9, rust=-0.2, spot=-0.4)
    assert (answer.verdict, answer.symptom) == ("unhealthy", None)
    assert "the symptom is not: it may be rust or " in wording.detail(answer)


def test_several_symptoms_can_be_high(default_model):
    assert (
        wording.headline(answer_to(default_model, 9, rust=9, scab=5)) == "Unhealthy: rust and scab"
    )


def test_the_crop_narrows_the_disease_and_never_contradicts_the_symptom(default_model):
    assert answer_to(default_model, 9, "Apple", rust=9).diseases == {"cedar apple rust": 1}
    assert set(answer_to(default_model, 9, "tomato", blight=9).diseases) == {
        "early blight",
        "late blight",
    }
    assert answer_to(default_model, 9, "tomato", rust=9).diseases == {}
    assert answer_to(default_model, 9, "olive", rust=9).diseases == {}


def test_a_second_symptom_needs_the_same_certainty_as_the_first(default_model):
    assert answer_to(default_model, 9, rust=9, scab=0.2).shown_symptoms == ("rust",)


def test_an_unclear_symptom_gets_candidates_and_a_way_to_tell_them_apart(default_model):
    labels = {"tomato: early blight": 5, "tomato: septoria leaf spot": 4.8}
    answer = answer_to(default_model, 9, "tomato", labels, blight=-0.2, spot=-0.3)
    assert (answer.diseases, list(answer.candidates)) == (
        {},
        ["early blight", "septoria leaf spot"],
    )
    guide = guidance(answer, default_model.config)
    assert list(guide.candidates) == list(answer.candidates) and len(guide.steps) == 3


def test_a_crop_that_the_second_look_does_not_back_is_a_question(default_model):
    backed, doubted, denied = (
        answer_to(default_model, 9, None, MAIZE_BLIGHT, {"maize": p, "wheat": 1 - p}, blight=9)
        for p in (0.9, 0.2, 0.01)
    )
    assert (backed.crop, backed.disease) == ("maize", "northern leaf blight")
    assert (doubted.crop, doubted.diseases, doubted.suggested_crop) == (None, {}, "maize")
    assert (denied.crop, denied.diseases, denied.suggested_crop) == (None, {}, "wheat")


@pytest.mark.parametrize(
    ("named", "crop", "warning"),
    [
        ("sweet potato", "sweet potato", None),
        ("cherry tomato", "tomato", None),
        ("tomatoe", "tomatoe", "Did you mean tomato?"),
        ("beens", "beens", "Did you mean bean?"),
    ],
)
def test_a_named_crop_is_read_whole_and_a_near_miss_is_pointed_out(
    default_model, named, crop, warning
):
    answer = answer_to(default_model, 9, named, blight=9)
    assert (answer.crop, bool(answer.diseases)) == (crop, crop == "tomato")
    assert warning in answer.crop_warning if warning else answer.crop_warning is None


def test_a_named_crop_that_the_photo_contradicts_gets_no_disease(default_model):
    answer = answer_to(default_model, 9, "maize", {"bean: bean rust": 9}, rust=9)
    assert (answer.diseases, answer.suggested_crop) == ({}, "bean")
    assert "looks like bean, not maize" in answer.crop_warning


def test_most_leaves_decide_a_plants_disease_and_the_dissent_is_kept(default_model):
    late = answer_to(default_model, 5, None, {"tomato: late blight": 3}, blight=5)
    early = answer_to(default_model, 9, None, {"tomato: early blight": 9}, blight=9)
    photos = [late, replace(late, advice=("dark",)), early, late, Diagnosis({}, "not_leaf", 0.99)]
    plant = combine_leaves(default_model.config, photos, "tomato")
    assert (plant.answer.disease, plant.answer.advice) == ("late blight", ("dark",))
    assert (len(plant.leaves), [len(leaves) for leaves in plant.findings]) == (4, [3, 1])


def test_one_diseased_leaf_is_not_outvoted_by_healthy_ones(default_model):
    healthy, rusty = answer_to(default_model, -9), answer_to(default_model, 9, rust=9)
    assert combine_leaves(default_model.config, [healthy] * 9 + [rusty], None).answer == rusty


def test_a_model_that_is_not_sure_takes_no_side():
    rust, spot = (Diagnosis({}, "unhealthy", 0.9, name, {name: 1}) for name in ("rust", "spot"))
    unsure, healthy = Diagnosis({}, "unsure", 0.57), Diagnosis({}, "healthy", 0.1)
    assert agreement({"a": rust, "b": rust}) == "The models agree: rust."
    assert (
        agreement({"a": rust, "b": rust, "c": unsure}) == "c is not sure. The others agree: rust."
    )
    assert "but not on the symptom" in agreement({"a": rust, "b": spot})
    assert "disagree" in agreement({"a": rust, "b": healthy, "c": Diagnosis({"goldfish": 1})})


def outline(leaf_logit, damaged_rows):
    leaf, lesion = np.full((2, 20, 20), -9, np.float32)
    leaf[:10], lesion[10 - damaged_rows :] = leaf_logit, 9  # the rest lies beside the leaf
    return Outline(leaf, lesion)


def test_severity_is_a_share_of_the_leaf_or_says_why_there_is_none(default_model):
    rust, mosaic = (answer_to(default_model, 9, **{name: 9}) for name in ("rust", "mosaic"))
    assert with_severity(rust, outline(9, 3)).severity == pytest.approx(0.3)
    for answer, found, why in (
        (rust, outline(0.5, 3), "outlined"),
        (mosaic, outline(9, 3), "area"),
        (rust, outline(9, 0), "No lesion"),
    ):
        measured = with_severity(answer, found)
        assert measured.severity is None and why in wording.severity(measured)


def test_large_lesions_contradict_healthy(default_model):
    healthy = answer_to(default_model, -9)
    assert [with_severity(healthy, outline(9, rows)).verdict for rows in (0, 3)] == [
        "healthy",
        "unsure",
    ]
