"""Hands a trained model on: as a zip, or to the Hub."""

import zipfile
from pathlib import Path

from huggingface_hub import CommitOperationAdd, HfApi

from leafdemo import hub
from leafdemo.errors import LeafdemoError
from leafdemo.models.config import MODEL_FILES
from leafdemo.system.files import replacing


def zip_model(folder: Path, archive: Path) -> Path:
    with replacing(archive) as draft, zipfile.ZipFile(draft, "w") as zipped:
        for file in _files(folder):
            zipped.write(file, file.name)
    return archive


def publish(folder: Path, repo: str, token: str | None, private: bool = True) -> str:
    """Upload the model and its card, and nothing else of the run. Returns the Hub id."""
    files = [CommitOperationAdd(file.name, file) for file in _files(folder)]
    api = HfApi(token=token)
    with hub.explained(repo):
        repo = api.create_repo(repo.strip(), private=private, exist_ok=True).repo_id
        existing = api.model_info(repo)
        if private and not existing.private:
            raise LeafdemoError(
                f"{repo} exists and is public. Choose another name, or publish publicly."
            )
        if (
            any(file.rfilename != ".gitattributes" for file in existing.siblings or [])
            and existing.library_name != "leafdemo"
        ):
            raise LeafdemoError(f"{repo} already holds something else. Choose another name.")
        api.create_commit(repo, files, commit_message="Upload a leafdemo model")
    return repo


def _files(folder: Path) -> list[Path]:
    files = [folder / name for name in MODEL_FILES]
    if not all(file.is_file() for file in files):
        raise LeafdemoError(f"{folder.name} has no finished model yet.")
    return files
