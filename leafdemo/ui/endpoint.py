"""The `/diagnose` HTTP endpoint."""

from pathlib import Path
from typing import Any

import gradio as gr

from leafdemo.diagnosis.pipeline import as_json, diagnose_files
from leafdemo.errors import LeafdemoError
from leafdemo.system import machine
from leafdemo.ui.page import Page, on


def build(page: Page) -> None:
    def diagnose(photo: str | None, model: str = "default", crop: str = "") -> dict[str, Any]:
        """Diagnose one leaf photo. The answer is that of `leafdemo diagnose --json`."""
        if not photo:
            raise LeafdemoError("Send a photo.")
        (result,) = diagnose_files(page.host.workspace(None).model(model), [Path(photo)], crop)
        return as_json(Path(photo).name, result)

    inputs = [
        gr.File(label="photo", visible=False),
        gr.Textbox("default", label="model", visible=False),
        gr.Textbox("", label="crop", visible=False),
    ]
    on(
        gr.Button(visible=False).click,
        diagnose,
        inputs,
        [gr.JSON(visible=False)],
        api_name="diagnose",
        api_visibility="public",
        concurrency_limit=2 * machine.cores(),
    )
