"""The routes behind the panels, on Gradio's server."""

import asyncio
import errno
import shutil
import time
from collections.abc import AsyncIterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import asdict
from pathlib import Path, PurePosixPath
from typing import Any
from urllib.parse import quote

from pydantic import BaseModel, ValidationError
from starlette.background import BackgroundTask
from starlette.concurrency import run_in_threadpool
from starlette.requests import ClientDisconnect, Request
from starlette.responses import FileResponse, JSONResponse, Response
from starlette.routing import Route

from leafdemo.errors import LeafdemoError
from leafdemo.heatmaps.pictures import DISPLAY_SIDE
from leafdemo.photos.loading import fitted, load_photo
from leafdemo.reports.markup import jpeg
from leafdemo.server.gate import MAX_MESSAGE_BYTES
from leafdemo.server.jobs import Client, Job
from leafdemo.system import language
from leafdemo.system.files import replacing
from leafdemo.system.language import _, in_words
from leafdemo.ui.panel import Form, Panel, Reply
from leafdemo.ui.visit import EVERYONE, Server, Visit
from leafdemo.workspace import photos
from leafdemo.workspace.storage import RESERVE_BYTES
from leafdemo.workspace.store import WorkspaceError
from leafdemo.workspace.workspace import Workspace

KEY_HEADER = "x-leafdemo-visitor"
QUICK_SECONDS = 0.8  # a drawing waits this long for quick work, rather than show a spinner
_KEPT_BY_BROWSER = {"Cache-Control": "private, max-age=3600"}


class Asked(BaseModel):
    action: str = ""
    fields: dict[str, list[str]] = {}
    polling: bool = False


class Routes:
    def __init__(self, server: Server, panels: Mapping[str, Panel]) -> None:
        self._server, self._panels = server, panels

    def all(self) -> list[Route]:
        return [
            Route("/app/panels/{name}", self._panel, methods=["POST"]),
            Route("/app/uploads/{batch}/{number:int}", self._upload, methods=["PUT"]),
            Route("/app/pictures/{token}", self._picture),
            Route("/app/photos/{workspace}/{photo}/{size}", self._photo),
        ]

    async def _panel(self, request: Request) -> Response:
        panel = self._panels.get(request.path_params["name"])
        try:
            asked = Asked.model_validate_json(await read_body(request, MAX_MESSAGE_BYTES))
        except (ValidationError, LeafdemoError, ClientDisconnect):
            return Response("That request is too large, or not valid.", 400)
        if panel is None or (asked.action and asked.action not in panel.actions):
            return Response("There is no such action. Reload the page.", 404)
        client, form = self._client(request), Form(asked.fields)
        if not asked.polling:
            for visitor in (client.visitor, EVERYONE.visitor):
                self._server.jobs.forget_failures(visitor)
        with language.speaking(_language_of(request) if panel.translated else language.ENGLISH):
            reply, problem, html, busy = Reply(), "", None, False
            try:
                if asked.action:
                    reply = await self._act(request, client, panel, asked.action, form)
            except (LeafdemoError, OSError) as error:
                problem = _explained(error)
            if reply.download:
                return _download(*reply.download)
            try:
                html, busy = await self._draw(request, client, panel, form)
            except (LeafdemoError, OSError) as error:
                problem = _explained(error)
        return JSONResponse(asdict(reply) | {"html": html, "busy": busy, "problem": problem})

    async def _act(
        self, request: Request, client: Client, panel: Panel, action: str, form: Form
    ) -> Reply:
        reply = await run_in_threadpool(
            lambda: panel.actions[action](Visit(self._server, client), form)
        )
        if isinstance(reply, Job):
            reply = await result_of(reply, request)
        return reply or Reply()

    async def _draw(
        self, request: Request, client: Client, panel: Panel, form: Form
    ) -> tuple[str, bool]:
        def draw() -> tuple[str, Visit]:
            visit = Visit(self._server, client, request.headers.get("origin", ""))
            return panel.draw(visit, form), visit

        deadline = time.monotonic() + QUICK_SECONDS
        while True:
            html, visit = await run_in_threadpool(draw)
            quick = [job for job in visit.pending if job.lane in ("quick", "loading")]
            if not quick or not await _any_done(quick, deadline - time.monotonic()):
                return html, bool(visit.pending) or visit.watching

    async def _upload(self, request: Request) -> Response:
        """Straight into the workspace, so that no other copy is ever made."""
        workspace = self._server.host.workspace(self._client(request).visitor)
        with language.speaking(_language_of(request)):
            try:
                folder = workspace.inbox(request.path_params["batch"]) / "sent"
                name = _safe_name(request.query_params.get("name", ""))
                await self._receive(
                    request, workspace, folder / str(request.path_params["number"]) / name
                )
            except (LeafdemoError, OSError) as error:
                return JSONResponse({"problem": _explained(error)}, 400)
            except ClientDisconnect:
                return Response(status_code=400)
        return JSONResponse({})

    async def _receive(self, request: Request, workspace: Workspace, path: Path) -> None:
        size, host = int(request.headers.get("content-length", 0)), self._server.host
        room = min(host.upload_bytes, await run_in_threadpool(workspace.room))
        if size > room:
            raise WorkspaceError(
                "{file} takes {size} MB, and there is room for {room} MB.",
                file=path.name,
                size=size >> 20,
                room=room >> 20,
            )
        host.storage.charge(workspace.folder, size)
        with replacing(path) as draft, draft.open("wb") as file:
            if shutil.disk_usage(draft).free < size + RESERVE_BYTES:
                raise OSError(errno.ENOSPC, "")
            async for chunk in _chunks(request, size):
                file.write(chunk)

    def _picture(self, request: Request) -> Response:
        if (make := self._server.pictures.maker(request.path_params["token"])) is None:
            return Response(status_code=404)
        return Response(jpeg(make()), media_type="image/jpeg", headers=_KEPT_BY_BROWSER)

    async def _photo(self, request: Request) -> Response:
        name, photo_id, size = (
            request.path_params[part] for part in ("workspace", "photo", "size")
        )

        def find() -> tuple[Workspace, photos.Photo]:
            workspace = self._server.host.workspace(name)
            with workspace.store.reading() as db:
                return workspace, photos.find(db, [photo_id])[0]

        try:
            workspace, photo = await run_in_threadpool(find)
            if size == "small":
                content = (workspace.folder / photo.thumbnail).read_bytes()
            else:
                path, client = workspace.folder / photo.path, Client(name, address_of(request))
                job = self._server.jobs.once(
                    client,
                    "maps",
                    lambda _: jpeg(fitted(load_photo(path, DISPLAY_SIDE), 2 * DISPLAY_SIDE)),
                )
                content = await result_of(job, request)
        except (LeafdemoError, IndexError, FileNotFoundError):
            return Response(status_code=404)
        return Response(content, media_type="image/jpeg", headers=_KEPT_BY_BROWSER)

    def _client(self, request: Request) -> Client:
        return Client(
            self._server.host.name_for(request.headers.get(KEY_HEADER)), address_of(request)
        )


