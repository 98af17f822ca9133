import numpy as np
import pytest

from leafdemo.data.fingerprints import NEAR_BITS, near_groups


def unrelated(count):
    return np.random.default_rng(1).integers(0, 256, (count, 32), np.uint8)


def flipped(fingerprints, bits):
    flips = np.tile(np.arange(256) < bits, (len(fingerprints), 1))
    return fingerprints ^ np.packbits(np.random.default_rng(2).permuted(flips, axis=1), axis=1)


@pytest.mark.parametrize(("bits", "groups"), [(NEAR_BITS, 3000), (NEAR_BITS + 1, 6000)])
def test_copies_are_grouped_up_to_the_threshold(bits, groups):
    originals = unrelated(3000)
    assert len(set(near_groups(np.concatenate([originals, flipped(originals, bits)])))) == groups


def test_a_crowd_of_near_identical_pictures_is_one_group():
    """Their 200 million pairs would not fit in memory."""
    crowd = flipped(unrelated(1).repeat(20_000, axis=0), 8)
    assert len(set(near_groups(crowd))) == 1


def test_one_picture():
    assert near_groups(unrelated(1)).tolist() == [0]
