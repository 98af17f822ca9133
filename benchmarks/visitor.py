"""A visitor without a browser: sends over HTTP what the page would. The tests use this too."""

import html
import json
import re
import time
from pathlib import Path
from typing import Any
from uuid import uuid4

import httpx

_WAITING_SECONDS = 300
_POLL_SECONDS = 0.1


class RefusedError(Exception):
    """With the message that the page would show."""


class Visitor:
    def __init__(self, url: str, key: str = "", address: str = "") -> None:
        """With an `address`, they seem to come from there, through a proxy."""
        self.key = key or uuid4().hex
        headers = {"X-Leafdemo-Visitor": self.key} | (
            {"X-Forwarded-For": address} if address else {}
        )
        # The server closes an idle connection after five seconds, just when httpx would reuse it.
        fresh = httpx.Limits(keepalive_expiry=1)
        self.http = httpx.Client(
            base_url=url, headers=headers, timeout=_WAITING_SECONDS, limits=fresh, trust_env=False
        )

    def send(self, panel: str, action: str = "", /, **fields: object) -> httpx.Response:
        lists = {n: v if isinstance(v, list) else [str(v)] for n, v in fields.items()}
        request = {"action": action, "fields": lists, "polling": not action}
        return _accepted(self.http.post(f"/app/panels/{panel}", json=request))

    def do(self, panel: str, action: str = "", /, **fields: object) -> str:
        """The panel, as it is drawn right after the action."""
        reply = self.send(panel, action, **fields).json()
        if reply["problem"]:
            raise RefusedError(reply["problem"])
        return reply["html"]

    def settled(self, panel: str, /, **fields: object) -> str:
        """The panel, once all of its work is done."""
        deadline = time.monotonic() + _WAITING_SECONDS
        while (reply := self.send(panel, **fields).json())["busy"]:
            assert time.monotonic() < deadline, reply["html"]
            time.sleep(_POLL_SECONDS)
        return reply["html"]

    def upload(self, *files: Path) -> str:
        """Returns the batch, which an action then takes."""
        batch = uuid4().hex
        for number, file in enumerate(files):
            address, name = f"/app/uploads/{batch}/{number}", {"name": file.name}
            _accepted(self.http.put(address, params=name, content=file.read_bytes()))
        return batch

    def show(self, photo: Path) -> str:
        drawn = self.do("diagnose", "take_photos", batch=self.upload(photo))
        return drawn if "data-verdict" in drawn else self.settled("diagnose")

    def bring(self, tab: str, *files: Path, **fields: object) -> str:
        self.do(tab, "bring_files", tab=tab, batch=self.upload(*files), **fields)
        return self.settled(tab)

    def post(self, photo: Path, **options: str) -> dict[str, Any]:
        """As curl would."""
        sent = self.http.post("/diagnose", params=options, content=photo.read_bytes())
        return _accepted(sent).json()

    def call(self, *data: Any) -> dict[str, Any]:
        """As Gradio's clients would."""
        session = {"session_hash": uuid4().hex}
        events = self.http.get("/config").json()["dependencies"]
        (index,) = (event["id"] for event in events if event["api_name"] == "diagnose")
        request = {"data": data, "fn_index": index} | session
        _accepted(self.http.post("/gradio_api/queue/join", json=request))
        stream = self.http.get("/gradio_api/queue/data", params=session).text
        messages = [json.loads(line[5:]) for line in stream.split("\n") if line.startswith("data:")]
        done = next(message for message in messages if message["msg"] == "process_completed")
        if not done["success"]:
            raise RefusedError(done["output"].get("error"))
        return done["output"]["data"][0]


def values_of(drawn: str, action: str) -> dict[str, Any]:
    """What the first control for an action would send."""
    found = re.search(rf'data-do="{action}" data-with="([^"]*)"', drawn)
    assert found, f"no control for {action}"
    return json.loads(html.unescape(found[1]))


def pictures_in(drawn: str) -> list[str]:
    return re.findall(r'src="(app/[^"]+)"', drawn)


def _accepted(response: httpx.Response) -> httpx.Response:
    if response.is_error:
        raise RefusedError(response.text)
    return response
