"""The Diagnose tab."""

from datetime import date
from pathlib import Path
from typing import Any

import gradio as gr

from leafdemo.diagnosis import wording
from leafdemo.diagnosis.answer import Diagnosis
from leafdemo.diagnosis.pipeline import diagnose_photos, load_for
from leafdemo.diagnosis.plant import combine_leaves
from leafdemo.errors import LeafdemoError
from leafdemo.heatmaps.pictures import for_display
from leafdemo.labels.vocabulary import DISEASES
from leafdemo.models.model import Model
from leafdemo.models.shipped import DEFAULT_MODEL
from leafdemo.photos.loading import PhotoError
from leafdemo.system import machine
from leafdemo.ui.markup import evidence_of, notice, render, thumbnails
from leafdemo.ui.page import PROGRESS, Page, download_button, on, text_download
from leafdemo.ui.photo_input import UNOPENED, photo_input, preview, sent_path
from leafdemo.ui.readiness import Readiness

MAX_LEAVES = 24


def crop_picker() -> gr.Dropdown:
    crops = [(crop.capitalize(), crop) for crop in sorted({disease.crop for disease in DISEASES})]
    return gr.Dropdown(
        [("Let the model guess", ""), *crops, ("Another crop", "another crop")],
        value="",
        label="Crop",
        info="Naming it narrows the diseases.",
        filterable=False,
    )


def build(page: Page, tab: gr.Tab) -> None:
    readiness = Readiness()
    banner = gr.HTML(elem_id="banner")
    with gr.Row(equal_height=False):
        with gr.Column(scale=2, min_width=300):
            image = photo_input(height=300, elem_id="diagnose-photo")
        with gr.Column(scale=3, min_width=300):
            answer = gr.HTML(render("welcome"), elem_id="answer")
            report_row = gr.Row(elem_id="save-answer")
    with gr.Row():
        crop = crop_picker()
        model = page.model_picker(
            tab, DEFAULT_MODEL, label="Model", info="Or type a Hub id and press Enter."
        )
    gallery = gr.Gallery(
        label="No leaf at hand? Try one of these",
        visible=False,
        allow_preview=False,
        columns=6,
        height="auto",
        format="jpeg",
        buttons=[],
        elem_id="examples",
    )
    credits = gr.HTML()
    settings = [page.visitor, model, crop]

    def answer_for(
        path: str | None, visitor: str, name: str, crop: str, bar: gr.Progress = PROGRESS
    ) -> tuple[Any, ...]:
        if not path:
            return render("welcome"), None, None, None, gr.skip()
        try:
            loaded = page.model(visitor, name, bar)
            leaf = _leaf(loaded, path, crop)
        except PhotoError as error:
            problem = notice(f"{error}. Please choose another file.", "problem")
            return problem, None, None, None, gr.skip()
        except LeafdemoError as error:
            return notice(str(error), "problem"), preview(path), path, None, ""
        return render("answer", **leaf), preview(leaf["photo"]), path, path, ""

    def answer_for_sent(
        sent: Any, visitor: str, name: str, crop: str, bar: gr.Progress = PROGRESS
    ) -> tuple[Any, ...]:
        if path := sent_path(sent):
            return answer_for(path, visitor, name, crop, bar)
        return render("welcome"), gr.skip(), None, None, gr.skip()

    def catch_up(before: str | None, path: str | None, visitor: str, name: str, crop: str) -> Any:
        """The photo may have been changed in another tab."""
        return gr.skip() if path == before else answer_for(path, visitor, name, crop)

    def after_reload(path: str | None, visitor: str, name: str, crop: str) -> Any:
        kept = page.memory.recall(visitor, "photo")
        usable = not path and kept and Path(kept).exists()
        return answer_for(kept, visitor, name, crop) if usable else gr.skip()

    def answer_for_example(
        visitor: str, name: str, crop: str, picked: gr.SelectData, bar: gr.Progress = PROGRESS
    ) -> tuple[Any, ...]:
        return answer_for(
            str(readiness.examples.result()[picked.index].path), visitor, name, crop, bar
        )

    def show_examples() -> tuple[Any, str]:
        if not (examples := readiness.examples.result()):
            return gr.skip(), ""
        captions = [wording.title(example.answer) for example in examples]
        shown = list(zip(thumbnails(example.path for example in examples), captions, strict=True))
        sources = "; ".join(dict.fromkeys(example.credit for example in examples))
        return gr.update(value=shown, visible=True), render(
            "footnote", text=f"Example photos from {sources}."
        )

    answered = gr.State()
    outputs = [answer, image, page.photo, answered, banner]
    shared: dict[str, Any] = {
        "concurrency_id": "diagnose",
        "concurrency_limit": 2 * machine.cores(),
        "show_progress_on": answer,
        "show_progress": "minimal",
        "trigger_mode": "always_last",
    }
    on(image.input, answer_for_sent, [image, *settings], outputs, **shared | UNOPENED)
    on([model.change, crop.change], answer_for, [page.photo, *settings], outputs, **shared)
    on(gallery.select, answer_for_example, settings, outputs, **shared)
    on(tab.select, catch_up, [answered, page.photo, *settings], outputs, quiet=True)
    on(page.opened.then, after_reload, [page.photo, *settings], outputs, quiet=True)
    on(page.opened.then, readiness.banners, [], [banner], quiet=True, concurrency_limit=4)
    on(page.opened.then, show_examples, [], [gallery, credits], quiet=True, concurrency_limit=4)

    def report(path: str | None, visitor: str, name: str, crop: str) -> Path:
        if not path:
            raise LeafdemoError("Choose a photo first.")
        loaded = page.host.workspace(visitor).model(name)
        leaf = _leaf(loaded, path, crop)
        return text_download(
            "diagnosis.html", render("report_leaf", model=loaded.name, today=date.today(), **leaf)
        )

    _build_plant(page, settings)
    with report_row:
        download_button("Save this answer as a printable report", report, [page.photo, *settings])


def _build_plant(page: Page, settings: list[Any]) -> None:
    with gr.Accordion("Several leaves of one plant", open=False):
        files = gr.File(
            label=f"Up to {MAX_LEAVES} photos, for one combined answer",
            file_count="multiple",
            elem_id="plant-photos",
        )
        answer = gr.HTML(elem_id="plant-answer")

    def combined(
        paths: list[str] | None, visitor: str, name: str, crop: str, bar: gr.Progress = PROGRESS
    ) -> str:
        if len(paths or []) > MAX_LEAVES:
            return notice(
                f"That is more than {MAX_LEAVES} photos. The Survey tab takes hundreds.", "problem"
            )
        leaves, problems = [], []
        for path in paths or []:
            try:
                leaves.append(_leaf(page.model(visitor, name, bar), path, crop))
            except PhotoError as error:
                problems.append(f"{Path(path).name}: {error}")
        diagnoses: list[Diagnosis] = [leaf["diagnosis"] for leaf in leaves]
        return render(
            "plant",
            leaves=leaves,
            problems=problems,
            diagnosis=combine_leaves(diagnoses) if leaves else None,
        )

    on(
        [files.change, *(setting.change for setting in settings[1:])],
        combined,
        [files, *settings],
        [answer],
    )


def _leaf(model: Model, path: str, crop: str) -> dict[str, Any]:
    photo = load_for([model], path)
    diagnosis = diagnose_photos(model, [photo], crop)[0]
    shown = for_display(photo)
    return {
        "file": Path(path).name,
        "photo": shown,
        "diagnosis": diagnosis,
        "evidence": evidence_of(diagnosis, shown),
        "own_classes": model.config.task != "leaf",
    }
