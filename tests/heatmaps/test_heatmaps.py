import copy
import io
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import numpy as np
import pytest
import timm
import torch
import transformers
from PIL import ExifTags, Image, ImageDraw
from scipy.stats import spearmanr
from torch import nn
from torchvision import transforms

from leafdemo import LeafdemoError, diagnose, explain, load_model
from leafdemo.heatmaps import faithfulness, gradients, pictures
from leafdemo.heatmaps.evidence import place_evidence
from leafdemo.heatmaps.explanation import explain_photo, predict_with_target
from leafdemo.heatmaps.methods import METHODS
from leafdemo.heatmaps.subject import Subject
from leafdemo.heatmaps.xrai import rank_regions
from leafdemo.models.foreign import ForeignModel
from leafdemo.models.saved import SavedModel
from leafdemo.photos.loading import load_photo
from tests import drawn
from training.lesion_photos import masked_photos

GENERAL = [method for method in METHODS if method not in ("evidence", "lesions")]
MARKER_RADIUS = 22
RUSTY = drawn.leaf("rust", 500, (120, 90))


def wrapped(network, side=64, crop=False):
    steps = (
        [transforms.Resize(side), transforms.CenterCrop(side)]
        if crop
        else [transforms.Resize((side, side))]
    )
    prepare = transforms.Compose([*steps, transforms.ToTensor()])
    return ForeignModel("tiny", network.eval(), prepare, ["healthy", "rust"], "classes")


def red_detector(crop=False):
    """Says rust as far as it sees red."""
    redness, decide = nn.Conv2d(3, 1, 4, 4), nn.Linear(1, 2)
    redness.weight.data[:] = torch.tensor([1.0, -1.0, 0]).view(3, 1, 1) / 16
    redness.bias.data[:] = -0.2
    decide.weight.data[:], decide.bias.data[:] = (
        torch.tensor([[0.0], [1500]]),
        torch.tensor([2.0, 0]),
    )
    return wrapped(
        nn.Sequential(
            redness, nn.ReLU(inplace=True), nn.AdaptiveAvgPool2d(1), nn.Flatten(), decide
        ),
        crop=crop,
    )


def stored_sideways(photo):
    exif, file = Image.Exif(), io.BytesIO()
    exif[ExifTags.Base.Orientation] = 6
    photo.transpose(Image.Transpose.ROTATE_90).save(file, "JPEG", exif=exif, quality=95)
    return file.getvalue()


def marked(x, y):
    photo = drawn.leaf(size=(480, 320))
    ImageDraw.Draw(photo).circle((x * 480, y * 320), MARKER_RADIUS, (255, 0, 0))
    return stored_sideways(photo)


def peak(heat):
    """The middle of the hottest part, which for XRAI is a whole region."""
    ys, xs = np.nonzero(heat > 0.9 * np.nanmax(heat))
    return np.median(xs), np.median(ys)


@pytest.mark.parametrize("crop", [False, True])
@pytest.mark.parametrize("method", GENERAL)
def test_an_off_centre_marker_is_found_in_a_rotated_photo(method, crop):
    heat = explain(marked(0.72, 0.25), red_detector(crop), method).heat
    assert heat.shape == (320, 480)
    assert peak(heat) == pytest.approx((0.72 * 480, 0.25 * 320), abs=MARKER_RADIUS)
    assert np.isnan(heat).mean() == pytest.approx(1 / 3 if crop else 0, abs=0.02)


def test_the_evidence_map_finds_a_diseased_leaf_planted_off_centre(rusty):
    photo = Image.new("RGB", (600, 400), (110, 90, 70))
    photo.paste(load_photo(rusty).resize((240, 190)), (350, 5))
    x, y = peak(explain(stored_sideways(photo), label="unhealthy").heat)
    assert 350 < x < 590
    assert 5 < y < 195


def test_placing_evidence_neither_adds_nor_loses_any():
    patches = np.random.default_rng(0).normal(size=(16, 16))
    assert place_evidence(patches, RUSTY).sum() == pytest.approx(patches.sum(), abs=1e-3)


def tiny_transformers_vit():
    sizes = {
        "hidden_size": 32,
        "num_hidden_layers": 2,
        "num_attention_heads": 2,
        "intermediate_size": 48,
    }
    return transformers.ViTForImageClassification(
        transformers.ViTConfig(image_size=64, num_labels=2, **sizes)
    )


FAMILIES = {
    "two-stage": lambda: load_model("simplecnn-two-stage"),
    "resnet": lambda: wrapped(timm.create_model("resnet10t", num_classes=2)),
    "mobilenet": lambda: load_model("mobilenetv2"),
    "timm vit": lambda: wrapped(timm.create_model("test_vit", num_classes=2, img_size=64)),
    "transformers vit": lambda: wrapped(tiny_transformers_vit()),
    "swin": lambda: wrapped(
        timm.models.SwinTransformer(
            64, num_classes=2, embed_dim=16, depths=(1, 1), num_heads=(1, 2), window_size=4
        )
    ),
}


@pytest.mark.parametrize("family", FAMILIES)
@pytest.mark.parametrize("method", GENERAL)
def test_every_method_works_on_every_family(family, method):
    torch.manual_seed(0)
    model = FAMILIES[family]()
    maps = [explain(RUSTY, model, method, label).raw for label in ("unhealthy", "healthy")]
    assert all(np.isfinite(raw).all() for raw in maps)
    assert any(raw.std() > 0 for raw in maps)


