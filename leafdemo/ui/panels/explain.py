"""The Explain tab."""

import io
from dataclasses import dataclass
from functools import partial
from typing import Any

from leafdemo.diagnosis import wording
from leafdemo.errors import LeafdemoError
from leafdemo.heatmaps import pictures
from leafdemo.heatmaps.explanation import NO_LEAF, Explanation, explain_photo
from leafdemo.heatmaps.methods import METHODS
from leafdemo.models.probabilities import Postprocessor
from leafdemo.reports import charts
from leafdemo.server.jobs import Job, Lane
from leafdemo.system.parallel import Progress
from leafdemo.ui.panel import Form, Panel, Reply, actions, render
from leafdemo.ui.panels import context
from leafdemo.ui.visit import Outcome, ReadyModel, Visit
from leafdemo.workspace.photos import Photo

OTHER_MODELS = 3
_USUAL: dict[str, Any] = {
    "methods": ["evidence", "lesions"],
    "others": [],
    "target": "",
    "opacity": 70,
    "keep": 100,
}
_LANES: dict[str, Lane] = {"evidence": "quick", "lesions": "quick", "gradcam": "maps"}


@dataclass(frozen=True)
class Map:
    key: tuple[str, ...]
    model: ReadyModel
    method: str
    outcome: Outcome[Explanation]


def map_of(visit: Visit, photo: Photo, model: ReadyModel, method: str, target: str = "") -> Map:
    method = "gradcam" if method == "evidence" and not model.has_evidence else method
    key = photo.id, "map", method, model.identity, "" if method == "lesions" else target
    if (image := (decoded := visit.decoded(photo, model.input_side)).value) is None:
        return Map(key, model, method, decoded.without_value())

    def explain(progress: Progress) -> Explanation:
        try:
            return explain_photo(visit.models.load(model.name), image, method, target, progress)
        except (RuntimeError, ValueError) as error:  # a stranger's network may fail on any input
            raise LeafdemoError(f"{model.title} failed on this photo: {error}") from error

    return Map(key, model, method, visit.compute(key, _LANES.get(method, "slow"), explain))


def overlay_address(visit: Visit, shown: Map, opacity: int = 70, keep: int = 100) -> str | None:
    if (explanation := shown.outcome.value) is None:
        return None
    make = partial(pictures.overlay, explanation, opacity / 100, keep / 100)
    return visit.picture((*shown.key, opacity, keep), make)


def draw(visit: Visit, form: Form) -> str:
    chosen, photo = _choices(visit), visit.current.photo
    models, maps, notices = _maps(visit)
    trusted = [(m, _trust(visit, m)) for m in maps if _wants_trust(visit, m)]
    # Unticking a method stops it.
    keys = {shown.key for shown in maps}
    visit.server.jobs.forget(
        visit.client.visitor,
        lambda key: key[1] == "map" and key[2] not in _LANES and key not in keys,
        finished=False,
    )
    targets = dict.fromkeys(t for model in models for t in Postprocessor(model.config).targets)
    return render(
        "explain",
        visit,
        chosen=chosen,
        methods=METHODS,
        targets=[(wording.readable(target), target) for target in targets],
        picture=context.photo_picture(visit, photo),
        notices=notices,
        maps=[(m, overlay_address(visit, m, chosen["opacity"], chosen["keep"])) for m in maps],
        trusted=[(m, outcome, _trust_chart(outcome)) for m, outcome in trusted],
        examples=[] if photo else context.example_pictures(visit),
    )


def _choices(visit: Visit) -> dict[str, Any]:
    return _USUAL | visit.preferences.get("explain", {})


def _maps(visit: Visit) -> tuple[list[ReadyModel], list[Map], list[Outcome[Any]]]:
    chosen, photo, offered = (
        _choices(visit),
        visit.current.photo,
        {c.name for c in visit.models.choices()},
    )
    names = dict.fromkeys(
        [visit.model_name, *(name for name in chosen["others"] if name in offered)]
    )
    loaded = [visit.model(name) for name in names]
    models = [outcome.value for outcome in loaded if outcome.value]
    notices: list[Outcome[Any]] = [outcome for outcome in loaded if outcome.value is None]
    maps: dict[tuple[str, ...], Map] = {}
    if photo is None:
        return models, [], notices
    for model in models:
        opinion = visit.opinion(photo, model, severity=model is models[0])
        if opinion.value is None:
            notices.append(opinion)
        elif opinion.value.diagnosis.verdict == "not_leaf":
            notices.append(Outcome(problem=f"{model.title}: {NO_LEAF}"))
            if model is models[0]:
                break
        else:
            for method in chosen["methods"]:
                if method != "lesions" or model is models[0]:  # all share one lesion model
                    shown = map_of(visit, photo, model, method, chosen["target"])
                    maps.setdefault(shown.key, shown)
    return models, list(maps.values()), notices


def _wants_trust(visit: Visit, shown: Map) -> bool:
    return visit.preferences.get("trust") == shown.key[0] and shown.method != "lesions"


def _trust(visit: Visit, shown: Map) -> Outcome[Any]:
    if (explanation := shown.outcome.value) is None:
        return shown.outcome.without_value()

    def check(progress: Progress) -> Any:
        from leafdemo.heatmaps import faithfulness  # which imports torch

        return faithfulness.check(visit.models.load(shown.model.name), explanation, progress)

    return visit.compute((shown.key[0], "trust", *shown.key[2:]), "slow", check)


def _trust_chart(outcome: Outcome[Any]) -> charts.LineChart | None:
    if (result := outcome.value) is None:
        return None
    hidden = [100 * share for share in result.shares]
    lines = [
        charts.Line(
            "Hottest regions hidden", list(zip(hidden, result.hottest_hidden, strict=True))
        ),
        charts.Line(
            "Random ones", list(zip(hidden, result.random_hidden, strict=True)), faint=True
        ),
    ]
    return charts.line_chart(lines, "Area hidden, %", 100, 1, wording.share)


def choose(visit: Visit, form: Form) -> Reply:
    if len(others := form.every("others")) > OTHER_MODELS:
        raise LeafdemoError(f"Up to {OTHER_MODELS} more models can be shown. Untick one first.")
    chosen: dict[str, Any] = {
        "methods": [method for method in METHODS if method in form.every("methods")],
        "others": others,
        "target": form.text("target")[:300],
        "opacity": min(100, form.number("opacity", _choices(visit)["opacity"])),
        "keep": max(1, min(100, form.number("keep", _choices(visit)["keep"]))),
    }
    more = len(chosen["methods"]) + len(others) > sum(
        len(_choices(visit)[n]) for n in ("methods", "others")
    )
    visit.store.prefer(explain=chosen)
    return Reply(show="newest" if more else "")


def check_trust(visit: Visit, form: Form) -> Reply:
    visit.store.prefer(trust=form.text("photo"))
    return Reply(show="trust")


def figure(visit: Visit, form: Form) -> Job:
    chosen, made = _choices(visit), [m.outcome.value for m in _maps(visit)[1] if m.outcome.value]
    if not made or not visit.current.photo or visit.current.photo.id != form.text("photo"):
        raise LeafdemoError("The photo has changed meanwhile. Try again.")

    def save(_progress: Progress) -> Reply:
        pictures.save_figure(
            made, file := io.BytesIO(), chosen["opacity"] / 100, chosen["keep"] / 100
        )
        return Reply(download=("heatmap.png", file.getvalue()))

    return visit.later("maps", save)


PANEL = Panel(draw, context.ACTIONS | actions(choose, check_trust, figure))
