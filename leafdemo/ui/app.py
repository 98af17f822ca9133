"""Builds the page from its tabs and panels, and launches it."""

import os
import sys
import threading
from importlib import import_module
from pathlib import Path

import gradio as gr
from starlette.middleware import Middleware

from leafdemo import hub
from leafdemo.models.library import load_model
from leafdemo.reports import markup
from leafdemo.server import network
from leafdemo.server.gate import Gate
from leafdemo.server.hosting import Host
from leafdemo.server.jobs import Client
from leafdemo.system import devices, machine, memory
from leafdemo.system.language import LANGUAGES, N_, _, speaking
from leafdemo.ui import endpoints, manual
from leafdemo.ui.panels import about, compare, diagnose, editor, explain, header, survey, train
from leafdemo.ui.routes import Routes
from leafdemo.ui.visit import Server, Visit
from leafdemo.workspace import storage

STATIC = Path(__file__).with_name("static")
TABS = {
    "diagnose": N_("Diagnose"),
    "explain": N_("Explain"),
    "compare": N_("Compare"),
    "survey": N_("Survey"),
    "train": N_("Train"),
}
PANELS = {
    "header": header.PANEL,
    "diagnose": diagnose.PANEL,
    "explain": explain.PANEL,
    "compare": compare.PANEL,
    "survey": survey.PANEL,
    "train": train.PANEL,
    "editor": editor.PANEL,
    "about": about.PANEL,
}
QUEUE_LENGTH = 400


def panel(name: str) -> gr.HTML:
    """A custom component, which `panels.js` keeps drawn."""
    return gr.HTML(
        f'<div class="leaf panel" id="{name}"></div>',
        js_on_load="leafdemo.mount(element.firstElementChild)",
        apply_default_css=False,
        elem_id=f"{name}-block",
    )


def build(server: Server, words: gr.I18n) -> gr.Blocks:
    # Even with monitoring off, Gradio would run pandas over 10,000 records after each request.
    os.environ.setdefault("GRADIO_ANALYTICS_CACHE_FREQUENCY", str(sys.maxsize))
    os.environ.setdefault("GRADIO_ANALYTICS_MAX_EVENTS", "1")
    with gr.Blocks(title="leafdemo", analytics_enabled=False, delete_cache=(600, 3600)) as app:
        # Gradio's default secret changes at each start, which would part visitors from their work.
        key = gr.BrowserState("", storage_key="leafdemo-visitor", secret="leafdemo")
        app.load(None, [key], [key], js="(key) => leafdemo.start(key)")
        panel("header")
        with gr.Tabs(elem_id="tabs"):
            for name in TABS:
                with gr.Tab(words(f"tab_{name}"), elem_id=f"{name}-tab", render_children=True):
                    panel(name)
        panel("editor")
        panel("about")
        endpoints.add_to_blocks(server)
    return app.queue(max_size=QUEUE_LENGTH, api_open=False)


def launch(
    address: str | None = None,
    port: int | None = None,
    share: bool = False,
    public: bool = False,
    model: str | None = None,
) -> None:
    memory.share_heaps()
    usual = "0.0.0.0" if machine.on_space() else "127.0.0.1"
    address = address or os.environ.get("GRADIO_SERVER_NAME") or usual
    host = Host.at(address, public or share, model)
    if machine.on_zero_gpu():
        import_module("leafdemo.ui.zero_gpu")
    devices.device()  # a wrong setting, like a wrong model, is told now and not at the first photo
    if host.model:
        load_model(host.model)
    if host.public:
        hub.forgo_login()
    os.environ["GRADIO_TEMP_DIR"] = str(storage.uploads())
    storage.uploads().mkdir(parents=True, exist_ok=True)

    server, words = Server(host), gr.I18n(**{code: _tab_titles(code) for code in LANGUAGES})
    app = build(server, words)
    routes = [*Routes(server, PANELS).all(), endpoints.plain_route(server), manual.ROUTE]
    _app, _local, shared_address = app.launch(
        server_name=address,
        server_port=port,
        share=share,
        prevent_thread_lock=True,
        theme=_theme(),
        i18n=words,
        head=_head(),
        app_kwargs={"routes": routes, "middleware": [Middleware(Gate, public=host.public)]},
        favicon_path=markup.STATIC / "mark.svg",
        max_file_size=host.upload_bytes,
        footer_links=["api", "settings"],
        state_session_capacity=500,
        run_history=False,
        ssr_mode=False,
        enable_monitoring=False,
        mcp_server=False,
    )
    # A shared page would load Gradio's front end from Gradio's host, which our policy forbids.
    app.share = False
    server.addresses = (
        [shared_address] if shared_address else network.addresses(address, app.server_port)
    )
    if server.addresses and not machine.on_space():
        print(
            f"Other devices can open {' or '.join(server.addresses)}. The page shows a QR code.",
            flush=True,
        )
    threading.Thread(target=host.keep_tidy, daemon=True).start()
    Visit(server, Client(host.name_for(None), "")).model(host.default_model)
    app.block_thread()


def _tab_titles(language: str) -> dict[str, str]:
    with speaking(language):
        return {f"tab_{name}": _(title) for name, title in TABS.items()}


def _head() -> str:
    """Inline, so that the page needs no further request before it works."""
    styles = (markup.STATIC / "base.css", STATIC / "page.css")
    scripts = (STATIC / name for name in ("storage.js", "morph.js", "photos.js", "panels.js"))
    css, js = (
        "\n".join(path.read_text(encoding="utf-8") for path in paths) for paths in (styles, scripts)
    )
    return f"<style>{css}</style><script>window.leafdemo = {{}};\n{js}</script>"


def _theme() -> gr.Theme:
    return gr.themes.Default(
        primary_hue="green",
        neutral_hue="stone",
        font=["system-ui", "sans-serif"],  # the theme's own fonts come from Google
        font_mono=["ui-monospace", "monospace"],
    ).set(
        body_background_fill="var(--paper)",
        body_background_fill_dark="var(--paper)",
        body_text_color_subdued="var(--quiet)",
        body_text_color_subdued_dark="var(--quiet)",
    )
