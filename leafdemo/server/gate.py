"""Refuses, before Gradio sees them, the requests that the server must not serve."""

import json
import os
import re
import shutil
from contextlib import suppress
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

from starlette.datastructures import Headers, MutableHeaders
from starlette.responses import PlainTextResponse
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from leafdemo.server.hosting import LOOPBACK
from leafdemo.workspace import storage

MAX_UPLOAD_BYTES = 2 * 2**30  # of all the files that are sent at once
MAX_MESSAGE_BYTES = 2**20

# Whatever a later Gradio adds stays shut until it is listed here.
_OPEN = re.compile(
    r"/|/(config/?|theme\.css|favicon\.ico|manifest\.json|robots\.txt|pwa_icon(/\d+)?)"
    r"|/(assets|static|svelte)/.+|/diagnose|/app/.+"
    r"|/gradio_api/(info/?|openapi\.json|startup-events|app_id|upload|upload_progress|cancel"
    r"|reset/?|queue/(join|data)|heartbeat/[\w-]+|call/(v2/)?diagnose(/\w*)?)"
)
_FORWARDED = ("forwarded", "x-forwarded-for", "x-forwarded-host", "x-real-ip", "via")
# On a Space, Gradio's own header would load a font from Google.
_POLICY = (
    "default-src 'self' 'unsafe-inline' 'unsafe-eval' data: blob: "
    "https://huggingface.co https://*.huggingface.co"
)
_ONLY_UPLOADS = "This server opens no address and no path. Upload the file itself."
_ONLY_OWNER = (
    "This leafdemo is for its own computer only, as it opens that computer's folders. To serve "
    "others, or behind a proxy or tunnel, start it with `leafdemo serve --public`."
)
Refusal = tuple[int, str]


class Gate:
    def __init__(self, app: ASGIApp, public: bool) -> None:
        self._app, self._public = app, public

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            return await self._app(scope, receive, send)
        path, headers = scope["path"].removeprefix(scope.get("root_path", "")), Headers(scope=scope)
        refusal: Refusal | None = None
        if not _OPEN.fullmatch(path or "/"):
            refusal = 403, _ONLY_UPLOADS
        elif not self._public:
            refusal = None if _is_from_owner(headers) else (403, _ONLY_OWNER)
        elif path == "/gradio_api/upload":
            refusal = _upload_refusal(headers.get("content-length"))
        elif scope["method"] == "POST" and path.startswith("/gradio_api/"):
            body = await _read_body(receive)
            refusal, receive = _message_refusal(body), _replaying(body, receive)
        if refusal:
            return await PlainTextResponse(refusal[1], refusal[0])(scope, receive, send)
        if scope["method"] == "HEAD" and path == "/":
            # Gradio's launch gives up if its page is slow to draw, as on a busy machine.
            return await PlainTextResponse("")(scope, receive, send)

        async def send_with_policy(message: Message) -> None:
            if message["type"] == "http.response.start":
                MutableHeaders(scope=message).append("Content-Security-Policy", _POLICY)
            await send(message)

        await self._app(scope, receive, send_with_policy)


def _is_from_owner(headers: Headers) -> bool:
    """Not passed on by a proxy, nor sent by another site's page in the owner's browser."""
    named = [f"//{headers.get('host', 'localhost')}", headers.get("origin", "//localhost")]
    with suppress(ValueError):
        local = all(urlsplit(address).hostname in LOOPBACK for address in named)
        return local and not any(name in headers for name in _FORWARDED)
    return False


def _upload_refusal(length: str | None) -> Refusal | None:
    if length is None:
        return 411, "An upload must state its length."
    if int(length) > MAX_UPLOAD_BYTES:
        return 413, f"Upload at most {MAX_UPLOAD_BYTES >> 30} GB at once."
    if shutil.disk_usage(storage.uploads()).free < int(length) + storage.RESERVE_BYTES:
        return 507, "The server's disk is full. Try again later."
    return None


def _message_refusal(body: bytes) -> Refusal | None:
    if len(body) > MAX_MESSAGE_BYTES:
        return 413, "That request is too large."
    paths: list[Any] = []
    with suppress(ValueError, RecursionError):  # Gradio refuses those itself
        json.loads(body, object_hook=lambda fields: paths.append(fields.get("path")))
    return None if all(map(_is_upload, filter(None, paths))) else (403, _ONLY_UPLOADS)


def _is_upload(path: object) -> bool:
    # Normalised as text, since even asking the disk would tell a visitor what exists there.
    return Path(os.path.normpath(str(path))).is_relative_to(storage.uploads())


async def _read_body(receive: Receive) -> bytes:
    body, more = b"", True
    while more and len(body) <= MAX_MESSAGE_BYTES:
        message = await receive()
        body, more = body + message.get("body", b""), message.get("more_body", False)
    return body


def _replaying(body: bytes, receive: Receive) -> Receive:
    unread = [{"type": "http.request", "body": body}]

    async def replay() -> Message:
        return unread.pop() if unread else await receive()

    return replay
