"""Retrains shipped models, copies them into the package, and refreshes their cards and scores."""

import argparse
from pathlib import Path

from leafdemo.errors import LeafdemoError
from training.shipping import PLANS, rebuild

parser = argparse.ArgumentParser("python -m training", description=__doc__)
parser.add_argument("models", nargs="+", choices=[*PLANS, "lesions"])
parser.add_argument("--runs", type=Path, default=Path("runs"), help="a run found there is resumed")
options = parser.parse_args()
try:
    for name in options.models:
        rebuild(name, options.runs / name)
except LeafdemoError as error:
    parser.exit(1, f"{error}\n")