def address_of(request: Any) -> str:
    """A forged one gains a client only turns in the queue that a second device would have too."""
    forwarded = request.headers.get("x-forwarded-for", "").rpartition(",")[2].strip()
    return forwarded or (request.client.host if request.client else "")


async def result_of(job: Job, request: Request | None = None) -> Any:
    """Waits without a thread. The job is dropped once its client has gone."""
    while not await _any_done([job], 1):
        if request and await request.is_disconnected():
            job.drop()
            raise LeafdemoError("Cancelled.")
        job.asked = time.monotonic()
    return job.future.result()


async def read_body(request: Request, limit: int) -> bytes:
    return b"".join([chunk async for chunk in _chunks(request, limit)])


async def _chunks(request: Request, limit: int) -> AsyncIterator[bytes]:
    async for chunk in request.stream():
        if (limit := limit - len(chunk)) < 0:
            raise LeafdemoError("That request is too large.")
        yield chunk


async def _any_done(jobs: Sequence[Job], seconds: float) -> bool:
    if seconds <= 0:
        return False
    loop, done = asyncio.get_running_loop(), asyncio.Event()
    for job in jobs:
        job.future.add_done_callback(lambda _: loop.call_soon_threadsafe(done.set))
    with suppress(TimeoutError):
        await asyncio.wait_for(done.wait(), seconds)
    return done.is_set()


def _language_of(request: Request) -> str:
    return language.preferred(request.headers.get("accept-language", ""))


def _explained(error: LeafdemoError | OSError) -> str:
    if isinstance(error, LeafdemoError):
        text = in_words(error)
        return text[:1].upper() + text[1:]
    if error.errno in (errno.ENOSPC, errno.EDQUOT):
        return _("The disk is full. Free some space and try again.")
    return _("A file could not be used: {cause}.", cause=error.strerror)


def _safe_name(name: str) -> Path:
    """A browser sends a folder's files with their paths. No part may lead elsewhere."""
    unsafe = dict.fromkeys([*range(32), *b'<>:"|?*\\'], "_")
    parts = [part.translate(unsafe).rstrip(". ") for part in PurePosixPath(name).parts]
    return Path(
        *[part.encode()[-200:].decode(errors="ignore") for part in parts if part.strip("/")][-8:]
        or ["photo"]
    )


def _download(name: str, content: Path | bytes) -> Response:
    headers = {"Content-Disposition": "attachment", "X-File-Name": quote(name)}
    if isinstance(content, bytes):
        return Response(content, headers=headers, media_type="application/octet-stream")
    return FileResponse(content, headers=headers, background=BackgroundTask(content.unlink))
