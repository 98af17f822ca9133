"""The app over HTTP and in Chromium, beside the usual demo. All traffic stays on loopback."""

import shutil
import statistics
import time
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager
from functools import partial
from itertools import cycle
from pathlib import Path
from typing import NamedTuple

from gradio_client import Client, handle_file
from playwright.sync_api import Browser, Page, sync_playwright

from benchmarks.common import photo_file, race, report, scratch, timed
from benchmarks.server import serving
from benchmarks.visitor import Visitor

VISITORS = 20
PHOTOS = 12
SLOW_LINK = {
    "offline": False,
    "latency": 40,
    "downloadThroughput": 250e3,
    "uploadThroughput": 250e3,
}


class App(NamedTuple):
    command: list[str]
    upload: str  # selectors
    verdict: str


APPS = {
    "leafdemo": App(["leafdemo", "serve"], "#diagnose-photo", "#answer .verdict"),
    "usual demo": App(["benchmarks.peers"], "input[type=file]", ".output-class"),
}


@contextmanager
def _chromium() -> Iterator[Browser]:
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(
            executable_path=shutil.which("chromium"), args=["--disable-background-networking"]
        )


def _upload(page: Page, app: App, photo: Path) -> float:
    started = time.perf_counter()
    page.set_input_files(app.upload, photo)
    page.wait_for_function("part => document.querySelector(part)", arg=app.verdict, timeout=90_000)
    return time.perf_counter() - started


def _start_afresh(page: Page, url: str) -> None:
    if (remove := page.locator("#diagnose [data-do=put_photo_away]")).count():
        remove.click()
        remove.wait_for(state="detached")
    page.goto(url)
    page.wait_for_timeout(3000)


def browser() -> None:
    photos = [photo_file(number=number) for number in range(PHOTOS)]
    results: dict[str, dict[str, float]] = {}

    def note(title: str, name: str, seconds: float) -> None:
        results.setdefault(title, {})[name] = seconds

    with _chromium() as chromium:
        for name, app in APPS.items():
            page, started = chromium.new_page(), time.perf_counter()
            page.on("dialog", lambda dialog: dialog.accept())
            with serving(scratch(), module=app.command) as server:
                page.goto(server.url)
                page.wait_for_selector(app.upload, state="attached")
                note("Launch to a usable page", name, time.perf_counter() - started)
                _upload(page, app, photos[0])
                note("Launch to the first verdict", name, time.perf_counter() - started)
                times = []
                for photo in photos:
                    _start_afresh(page, server.url)
                    times.append(_upload(page, app, photo))
                note("12 MP JPEG, upload to verdict", name, statistics.fmean(times))
                _start_afresh(page, server.url)
                page.context.new_cdp_session(page).send(
                    "Network.emulateNetworkConditions", SLOW_LINK
                )
                note("The same at 2 Mbit/s", name, _upload(page, app, photos[0]))
                print(f"{name}: {server.megabytes()} MB")
            page.close()
    for title, seconds in results.items():
        report(title, seconds)


def _ask(client: Client, photos: list[Path]) -> None:
    for photo in photos:
        assert "error" not in client.predict(handle_file(photo), api_name="/diagnose")


def _together(clients: list[Client], photos: list[Path]) -> None:
    turns = cycle(photos)
    with ThreadPoolExecutor(len(clients)) as pool:
        list(pool.map(_ask, clients, [[next(turns) for _ in range(3)] for _ in clients]))


def http() -> None:
    """The mean over orchard photos as they come, with whatever second looks they need."""
    photos, clients = [photo_file(number=number) for number in range(PHOTOS)], {}
    with ExitStack() as stack:
        servers = {
            n: stack.enter_context(serving(scratch(), module=a.command)) for n, a in APPS.items()
        }
        for name, server in servers.items():
            clients[name] = [
                Client(server.url, verbose=False, analytics_enabled=False) for _ in range(VISITORS)
            ]
            for client in clients[name]:
                stack.callback(client.close)
        visitor = Visitor(servers["leafdemo"].url)
        alone = {name: partial(_ask, own[0], photos) for name, own in clients.items()}
        seconds = race({"POST": lambda: list(map(visitor.post, photos)), **alone}, 3)
        each = {name: total / PHOTOS for name, total in seconds.items()}
        report("12 MP JPEG by gradio_client", {name: each[name] for name in APPS})
        report("The same by one POST", {name: each[name] for name in ("POST", "usual demo")})
        crowds = race({name: partial(_together, own, photos) for name, own in clients.items()}, 2)
        report(f"{VISITORS} visitors at once", {n: s / (3 * VISITORS) for n, s in crowds.items()})
        for name, server in servers.items():
            print(f"{name}: {server.megabytes()} MB")


def survey_tab(photos: list[Path]) -> float:
    """Seconds from choosing the files to the summary, upload included."""
    with _chromium() as chromium, serving(scratch()) as server:
        page = chromium.new_page()
        page.set_default_timeout(600_000)
        page.goto(server.url)
        page.wait_for_selector("#diagnose .strip")
        page.click("#survey-tab-button")
        page.wait_for_selector("#survey-files", state="attached")
        started = time.perf_counter()
        page.set_input_files("#survey-files", photos)
        page.wait_for_selector("#survey-summary")
        seconds = time.perf_counter() - started
        saving, _ = timed(lambda: _saved(page))
        megabytes = server.megabytes()
        print(f"After {len(photos):,} photos: the report takes {saving:.1f} s; {megabytes} MB")
        return seconds


def _saved(page: Page) -> None:
    with page.expect_download():
        page.get_by_role("button", name="Printable report").click()


PARTS = (browser, http)
