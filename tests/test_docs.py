"""The manual's commands and snippets run, and its links lead somewhere."""

import re
import shlex
import shutil
import subprocess
from pathlib import Path

import pytest

from benchmarks.server import serving
from leafdemo.cli.arguments import parser
from tests import drawn

ROOT = Path(__file__).parents[1]
PAGES = {path.name: path for path in (ROOT / "README.md", *sorted(ROOT.glob("docs/*.md")))}
NEED_MORE = {"serve", "deploy", "publish", "fetch"}  # a browser, a login or the network
ADDRESS = "http://127.0.0.1:7860"


def blocks(page, language):
    return re.findall(rf"```{language}\n(.*?)```", page.read_text("utf-8"), re.DOTALL)


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    with serving(tmp_path_factory.mktemp("docs")) as running:
        yield running


@pytest.mark.parametrize(
    "name", [name for name, page in PAGES.items() if "```" in page.read_text("utf-8")]
)
def test_commands_and_snippets_run(name, cli, rusty, request, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    shutil.copy(rusty, "leaf.jpg")
    drawn.class_folders(tmp_path / "my-photos", 5)
    drawn.save(drawn.leaf(), tmp_path / "trip/north/2026-05-01/1.jpg")

    def here(text):
        return (
            text.replace(ADDRESS, request.getfixturevalue("server").url)
            if ADDRESS in text
            else text
        )

    for line in "\n".join(blocks(PAGES[name], "sh")).splitlines():
        program, *arguments = shlex.split(line, comments=True) or [""]
        if program == "leafdemo" and arguments[0] in NEED_MORE:
            parser().parse_args(arguments)
        elif program == "leafdemo":
            assert cli(*arguments)[0] == 0, line
        elif program == "curl":
            assert b'"verdict"' in subprocess.check_output(shlex.split(here(line)))
    for snippet in blocks(PAGES[name], "python"):
        exec(here(snippet), {})


@pytest.mark.parametrize("name", PAGES)
def test_links_lead_to_a_file_and_a_heading(name):
    page = PAGES[name]
    for file, heading in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", page.read_text("utf-8")):
        target = page.parent / file if file else page
        assert target.exists(), file
        if heading:
            titles = re.findall(r"^#+ (.*)", target.read_text("utf-8"), re.MULTILINE)
            assert heading in [re.sub(r"[^\w -]", "", t.lower()).replace(" ", "-") for t in titles]
