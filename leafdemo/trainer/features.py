"""What the trained part of a network sees: photos after the frozen trunk, cached on first use."""

import random
import shutil
import tempfile
from collections.abc import Callable, Sequence
from pathlib import Path

import numpy as np
import torch
from PIL import Image
from torch import Tensor

from leafdemo.data.dataset import Dataset, DatasetError
from leafdemo.models.model import squash
from leafdemo.models.sessions import Runner
from leafdemo.photos.loading import WORKING_SIDE, PhotoError, load_photo
from leafdemo.system.parallel import in_parallel
from leafdemo.trainer.augmentation import field, flips
from leafdemo.trainer.negatives import draw_negative
from leafdemo.trainer.settings import Settings

MAX_CACHE_BYTES = 4 * 2**30  # 21,000 photos for the default recipe; the rest are recomputed


class Features:
    def __init__(self, dataset: Dataset, settings: Settings, trunk: Runner, folder: Path) -> None:
        self._dataset, self._settings, self._trunk = dataset, settings, trunk
        self._non_leaves = [
            position
            for position, sample in enumerate(dataset.samples)
            if sample.split == "train" and dataset.truth(sample).health == "not_leaf"
        ]
        # Nameless, so that it is gone however the process ends; read, not mapped, to spare memory.
        self._file = tempfile.TemporaryFile(dir=folder, buffering=0)  # noqa: SIM115
        self._room = min(MAX_CACHE_BYTES, shutil.disk_usage(folder).free // 4)
        self._offsets: dict[int, int] = {}
        self._shape: tuple[int, ...] = ()

    def close(self) -> None:
        self._file.close()

    def plain(self, positions: Sequence[int]) -> Tensor:
        missing = [position for position in positions if position not in self._offsets]
        fresh = {}
        if missing:
            computed = self._compute(self._pixels, missing).half().numpy()
            self._shape = computed.shape[1:]
            fresh = dict(zip(missing, computed, strict=True))
        batch = np.empty((len(positions), *self._shape), np.float16)
        for row, position in zip(batch, positions, strict=True):
            if position in fresh:
                row[:] = fresh[position]
                self._store(position, row)
            else:
                self._file.seek(self._offsets[position])
                self._file.readinto(row.data)
        return torch.from_numpy(batch).float()

    def for_training(self, positions: Sequence[int], epoch: int) -> Tensor:
        if self._settings.augmentation == "none":
            return self.plain(positions)

        def rng(position: int) -> random.Random:
            return random.Random(f"{self._settings.seed} {epoch} {position}")

        if self._settings.augmentation == "field":
            return self._compute(lambda at: self._as_in_the_field(at, rng(at)), positions)
        if self._settings.network == "pretrained":
            return self._compute(lambda at: flips(self._pixels(at), rng(at)), positions)
        # The other networks have no trunk, so their cache holds the pixels themselves.
        cached = self.plain(positions).numpy()
        return torch.from_numpy(np.stack(list(map(flips, cached, map(rng, positions)))))

    def _compute(self, pixels_at: Callable[[int], np.ndarray], positions: Sequence[int]) -> Tensor:
        return torch.from_numpy(self._trunk(np.stack(list(in_parallel(pixels_at, positions))))[0])

    def _pixels(self, position: int) -> np.ndarray:
        return squash(self._photo(position), self._settings.size)

    def _store(self, position: int, row: np.ndarray) -> None:
        offset = len(self._offsets) * row.nbytes
        if offset + row.nbytes <= self._room:
            self._file.seek(offset)
            if self._file.write(row.data) == row.nbytes:
                self._offsets[position] = offset

    def _photo(self, position: int) -> Image.Image:
        sample = self._dataset.samples[position]
        try:
            return load_photo(sample.path, max(WORKING_SIDE, self._settings.size))
        except PhotoError as error:
            raise DatasetError(f"{self._dataset.file_name(sample)}: {error}") from error

    def _as_in_the_field(self, position: int, rng: random.Random) -> np.ndarray:
        drawn = position in self._non_leaves and rng.random() < 0.5
        photo = draw_negative(rng) if drawn else self._photo(position)
        # Non-leaves also serve as backgrounds, so that a leaf in a landscape stays a leaf.
        scenery = self._photo(rng.choice(self._non_leaves)) if self._non_leaves else None
        return squash(field(photo, rng, scenery), self._settings.size)
