"""The Explain tab."""

from itertools import product
from pathlib import Path
from typing import TYPE_CHECKING, Any

import gradio as gr
import pandas as pd

from leafdemo.diagnosis import wording
from leafdemo.diagnosis.pipeline import load_for
from leafdemo.errors import LeafdemoError
from leafdemo.heatmaps import pictures
from leafdemo.heatmaps.explanation import Explanation, default_method, explain_photo
from leafdemo.heatmaps.methods import METHODS
from leafdemo.models.shipped import DEFAULT_MODEL
from leafdemo.ui.markup import notice, render
from leafdemo.ui.page import (
    PROGRESS,
    CancelledError,
    Page,
    Switch,
    cancel_button,
    download_button,
    download_path,
    on,
)
from leafdemo.ui.photo_input import UNOPENED, photo_input, preview, sent_path

if TYPE_CHECKING:
    from leafdemo.heatmaps.faithfulness import Faithfulness

MAX_MAPS = 6
_ANSWER_GIVEN = ("The answer given", "")
_NO_PHOTO = "Choose a photo here or in Diagnose to see which parts of it sway the model."


def build(page: Page, tab: gr.Tab) -> None:
    maps, explained = gr.State([]), gr.State()
    with gr.Row(equal_height=False):
        with gr.Column(scale=2, min_width=280):
            image = photo_input(height=280, elem_id="explain-photo")
        with gr.Column(scale=3, min_width=300):
            methods = gr.CheckboxGroup(
                [(method.title, name) for name, method in METHODS.items()],
                value=["evidence"],
                label="Methods",
                info="Tick several to see them side by side. The last three take a few seconds.",
            )
            with gr.Row():
                models = page.model_picker(tab, [DEFAULT_MODEL], label="Models", max_choices=4)
                target = gr.Dropdown(
                    [_ANSWER_GIVEN], value="", label="What to explain", allow_custom_value=True
                )
            with gr.Row():
                draw = gr.Button("Draw the heatmaps", variant="primary")
                switch = cancel_button()
    view = gr.HTML(notice(_NO_PHOTO), elem_id="maps", min_height=90)
    with gr.Column(visible=False) as tools:
        with gr.Row():
            opacity = gr.Slider(
                0, 100, round(100 * pictures.OPACITY), step=5, label="Opacity (%)", min_width=260
            )
            keep = gr.Slider(
                1, 100, 100, step=1, label="Keep the top N% of the area", min_width=260
            )
        slider = gr.ImageSlider(
            label="Before and after: drag the handle",
            format="jpeg",
            buttons=[],
            interactive=False,
            max_height=420,
            elem_id="before-after",
        )
        with gr.Row():
            trust = gr.Button("Can this map be trusted?")
            download_button("Download as a PNG for a slide", _figure, [maps, opacity, keep])
        verdicts = gr.HTML(elem_id="trust", min_height=40)
        plot = gr.LinePlot(
            x="hidden",
            y="probability",
            color="regions",
            x_title="Area hidden (%)",
            y_title="Probability (%)",
            y_lim=[0, 100],
            show_label=False,
            visible=False,
        )

    def compute(
        given: dict[Any, Any], path: str | None, chosen: list[str], bar: gr.Progress
    ) -> dict[Any, Any]:
        given[switch].cancelled = False
        made, problems = [], []
        try:
            _check_request(path, given[models], chosen)
            for name, method in product(given[models], chosen):
                try:
                    model = page.model(given[page.visitor], name, bar)
                    used = default_method(model) if method == "evidence" else method
                    if used != method:
                        problems.append(
                            f"{name} has no evidence map of its own; Grad-CAM is the nearest."
                        )
                    if used == method or used not in chosen:
                        progress = given[switch].progress(bar, f"{METHODS[used].title} for {name}")
                        progress(0, 1)
                        photo = load_for([model], str(path))
                        made.append(explain_photo(model, photo, used, given[target], progress))
                except CancelledError:
                    raise
                except LeafdemoError as error:
                    problems.append(str(error))
        except LeafdemoError as error:
            problems.append(str(error))
        shown, pair = _show(made, given[opacity], given[keep])
        notes = "".join(map(notice, dict.fromkeys(problems)))
        return {
            maps: made,
            explained: path,
            view: notes + shown,
            slider: pair,
            tools: gr.update(visible=bool(made)),
            verdicts: "",
            plot: gr.update(visible=False),
        }

    def draw_chosen(given: dict[Any, Any], bar: gr.Progress = PROGRESS) -> dict[Any, Any]:
        return compute(given, given[page.photo], given[methods], bar)

    def arrive(given: dict[Any, Any], bar: gr.Progress = PROGRESS) -> dict[Any, Any]:
        """A new photo gets its quick maps unasked."""
        path = sent_path(given[image]) if image in given else given[page.photo]
        if path == given[explained]:
            return {explained: path}
        quick = [method for method in given[methods] if method in {"evidence", "gradcam"}]
        drawn = compute(given, path, quick or ["evidence"], bar)
        return drawn | {
            image: preview(path) if path or image not in given else gr.skip(),
            page.photo: path,
        }

    def targets(visitor: str, names: list[str], bar: gr.Progress = PROGRESS) -> dict[str, Any]:
        known = [
            name for model in names for name in page.model(visitor, model, bar).postprocess.targets
        ]
        titles = [
            ("Why unhealthy" if name == "unhealthy" else wording.title(name), name)
            for name in dict.fromkeys(known)
        ]
        return gr.update(choices=[_ANSWER_GIVEN, *titles])

    def check(
        visitor: str, made: list[Explanation], own: Switch, bar: gr.Progress = PROGRESS
    ) -> tuple[str, dict[str, Any]]:
        from leafdemo.heatmaps import faithfulness  # which imports torch

        own.cancelled = False
        progress = own.progress(bar, "Hiding regions")
        results = [
            (e, faithfulness.check(page.model(visitor, e.model, bar), e, progress)) for e in made
        ]
        return render("trust", results=results), gr.update(value=_curves(results), visible=True)

    request = {page.visitor, page.photo, explained, models, methods, target, switch, opacity, keep}
    outputs = [maps, explained, view, slider, tools, verdicts, plot]
    on(
        draw.click,
        draw_chosen,
        request,
        outputs,
        show_progress_on=view,
        concurrency_id="slow",
        concurrency_limit=1,
    )
    on(
        tab.select,
        arrive,
        request,
        [*outputs, image, page.photo],
        show_progress_on=view,
    )
    on(
        image.input,
        arrive,
        request | {image},
        [*outputs, image, page.photo],
        show_progress_on=view,
        **UNOPENED,
    )
    on([tab.select, models.input], targets, [page.visitor, models], [target], quiet=True)
    on(
        [opacity.change, keep.change],
        _show,
        [maps, opacity, keep],
        [view, slider],
        quiet=True,
        trigger_mode="always_last",
    )
    on(
        trust.click,
        check,
        [page.visitor, maps, switch],
        [verdicts, plot],
        show_progress_on=verdicts,
        concurrency_id="slow",
        concurrency_limit=1,
    )


