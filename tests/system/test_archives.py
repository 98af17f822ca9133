import io
import random
import struct
import zipfile
import zlib
from contextlib import suppress

import pytest

from leafdemo import LeafdemoError
from leafdemo.system import archives


def zipped(files, compression=zipfile.ZIP_DEFLATED):
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w", compression) as archive:
        for name, content in files.items():
            archive.writestr(name, content)
    return buffer.getvalue()


def in_code_page(name, encoding, extra=b""):
    """As Windows writes a name: without the UTF-8 flag."""
    stored = name.encode(encoding)
    member = zipfile.ZipInfo("X" * len(stored))
    member.create_system, member.extra = 0, extra
    return zipped({member: b"photo"}).replace(b"X" * len(stored), stored)


def unpacked(content, folder, **limits):
    archives.unpack(io.BytesIO(content), folder, **limits)
    return sorted(p.relative_to(folder).as_posix() for p in folder.rglob("*") if p.is_file())


def test_inner_zips_become_folders(tmp_path):
    inner = {"rust.ZIP": zipped({"1.jpg": b"a"}), "healthy.zip": zipped({"1.jpg": b"b"})}
    content = zipped({"train.zip": zipped(inner)})
    assert unpacked(content, tmp_path) == ["train/healthy/1.jpg", "train/rust/1.jpg"]


def test_a_zip_beside_its_unpacked_folder_is_left_alone(tmp_path):
    content = zipped({"rust.zip": zipped({"rust/1.jpg": b"a"}), "rust/1.jpg": b"a"})
    assert unpacked(content, tmp_path) == ["rust.zip", "rust/1.jpg"]


def test_inner_zips_share_the_size_limit(tmp_path):
    half = zipped({"1.jpg": bytes(60_000)})
    with pytest.raises(LeafdemoError, match="there is room for"):
        unpacked(zipped({"a.zip": half, "b.zip": half}), tmp_path, max_bytes=100_000)


def test_inner_zips_share_the_limit_on_files(tmp_path, monkeypatch):
    monkeypatch.setattr(archives, "MAX_FILES", 5)
    two = zipped({"1.jpg": b"", "2.jpg": b""})
    with pytest.raises(LeafdemoError, match="the limit is 5"):
        unpacked(zipped({"a.zip": two, "b.zip": two}), tmp_path)


def test_zips_too_deep(tmp_path):
    content = zipped({"1.jpg": b""})
    for _ in range(3):
        content = zipped({"a.zip": content})
    with pytest.raises(LeafdemoError, match="3 zips deep"):
        unpacked(content, tmp_path)


def test_a_damaged_inner_zip_is_named(tmp_path):
    with pytest.raises(LeafdemoError, match=r"rust\.zip, in the zip, .* cut off"):
        unpacked(zipped({"rust.zip": zipped({"1.jpg": b"a"})[:-9]}), tmp_path)


@pytest.mark.parametrize(
    ("name", "encoding"),
    [("tizón/1.jpg", "cp437"), ("podridão/1.jpg", "cp850"), ("ржавчина/1.jpg", "utf-8")],
)
def test_names_without_the_utf8_flag(tmp_path, name, encoding):
    assert unpacked(in_code_page(name, encoding), tmp_path) == [name]


@pytest.mark.parametrize(
    ("folder", "encoding"),
    [
        ("ржавчина", "cp866"),
        ("锈病", "gbk"),
        ("さび病", "cp932"),
        ("mączniak", "cp852"),
        ("sağlıklı", "cp857"),
        ("tizón", "latin-1"),
    ],
)
def test_a_folder_in_another_code_page_names_the_cause(tmp_path, folder, encoding):
    with pytest.raises(LeafdemoError, match="code page"):
        unpacked(in_code_page(f"{folder}/1.jpg", encoding), tmp_path)


def test_a_file_name_in_another_code_page_does_no_harm(tmp_path):
    [name] = unpacked(in_code_page("rust/лист.jpg", "cp866"), tmp_path)
    assert name.startswith("rust/")


def test_a_unicode_name_beside_the_code_page_is_used(tmp_path):
    name = "ржавчина/1.jpg"
    field = struct.pack("<BL", 1, zlib.crc32(name.encode("cp866"))) + name.encode()
    extra = struct.pack("<HH", 0x7075, len(field)) + field
    assert unpacked(in_code_page(name, "cp866", extra), tmp_path) == [name]


@pytest.mark.parametrize("files", [{"a" * 300: b""}, {"rust": b"", "rust/1.jpg": b""}])
def test_names_that_the_disk_refuses(tmp_path, files):
    with pytest.raises(LeafdemoError, match="cannot be unpacked"):
        unpacked(zipped(files), tmp_path)


@pytest.mark.parametrize("method", [zipfile.ZIP_DEFLATED, zipfile.ZIP_BZIP2, zipfile.ZIP_LZMA])
def test_damage_anywhere_is_put_into_words(tmp_path, method):
    whole = zipped({"roña/1.jpg": b"leaf" * 50}, method)
    rng = random.Random(0)
    for position in range(len(whole)):
        content = bytearray(whole)
        content[position] = rng.randrange(256)
        with suppress(LeafdemoError):
            archives.unpack(io.BytesIO(content), tmp_path)
