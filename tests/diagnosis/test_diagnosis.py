import csv
import io
import json
import shutil
import subprocess
import sys
from importlib.resources import files

import numpy as np
import onnxruntime
import pytest
import torch
from PIL import Image, ImageEnhance, ImageFilter, ImageOps

from leafdemo import LeafdemoError, diagnose, evaluate, load_model
from leafdemo.data.opening import open_dataset
from leafdemo.diagnosis.pipeline import warm_up
from leafdemo.diagnosis.severity import Outline
from leafdemo.evaluation.scoring import evaluate_models
from leafdemo.labels.vocabulary import SYMPTOMS
from leafdemo.models import shipped
from leafdemo.models.lesions import lesion_model
from leafdemo.models.prediction import is_close_call, predict
from leafdemo.photos.loading import load_photo
from tests import drawn
from training.lesion_photos import masked_photos


def test_real_leaves(rusty, healthy):
    sick = diagnose(rusty)
    assert (sick.verdict, sick.symptom, list(sick.diseases)) == ("unhealthy", "rust", ["bean rust"])
    assert set(sick.symptoms) == set(SYMPTOMS)
    assert diagnose(healthy).verdict == "healthy"


@pytest.mark.parametrize("colour", ["white", "black", "grey", "green"])
def test_a_blank_frame_is_no_leaf(colour):
    assert diagnose(Image.new("RGB", (640, 480), colour)).verdict == "not_leaf"


@pytest.mark.parametrize(
    "name", ["astronaut.png", "chelsea.png", "coffee.png", "page.png", "rocket.jpg"]
)
def test_pictures_unlike_any_in_training_are_no_leaves(name):
    assert diagnose((files("skimage.data") / name).read_bytes()).verdict == "not_leaf"


def test_dark_and_blurred_photos_get_advice(rusty):
    photo = load_photo(rusty)
    assert diagnose(photo).advice == ()
    assert "dark" in diagnose(ImageEnhance.Brightness(photo).enhance(0.15)).advice[0]
    assert "blurred" in diagnose(photo.filter(ImageFilter.GaussianBlur(4))).advice[0]


def test_the_shipped_model_is_right_on_validation_photos(data, default_model):
    dataset = open_dataset(data)
    some = dataset.keeping(dataset.split("validation")[::10])
    scores = evaluate_models([default_model], some, "validation").cards[0].scores["all"]
    assert scores["health"].value > 0.95
    assert scores["diagnosis"].value > 0.9


def test_a_strangers_crop_gets_no_other_crops_disease_and_fruit_is_no_leaf(data):
    wheat = [diagnose(path) for path in sorted(data.glob("outside/wheat/validation/*/*"))[::3]]
    assert {answer.crop for answer in wheat} <= {None, "wheat"}
    fruit = [diagnose(path).verdict for path in sorted(data.glob("produce/validation/*/*"))[::3]]
    assert set(fruit) <= {"not_leaf", "unsure"} and fruit.count("not_leaf") > 0.9 * len(fruit)


def test_severity_follows_the_authors_masks(data):
    for photo in masked_photos(data, "validation")[:8]:
        truth = (photo.levels == 255).sum() / (photo.levels > 64).sum()
        for model in ("default", "simplecnn"):
            measured = diagnose(photo.photo, model, severity=True).outline.severity
            assert measured == pytest.approx(truth, abs=0.03)


def test_a_withered_leaf_is_damaged_throughout(data):
    photo = masked_photos(data, "validation")[0]
    green = load_photo(photo.photo)
    brown = ImageOps.colorize(green.convert("L"), "#3c2008", "#f0c890", "#a06830")
    withered = Image.composite(brown, green, Image.fromarray(photo.levels > 64))
    assert Outline(*lesion_model().run([withered])[0]).severity > 0.9


