"""Plans small runs on drawn leaves."""

import pytest

from leafdemo.data.inspection import inspect
from leafdemo.data.opening import open_dataset
from leafdemo.trainer.planning import plan_run
from leafdemo.trainer.recipes import settings_for


@pytest.fixture
def plan(leaves, tmp_path):
    def planned(name="run", recipe="simplecnn-combined", folder=leaves, **changes):
        changes = {"optimiser": "adam", "rate": 0.002, "batch": 8, "epochs": 4} | changes
        return plan_run(
            inspect(open_dataset(folder)), settings_for(recipe, **changes), tmp_path / name
        )

    return planned
