"""A panel is a part of the page: a drawing of the workspace, and the actions of its controls.

An action changes the store and names what it changes by id. The panel is then drawn afresh, so the
page holds no state of its own that a reload, a second tab or a restart could lose.
"""

import json
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from markupsafe import Markup

from leafdemo.data.sources import HUB_SETS
from leafdemo.evaluation.tables import score_table
from leafdemo.heatmaps.pictures import caption
from leafdemo.reports.markup import environment
from leafdemo.server.jobs import Job
from leafdemo.system.language import language_names
from leafdemo.ui.visit import Visit


class Form(dict[str, list[str]]):
    """What a panel's controls held when one of them was used, with that one's own values."""

    def text(self, name: str, default: str = "") -> str:
        return (self.get(name) or [default])[0].strip()

    def every(self, name: str) -> list[str]:
        return [value for value in self.get(name, ()) if value]

    def number(self, name: str, default: int = 0) -> int:
        text = self.text(name)
        return int(text) if text.isascii() and text.isdigit() and len(text) < 10 else default

    def put(self, **values: object) -> None:
        self.update({name: [str(value)] for name, value in values.items()})


@dataclass(frozen=True)
class Reply:
    """What the browser does, beside showing the panel."""

    message: str = ""
    show: str = ""  # the id of what to bring into view
    tab: str = ""
    download: tuple[str, Path | bytes] | None = None  # a file is deleted once it is sent


# Slow work is a job, whose result is the reply.
Action = Callable[[Visit, Form], Reply | Job | None]


@dataclass(frozen=True)
class Panel:
    draw: Callable[[Visit, Form], str]
    actions: Mapping[str, Action] = field(default_factory=dict)
    translated: bool = False


def actions(*functions: Action) -> dict[str, Action]:
    return {function.__name__: function for function in functions}


def _does(action: str, **values: Any) -> Markup:
    """The attributes that make a control ask for an action."""
    return Markup('data-do="{}" data-with="{}"').format(action, json.dumps(values))


def _edits(**state: Any) -> Markup:
    """The attribute that makes a button open the editor."""
    return Markup('data-edit="{}"').format(json.dumps(state))


_templates = environment("leafdemo.ui")
_templates.globals |= {
    "does": _does,
    "edits": _edits,
    "caption": caption,
    "hub_sets": HUB_SETS,
    "language_names": language_names,
    "score_table": score_table,
}


def render(template: str, visit: Visit, **values: Any) -> str:
    return _templates.get_template(f"{template}.html").render(values, visit=visit)
