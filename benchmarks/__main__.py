"""Runs the named benchmarks, or all of them: `python -m benchmarks diagnosis heatmaps`."""

import argparse
import os
import platform
import tempfile
from importlib import import_module

from leafdemo.system import machine

NAMES = (
    "accuracy",
    "severity",
    "diagnosis",
    "web",
    "comparison",
    "robustness",
    "heatmaps",
    "workspace",
    "training",
    "extension",
    "recipes",
    "fairness",
    "soak",
)

parser = argparse.ArgumentParser("python -m benchmarks", description=__doc__)
parser.add_argument("names", nargs="*", metavar="NAME[.PART]", help=", ".join(NAMES))
names = parser.parse_args().names or NAMES
if machine.data_folder() is None:
    parser.error("set LEAFDEMO_DATA to the folder of real photos")

print(f"{platform.machine()}, {machine.cores()} cores, Python {platform.python_version()}")
with tempfile.TemporaryDirectory() as scratch:
    os.environ["LEAFDEMO_HOME"] = tempfile.tempdir = scratch
    for name in names:
        module, _, part = name.partition(".")
        for measure in import_module(f"benchmarks.{module}").PARTS:
            if part in ("", measure.__name__):
                print(f"\n## {module}.{measure.__name__}", flush=True)
                measure()
