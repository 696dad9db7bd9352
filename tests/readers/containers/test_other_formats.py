"""7z, RAR, Deflate64, older names, newer pictures, and advice on the formats that are not read."""

import ctypes.util
import io
import struct
import zipfile
import zlib
from pathlib import Path

import inflate64
import pytest
from PIL import Image

from semiont_jobs import Library
from semiont_jobs.errors import DeclinedError, InputError
from semiont_jobs.readers.containers import unpackers
from semiont_jobs.readers.isolation import isolated_each
from semiont_jobs.readers.opening import open_file
from semiont_jobs.readers.options import OpenOptions
from semiont_jobs.readers.paged import pictures
from semiont_jobs.readers.reading import read_document
from tests.pdfs import saved
from tests.samples.containers import compound_file, zipped

HEIC = (Path(__file__).parents[2] / "samples/half_black.heic").read_bytes()
needs_libarchive = pytest.mark.skipif(not ctypes.util.find_library("archive"), reason="needs libarchive")


def seven_zipped(members, compression="lzma2"):
    import libarchive

    options = f"compression={compression},compression-level=1"
    with libarchive.custom_writer((stream := io.BytesIO()).write, "7zip", options=options) as archive:
        for name, data in members.items():
            archive.add_file_from_memory(name, len(data), data)
    return stream.getvalue()


def rar4(members, flags=0):
    def block(kind, flags, body):
        header = struct.pack("<BHH", kind, flags, len(body) + 7) + body
        return struct.pack("<H", zlib.crc32(header) & 0xFFFF) + header

    def file(name, data):
        facts = (len(data), len(data), 3, zlib.crc32(data), 0, 20, 0x30, len(name), 0o100644)
        return block(0x74, 0x8000 | flags, struct.pack("<IIBIIBBHI", *facts) + name.encode()) + data

    files = b"".join(file(*one) for one in members.items())
    return b"Rar!\x1a\x07\0" + block(0x73, 0, bytes(6)) + files + block(0x7B, 0, b"")


def rar5(members):
    def number(value):
        return bytes([value & 0x7F | 0x80]) + number(value >> 7) if value > 0x7F else bytes([value])

    def block(body):
        return struct.pack("<I", zlib.crc32(number(len(body)) + body)) + number(len(body)) + body

    def file(name, data):
        facts = b"\x04" + number(len(data)) + number(0o100644) + struct.pack("<I", zlib.crc32(data))
        return block(b"\x02\x02" + number(len(data)) + facts + b"\0\x01" + number(len(name)) + name) + data

    files = b"".join(file(name.encode(), data) for name, data in members.items())
    return b"Rar!\x1a\x07\x01\0" + block(b"\x01\0\0") + files + block(b"\x05\0\0")


def deflated64(data, size=None):
    deflater = inflate64.Deflater()
    packed = deflater.deflate(data) + deflater.flush()
    with zipfile.ZipFile(stream := io.BytesIO(), "w") as archive:
        archive.writestr(info := zipfile.ZipInfo("a.txt"), packed)
        info.compress_type, info.file_size, info.CRC = 9, size or len(data), zlib.crc32(data)
    return stream.getvalue()


def with_names(names, encoding):
    raw = {f"{number}".ljust(len(name.encode(encoding)), "#"): name for number, name in enumerate(names)}
    data = zipped({stand_in: f"Text {stand_in[0]}" for stand_in in raw})
    for stand_in, name in raw.items():
        data = data.replace(stand_in.encode(), name.encode(encoding))
    return data


@needs_libarchive
@pytest.mark.parametrize("pack", [seven_zipped, rar4, rar5])
def test_7z_and_rar_are_read_and_damage_is_named(opened, pack):
    data = pack({"d/a.txt": b"Ada", ".hidden": b"x", "b.exe": b"MZ\0", "c.zip": zipped({"c.txt": b"Cy"})})
    for name in "a.7z", "a.rar", "a.zip", "a":
        found = opened(name, data)
        assert found.texts == {f"{name}!/d/a.txt": "Ada", f"{name}!/c.zip!/c.txt": "Cy"}
        assert [one.code for one in found.unread.values()] == ["hidden", "foreign-format"]
    assert opened("b.zip", zipped({"a": data})).texts["b.zip!/a!/d/a.txt"] == "Ada"
    Path("cut").write_bytes(data[:-60])
    found = list(open_file("cut", OpenOptions(), is_named=False))
    assert found[-1].error.reason == "corrupt"


