"""A run's model beside the shipped one, on the run's own test photos."""

import json
from contextlib import suppress
from typing import Any

from leafdemo.errors import LeafdemoError
from leafdemo.evaluation.scoring import evaluate_models
from leafdemo.models.library import load_folder, load_shipped
from leafdemo.models.shipped import DEFAULT_MODEL
from leafdemo.system.files import write_text
from leafdemo.system.parallel import Progress, no_progress
from leafdemo.trainer.runs import Run


def beside_shipped(run: Run, progress: Progress = no_progress) -> dict[str, Any]:
    """As `evaluate --json` prints it, with the paired tests in words under "findings"."""
    if not any(reading.health != "unknown" for reading in run.dataset.readings.values()):
        raise LeafdemoError(
            "The shipped model knows none of these classes, so it cannot be compared."
        )
    models = [load_folder(run.folder, run.name), load_shipped(DEFAULT_MODEL)]
    identities, kept = [model.identity for model in models], run.folder / "baseline.json"
    with suppress(OSError, ValueError, KeyError):
        if (earlier := json.loads(kept.read_bytes()))["identities"] == identities:
            return earlier
    evaluation = evaluate_models(models, run.dataset, run.scored_split, progress)
    result = evaluation.to_json() | {"findings": evaluation.conclusions(), "identities": identities}
    if run.folder.exists():
        write_text(kept, json.dumps(result))
    return result
