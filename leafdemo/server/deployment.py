"""Uploads a checkout of leafdemo as a Hugging Face Space."""

from pathlib import Path

from huggingface_hub import CommitOperationAdd, CommitOperationDelete, HfApi, SpaceHardware

from leafdemo import hub
from leafdemo.errors import LeafdemoError
from leafdemo.models import shipped
from leafdemo.models.config import MODEL_FILES
from leafdemo.system.files import list_files

CHECKOUT = Path(__file__).parents[2]
# Named one by one, so that no photo, run or secret that lies in the checkout goes along.
_FILES = ("README.md", "LICENSE", "app.py", "requirements.txt")
_FOLDERS = ("leafdemo", "docs")
_SUFFIXES = ".py .md .toml .json .safetensors .html .css .js .svg .sql .po .webp".split()


def space_files(model: Path | None = None) -> dict[str, Path]:
    if not all((CHECKOUT / name).is_file() for name in _FILES):
        raise LeafdemoError("Deploy from a checkout of leafdemo: a wheel lacks its app.py.")
    files = [CHECKOUT / name for name in _FILES]
    files += [f for name in _FOLDERS for f in list_files(CHECKOUT / name) if f.suffix in _SUFFIXES]
    named = {file.relative_to(CHECKOUT).as_posix(): file for file in files}
    # Only the model: a run's other files name its photos.
    hosted = shipped.DEPLOYED.relative_to(CHECKOUT)
    for name in MODEL_FILES:
        if model and (model / name).exists():
            named[(hosted / name).as_posix()] = model / name
    return named


def deploy(space: str, zero_gpu: bool, private: bool, model: Path | None = None) -> str:
    """Create the Space, or update one that holds leafdemo. Returns its id."""
    files, api = space_files(model), HfApi()
    with hub.explained(space):
        space = api.create_repo(
            space,
            repo_type="space",
            space_sdk="gradio",
            space_hardware=SpaceHardware.ZERO_A10G if zero_gpu else SpaceHardware.CPU_BASIC,
            private=private,
            exist_ok=True,
        ).repo_id
        present = set(api.list_repo_files(space, repo_type="space"))
        if present - {".gitattributes", "README.md"} and "leafdemo/__init__.py" not in present:
            raise LeafdemoError(f"{space} already holds another app. Choose another name.")
        stale = [name for name in present - files.keys() if name.partition("/")[0] in _FOLDERS]
        changes: list[CommitOperationAdd | CommitOperationDelete] = [
            *(CommitOperationAdd(name, file) for name, file in files.items()),
            *map(CommitOperationDelete, stale),
        ]
        api.create_commit(space, changes, repo_type="space", commit_message="Deploy leafdemo")
    return space
