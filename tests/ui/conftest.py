import shutil
import zipfile

import pytest
from playwright.sync_api import expect, sync_playwright

from benchmarks.server import PUBLIC, serving
from leafdemo.diagnosis.pipeline import warm_up

PATIENCE = 180_000
expect.set_options(timeout=PATIENCE)


@pytest.fixture(scope="package")
def chromium(default_model):
    warm_up(default_model)  # the servers share the cache that this fills
    if (path := shutil.which("chromium")) is None:
        pytest.skip("needs chromium on the PATH")
    flags = [
        "--disable-background-networking",
        "--use-fake-device-for-media-stream",
        "--use-fake-ui-for-media-stream",
    ]
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=path, args=flags)


@pytest.fixture(scope="package")
def server(tmp_path_factory):
    """A public server, on which each new visitor has an empty workspace."""
    with serving(tmp_path_factory.mktemp("public"), PUBLIC) as running:
        yield running


@pytest.fixture
def url(server):
    return server.url


@pytest.fixture
def visit(chromium):
    """Opens an address as a new visitor. No request may go anywhere else."""
    contexts, strays, errors = [], [], []

    def opened(address, **options):
        context = chromium.new_context(**{"viewport": {"width": 1280, "height": 1000}} | options)
        context.on("weberror", lambda error: errors.append(error.error))
        context.on("dialog", lambda dialog: dialog.accept())
        context.set_default_timeout(PATIENCE)
        context.route(
            lambda to: not to.startswith((address, "blob:", "data:")),
            lambda route: (strays.append(route.request.url), route.abort()),
        )
        contexts.append(context)
        page = context.new_page()
        page.goto(address)
        return page

    yield opened
    for context in contexts:
        context.close()
    assert (strays, errors) == ([], [])


@pytest.fixture
def page(visit, url):
    return visit(url)


@pytest.fixture
def trip(rusty, healthy, tmp_path):
    """Rusted bean leaves among four, by plot and visit."""
    counts = {
        "north/2026-05-01": 1,
        "north/2026-05-15": 3,
        "south/2026-05-01": 0,
        "south/2026-05-15": 0,
    }
    with zipfile.ZipFile(tmp_path / "trip.zip", "w") as archive:
        for folder, rusted in counts.items():
            for number in range(4):
                archive.write(rusty if number < rusted else healthy, f"trip/{folder}/{number}.jpg")
        archive.writestr("trip/south/broken.jpg", "")
    return tmp_path / "trip.zip"