def _check_request(path: str | None, names: list[str], chosen: list[str]) -> None:
    if not path:
        raise LeafdemoError(_NO_PHOTO)
    if not 0 < len(names) * len(chosen) <= MAX_MAPS:
        raise LeafdemoError(
            f"Choose at least one method and one model, for at most {MAX_MAPS} maps."
        )


def _show(made: list[Explanation], opacity: float, keep: float) -> tuple[str, Any]:
    if not made:
        return "", None
    overlays = [pictures.overlay(e, opacity / 100, keep / 100) for e in made]
    photo = pictures.for_display(made[0].photo)
    shown = render(
        "maps", photo=photo, maps=list(zip(made, overlays, strict=True)), keep=keep / 100
    )
    return shown, (photo, overlays[0])


def _figure(made: list[Explanation], opacity: float, keep: float) -> Path:
    if not made:
        raise LeafdemoError("Draw a heatmap first.")
    path = download_path("heatmap.png")
    pictures.save_figure(made, path, opacity / 100, keep / 100)
    return path


def _curves(results: list[tuple[Explanation, "Faithfulness"]]) -> pd.DataFrame:
    several = len({explanation.model for explanation, _ in results}) > 1
    lines = {}
    for explanation, result in results:
        whose = f", {explanation.model}" if several else ""
        lines[f"Hottest by {METHODS[explanation.method].title}{whose}"] = result.hottest_hidden
        lines[f"Random{whose}"] = result.random_hidden
    rows = [
        (100 * share, 100 * float(p), name)
        for name, line in lines.items()
        for share, p in zip(results[0][1].shares, line, strict=True)
    ]
    return pd.DataFrame(rows, columns=["hidden", "probability", "regions"])