def test_every_interface_gives_the_same_numbers_alone_or_in_a_batch(cli, rusty, healthy, tmp_path):
    for name, photo in (("rust/1.JPG", rusty), ("healthy/2.png", healthy)):
        (tmp_path / name).parent.mkdir()
        shutil.copy(photo, tmp_path / name)
    status, output, _ = cli("diagnose", tmp_path, "--json")
    lines = [json.loads(line) for line in output.splitlines()]
    assert status == 0
    assert [line | {"file": ""} for line in lines] == [
        {"file": ""} | diagnose(p).to_json() for p in (healthy, rusty)
    ]
    scored = [answer.p_unhealthy for answer in evaluate(tmp_path).cards[0].answers]
    assert scored == pytest.approx([line["p_unhealthy"] for line in lines], abs=1e-6)


def test_one_bad_file_does_not_stop_the_rest(cli, tiny_run, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "bad.jpg").write_text("hello")
    drawn.save(drawn.leaf("rust", 99), tmp_path / "=cmd.jpg")
    status, output, _ = cli(
        "diagnose", "bad.jpg", "=cmd.jpg", "gone.jpg", "--csv", "--model", tiny_run
    )
    bad, good, gone = csv.DictReader(io.StringIO(output))
    assert (status, good["file"], good["symptom"]) == (1, "'=cmd.jpg", "rust")
    assert bad["error"].startswith("not a photo")
    assert "No such file" in gone["error"]


@pytest.mark.parametrize("name", ["default", "tiles", "simplecnn-two-stage"])
def test_onnx_runtime_alone_reproduces_an_exported_model(
    cli, name, rusty, healthy, doubtful, copied, tmp_path
):
    def tiles_for_the_second_look(config):
        config["second_look"], config["calibration"]["look_closer_below"] = None, 0.85

    model = copied("default", tiles_for_the_second_look) if name == "tiles" else name
    assert cli("export", "--model", model, "--out", tmp_path / "m.onnx")[0] == 0
    session = onnxruntime.InferenceSession(tmp_path / "m.onnx")
    described = {k: json.loads(v) for k, v in session.get_modelmeta().custom_metadata_map.items()}

    def run(photo, boxes):
        views = [photo.crop(tuple(np.multiply(box, photo.size * 2))) for box in boxes]
        squares = [view.resize((described["preprocessing"]["size"],) * 2) for view in views]
        pixels = np.array(squares, np.float32).transpose(0, 3, 1, 2) / 255
        return session.run(["labels", "p_unhealthy", "look_closer"], {"pixels": pixels})

    for path in (rusty, healthy, doubtful):
        labels, p_unhealthy, closer = run(Image.open(path), [(0, 0, 1, 1)])
        assert closer[0] == (path == doubtful and name == "tiles")
        if closer[0]:
            boxes = [(0, 0, 1, 1), *described["preprocessing"]["tiles"]]
            labels, p_unhealthy, _ = run(Image.open(path), boxes)
        ours = diagnose(path, model)
        assert described["labels"][labels.argmax()] == next(iter(ours.labels))
        assert p_unhealthy[0] == pytest.approx(ours.p_unhealthy, abs=0.02)


@pytest.fixture(scope="module")
def doubtful(data, default_model):
    """A plainly diseased leaf whose symptom the first look cannot tell."""
    for path in sorted((data / "plantdoc/validation").glob("Tomato*/*")):
        logits = default_model.run(default_model.prepare(load_photo(path))[None]).logits
        probabilities = default_model.postprocess(logits)
        if probabilities.unhealthy[0] > 0.99 and probabilities.symptoms.max() < 0.65:
            return path


def test_only_a_doubtful_photo_gets_a_closer_look(default_model, healthy, doubtful):
    photos = [load_photo(healthy), load_photo(doubtful)]
    first = default_model.run(np.stack([default_model.prepare(photo) for photo in photos])).logits
    final = predict(default_model, photos).logits
    assert (first == final).all(1).tolist() == [True, False]
    assert np.array_equal(final[1], predict(default_model, photos[1:]).logits[0])


