"""`make` takes torch and torchvision from one source, as they import only beside each other."""

import os
import shutil
import subprocess
import sys
import zipfile
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]


def write_wheel(folder, name, version):
    folder.mkdir(parents=True, exist_ok=True)
    wheel, info = f"{name}-{version}-py3-none-any.whl", f"{name}-{version}.dist-info"
    with zipfile.ZipFile(folder / wheel, "w") as archive:
        metadata = f"Metadata-Version: 2.1\nName: {name}\nVersion: {version}\n"
        archive.writestr(f"{info}/METADATA", metadata)
        archive.writestr(f"{info}/WHEEL", "Wheel-Version: 1.0\nRoot-Is-Purelib: true\n")
        archive.writestr(f"{info}/RECORD", "")
    (folder / "index.html").write_text(f'<a href="{wheel}">{wheel}</a>')


@pytest.mark.skipif(shutil.which("make") is None, reason="needs make")
def test_pips_other_sources_do_not_mix_with_the_build_for_processors(tmp_path):
    write_wheel(tmp_path / "index/torch", "torch", "2.9+cpu")
    write_wheel(tmp_path / "index/torchvision", "torchvision", "0.24+cpu")
    write_wheel(tmp_path / "links", "torchvision", "0.29")
    write_wheel(tmp_path / "mirror/torch", "torch", "2.13")
    (tmp_path / "pip.conf").write_text(f"[global]\nextra-index-url = file://{tmp_path}/mirror")
    for name in ("Makefile", "requirements.txt"):
        shutil.copy(ROOT / name, tmp_path)
    variables = {
        "PYTHON": sys.executable,
        "HAS_NO_USE_FOR_CUDA": "yes",
        "TORCH_CPU_INDEX": (tmp_path / "index").as_uri(),
    }
    subprocess.run(
        ["make", ".venv/pyvenv.cfg", *(f"{name}={value}" for name, value in variables.items())],
        cwd=tmp_path,
        env=os.environ | {"PIP_FIND_LINKS": "links", "PIP_CONFIG_FILE": "pip.conf"},
        check=True,
    )
    installed = {path.stem for path in tmp_path.glob(".venv/lib/*/site-packages/torch*")}
    assert installed == {"torch-2.9+cpu", "torchvision-0.24+cpu"}
