import shutil

import pytest

from leafdemo import diagnose, explain, load_model
from leafdemo.cli.main import main
from leafdemo.diagnosis.guidance import guidance


def sample(data, crop, folder, names, count=12):
    """Class folders from validation photos; the test photos of those classes come back."""
    for own, name in names.items():
        (folder / name).mkdir(parents=True)
        for path in sorted(data.glob(f"outside/{crop}/validation/{own}/*"))[:count]:
            shutil.copy(path, folder / name)
    return {
        name: sorted(data.glob(f"outside/{crop}/test/{own}/*"))[:4] for own, name in names.items()
    }


@pytest.fixture(scope="module")
def okra(data, tmp_path_factory):
    folder = tmp_path_factory.mktemp("okra")
    names = {"Healthy": "healthy", "Yellow vein mosaic": "vein mosaic"}
    others = sample(data, "okra", folder / "okra", names)
    command = ["train", folder / "okra", "--extend", "default", "--out", folder / "run"]
    assert main([*map(str, command), "--note", "vein mosaic=Pull the plant."]) == 0
    return load_model(folder / "run"), others


def test_it_knows_the_new_crop_with_the_persons_note_and_a_heatmap(okra):
    model, others = okra
    answers = {name: [diagnose(path, model) for path in paths] for name, paths in others.items()}
    right = [next(iter(a.labels)) == f"okra: {name}" for name, own in answers.items() for a in own]
    assert sum(right) >= 7
    sick = max(answers["vein mosaic"], key=lambda answer: answer.p_unhealthy)
    assert (sick.crop, sick.disease) == ("okra", "vein mosaic")
    assert guidance(sick, model.config).own_note == "Pull the plant."
    assert explain(others["vein mosaic"][0], model, label="okra: vein mosaic").raw.max() > 0


def test_it_keeps_other_crops_non_leaves_and_severity(okra, data, rusty, healthy):
    for path in (rusty, healthy, min(data.glob("produce/validation/*/*"))):
        before, after = diagnose(path), diagnose(path, okra[0])
        for name in ("verdict", "symptom", "disease", "severity"):
            assert getattr(after, name) == getattr(before, name)


def test_it_extends_again_with_no_healthy_class_and_a_known_disease_joins(
    okra, cli, data, healthy, tmp_path
):
    others = sample(data, "wheat", tmp_path / "more", {"Leaf rust": "wheat leaf rust"}, 10)
    shutil.copytree(data / "beans/validation/bean_rust", tmp_path / "more/Bean_rust")
    for path in sorted((tmp_path / "more/Bean_rust").iterdir())[8:]:
        path.unlink()
    assert (
        cli("train", tmp_path / "more", "--extend", okra[0].folder, "--out", tmp_path / "run")[0]
        == 0
    )
    model = load_model(tmp_path / "run")
    assert list(model.config.labels) == [*okra[0].config.labels, "wheat leaf rust"]
    assert "wheat" in {diagnose(path, model).crop for path in others["wheat leaf rust"]}
    assert diagnose(healthy, model).verdict == "healthy"
    assert diagnose(okra[1]["healthy"][0], model).crop == "okra"


def test_a_model_without_features_to_replay_is_refused_with_the_reason(cli, leaves):
    status, _, messages = cli("train", leaves, "--extend", "simplecnn")
    assert status == 1 and "cannot be extended" in messages
