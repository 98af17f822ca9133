"""The Python interface. A model is a shipped one's name, a folder, a Hub id or a loaded model."""

from pathlib import Path
from typing import TYPE_CHECKING

from leafdemo.diagnosis.answer import Diagnosis
from leafdemo.diagnosis.pipeline import diagnose_photos, load_for
from leafdemo.models.library import DEFAULT_MODEL, load_model
from leafdemo.models.model import Model
from leafdemo.photos.loading import PhotoSource

if TYPE_CHECKING:
    from leafdemo.evaluation.scoring import Evaluation
    from leafdemo.heatmaps.explanation import Explanation

__all__ = ["diagnose", "evaluate", "explain", "load_model"]

ModelSource = str | Path | Model


def diagnose(
    photo: PhotoSource,
    model: ModelSource = DEFAULT_MODEL,
    crop: str | None = None,
    severity: bool = False,
) -> Diagnosis:
    """Diagnose a photo given as a path, a file's bytes or a Pillow image."""
    loaded = _loaded(model)
    return diagnose_photos(loaded, [load_for([loaded], photo)], crop, severity)[0]


def explain(
    photo: PhotoSource,
    model: ModelSource = DEFAULT_MODEL,
    method: str | None = None,
    label: str | None = None,
) -> "Explanation":
    """Map which parts of a photo speak for `label`, by default the answer given."""
    from leafdemo.heatmaps.explanation import explain_photo

    loaded = _loaded(model)
    return explain_photo(loaded, load_for([loaded], photo), method, label)


def evaluate(dataset: str | Path, *models: ModelSource, split: str | None = None) -> "Evaluation":
    """Score models on a data set: on its test split if it has one, else on all of it."""
    from leafdemo.data.opening import open_dataset
    from leafdemo.evaluation.scoring import evaluate_models

    loaded = [_loaded(model) for model in models or [DEFAULT_MODEL]]
    return evaluate_models(loaded, open_dataset(dataset), split)


def _loaded(model: ModelSource) -> Model:
    return model if isinstance(model, Model) else load_model(model)
