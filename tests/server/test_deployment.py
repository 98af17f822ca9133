import subprocess
import sys

from huggingface_hub import SpaceCard
from packaging.requirements import Requirement

from leafdemo import load_model
from leafdemo.models import shipped
from leafdemo.models.config import MODEL_FILES
from leafdemo.server.deployment import CHECKOUT
from leafdemo.server.hosting import Host
from tests.stand_in_hub import TOKEN


def test_the_front_matter_fits_the_requirements_and_the_shipped_models():
    front = SpaceCard.load(CHECKOUT / "README.md").data
    lines = (CHECKOUT / "requirements.txt").read_text().splitlines()
    wanted = {r.name: r.specifier for r in (Requirement(x) for x in lines if x[0] != "#")}
    assert front.sdk_version in wanted["gradio"]
    assert "2.8.0" in wanted["torch"]  # ZeroGPU lags behind
    assert len(front["short_description"]) <= 60
    backbones = {load_model(name).architecture.backbone for name in shipped.TITLES} - {None}
    backbones.add(load_model().config.second_look.backbone)
    assert {line.split()[0] for line in front["preload_from_hub"]} == {b.repo for b in backbones}


def test_a_deployed_space_is_private_and_runs_as_it_stands(cli, stand_in, monkeypatch, leaves):
    monkeypatch.setenv("HF_TOKEN", TOKEN)
    space = stand_in.root / "spaces/me/leaves"
    assert cli("deploy", "me/leaves", "--zero-gpu", "--models")[0] == 0
    assert stand_in.private == {"me/leaves", *(f"me/leaves-{name}" for name in shipped.TITLES)}
    assert not list(space.rglob("*.pyc"))
    command = ["-m", "leafdemo", "diagnose", leaves / "rust/rust0.jpg", "--model", "simplecnn"]
    subprocess.run([sys.executable, *command], cwd=space, check=True)

    (space / "leafdemo/dropped.py").touch()
    assert cli("deploy", "me/leaves")[0] == 0
    assert not (space / "leafdemo/dropped.py").exists()


def test_another_app_is_not_overwritten(cli, stand_in, monkeypatch):
    monkeypatch.setenv("HF_TOKEN", TOKEN)
    (stand_in.repo("me/shop", "spaces") / "app.py").write_text("shop")
    assert "another app" in cli("deploy", "me/shop")[2]
    assert (stand_in.repo("me/shop", "spaces") / "app.py").read_text() == "shop"


def test_a_trained_model_is_deployed_as_the_pages_default(cli, stand_in, monkeypatch, tiny_run):
    monkeypatch.setenv("HF_TOKEN", TOKEN)
    assert cli("deploy", "me/own", "--model", tiny_run)[0] == 0
    hosted = stand_in.root / "spaces/me/own/leafdemo/weights/hosted"
    assert {path.name for path in hosted.iterdir()} == set(MODEL_FILES)
    monkeypatch.setattr(shipped, "DEPLOYED", hosted)
    assert Host.at("0.0.0.0").model == str(hosted)
