import json
import shutil

import pytest
import timm
import torch
import transformers

from leafdemo import LeafdemoError, diagnose, evaluate, load_model
from leafdemo.hub import download_progress, parse_repo
from leafdemo.models import library
from tests import drawn

PHOTO = drawn.leaf("rust", size=(400, 300))
LEAF_LABELS = ["Healthy Apple", "Cedar Apple Rust", "Tomato with Late Blight", "Invalid"]


def in_label_order(model):
    answer = diagnose(PHOTO, model)
    return torch.tensor([answer.labels[label] for label in model.config.labels])


@torch.no_grad()
def transformers_probabilities(network, processor):
    return network(**processor(PHOTO, return_tensors="pt")).logits[0].softmax(0)


def test_timm_agrees_with_its_library_and_gives_no_verdict():
    network = timm.create_model("hf-hub:timm/resnet18.a1_in1k", pretrained=True).eval()
    prepare = timm.data.create_transform(**timm.data.resolve_data_config(model=network))
    model = load_model("https://huggingface.co/timm/resnet18.a1_in1k/tree/main")
    torch.testing.assert_close(
        in_label_order(model), network(prepare(PHOTO)[None])[0].softmax(0), atol=1e-4, rtol=0
    )
    answer = diagnose(PHOTO, model).to_json()
    assert (answer["verdict"], answer["p_unhealthy"], answer["symptoms"]) == (None, None, {})
    assert "goldfish, Carassius auratus" in answer["labels"]
    assert model.field_of_view((400, 300)) == pytest.approx((0.144, 0.025, 0.856, 0.975), abs=0.01)


@pytest.mark.parametrize("repo", ["microsoft/resnet-50", "google/vit-base-patch16-224"])
def test_transformers_agrees_with_its_library(repo):
    expected = transformers_probabilities(
        transformers.AutoModelForImageClassification.from_pretrained(repo),
        transformers.AutoImageProcessor.from_pretrained(repo),
    )
    torch.testing.assert_close(in_label_order(load_model(repo)), expected, atol=1e-4, rtol=0)


@pytest.fixture
def odd_layout(stand_in):
    """Only pickled weights, and a preprocessor file that names a retired class."""
    torch.manual_seed(0)
    config = transformers.MobileNetV2Config(
        depth_multiplier=0.35, id2label=dict(enumerate(LEAF_LABELS)), initializer_range=0.2
    )
    config.architectures = ["MobileNetV2ForImageClassification"]
    network, folder = (
        transformers.MobileNetV2ForImageClassification(config).eval(),
        stand_in.repo("lab/odd"),
    )
    config.save_pretrained(folder)
    torch.save(network.state_dict(), folder / "pytorch_model.bin")
    steps = {
        "size": {"shortest_edge": 256},
        "crop_size": {"height": 224, "width": 224},
        "image_mean": [0.5] * 3,
        "image_std": [0.5] * 3,
    }
    retired = {
        "feature_extractor_type": "MobileNetV2FeatureExtractor",
        "image_processor_type": "MobileNetV2FeatureExtractor",
    }
    (folder / "preprocessor_config.json").write_text(json.dumps(steps | retired))
    library._models.clear()
    return folder, transformers_probabilities(
        network, transformers.MobileNetV2ImageProcessor(**steps)
    )


def test_the_odd_layout_loads_from_a_folder_from_the_hub_and_then_offline(odd_layout, stand_in):
    folder, expected = odd_layout
    for source in (folder, "lab/odd"):
        torch.testing.assert_close(in_label_order(load_model(source)), expected, atol=1e-4, rtol=0)
    assert set(diagnose(PHOTO, "lab/odd").symptoms) == {"rust", "blight"}
    stand_in.shutdown()
    stand_in.server_close()
    library._models.clear()
    assert list(load_model("lab/odd").config.labels) == LEAF_LABELS
    with pytest.raises(LeafdemoError, match="cannot be reached"):
        load_model("lab/other")


class Toucher:
    def __init__(self, path):
        self.path = path

    def __reduce__(self):
        return self.path.touch, ()


def test_pickled_objects_are_never_loaded(odd_layout, tmp_path):
    torch.save({"weight": Toucher(tmp_path / "ran")}, odd_layout[0] / "pytorch_model.bin")
    with pytest.raises(LeafdemoError, match="pickled objects"):
        load_model("lab/odd")
    assert not (tmp_path / "ran").exists()


def test_weights_without_a_head_are_refused(odd_layout):
    path = odd_layout[0] / "pytorch_model.bin"
    torch.save({k: v for k, v in torch.load(path).items() if "classifier" not in k}, path)
    with pytest.raises(LeafdemoError, match="without a trained classification head"):
        load_model("lab/odd")


def configured(**config):
    return lambda hub: (hub.repo("lab/odd") / "config.json").write_text(json.dumps(config))


FAULTS = {
    "mistyped": lambda hub: shutil.rmtree(hub.repo("lab/odd")),
    "private": lambda hub: hub.private.add("lab/odd"),
    "gated": lambda hub: hub.gated.add("lab/odd"),
    "too large": lambda hub: hub.claimed_sizes.update({"pytorch_model.bin": 9 * 2**30}),
    "not an image classifier": configured(model_type="gpt2"),
    "code of its own": configured(model_type="mine", auto_map={"AutoConfig": "mine.Config"}),
    "backbone without": configured(model_type="vit", architectures=["ViTModel"]),
    "trained classification head": configured(architecture="resnet18", num_classes=0),
}


