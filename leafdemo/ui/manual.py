"""Serves the manual, where the app runs from a checkout or a Space. A wheel has no `docs/`."""

from itertools import pairwise
from pathlib import Path

from markdown_it import MarkdownIt
from starlette.requests import Request
from starlette.responses import HTMLResponse, Response
from starlette.routing import Route

from leafdemo.reports import markup

FOLDER = Path(__file__).parents[2] / "docs"


def pages() -> list[str]:
    return [path.name for path in FOLDER.glob("*.md")] if (FOLDER / "using.md").exists() else []


def _page(request: Request) -> Response:
    if (name := request.path_params["name"]) not in pages():
        return Response(status_code=404)
    markdown = MarkdownIt("gfm-like", {"linkify": False})
    tokens = markdown.parse((FOLDER / name).read_text(encoding="utf-8"))
    for opening, text in pairwise(tokens):
        if opening.type == "heading_open":  # as GitHub names them, so that links between pages work
            kept = (c for c in text.content.lower() if c.isalnum() or c in " -")
            opening.attrSet("id", "".join(kept).replace(" ", "-"))
    body = markdown.renderer.render(tokens, markdown.options, {})
    return HTMLResponse(markup.render("manual", body=body))


ROUTE = Route("/app/manual/{name}", _page)
