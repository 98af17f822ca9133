"""The models that a person can choose: shipped, trained, opened from a zip, or from the Hub."""

from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from leafdemo import hub
from leafdemo.diagnosis.pipeline import warm_up
from leafdemo.errors import LeafdemoError
from leafdemo.models import library, shipped
from leafdemo.models.config import CONFIG
from leafdemo.models.model import Model
from leafdemo.models.saved import SavedModel
from leafdemo.system import archives
from leafdemo.system.files import new_folder, remove, write_text
from leafdemo.trainer.planning import unused_folder
from leafdemo.trainer.recipes import BACKBONES
from leafdemo.workspace import guesses
from leafdemo.workspace.storage import visitors_hub
from leafdemo.workspace.store import prefer, preferences
from leafdemo.workspace.workspace import Workspace

REMEMBERED_FROM_HUB = 20


class Choice(NamedTuple):
    name: str
    title: str
    kind: str  # shipped, run, opened or hub


class Models:
    def __init__(self, workspace: Workspace, hosted: str | None = None) -> None:
        """`hosted` is the model that the server's owner made the page's default."""
        self._workspace, self._hosted = workspace, hosted

    def choices(self) -> list[Choice]:
        found = [Choice(name, title, "shipped") for name, title in shipped.TITLES.items()]
        if self._hosted:
            found.insert(0, Choice(shipped.HOSTED, Path(self._hosted).name, "shipped"))
        found += [Choice(name, name, kind) for name, (kind, _) in self._own().items()]
        return found + [Choice(name, name, "hub") for name in self._from_hub()]

    def title(self, name: str) -> str:
        return next((choice.title for choice in self.choices() if choice.name == name), name)

    def is_shared(self, name: str) -> bool:
        return name in shipped.TITLES or (name == shipped.HOSTED and bool(self._hosted))

    def version(self, name: str) -> int:
        """A resumed run saves its model anew."""
        with suppress(KeyError, OSError):
            return 0 if self.is_shared(name) else (self._own()[name][1] / CONFIG).stat().st_mtime_ns
        return 0

    def load(self, name: str) -> Model:
        if name in shipped.TITLES:
            return library.load_shipped(name)
        if name == shipped.HOSTED and self._hosted:
            return library.load_model(self._hosted)
        public = self._workspace.public
        if own := self._own().get(name):
            return library.load_folder(own[1], name, pickles=not public)
        if not public:
            return library.load_model(name)
        if (repo := hub.parse_repo(name)) is None:
            raise LeafdemoError(
                f"There is no model '{name}'. Choose one from the list, or give a Hub id."
            )
        return self._vetted(
            library.load_from_hub(name, False, visitors_hub(repo[0]), pickles=False)
        )

    def remember(self, name: str) -> None:
        names = list(dict.fromkeys([*self._from_hub(), name]))
        self._write_hub_list(names[-REMEMBERED_FROM_HUB:])

    def open_zip(self, archive: Path, title: str) -> str:
        workspace = self._workspace

        def choose(members: archives.Members) -> archives.Members:
            safe = (".json", ".safetensors", ".md")
            return [m for m in members if not workspace.public or m.filename.endswith(safe)]

        folder = unused_folder(workspace.folder / "models", f"opened-{title}")
        with new_folder(folder) as draft:
            archives.unpack(archive, draft, min(workspace.room(), library.MAX_ZIP_BYTES), choose)
            inside = library.model_folder(draft)
            warm_up(self._vetted(library.read_folder(inside, title, not workspace.public)))
        return folder.name

    def delete(self, name: str) -> None:
        """A run goes with its model."""
        workspace = self._workspace
        run = next((run for run in workspace.runs() if run.name == name), None)
        if run and run.status().active:
            raise LeafdemoError("Stop the run first.")
        with workspace.store.writing() as db:
            with suppress(LeafdemoError):  # a damaged model can be deleted too
                if name in self._own() and isinstance(model := self.load(name), SavedModel):
                    guesses.forget(db, model.identity)
                    model.forget_conversion()
            db.execute("DELETE FROM results WHERE kind = 'scores'")
            chosen = preferences(db)
            if chosen.get("model") == name:
                db.execute("DELETE FROM preferences WHERE name = 'model'")
            if name in chosen.get("compared", ()):
                prefer(db, compared=[other for other in chosen["compared"] if other != name])
        if run:
            self._delete_data_of(name)
            remove(run.folder)
        elif name in self._own():
            remove(workspace.folder / "models" / name)
        else:
            self._write_hub_list([other for other in self._from_hub() if other != name])
        library.forget(name)
        workspace.storage.recount(workspace.folder)

    def _delete_data_of(self, name: str) -> None:
        """The command line unpacks a run's zip into the workspace."""
        roots = {}
        for run in self._workspace.runs():
            with suppress(LeafdemoError):
                roots[run.name] = run.dataset.root
        root = roots.pop(name, None)
        if root and root.parent == self._workspace.folder / "data" and root not in roots.values():
            remove(root)

    def _vetted(self, model: Model) -> Model:
        """A config may name any repository as its backbone, whatever its size."""
        if not self._workspace.public:
            return model
        config, usual = model.config, library.load_shipped(shipped.DEFAULT_MODEL).config.second_look
        backbone = config.architecture and config.architecture.backbone
        listed = not backbone or (
            backbone.name in BACKBONES and backbone.repo == f"timm/{backbone.name}"
        )
        second = config.second_look and config.second_look.backbone
        if not listed or second not in (None, usual and usual.backbone):
            raise LeafdemoError(f"This server does not offer the backbone of {model.name}.")
        return model

    def _own(self) -> dict[str, tuple[str, Path]]:
        runs = [run for run in self._workspace.runs() if run.has_model]
        opened = sorted((self._workspace.folder / "models").glob("[!.]*"))
        found = {run.name: ("run", run.folder) for run in runs}
        return found | {
            f.name: ("opened", library.model_folder(f)) for f in opened if f.name not in found
        }

    def _from_hub(self) -> list[str]:
        listed = self._workspace.folder / "hub-models.txt"
        return listed.read_text(encoding="utf-8").splitlines() if listed.exists() else []

    def _write_hub_list(self, names: list[str]) -> None:
        write_text(self._workspace.folder / "hub-models.txt", "\n".join(names))
