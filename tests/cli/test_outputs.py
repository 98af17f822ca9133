import pytest

from leafdemo.cli.terminal import printable
from tests import drawn


@pytest.mark.parametrize(
    ("command", "out"),
    [
        (["export"], "leaf.jpg"),
        (["export"], "notes.onnx"),
        (["explain", "leaf.png"], "leaf.png"),
        (["explain", "leaf.jpg"], "leaf.png"),
        (["explain", "leaf.jpg"], "notes.npy"),
        (["survey", "."], "notes.csv"),
        (["survey", "."], "notes.html"),
    ],
)
def test_no_input_and_no_strangers_file_is_overwritten(
    cli, tiny_run, tmp_path, monkeypatch, command, out
):
    monkeypatch.chdir(tmp_path)
    for name in ("leaf.jpg", "leaf.png"):
        drawn.save(drawn.leaf("rust"), tmp_path / name)
    if out.startswith("notes"):
        (tmp_path / out).write_text("file,label\n")
    before = (tmp_path / out).read_bytes()
    status, _, messages = cli(*command, "--model", tiny_run, "--out", out)
    assert (status, (tmp_path / out).read_bytes()) == (1, before)
    assert "another name" in messages


@pytest.mark.parametrize(
    ("command", "out"),
    [
        (["export"], "m.onnx"),
        (["explain", "leaf.jpg"], "map.png"),
        (["explain", "leaf.jpg", "--method", "lesions"], "map.npy"),
        (["survey", "."], "report.html"),
        (["survey", "."], "table.csv"),
        (["survey", "."], "map.geojson"),
    ],
)
def test_a_command_replaces_its_own_earlier_output(
    cli, tiny_run, tmp_path, monkeypatch, command, out
):
    monkeypatch.chdir(tmp_path)
    drawn.save(drawn.leaf("rust"), tmp_path / "leaf.jpg")
    assert [cli(*command, "--model", tiny_run, "--out", out)[0] for _ in range(2)] == [0, 0]


def test_inspect_names_a_wrong_label(cli, tmp_path):
    folder = drawn.class_folders(tmp_path / "set", 8)
    (folder / "rust/rust3.jpg").rename(folder / "healthy/stray.jpg")
    status, output, _ = cli("inspect", folder)
    assert status == 0
    assert "rust" in next(line for line in output.splitlines() if "stray.jpg" in line)


def test_a_terminal_gets_no_break_spaces_but_no_control_characters():
    assert printable("75\N{NO-BREAK SPACE}% \x1b[2J") == "75\N{NO-BREAK SPACE}% ?[2J"
