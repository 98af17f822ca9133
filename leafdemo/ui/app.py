"""Builds the page from its tabs, and launches it."""

import os
import secrets
import sys
import threading
import time
from importlib import import_module

import gradio as gr
from starlette.middleware import Middleware

from leafdemo import hub
from leafdemo.server.gate import Gate
from leafdemo.server.hosting import PUBLIC_UPLOAD_BYTES, Host, is_visitor_key
from leafdemo.system import machine, memory
from leafdemo.ui import compare, diagnose, endpoint, explain, survey, train
from leafdemo.ui.markup import STATIC, render
from leafdemo.ui.memory import Memory
from leafdemo.ui.page import Page, on
from leafdemo.workspace import storage

LOCAL_UPLOAD_BYTES = 20 * 2**30
QUEUE_LENGTH = 200
SESSIONS = 500  # open pages whose heatmaps and scores are held in memory


def build(host: Host) -> gr.Blocks:
    # Even with monitoring off, Gradio would run pandas over 10,000 records after each request.
    os.environ.setdefault("GRADIO_ANALYTICS_CACHE_FREQUENCY", str(sys.maxsize))
    os.environ.setdefault("GRADIO_ANALYTICS_MAX_EVENTS", "1")
    with gr.Blocks(
        title="leafdemo", analytics_enabled=False, delete_cache=(600, storage.KEPT_HOURS * 3600)
    ) as app:
        # Gradio's default secret changes at each start, which would part visitors from their runs.
        visitor = gr.BrowserState("", storage_key="leafdemo-visitor", secret="leafdemo")

        def recognise(key: str) -> str:
            return key if is_visitor_key(key) else secrets.token_hex(16)

        opened = on(app.load, recognise, [visitor], [visitor], quiet=True)
        gr.HTML(render("header"))
        with gr.Tabs() as tabs:
            named = {
                name: gr.Tab(name, id=name)
                for name in ("Diagnose", "Explain", "Compare", "Survey", "Train")
            }
        page = Page(host, Memory(), visitor, gr.State(), tabs, opened)
        on(page.photo.change, page.keep_photo, [visitor, page.photo], [], quiet=True)
        with named["Diagnose"] as tab:
            diagnose.build(page, tab)
        with named["Explain"] as tab:
            explain.build(page, tab)
        with named["Compare"] as tab:
            compare.build(page, tab)
        with named["Train"] as tab:
            picker = train.build(page, tab)
        with named["Survey"] as tab:
            survey.build(page, tab, picker)
        endpoint.build(page)
    return app.queue(max_size=QUEUE_LENGTH, api_open=False)


def launch(address: str | None = None, port: int | None = None, share: bool = False) -> None:
    address = (
        address
        or os.environ.get("GRADIO_SERVER_NAME")
        or ("0.0.0.0" if machine.on_space() else "127.0.0.1")
    )
    host = Host.at(address, share)
    if host.public:
        hub.forgo_login()
    if machine.on_zero_gpu():
        import_module("leafdemo.ui.zero_gpu")
    os.environ["GRADIO_TEMP_DIR"] = str(storage.uploads())
    storage.uploads().mkdir(parents=True, exist_ok=True)
    threading.Thread(target=_keep_tidy, args=[host], daemon=True).start()
    theme = gr.themes.Default(
        primary_hue="green",
        neutral_hue="stone",
        radius_size="lg",
        font=["system-ui", "sans-serif"],  # the theme's own fonts come from Google
        font_mono=["ui-monospace", "monospace"],
    ).set(
        button_primary_background_fill="*primary_700",
        button_primary_background_fill_hover="*primary_800",
        button_primary_background_fill_dark="*primary_700",
        body_text_color_subdued="*neutral_600",
        body_text_color_subdued_dark="*neutral_300",
        block_title_text_color="*body_text_color",
        block_label_text_color="*body_text_color_subdued",
        input_placeholder_color="*neutral_500",
        checkbox_border_color="*neutral_500",
        checkbox_border_color_dark="*neutral_400",
        color_accent="*primary_700",
        button_large_text_size="*text_md",
        block_info_text_color="*body_text_color_subdued",
    )
    build(host).launch(
        server_name=address,
        server_port=port,
        share=share,
        theme=theme,
        css_paths=STATIC / "style.css",
        head=f"<script>{(STATIC / 'photo-input.js').read_text()}</script>",
        app_kwargs={"middleware": [Middleware(Gate)] if host.public else []},
        favicon_path=STATIC / "leaf.svg",
        max_file_size=PUBLIC_UPLOAD_BYTES if host.public else LOCAL_UPLOAD_BYTES,
        footer_links=["api", "settings"],
        state_session_capacity=SESSIONS,
        run_history=False,
        ssr_mode=False,
        enable_monitoring=False,
        mcp_server=False,
    )


def _keep_tidy(host: Host) -> None:
    while True:
        host.storage.sweep(host.public)
        memory.release()
        time.sleep(storage.SWEEP_SECONDS)
