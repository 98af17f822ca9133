"""What both of the default model's networks make of photos, for fitting its second look."""

import hashlib
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from leafdemo.data.dataset import Dataset
from leafdemo.diagnosis.pipeline import load_for
from leafdemo.labels.reader import Reading
from leafdemo.models.config import Backbone
from leafdemo.models.model import Output
from leafdemo.models.ood import unit
from leafdemo.models.runtime import runtime_of
from leafdemo.models.saved import SavedModel
from leafdemo.models.second_look import Siglip
from leafdemo.system.files import replacing
from leafdemo.system.parallel import in_parallel
from leafdemo.trainer.losses import targets_for

SIGLIP = Backbone(
    name="vit_base_patch16_siglip_224.webli",
    repo="google/siglip-base-patch16-224",
    revision="7fd15f0689c79d79e38b1c2e2e2370a7bf2761ed",
    sha256="2c63cb7d1f2e95ba501893cbb8faeb4ea9a3af295498d35097126228659c2af8",
)


@dataclass(frozen=True)
class Looks:
    truths: list[Reading]
    targets: np.ndarray
    first: Output
    similarity: np.ndarray
    embeddings: np.ndarray  # SigLIP's


def look_at(model: SavedModel, dataset: Dataset, cache: Path) -> Looks:
    """Each photo's results are kept in `cache`, so that a stopped command loses nothing."""
    tower = runtime_of(Siglip(SIGLIP), model.device)

    def look(path: Path) -> list[np.ndarray]:
        name = hashlib.sha256(path.read_bytes()).hexdigest()[:32]
        first, second = cache / model.identity / f"{name}.npz", cache / "siglip" / f"{name}.npz"
        pixels = model.prepare(load_for([model], path))[None]
        if not first.exists():
            output = model.run(pixels)
            assert output.embedding is not None and output.pooled is not None
            _keep(first, output.logits, output.embedding, output.pooled)
        if not second.exists():
            _keep(second, unit(tower(pixels)[0]))
        return [*np.load(first).values(), *np.load(second).values()]

    columns = zip(*in_parallel(look, (sample.path for sample in dataset.samples)), strict=True)
    logits, embedding, pooled, embeddings = map(np.concatenate, columns)
    return Looks(
        [dataset.truth(sample) for sample in dataset.samples],
        targets_for(dataset, model.config).numpy(),
        Output(logits, None, embedding, pooled),
        model.similarity(embedding),
        embeddings,
    )


def _keep(path: Path, *arrays: np.ndarray) -> None:
    with replacing(path) as draft, draft.open("wb") as file:
        np.savez(file, *arrays)