@pytest.mark.parametrize("name", ["simplecnn", "default"])
def test_integrated_gradients_sum_to_the_change_in_output(name):
    model, photo = load_model(name), load_photo(RUSTY)
    prediction, target = predict_with_target(model, photo, "unhealthy")
    subject = Subject(model, photo, prediction.first, target)
    change = subject.log_odds(subject.pixels) - subject.log_odds(subject.baseline)
    assert abs(change) > 0.2
    assert gradients.attribute(subject).sum().item() == pytest.approx(change.item(), rel=0.06)


def test_a_non_leaf_gets_no_map(data):
    for method in ("evidence", "lesions"):
        with pytest.raises(LeafdemoError, match="No leaf found"):
            explain(data / "not_leaf/test/0458.jpg", method=method)


def test_a_name_that_fits_several_classes_is_not_guessed(rusty):
    with pytest.raises(LeafdemoError, match="potato: late blight; tomato: late blight"):
        explain(rusty, label="late blight")


def test_xrai_ranks_regions_as_the_saliency_package_does():
    saliency = pytest.importorskip("saliency.core")
    image = np.asarray(drawn.leaf("rust", size=(224, 224)), np.float64) / 255
    attribution = np.random.default_rng(0).normal(size=image.shape) + image
    theirs = saliency.XRAI().GetMask(image, None, base_attribution=attribution)
    assert (
        spearmanr(rank_regions(image, attribution.max(2)).ravel(), theirs.ravel()).statistic > 0.99
    )


@pytest.mark.parametrize("method", ["evidence", *GENERAL])
def test_maps_change_when_the_weights_are_randomised(method, default_model, rusty):
    model = default_model if method == "evidence" else load_model("simplecnn")
    generator, tensors = np.random.default_rng(0), copy.copy(model.tensors)
    for name, value in tensors.items():
        if name.startswith("top.") and value.ndim > 1:
            tensors[name] = generator.permutation(value.ravel()).reshape(value.shape)
    shuffled = SavedModel("shuffled", model.config, tensors)
    trained = explain(rusty, model, method, "unhealthy").raw
    # Random weights may speak only against a target, which leaves its map blank.
    maps = (explain(rusty, shuffled, method, label).raw for label in ("unhealthy", "healthy"))
    assert np.corrcoef(trained.ravel(), max(maps, key=np.std).ravel())[0, 1] < 0.6


def test_concurrent_requests_give_the_same_maps_as_serial_ones(tiny_run):
    model = load_model(tiny_run)
    jobs = [
        (drawn.leaf("rust", seed), method) for seed in range(3) for method in [*GENERAL, "gradcam"]
    ]

    def work(job):
        return explain(job[0], model, job[1]).raw, diagnose(job[0], model).p_unhealthy

    with ThreadPoolExecutor(6) as pool:
        for together, alone in zip(pool.map(work, jobs), map(work, jobs), strict=True):
            np.testing.assert_allclose(together[0], alone[0], rtol=1e-4, atol=1e-6)
            assert together[1] == pytest.approx(alone[1])


def test_a_healthy_leaf_does_not_look_diseased(healthy, rusty):
    assert explain(healthy, label="unhealthy").heat.max() < 0.1 < 0.9 < explain(rusty).heat.max()
    assert explain(healthy).target == "healthy"
    assert (pictures.palette("healthy")[-1].argmax(), pictures.palette("rust")[-1].argmin()) == (
        1,
        2,
    )


def test_keeping_the_top_share_dims_the_rest():
    explanation = replace(
        explain(marked(0.5, 0.5), red_detector()),
        raw=np.random.default_rng(0).random((9, 9), np.float32),
    )
    lit = np.asarray(pictures.heatmap(explanation, keep=0.2)) != pictures.palette("rust")[0]
    assert lit.any(2).mean() == pytest.approx(0.2, abs=0.01)


def test_the_trust_check_tells_a_true_map_from_a_false_one():
    model = red_detector()
    true = explain(marked(0.72, 0.25), model, "gradcam")
    assert faithfulness.check(model, true).verdict.startswith("The map can be trusted")
    assert faithfulness.check(model, replace(true, raw=-true.raw)).verdict.startswith("Do not rely")


@pytest.mark.parametrize("method", ["ig", "occlusion", "xrai"])
def test_slow_methods_can_be_cancelled_midway(method):
    def cancel(done, total):
        if 0 < done < total:
            raise LeafdemoError("Cancelled")

    with pytest.raises(LeafdemoError, match="Cancelled"):
        explain_photo(load_model("mobilenetv2"), RUSTY, method, progress=cancel)


def test_the_command_writes_a_figure_or_the_numbers(cli, tiny_run, tmp_path):
    photo = drawn.save(RUSTY, tmp_path / "leaf.jpg")
    for out in ("map.png", "map.npy"):
        assert (
            cli("explain", photo, "--model", tiny_run, "--label", "Rust", "--out", tmp_path / out)[
                0
            ]
            == 0
        )
    assert Image.open(tmp_path / "map.png").size == (1920, 1080)
    assert np.load(tmp_path / "map.npy").shape == (90, 120)
    assert (
        "has no class 'rost'"
        in cli(
            "explain", photo, "--model", tiny_run, "--label", "rost", "--out", tmp_path / "x.png"
        )[2]
    )
    assert (
        "no evidence map"
        in cli(
            "explain",
            photo,
            "--model",
            tiny_run,
            "--method",
            "evidence",
            "--out",
            tmp_path / "x.png",
        )[2]
    )


def test_the_baseline_shows_no_disease(data, default_model):
    photo = load_photo(masked_photos(data, "validation")[0].photo)
    prediction, target = predict_with_target(default_model, photo, "unhealthy")
    subject = Subject(default_model, photo, prediction.first, target)
    assert (
        subject.quick_log_odds(subject.baseline) < -1 < 1 < subject.quick_log_odds(subject.pixels)
    )
