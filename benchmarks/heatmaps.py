"""Heatmaps of the default model: where they point, how faithful they are, and how fast."""

import copy
import resource
from collections.abc import Callable, Sequence
from functools import cache, partial
from pathlib import Path

import numpy as np
import torch
from captum.attr import IntegratedGradients, Occlusion
from PIL import Image
from pytorch_grad_cam import HiResCAM
from saliency import core as saliency
from scipy import ndimage
from torch import Tensor

import leafdemo
from benchmarks.common import data, race, report, timed
from leafdemo.diagnosis.pipeline import diagnose_photos
from leafdemo.evaluation.metrics import proportion
from leafdemo.heatmaps import faithfulness, gradients
from leafdemo.heatmaps.explanation import Explanation, evidence_of, predict_with_target
from leafdemo.heatmaps.subject import Subject
from leafdemo.photos.loading import load_photo
from training.lesion_photos import masked_photos

SIDE, REACH = 224, 7
METHODS = ("evidence", "gradcam", "ig", "occlusion", "xrai")
PHOTOS = {"rice": 19, "tomato": 21}
PEER_PHOTOS = 2  # the slowest peer takes most of a minute for each


@cache
def _diseased(source: str, split: str = "test") -> dict[Path, np.ndarray]:
    """For some photos with lesions, the places within reach of one."""
    near = {}
    for photo in masked_photos(data(), split):
        lesion = np.asarray(Image.fromarray(photo.levels == 255).resize((SIDE, SIDE)))
        if photo.source == source and lesion.any():
            near[photo.photo] = ndimage.distance_transform_edt(~lesion) <= REACH
    return dict(list(near.items())[:: max(1, len(near) // PHOTOS[source])])


def _some(count: int) -> list[Path]:
    return list(_diseased("tomato"))[:count]


@cache
def _explained(path: Path, method: str) -> Explanation:
    return leafdemo.explain(path, method=method, label="unhealthy")


@cache
def _subject(path: Path) -> Subject:
    model, photo = leafdemo.load_model(), load_photo(path)
    prediction, target = predict_with_target(model, photo, "unhealthy")
    return Subject(model, photo, prediction.first, target)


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


def quality(split: str = "test", methods: Sequence[str] = METHODS) -> None:
    """Deletion and insertion are mean probabilities: lower is better, and higher is better."""
    distance = torch.linspace(-1, 1, SIDE) ** 2
    for source in PHOTOS:
        near = _diseased(source, split)
        print(f"{source}, {len(near)} photos; chance: {np.mean(list(near.values())):.0%}")
        for method in ("centre blob", *methods):
            maps = {
                path: 2 - distance - distance[:, None]
                if method == "centre blob"
                else torch.from_numpy(_explained(path, method).heat_at((SIDE, SIDE)))
                for path in near
            }
            hits = np.array([near[path].flat[_peak(heat)] for path, heat in maps.items()])
            lit = np.mean([(heat > heat.max() / 2).float().mean() for heat in maps.values()])
            print(
                f"  {method}: pointing {proportion(hits)}, {_faithfulness(maps)}, lit {lit:.1%}",
                flush=True,
            )


def _peak(heat: Tensor) -> int:
    """Of equally hot places, as in one of XRAI's regions, the innermost."""
    return int(ndimage.distance_transform_edt((heat >= 0.999 * heat.max()).numpy()).argmax())


def completeness() -> None:
    """What integrated gradients add up to, as a share of the change in log-odds."""
    shares = []
    for subject in (_subject(path) for source in PHOTOS for path in list(_diseased(source))[:5]):
        change = subject.log_odds(subject.pixels) - subject.log_odds(subject.baseline)
        shares.append((gradients.attribute(subject).sum() / change).item())
    print(f"{len(shares)} photos: {min(shares):.0%} to {max(shares):.0%}")


def _saliency_xrai(subject: Subject) -> Tensor:
    def slopes(images: np.ndarray, **_: object) -> dict[str, np.ndarray]:
        pixels = torch.tensor(images, dtype=torch.float32).permute(0, 3, 1, 2).requires_grad_()
        (found,) = torch.autograd.grad(subject.log_odds(pixels).sum(), pixels)
        return {saliency.base.INPUT_OUTPUT_GRADIENTS: found.permute(0, 2, 3, 1).numpy()}

    return torch.from_numpy(
        saliency.XRAI().GetMask(subject.pixels[0].permute(1, 2, 0).numpy(), slopes)
    )


def _captum_ig(subject: Subject) -> Tensor:
    return (
        IntegratedGradients(subject.log_odds)
        .attribute(subject.pixels, internal_batch_size=5)[0]
        .sum(0)
    )


def _captum_occlusion(subject: Subject) -> Tensor:
    return Occlusion(subject.log_odds).attribute(
        subject.pixels, (3, 32, 32), (3, 16, 16), subject.baseline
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
        ours = [
            timed(partial(leafdemo.explain, path, method=method, label="unhealthy"))
            for path in paths
        ]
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

    package = HiResCAM(network, [network.get_submodule("top.norm")], as_grid)
    targets = [lambda logits: model.postprocess.log_odds(subject.target, logits[None])]
    contestants = {
        "leafdemo": lambda: leafdemo.explain(path, method="gradcam"),
        "grad-cam": lambda: package(
            torch.from_numpy(model.prepare(load_photo(path)))[None], targets
        ),
    }
    report("gradcam", race(contestants))

    (diagnosis,) = diagnose_photos(model, [photo := load_photo(path)])
    report("evidence", race({"leafdemo": lambda: evidence_of(diagnosis, photo)}))


PARTS = (quality, completeness, quick_maps, against_peers)
