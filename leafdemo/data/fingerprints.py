"""Perceptual hashes, which match when one picture was resized or saved again."""

from collections.abc import Iterator, Sequence

import numpy as np
from PIL import Image

_SIDE, _KEPT = 48, 16
_COSINES = np.cos(np.outer(np.arange(_KEPT), np.arange(_SIDE) + 0.5) * np.pi / _SIDE)
# Of 256 bits. Resizing and JPEG flip under 10; different leaves on one white table, over 50.
NEAR_BITS = 24
# Among 200,000 fingerprints these miss under one in a thousand of the pairs 24 bits apart.
_ORDERS, _NEIGHBOURS = 40, 8


def fingerprint(photo: Image.Image) -> str:
    grey = np.asarray(photo.convert("L").resize((_SIDE, _SIDE), Image.Resampling.BOX))
    waves = _COSINES @ grey @ _COSINES.T
    return np.packbits(waves > np.median(waves)).tobytes().hex()


def as_array(fingerprints: Sequence[str]) -> np.ndarray:
    packed = np.frombuffer(bytearray.fromhex("".join(fingerprints)), np.uint8)
    return packed.reshape(-1, _KEPT * _KEPT // 8)


def near_pairs(first: np.ndarray, second: np.ndarray) -> Iterator[tuple[int, int]]:
    """Row numbers of every pair of near-identical pictures, one from each array."""
    left, right = (
        np.unpackbits(rows, axis=1).astype(np.float32) * 2 - 1 for rows in (first, second)
    )
    for start in range(0, len(left), 256):
        agreement = left[start : start + 256] @ right.T
        for row, column in np.argwhere(agreement >= left.shape[1] - 2 * NEAR_BITS):
            yield start + int(row), int(column)


def near_groups(fingerprints: np.ndarray) -> np.ndarray:
    """A number for each row, which near-identical pictures share.

    Comparing all pairs would grow with the square of their number. Instead the rows are sorted by
    randomly drawn bits, many times over, and each meets only its neighbours (Charikar 2002).
    """
    from scipy.sparse import coo_array  # too slow an import for the other commands
    from scipy.sparse.csgraph import connected_components

    count = len(fingerprints)
    bits = np.unpackbits(fingerprints, axis=1)
    groups = np.arange(count)
    rng = np.random.default_rng(0)
    for _ in range(_ORDERS):
        drawn = bits.take(rng.choice(bits.shape[1], 32, replace=False), axis=1)
        order = np.argsort(np.packbits(drawn).view(">u4"), kind="stable")
        links = groups[order[_near_neighbours(fingerprints[order])]]
        graph = coo_array((np.ones(links.shape[1]), tuple(links)), shape=(count, count))
        groups = connected_components(graph, directed=False)[1][groups]
    return groups


def _near_neighbours(fingerprints: np.ndarray) -> np.ndarray:
    """Row numbers, of shape (2, pairs), of near-identical pictures that lie a few rows apart."""
    words = np.ascontiguousarray(fingerprints.view(np.uint64).T)
    pairs = []
    for gap in range(1, _NEIGHBOURS + 1):
        distances = np.bitwise_count(words[:, gap:] ^ words[:, :-gap]).sum(axis=0, dtype=np.uint16)
        rows = np.flatnonzero(distances <= NEAR_BITS)
        pairs.append(np.stack([rows, rows + gap]))
    return np.concatenate(pairs, axis=1)
