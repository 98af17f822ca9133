"""Diagnosis in Python and on the command line."""

import os
import sys
from collections.abc import Callable
from functools import cache, partial
from itertools import count, filterfalse
from pathlib import Path

import numpy as np
from PIL import Image

import leafdemo
from benchmarks import peers
from benchmarks.common import (
    PHONE,
    data,
    photo_file,
    race,
    report,
    run_measured,
    scratch,
    timed,
    trip,
)
from benchmarks.web import survey_tab
from leafdemo.data.opening import open_dataset
from leafdemo.evaluation.scoring import evaluate_models
from leafdemo.models.conversion import export_onnx, on_arrays, probe
from leafdemo.models.prediction import predict
from leafdemo.models.saved import SavedModel
from leafdemo.models.siglip import ImageTower
from leafdemo.photos.loading import load_photo

LEAFDEMO = [sys.executable, "-m", "leafdemo"]
TRIP, AS_THEY_COME = 200, 25


@cache
def _exported() -> Path:
    export_onnx(leafdemo.load_model().network, (probe(),), path := scratch() / "first-look.onnx")
    return path


def _looks_twice(path: Path) -> bool:
    return bool(predict(leafdemo.load_model(), [load_photo(path)]).crops)


def one_photo() -> None:
    usual, second, tuned = peers.pipeline(), peers.second_pipeline(), peers.tuned(_exported())

    def race_on(title: str, paths: list[Path], rounds: int) -> None:
        twice = list(filter(_looks_twice, paths))

        def same_networks(path: Path) -> None:
            usual(photo := Image.open(path).convert("RGB"))
            if path in twice:
                second(photo)

        ways = {"leafdemo": leafdemo.diagnose, "usual demo": lambda path: usual(str(path))}
        ways |= {"with the same networks": same_networks} if twice else {"tuned peer": tuned}
        totals = race({name: partial(_each, way, paths) for name, way in ways.items()}, rounds)
        title += f" ({len(twice)} of {len(paths)} get the second look)"
        report(title, {name: total / len(paths) for name, total in totals.items()})

    for title, size, suffix, rounds in [
        ("256 px JPEG", (256, 256), "jpg", 15),
        ("12 MP JPEG", PHONE, "jpg", 15),
        ("50 MP JPEG", (8160, 6120), "jpg", 3),
        ("12 MP PNG", PHONE, "png", 3),
        ("12 MP HEIC", PHONE, "heic", 3),
    ]:
        photos = (photo_file(size, suffix, number) for number in count())
        race_on(title, [next(filterfalse(_looks_twice, photos))], rounds)
    strange = [photo_file(number=number, strange=True) for number in range(AS_THEY_COME)]
    race_on("12 MP JPEG", [next(filter(_looks_twice, strange))], 7)
    race_on("Orchard photos", [photo_file(number=number) for number in range(AS_THEY_COME)], 1)
    race_on("Strangers' photos", strange, 1)


def _each(work: Callable[[Path], object], paths: list[Path]) -> None:
    for path in paths:
        work(path)


def many_photos() -> None:
    """Ours includes starting the process; the peers' loops are timed warm."""
    paths = trip(TRIP)
    usual, tuned = peers.pipeline(), peers.tuned(_exported())
    seconds, megabytes = run_measured([*LEAFDEMO, "diagnose", paths[0].parent, "--json"])
    loops = {
        "usual demo": timed(lambda: [usual(str(path)) for path in paths])[0],
        "tuned peer": timed(lambda: [tuned(path) for path in paths])[0],
    }
    report(f"{TRIP} phone photos, command line, {megabytes:.0f} MB", {"leafdemo": seconds} | loops)
    report(f"{TRIP} phone photos, Survey tab", {"leafdemo": survey_tab(paths)} | loops)
    commands = {"One photo": ["diagnose", str(paths[0])], "--help": ["--help"]}
    for title, arguments in commands.items():
        report(f"{title}, command line", {"leafdemo": run_measured([*LEAFDEMO, *arguments])[0]})


def first_start() -> None:
    """With the backbones downloaded, but not yet converted."""
    cold = os.environ | {"LEAFDEMO_CACHE": str(scratch())}
    seconds, _ = run_measured([*LEAFDEMO, "diagnose", photo_file(strange=True)], env=cold)
    report("The very first photo, command line", {"leafdemo": seconds})


def long_trip() -> None:
    seconds, megabytes = run_measured([*LEAFDEMO, "diagnose", trip(1000)[0].parent, "--json"])
    report(f"1,000 phone photos, command line, {megabytes:.0f} MB", {"leafdemo": seconds})


def quantisation() -> None:
    """The model as it runs against float32 torch, on other photographers' photos."""
    model, dataset = leafdemo.load_model(), open_dataset(data() / "outside")
    assert isinstance(model, SavedModel) and model.second_look
    exact = SavedModel("float32", model.config, model.tensors)
    assert exact.second_look is not None
    whole = model.build_network()
    exact.trunk, exact.top = (on_arrays(half, "cpu") for half in (whole.trunk, whole.reading_top()))
    exact.is_quantised = False
    exact.second_look.tower = on_arrays(ImageTower(model.second_look.config.backbone), "cpu")
    cards = evaluate_models([model, exact], dataset, "test").cards
    for card in cards:
        print(card.model, *(f"{n} {card.scores['all'][n]}" for n in ("health", "diagnosis")))
    pairs = list(zip(*(card.answers for card in cards), strict=True))
    for name in ("top_answer", "verdict"):
        same = np.mean([getattr(a, name) == getattr(b, name) for a, b in pairs])
        print(f"Same {name}: {same:.1%} of {len(pairs)}")


PARTS = (one_photo, many_photos, first_start, long_trip, quantisation)
