import pytest

from tests.data.layouts import KINDS, with_photos


@pytest.fixture
def flat(tmp_path):
    """Six photos in one folder, called 0.jpg to 5.jpg."""
    return with_photos(tmp_path / "set", *(f"{number}.jpg" for number in range(len(KINDS))))


@pytest.fixture
def foldered(tmp_path):
    """The same in a folder for each class."""
    return with_photos(tmp_path / "set", *(f"{kind}/{n}.jpg" for n, kind in enumerate(KINDS)))