@needs_libarchive
def test_a_wrong_checksum_a_password_and_a_bomb(opened):
    data = seven_zipped({"a.txt": b"first", "b.txt": b"second"}, "store").replace(b"first", b"fir5t")
    found = opened("a.7z", data)
    assert found.texts == {"a.7z!/b.txt": "second"}
    assert found.reasons == "cannot read a.7z!/a.txt: it is damaged or cut short"
    assert "--password opens no 7z or RAR" in opened("a.rar", rar4({"a.txt": b"Ada"}, flags=4)).reasons
    bomb = seven_zipped({"huge.txt": bytes(50_000_001), "last.txt": b"Ada"}, "deflate")
    found = opened("a.7z", bomb)
    assert found.texts == {"a.7z!/last.txt": "Ada"}
    assert "limit of 50 MB" in found.reasons
    with pytest.raises(DeclinedError, match="limit of 2 MB for its packed size"):
        list(isolated_each(f"{unpackers.__name__}:entries", bomb, "7zip", 2_000_000))


def test_deflate64_is_read_within_the_limits(opened):
    text = " ".join(map(str, range(30_000)))
    assert opened("a.zip", data := deflated64(text.encode())).texts == {"a.zip!/a.txt": text}
    assert "damaged" in opened("a.zip", data[:500] + b"xx" + data[502:]).reasons
    assert "limit of 50 MB" in opened("a.zip", deflated64(bytes(51_000_000), size=9)).reasons


@pytest.mark.parametrize(
    ("encoding", "names"),
    [
        ("cp932", ["会議資料/議事録.txt", "会議資料/予定表.txt"]),
        ("cp866", ["Договор аренды.txt", "Список сотрудников.txt"]),
        ("cp437", ["Übersicht.txt"]),
        ("utf-8", ["Ærø.txt"]),
    ],
)
def test_names_in_an_older_encoding(opened, encoding, names):
    assert list(opened("a.zip", with_names(names, encoding)).parts) == [f"a.zip!/{name}" for name in names]


def test_the_encoding_option_names_the_members_and_a_library_follows(opened, tmp_path):
    names = ["Договор аренды.txt", "Список сотрудников.txt"]
    found = opened("b.zip", with_names(names, "koi8-r"), encoding="koi8-r")
    assert list(found.parts) == [f"b.zip!/{name}" for name in names]
    library, path, changes = Library(f"sqlite:///{tmp_path}/library.db"), tmp_path / "a.zip", []
    path.write_bytes(with_names([name.encode("cp866").decode("cp437") for name in names], "utf-8"))
    before = library.add_path(path)
    path.write_bytes(with_names(names, "cp866"))
    assert library.add_path(path, report_change=changes.append) == before
    assert [(one[0], one.name) for one in changes] == [("moved", f"{path}!/{name}") for name in names]


@pytest.mark.parametrize("form", ["HEIC", "AVIF", "WEBP", "GIF", "BMP"])
def test_a_picture_is_known_drawn_and_shown(opened, form):
    image = Image.new("RGB", (64, 32), "white")
    image.paste(0, (0, 0, 32, 32))
    data = HEIC if form == "HEIC" else saved(form, image)
    assert opened("photo", data).parts["photo"].media_type == f"image/{form.lower()}"
    drawn = pictures.drawn_for_ocr(data, 0).image
    assert drawn.getpixel((9, 9)) < 50 < 200 < drawn.getpixel((119, 9))
    assert len(list(pictures.shown(data, 5))) == 1
    with pytest.raises(DeclinedError, match="damaged"):
        read_document(data[:-20], f"image/{form.lower()}")


def test_a_picture_of_too_many_pixels():
    gif, bmp = (saved(form, Image.new("L", (8, 8))) for form in ("GIF", "BMP"))
    at = HEIC.index(b"ispe") + 8
    for data in (
        gif[:6] + struct.pack("<HH", 30_000, 30_000) + gif[10:],
        bmp[:18] + struct.pack("<II", 30_000, 30_000) + bmp[26:],
        HEIC[:at] + struct.pack(">II", 30_000, 30_000) + HEIC[at + 8 :],
    ):
        with pytest.raises(DeclinedError, match=r"limit of 120,000,000|damaged"):
            read_document(data, "image/heic")


def test_a_file_that_is_not_read_gets_advice_that_fits(opened):
    files = {
        "Pages": zipped({"Index/Document.iwa": b"", "preview.jpg": b""}),
        "OneNote": bytes.fromhex("e4525c7b8cd8a74d") + bytes(99),
        "readpst": b"!BDN" + bytes(99),
        "video": b"\0\0\0\x18ftypmp42" + bytes(99),
        "program": b"\x7fELF" + bytes(99),
        "Visio": compound_file({"VisioDocument": b"x"}),
    }
    for word, data in files.items():
        assert word in opened("a.zip", zipped({"file": data})).reasons
        assert not opened("file", data).unread["file"].error
        [named] = open_file("file", OpenOptions(), is_named=True)
        assert word in str(named.error)
    for data, word in (files["video"], "video"), (HEIC, "its own suffix"):
        with pytest.raises(InputError, match=word):
            read_document(data, "text/plain")
    with pytest.raises(DeclinedError, match="OneNote"):
        read_document(files["OneNote"], "application/msword")
    Path("notes").write_text("MZ is a motorcycle.")
    assert next(open_file("notes", OpenOptions(), is_named=True)).media_type == "text/plain"
