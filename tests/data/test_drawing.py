from itertools import product

import numpy as np
import pytest
from PIL import Image

from leafdemo.data.drawing.leaves import BACKGROUNDS, KINDS, SHAPES, draw_leaf
from leafdemo.data.fingerprints import as_array, fingerprint, near_pairs

SMALL, MEDIUM = (96, 72), (192, 144)
DISEASES = KINDS[1:]


def pixels(photo):
    return np.asarray(photo, float)


@pytest.mark.parametrize("kind", KINDS)
def test_equal_arguments_give_equal_drawings(kind):
    first, second = draw_leaf(kind, 3, SMALL), draw_leaf(kind, 3, SMALL)
    assert first.photo == second.photo
    assert np.array_equal(first.leaf, second.leaf)
    assert np.array_equal(first.lesions, second.lesions)


@pytest.mark.parametrize(("kind", "shape"), list(product(KINDS, SHAPES)))
def test_another_size_is_the_same_picture(kind, shape):
    small = draw_leaf(kind, 1, SMALL, shape).photo
    shrunk = draw_leaf(kind, 1, (288, 216), shape).photo.resize(SMALL, Image.Resampling.BOX)
    assert np.abs(pixels(small) - pixels(shrunk)).mean() < 5


@pytest.mark.parametrize("size", [(16, 16), (72, 96), (201, 40)])
def test_photo_and_masks_have_the_size_asked_for(size):
    drawing = draw_leaf("rust", size=size)
    assert (drawing.photo.mode, drawing.photo.size) == ("RGB", size)
    for mask in (drawing.leaf, drawing.lesions):
        assert (mask.dtype, mask.shape) == (bool, size[::-1])


@pytest.mark.parametrize("shape", SHAPES)
def test_leaf_mask_is_the_green_part_of_the_picture(shape):
    drawing = draw_leaf("healthy", 2, MEDIUM, shape, background="paper")
    colours = pixels(drawing.photo)
    green = colours[..., 1] > 1.25 * colours[..., 2]
    assert (green & drawing.leaf).sum() / (green | drawing.leaf).sum() > 0.95
    assert drawing.severity == 0


@pytest.mark.parametrize(("kind", "shape"), list(product(DISEASES, SHAPES)))
def test_lesion_mask_is_where_the_disease_shows(kind, shape):
    sick, well = (draw_leaf(kind, 4, MEDIUM, shape, severity) for severity in (0.15, 0))
    change = np.abs(pixels(sick.photo) - pixels(well.photo)).max(axis=2)
    assert not (sick.lesions & ~sick.leaf).any()
    assert not well.lesions.any()
    assert (change[sick.lesions] > 25).mean() > 0.9
    assert change[sick.lesions].mean() > 1.3 * change[sick.leaf & ~sick.lesions].mean()
    assert change[~sick.leaf].mean() < 1


@pytest.mark.parametrize(("kind", "shape"), list(product(DISEASES, SHAPES)))
def test_severity_is_met(kind, shape):
    assert 0.1 <= draw_leaf(kind, 5, SMALL, shape).severity <= 0.25
    for severity in (0.01, 0.3, 1):
        drawing = draw_leaf(kind, 5, SMALL, shape, severity)
        assert drawing.severity == pytest.approx(severity, rel=0.25)


@pytest.mark.parametrize("background", BACKGROUNDS)
def test_no_two_drawings_pass_for_copies(background):
    drawings = (
        draw_leaf(kind, seed, SMALL, shape, background=background)
        for kind, shape, seed in product(KINDS, SHAPES, range(20))
    )
    hashes = as_array([fingerprint(drawing.photo) for drawing in drawings])
    assert [(a, b) for a, b in near_pairs(hashes, hashes) if a != b] == []


@pytest.mark.parametrize(
    ("argument", "message"),
    [
        ({"kind": "scab"}, "healthy, rust"),
        ({"shape": "round"}, "ovate, toothed"),
        ({"background": "sky"}, "field, paper"),
        ({"severity": 15}, "from 0 to 1"),
        ({"size": (96, 0)}, "at least 16"),
    ],
)
def test_a_wrong_argument_is_told_what_would_do(argument, message):
    with pytest.raises(ValueError, match=message):
        draw_leaf(**argument)
