"""The HTTP interface: `/diagnose` for Gradio's clients, and the same by one plain POST."""

from pathlib import Path
from typing import Any

import gradio as gr
from starlette.datastructures import UploadFile
from starlette.exceptions import HTTPException
from starlette.requests import ClientDisconnect, Request
from starlette.responses import JSONResponse, Response
from starlette.routing import Route

from leafdemo.diagnosis.pipeline import as_json, diagnose_photos, try_loading, warm_up
from leafdemo.errors import LeafdemoError
from leafdemo.models import library
from leafdemo.models.shipped import HOSTED
from leafdemo.photos.loading import MAX_BYTES, PhotoError, is_slow_to_decode
from leafdemo.server.jobs import BusyError, Client, Lane
from leafdemo.ui.routes import address_of, read_body, result_of
from leafdemo.ui.visit import Server
from leafdemo.workspace.models import Models

_TRUE = {"1", "true", "yes", "on"}
_EXAMPLE = {"path": "leaf.jpg", "url": "leaf.jpg", "meta": {"_type": "gradio.FileData"}}


def add_to_blocks(server: Server) -> None:
    async def diagnose(
        request: gr.Request,
        photo: str | None,
        model: str = "",
        crop: str = "",
        severity: bool = False,
    ) -> dict[str, Any]:
        """Diagnose one leaf photo. The answer is that of `leafdemo diagnose --json`."""
        client = Client(request.session_hash or address_of(request), address_of(request))
        try:
            if not photo:
                raise LeafdemoError("Send a photo.")
            return await _answer(
                server, client, Path(photo).name, Path(photo), model, crop, severity
            )
        except LeafdemoError as error:
            raise gr.Error(str(error), print_exception=False) from error

    # The API page would show a PDF. For a subclass, Gradio would write a stub into this package.
    photo: Any = gr.File(label="photo", visible=False)
    photo.example_payload = _EXAMPLE.copy
    inputs = [
        photo,
        gr.Textbox(server.host.default_model, label="model", visible=False),
        gr.Textbox("", label="crop", visible=False),
        gr.Checkbox(False, label="severity", visible=False),
    ]
    # The server's own jobs share out the work, so Gradio's queue passes everything on at once.
    gr.Button(visible=False).click(
        diagnose, inputs, gr.JSON(visible=False), api_name="diagnose", concurrency_limit=None
    )


def plain_route(server: Server) -> Route:
    async def diagnose(request: Request) -> Response:
        client, options = (
            Client(address_of(request), address_of(request)),
            dict(request.query_params),
        )
        try:
            name, content = await _sent_photo(request, options)
            settings = (
                options.get("model", ""),
                options.get("crop", ""),
                options.get("severity", "").lower() in _TRUE,
            )
            answer = await _answer(server, client, name, content, *settings, request)
        except LeafdemoError as error:
            return JSONResponse({"error": str(error)}, 429 if isinstance(error, BusyError) else 400)
        except ClientDisconnect:
            return Response(status_code=400)
        return JSONResponse(answer, 422 if "error" in answer else 200)

    return Route("/diagnose", diagnose, methods=["POST"])


async def _sent_photo(request: Request, options: dict[str, str]) -> tuple[str, bytes]:
    """The whole body, or a form's file. A form's other fields join the options."""
    length = request.headers.get("content-length", "")
    if not length.isdigit() or int(length) > MAX_BYTES + 2**16:
        raise LeafdemoError(f"State the request's length, of at most {MAX_BYTES >> 20} MB.")
    if not request.headers.get("content-type", "").startswith("multipart/"):
        return "photo", await read_body(request, int(length))
    try:
        async with request.form(max_files=1, max_fields=8) as form:
            options |= {name: value for name, value in form.items() if isinstance(value, str)}
            for value in form.values():
                if isinstance(value, UploadFile):
                    return value.filename or "photo", await value.read()
    except HTTPException as error:
        raise LeafdemoError(f"The form cannot be read: {error.detail}") from error
    raise LeafdemoError("Send a photo, as in: curl -F photo=@leaf.jpg")


async def _answer(
    server: Server,
    client: Client,
    file: str,
    source: Path | bytes,
    name: str,
    crop: str,
    severity: bool,
    request: Request | None = None,
) -> dict[str, Any]:
    host, jobs = server.host, server.jobs
    models = Models(host.workspace(host.name_for(None)), host.model)
    name = (name or "").strip() or host.default_model
    # A download must hold up no one's diagnosis.
    if not library.is_warm((name == HOSTED and host.model) or name):
        await result_of(jobs.once(client, "loading", lambda _: warm_up(models.load(name))), request)

    def diagnose(_progress: object) -> dict[str, Any]:
        photo = try_loading([model := models.load(name)], source)
        if isinstance(photo, PhotoError):
            return as_json(file, photo)
        return as_json(file, diagnose_photos(model, [photo], crop, severity)[0])

    lane: Lane = "batch" if is_slow_to_decode(source) else "quick"
    return await result_of(jobs.once(client, lane, diagnose), request)