def test_a_close_call_is_decided_in_float32(data, default_model, healthy):
    def first_look(photo):
        return default_model.prepare(photo)[None]

    strangers = map(load_photo, sorted(data.glob("outside/*/validation/*/*"))[::-1])
    close = next(
        photo
        for photo in strangers
        if not np.array_equal(
            predict(default_model, [photo]).first.logits,
            default_model.run(first_look(photo)).logits,
        )
    )
    both = predict(default_model, [clear := load_photo(healthy), close])
    exact = default_model.network(torch.from_numpy(first_look(close))).numpy()
    assert both.first.logits[1] == pytest.approx(exact[0], abs=0.005)
    assert np.array_equal(both.first.logits[:1], default_model.run(first_look(clear)).logits)
    assert np.array_equal(both.logits[1:], predict(default_model, [close]).logits)


@pytest.mark.parametrize(
    ("not_leaf", "unhealthy", "symptoms", "close"),
    [
        (-9, 5, (2, 1), False),
        (-9, 5, (2, 1.9), True),
        (-9, -5, (2, 1.9), False),
        (-9, -0.1, (2, 1), True),
        (0.1, 5, (2, 1), True),
    ],
)
def test_what_counts_as_a_close_call(default_model, not_leaf, unhealthy, symptoms, close):
    logits = np.full((1, default_model.config.outputs), -9.0)
    logits[0, :4] = not_leaf, unhealthy, *symptoms
    assert is_close_call(default_model, logits).tolist() == [close]


def test_the_page_and_a_diagnosis_do_not_wait_for_torch(default_model, leaves):
    warm_up(default_model)
    script = (
        "import sys, leafdemo.ui.app, leafdemo.system.devices; leafdemo.diagnose(sys.argv[1]);"
        "assert 'torch' not in sys.modules or leafdemo.system.devices.device() != 'cpu'"
    )
    subprocess.run([sys.executable, "-c", script, leaves / "rust/rust0.jpg"], check=True)


def test_shipped_models_keep_to_their_size():
    assert sum(path.stat().st_size for path in shipped.FOLDER.rglob("*.*")) < 80 * 10**6
    assert {path.name for path in shipped.FOLDER.iterdir() if path.is_dir()} == {
        *shipped.TITLES,
        "lesions",
    }


@pytest.fixture
def copied(tmp_path):
    def copy(name, change):
        folder = shutil.copytree(shipped.FOLDER / name, tmp_path / name)
        config = json.loads((folder / "config.json").read_text())
        change(config)
        (folder / "config.json").write_text(json.dumps(config))
        return folder

    return copy


def test_a_changed_backbone_is_noticed(copied):
    folder = copied(
        "mobilenetv2", lambda config: config["architecture"]["backbone"].update(sha256="0" * 64)
    )
    with pytest.raises(LeafdemoError, match="not the ones this model was trained with"):
        diagnose(drawn.leaf(), folder)


def test_a_newer_format_and_missing_tensors_are_refused(copied):
    with pytest.raises(LeafdemoError, match="newer leafdemo"):
        load_model(copied("lab-only", lambda config: config.update(format_version=99)))
    with pytest.raises(LeafdemoError, match="do not fit"):
        diagnose(drawn.leaf(), copied("simplecnn", lambda config: config["labels"].popitem()))


def test_without_the_hub_there_is_no_answer_and_a_later_try_recovers(copied, tmp_path, monkeypatch):
    from huggingface_hub import constants

    model = load_model(copied("mobilenetv2", lambda config: None))
    with monkeypatch.context() as patch:
        patch.setattr(constants, "HF_HUB_CACHE", str(tmp_path / "empty"))
        patch.setattr(constants, "HF_HUB_OFFLINE", True)
        with pytest.raises(LeafdemoError, match="cannot be reached"):
            diagnose(drawn.leaf(), model)
    assert diagnose(drawn.leaf(), model) == diagnose(drawn.leaf(), "mobilenetv2")
