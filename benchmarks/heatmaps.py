"""Heatmaps of the default model: where they point, how faithful they are, and how fast."""

import copy
import resource
from collections.abc import Callable
from functools import cache, partial
from pathlib import Path

import numpy as np
import torch
from captum.attr import IntegratedGradients, Occlusion
from PIL import Image
from pytorch_grad_cam import GradCAM
from saliency import core as saliency
from scipy import ndimage
from torch import Tensor

import leafdemo
from benchmarks.common import data, race, report, timed
from leafdemo.diagnosis.pipeline import diagnose_photos
from leafdemo.evaluation.metrics import proportion
from leafdemo.heatmaps import faithfulness
from leafdemo.heatmaps.evidence import place_evidence
from leafdemo.heatmaps.explanation import Explanation, output_and_target, with_halo
from leafdemo.heatmaps.methods import METHODS
from leafdemo.heatmaps.subject import Subject
from leafdemo.photos.loading import load_photo

SIDE, REACH = 224, 7
SLOW_PHOTOS = {"occlusion": 40, "xrai": 40, "ig": 10}  # the quick methods get all 80
CURVE_PHOTOS = 10
PEER_PHOTOS = 2  # the slowest peer takes most of a minute for each


@cache
def _diseased() -> dict[Path, np.ndarray]:
    """For each photo with lesions, the places within reach of one."""
    near = {}
    for path in sorted((data() / "lesions/coffee").glob("*.jpg")):
        mask = (
            Image.open(path.with_suffix(".png"))
            .convert("L")
            .resize((SIDE, SIDE), Image.Resampling.NEAREST)
        )
        if (lesion := np.asarray(mask) == 255).any():
            near[path] = ndimage.distance_transform_edt(~lesion) <= REACH
    return near


def _some(count: int) -> list[Path]:
    return list(_diseased())[:: len(_diseased()) // count][:count]


@cache
def _explained(path: Path, method: str) -> Explanation:
    return leafdemo.explain(path, method=method)


@cache
def _subject(path: Path) -> Subject:
    model, photo = leafdemo.load_model(), load_photo(path)
    return Subject(model, photo, *output_and_target(model, photo, None))


def _faithfulness(maps: dict[Path, Tensor]) -> str:
    deletion, insertion = (
        np.mean(
            [
                faithfulness.area(faithfulness.curve(_subject(p), heat, inserting))
                for p, heat in maps.items()
            ]
        )
        for inserting in (False, True)
    )
    return f"deletion {deletion:.3f}, insertion {insertion:.3f}"


def pointing() -> None:
    print(f"chance: {np.mean([near.mean() for near in _diseased().values()]):.1%}")
    for method in METHODS:
        paths = _some(SLOW_PHOTOS.get(method, len(_diseased())))
        hits = [
            _diseased()[p].flat[_explained(p, method).heat_at((SIDE, SIDE)).argmax()] for p in paths
        ]
        print(f"{method}: {proportion(np.array(hits))} of {len(hits)}", flush=True)


def deletion_and_insertion() -> None:
    """Mean probability along each curve: lower is better for deletion, higher for insertion."""
    paths, distance = _some(CURVE_PHOTOS), torch.linspace(-1, 1, SIDE) ** 2
    print("random:", _faithfulness({p: faithfulness.random_map(n) for n, p in enumerate(paths)}))
    print("centre blob:", _faithfulness(dict.fromkeys(paths, -(distance + distance[:, None]))))
    for method in METHODS:
        print(
            f"{method}:",
            _faithfulness({p: torch.from_numpy(_explained(p, method).raw) for p in paths}),
            flush=True,
        )


def _saliency_xrai(subject: Subject) -> Tensor:
    def gradients(images: np.ndarray, **_: object) -> dict[str, np.ndarray]:
        pixels = torch.tensor(images, dtype=torch.float32).permute(0, 3, 1, 2).requires_grad_()
        (found,) = torch.autograd.grad(subject.log_odds(pixels).sum(), pixels)
        return {saliency.base.INPUT_OUTPUT_GRADIENTS: found.permute(0, 2, 3, 1).numpy()}

    return torch.from_numpy(
        saliency.XRAI().GetMask(subject.pixels[0].permute(1, 2, 0).numpy(), gradients)
    )


def _captum_ig(subject: Subject) -> Tensor:
    return (
        IntegratedGradients(subject.log_odds)
        .attribute(subject.pixels, internal_batch_size=5)[0]
        .sum(0)
    )


def _captum_occlusion(subject: Subject) -> Tensor:
    return Occlusion(subject.log_odds).attribute(
        subject.pixels, (3, 32, 32), (3, 16, 16), subject.blurred
    )[0, 0]


def against_peers() -> None:
    paths = _some(PEER_PHOTOS)
    peers: dict[str, Callable[[Subject], Tensor]] = {
        "ig": _captum_ig,
        "occlusion": _captum_occlusion,
        "xrai": _saliency_xrai,
    }
    for method in peers:
        _explained(paths[0], method)
    print(
        "Peak memory, before any peer has run: "
        f"{resource.getrusage(resource.RUSAGE_SELF).ru_maxrss >> 10} MB"
    )
    for method, peer in peers.items():
        ours = [timed(partial(leafdemo.explain, path, method=method)) for path in paths]
        theirs = [timed(partial(peer, _subject(path))) for path in paths]
        report(
            method,
            {
                "leafdemo": float(np.mean([s for s, _ in ours])),
                "peer": float(np.mean([s for s, _ in theirs])),
            },
        )
        print(
            "  leafdemo:",
            _faithfulness(
                {p: torch.from_numpy(e.raw) for p, (_, e) in zip(paths, ours, strict=True)}
            ),
        )
        print(
            "  peer:",
            _faithfulness({p: heat for p, (_, heat) in zip(paths, theirs, strict=True)}),
            flush=True,
        )


def quick_maps() -> None:
    model, subject = leafdemo.load_model(), _subject(path := _some(1)[0])
    network = copy.deepcopy(model.network).requires_grad_()

    def as_grid(tokens: Tensor) -> Tensor:
        return tokens[:, -256:].unflatten(1, (16, 16)).permute(0, 3, 1, 2)

    package = GradCAM(network, [network.get_submodule("top.norm")], as_grid)
    targets = [lambda logits: model.postprocess.log_odds(subject.target, logits[None])]
    contestants = {
        "leafdemo": lambda: leafdemo.explain(path, method="gradcam"),
        "grad-cam": lambda: package(
            torch.from_numpy(model.prepare(load_photo(path)))[None], targets
        ),
    }
    report("gradcam", race(contestants))

    photo = load_photo(path)
    parts = race(
        {
            "diagnosis": lambda: diagnose_photos(model, [photo]),
            "map": lambda: with_halo(
                place_evidence(model.evidence_for("unhealthy", subject.output), photo)
            ),
        }
    )
    print(f"evidence: adds {parts['map'] / parts['diagnosis']:.1%} to a diagnosis")


PARTS = (pointing, deletion_and_insertion, quick_maps, against_peers)
