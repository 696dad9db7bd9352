import codecs
import gzip
import io
import os
import tarfile
import threading

import pytest

from semiont_jobs.errors import DeclinedError, InputError
from semiont_jobs.readers.document import Document
from semiont_jobs.readers.reading import read_document, read_file
from semiont_jobs.text_files import MAX_DOCUMENT_BYTES, read_text_file

TEXT = "🚲 Stops:\r\nOslo\rCafe\u0301 Lune\n"


@pytest.mark.parametrize(
    "data",
    [
        TEXT.encode(),
        codecs.BOM_UTF8 + TEXT.encode(),
        codecs.BOM_UTF16_LE + TEXT.encode("utf-16-le"),
        codecs.BOM_UTF16_BE + TEXT.encode("utf-16-be"),
    ],
)
def test_text_is_the_same_however_it_was_saved(data):
    assert read_document(data, "Text/Markdown; charset=utf-8") == Document(TEXT, "text/markdown")


@pytest.mark.parametrize(
    "text",
    [
        "",
        " \r\n",
        "Dock\0 at Riga",
        "Dock\0 at\0 Riga",
        "a\tb\fc\x1a",
        "\x1b[1mA\x1b[0m" * 9,
        "Dock\0 at Riga. " * 500,
    ],
)
def test_blank_text_and_stray_controls_are_kept(text):
    assert read_document(text.encode(), "text/plain").text == text


@pytest.mark.parametrize("encoding", ["utf-16-le", "utf-16-be", "utf-32", "utf-32-le", "utf-32-be"])
@pytest.mark.parametrize(
    "text", ["Hi", "Ada wrote.\n" * 300, "Москва", "भारत एक बड़ा देश है", "กรุงเทพ", "明早从杭州出发去成都。"]
)
def test_wide_encodings_are_never_misread(text, encoding):
    try:
        read = read_document(text.encode(encoding), "text/plain").text
    except InputError as error:
        read = text if "save it as UTF-8" in str(error) and encoding != "utf-32" else None
    assert read == text


def tar_of_text():
    archive = io.BytesIO()
    with tarfile.open(fileobj=archive, mode="w") as tar:
        member = tarfile.TarInfo("notes.txt")
        member.size = 500_000
        tar.addfile(member, io.BytesIO(b"word " * 100_000))
    return archive.getvalue()


@pytest.mark.parametrize(
    "data",
    [
        pytest.param(gzip.compress(b"words", mtime=0), id="gzip"),
        pytest.param(bytes(100), id="zeros"),
        pytest.param(tar_of_text(), id="tar"),
        pytest.param(b"word " * 9000 + ("more " * 50).encode("utf-16-le"), id="appended-utf-16"),
        pytest.param("words".encode("utf-16")[:-1], id="cut-utf-16"),
    ],
)
def test_binary_data_is_refused(data):
    with pytest.raises(InputError, match="binary"):
        read_document(data, "text/plain")


@pytest.mark.parametrize(
    ("text", "encoding"),
    [
        ("Nom;Prix\r\nRenée Lefèvre;40 €\r\nJürgen Weiß;35 €\r\n", "cp1252"),
        ("Ирина Волкова работает в порту и отвечает на письма.", "cp1251"),
        *(("森川春子さんは港で働いています。", one) for one in ("cp932", "euc_jp", "iso2022_jp")),
        *(("\ufeffZoë wrote from Turin.", one) for one in ("utf-32-le", "utf-32-be")),
        ("Zoë wrote from Turin.", "utf-16-le"),
    ],
)
def test_an_encoding_is_detected(tmp_path, text, encoding):
    (path := tmp_path / "terms.txt").write_bytes(data := text.encode(encoding))
    assert read_document(data, "text/plain").text == read_text_file(path) == text.lstrip("\ufeff")


def test_damaged_utf8_is_refused_by_name_and_line_without_quoting_the_text():
    with pytest.raises(InputError, match=r"menu\.txt: line 2 is not valid UTF-8.*--encoding") as refusal:
        read_document("Menu\nCafé Lune".encode() + b"\x93.", "text/plain", name="menu.txt")
    assert "Lune" not in refusal.value.explanation


def test_an_unsupported_media_type_lists_the_supported_ones():
    with pytest.raises(InputError, match=r"'audio/wav' is not supported.*text/markdown"):
        read_document(b"words", "audio/wav")


@pytest.mark.parametrize(
    ("name", "media_type"),
    [
        ("a.md", "text/markdown"),
        ("A.MarkDown", "text/markdown"),
        ("a.PDF", "application/pdf"),
        ("a.log", "text/plain"),
        ("README", "text/plain"),
    ],
)
def test_the_suffix_gives_the_media_type(tmp_path, name, media_type):
    (tmp_path / name).write_bytes(b"a\r\nb")
    assert read_file(tmp_path / name) == (b"a\r\nb", media_type)


@pytest.mark.parametrize(
    ("name", "cause"),
    [
        ("absent", "does not exist"),
        ("a\nb\0", "does not exist"),
        (".", "is a folder"),
        ("x" * 999, "too long"),
    ],
)
def test_a_wrong_path_is_one_line(tmp_path, name, cause):
    with pytest.raises(InputError, match=cause) as refusal:
        read_file(tmp_path / name)
    assert str(refusal.value).isprintable()


@pytest.mark.parametrize("size", [MAX_DOCUMENT_BYTES + 1, 2**40])
def test_a_file_past_the_limit_is_declined(tmp_path, size):
    with (tmp_path / "big.txt").open("wb") as file:
        file.truncate(size)
    with pytest.raises(DeclinedError, match=r"big\.txt .* 50 MB") as decline:
        read_file(tmp_path / "big.txt")
    assert decline.value.reason == "too-large"


def test_an_endless_device_is_declined():
    with pytest.raises(DeclinedError):
        read_file("/dev/zero")


def test_a_pipe_is_read_to_its_end(tmp_path):
    pipe = tmp_path / "pipe"
    os.mkfifo(pipe)
    data = b"word " * 100_000
    writer = threading.Thread(target=pipe.write_bytes, args=[data])
    writer.start()
    assert read_file(pipe) == (data, "text/plain")
    writer.join()
