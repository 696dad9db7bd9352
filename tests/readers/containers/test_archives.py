import gzip
import tarfile
import zipfile

import pytest

from tests.pdfs import column, pdf
from tests.samples.containers import eml, mbox, tarred, zipped


@pytest.mark.parametrize("compression", ["", "gz", "bz2", "xz"])
def test_containers_inside_each_other(opened, compression):
    inner = zipped({"in.mbox": mbox(eml("Hi", {"c.txt.gz": gzip.compress(b"Ada")}))})
    name = f"a.tar.{compression}".rstrip(".")
    found = opened(name, tarred({"./d/b.zip": inner}, compression))
    assert found.texts[f"{name}!/d/b.zip!/in.mbox!/message-1!/c.txt.gz!/c.txt"] == "Ada"
    assert not found.unread


@pytest.mark.parametrize("method", [zipfile.ZIP_STORED, zipfile.ZIP_BZIP2, zipfile.ZIP_LZMA])
def test_other_methods(opened, method):
    text = " ".join(map(str, range(9000)))
    assert opened("a.zip", zipped({"a.txt": text}, method)).texts == {"a.zip!/a.txt": text}


def test_names_are_distinct_and_harmless(opened, tmp_path):
    names = ["a.txt", "a.txt", "/a.txt", "../../a.txt", "..\\b.txt", "c\x1b\n.txt", "d!/e.txt", "a (2).txt"]
    found = opened("a.zip", zipped([(name, b"Ada") for name in names]))
    assert [name.removeprefix("a.zip!/") for name in found.parts] == [
        *("a.txt", "a (2).txt", "a (3).txt", "__/__/a.txt", "__/b.txt"),
        *("c%1B%0A.txt", "d%21/e.txt", "a (2) (2).txt"),
    ]
    assert not list(tmp_path.rglob("*.txt"))
    assert list(opened("a.tgz", tarred({"\udce9.txt": b"Ada"})).parts) == ["a.tgz!/%E9.txt"]


def test_what_is_passed_over_and_what_is_known_by_its_signature(opened):
    members = {"__MACOSX/a.txt": b"", ".git/a.txt": b"", "a.exe": b"MZ", "scan": pdf(column("Ada"))}
    found = opened("a.zip", zipped(members | {"report": zipped({"word/document.xml": b""})}))
    assert [part.media_type[-8:] for part in found.parts.values()] == ["tion/pdf", "document"]
    assert [one.code for one in found.unread.values()] == ["hidden", "hidden", "unsupported-format"]
    assert [one.error for one in found.unread.values()] == [None] * 3


@pytest.mark.parametrize("pack", [zipped, tarred])
def test_a_bomb_costs_no_other_member(opened, pack):
    big = b"a" * 35_000_000
    members = {"huge.txt": b"a" * 50_000_001, "1.txt": big, "2.txt": big, "last.txt": b"Ada"}
    found = opened("bomb", pack(members))
    assert list(found.parts) == ["bomb!/1.txt", "bomb!/last.txt"]
    assert "limit of 50 MB" in found.unread["bomb!/huge.txt"].reason
    assert "limit of 50 times" in found.unread["bomb!/2.txt"].reason


def test_deep_and_wide_nesting_cost_no_other_member(opened):
    deep = wide = zipped({"a.txt": b"Ada"})
    for _ in range(40):
        deep = zipped({"a.zip": deep})
    for _ in range(6):
        wide = zipped({f"{number}.zip": wide for number in range(10)})
    found = opened("a.zip", zipped({"deep.zip": deep, "wide.zip": wide, "last.txt": b"Ada"}))
    assert "limit of 16 containers" in found.reasons
    assert "limit of 2,000 parts" in found.reasons
    assert found.texts["a.zip!/last.txt"] == "Ada"


def test_a_damaged_member_costs_no_other(opened):
    data = zipped({"a.txt": b"first", "b.txt": b"second"}, zipfile.ZIP_STORED).replace(b"first", b"fir5t")
    found = opened("a.zip", data)
    assert found.texts == {"a.zip!/b.txt": "second"}
    assert found.reasons == "cannot read a.zip!/a.txt: it is damaged or cut short"


@pytest.mark.parametrize("damage", [lambda data: data[:1024], lambda data: data[:1030] + b"x" + data[1031:]])
def test_a_damaged_tar_does_not_pass_for_a_shorter_one(opened, damage):
    found = opened("a.tar", damage(tarred({"a.txt": b"Ada", "b.txt": b"Bo"}, "")))
    assert list(found.parts) == ["a.tar!/a.txt"]
    assert found.reasons == "cannot read the rest of a.tar: it is damaged or cut short"


def test_a_tar_header_of_gigabytes(opened):
    info = tarfile.TarInfo("long")
    info.type, info.size = tarfile.GNUTYPE_LONGNAME, 2**32
    assert "limit of 2 MB" in opened("a.tgz", gzip.compress(info.tobuf())).reasons


@pytest.mark.parametrize("name", ["a.zip", "a.tar", "a.tgz", "a.mbox", "a.eml", "a.msg"])
@pytest.mark.parametrize("data", [b"", b"\x1f\x8b\x08 nonsense"])
def test_nonsense_is_named(opened, name, data):
    found = opened(name, data)
    assert not found.parts
    assert name in found.reasons