@pytest.mark.parametrize("cause", FAULTS)
def test_refusals_name_the_cause_before_the_weights_are_fetched(odd_layout, stand_in, cause):
    FAULTS[cause](stand_in)
    with pytest.raises(LeafdemoError, match=cause):
        load_model("lab/odd")
    assert not any(path.endswith(".bin") for _, path, _ in stand_in.requests)


def test_a_download_reports_its_progress(odd_layout):
    reports, size = [], (odd_layout[0] / "pytorch_model.bin").stat().st_size
    listening = download_progress.set(lambda *report: reports.append(report))
    try:
        load_model("lab/odd")
    finally:
        download_progress.reset(listening)
    assert reports[-1] == (size, size)


def test_an_unknown_revision(odd_layout):
    with pytest.raises(LeafdemoError, match="no such revision"):
        load_model("lab/odd@v9")


@pytest.mark.parametrize(
    ("text", "parsed"),
    [
        (" a/b ", ("a/b", None)),
        ("a/b@v1.0", ("a/b", "v1.0")),
        ("https://huggingface.co/a/b?library=timm", ("a/b", None)),
        ("hf.co/a/b/blob/dev/config.json", ("a/b", "dev")),
        ("https://example.org/a/b", None),
        ("/etc/passwd", None),
        ("../b", None),
    ],
)
def test_addresses(text, parsed):
    assert parse_repo(text) == parsed


def test_the_cache_keeps_to_its_budget_and_backbones_are_shared(monkeypatch):
    assert load_model("mobilenetv2").network.trunk is load_model("lab-only").network.trunk
    small = library.LRUCache(load_model().megabytes + 10, getsizeof=library._models.getsizeof)
    monkeypatch.setattr(library, "_models", small)
    for name in ("default", "mobilenetv2", "simplecnn"):
        load_model(name)
    assert [model.name for model in small.values()] == ["mobilenetv2", "simplecnn"]


@pytest.mark.parametrize(
    ("status", "words"), [(402, "paid plan"), (429, "too many requests"), (503, "out of order")]
)
def test_the_hubs_refusals_keep_their_reason_and_a_model_on_disk_serves(
    odd_layout, stand_in, status, words
):
    load_model("lab/odd")
    library._models.clear()
    stand_in.refusing = status
    with pytest.raises(LeafdemoError, match=f"{words}.*the stand-in's reason"):
        load_model("lab/other")
    if status != 402:
        assert list(load_model("lab/odd").config.labels) == LEAF_LABELS


def test_a_failure_of_xet_is_put_in_words(odd_layout, monkeypatch):
    def fail(*_, **__):
        raise RuntimeError("Data processing error: CAS service error\n  at line 7")

    monkeypatch.setattr("leafdemo.hub.hf_hub_download", fail)
    with pytest.raises(LeafdemoError, match=r"lab/odd failed: .*CAS service error\. Try again"):
        load_model("lab/odd")


def test_a_public_server_takes_no_pickles(odd_layout):
    with pytest.raises(LeafdemoError, match=r"only model\.safetensors"):
        library.load_from_hub("lab/odd", pickles=False)


def test_a_timm_model_saved_through_transformers_loads(tmp_path):
    config = transformers.TimmWrapperConfig.from_pretrained("timm/resnet18.a1_in1k", num_labels=2)
    transformers.TimmWrapperForImageClassification(config).save_pretrained(tmp_path)
    assert not (tmp_path / "preprocessor_config.json").exists()
    assert sum(diagnose(PHOTO, tmp_path).labels.values()) == pytest.approx(1)


def test_a_third_party_leaf_classifier_gives_verdicts_and_scores(request, leaves):
    """Its last layer is fitted here, on the drawings' mean features."""
    names = {"healthy": "Bean___healthy", "rust": "Bean___Rust", "spot": "Bean___Angular_leaf_spot"}
    network = timm.create_model("resnet18.a1_in1k", pretrained=True, num_classes=3).eval()
    prepare = timm.data.create_transform(**timm.data.resolve_data_config(model=network))
    with torch.no_grad():
        pixels = torch.stack([prepare(drawn.leaf(k, 30 + n)) for k in names for n in range(4)])
        features = network.forward_head(network.forward_features(pixels), pre_logits=True)
        means = features.unflatten(0, (3, 4)).mean(1)
        network.fc.weight[:], network.fc.bias[:] = 2 * means, -means.square().sum(1)
    stand_in = request.getfixturevalue("stand_in")  # only now, as it hides the real Hub
    described = {"label_names": list(names.values())}
    timm.models._hub.save_for_hf(
        network, stand_in.repo("lab/beans"), described, safe_serialization=True
    )

    answer = diagnose(drawn.leaf("rust", 99), "lab/beans", "bean")
    assert (answer.verdict, answer.symptom, answer.disease) == ("unhealthy", "rust", "bean rust")
    scores = evaluate(leaves, "lab/beans").cards[0].scores["all"]
    assert min(scores[name].value for name in ("health", "diagnosis", "accuracy")) > 0.8
