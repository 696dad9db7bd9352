import functools
import io

import openpyxl
import pytest
import pyzipper
from msoffcrypto.format.ooxml import OOXMLFile

from semiont_jobs.readers.reading import read_document
from tests.pdfs import column, pdf
from tests.samples.containers import eml

SECRET = "open-sesame"


@functools.cache
def locked(name):
    stream = io.BytesIO()
    if name == "a.pdf":
        return pdf(column("Ada wrote."), password=SECRET)
    if name == "a.xlsx":
        book = openpyxl.Workbook()
        book.active["A1"], book.active["A2"] = "text", "Ada wrote."
        book.save(plain := io.BytesIO())
        OOXMLFile(plain).encrypt(SECRET, stream)
    else:
        with pyzipper.AESZipFile(stream, "w", pyzipper.ZIP_DEFLATED, encryption=pyzipper.WZ_AES) as archive:
            archive.setpassword(SECRET.encode())
            archive.writestr("a.txt", "Ada wrote.")
    return stream.getvalue()


@pytest.mark.parametrize("name", ["a.pdf", "a.xlsx", "a.zip"])
def test_the_password_opens_an_attachment(opened, name):
    found = opened("a.eml", eml("Hi", {name: locked(name)}), password=SECRET, text_field="text")
    _, part = found.parts.values()
    assert read_document(part.data, part.media_type).text.strip() == "Ada wrote."
    assert not found.warnings("a.eml")


@pytest.mark.parametrize("name", ["a.pdf", "a.xlsx", "a.zip"])
def test_a_wrong_password_names_the_flag_and_not_itself(opened, name):
    found = opened(name, locked(name), password="not-this-one")
    assert not found.parts
    assert "--password" in found.reasons
    assert "not-this-one" not in found.reasons


def test_with_no_password(opened):
    assert opened("a.pdf", locked("a.pdf")).parts["a.pdf"].data == locked("a.pdf")
    assert "--password" in opened("a.zip", locked("a.zip")).reasons
    assert "--password" in opened("a.xlsx", locked("a.xlsx"), text_field="text").reasons


def test_only_an_open_copy_keeps_the_bytes_that_came(opened):
    assert opened("a.pdf", locked("a.pdf"), password=SECRET).parts["a.pdf"].encrypted == locked("a.pdf")
    plain = pdf(column("Ada wrote."))
    part = opened("b.pdf", plain, password=SECRET).parts["b.pdf"]
    assert (part.data, part.encrypted) == (plain, None)
