import json
import shutil

from leafdemo import diagnose
from leafdemo.models import shipped
from tests import drawn
from training import shipping


def test_one_command_retrains_a_model_and_refreshes_its_card_and_scores(
    leaves, tmp_path, monkeypatch
):
    package = shutil.copytree(shipped.FOLDER, tmp_path / "weights")
    before = json.loads(shipped.SCORES.read_text())
    monkeypatch.setattr(shipped, "FOLDER", package)
    monkeypatch.setattr(shipped, "SCORES", package / "scores.json")
    monkeypatch.setenv("LEAFDEMO_DATA", str(data := shutil.copytree(leaves, tmp_path / "data")))
    splits = ["train"] * 14 + ["validation"] * 3 + ["test"] * 3
    rows = [f"{k}/{k}{n}.jpg,{k},{split}" for k in drawn.KINDS for n, split in enumerate(splits)]
    (data / "index.csv").write_text("\n".join(["path,label,split", *rows]))
    drawn.class_folders(data / "outside" / "test", 3, background="field")
    shipping.rebuild("simplecnn", tmp_path / "run")

    assert set(diagnose(drawn.leaf(), package / "simplecnn").labels) == set(drawn.KINDS)
    card = (package / "simplecnn/README.md").read_text()
    assert "42 photos of data" in card and "| outside |" in card
    after = json.loads(shipped.SCORES.read_text())
    assert [name for name in before if before[name] != after[name]] == ["simplecnn"]
