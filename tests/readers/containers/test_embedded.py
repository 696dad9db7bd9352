import io
import struct
import zipfile

import docx
import pypdf
from pypdf.generic import (
    ArrayObject,
    DictionaryObject,
    NameObject,
    NumberObject,
    StreamObject,
    TextStringObject,
)

from semiont_jobs import Library
from semiont_jobs.readers.media_types import media_type_of
from semiont_jobs.readers.parts import ATTACHED_NOT_READ, EMBEDDED_NOT_READ
from semiont_jobs.readers.reading import read_document
from tests.pdfs import column, pdf
from tests.samples.containers import compound_file, zipped

OPEN = "application/vnd.oasis.opendocument."


def word(text, embedded=()):
    document = docx.Document()
    document.add_paragraph(text)
    document.save(stream := io.BytesIO())
    with zipfile.ZipFile(stream, "a", zipfile.ZIP_DEFLATED) as archive:
        for name, data in dict(embedded).items():
            archive.writestr(f"word/embeddings/{name}", data)
    return stream.getvalue()


def packaged(label, data):
    def field(content, width=1):
        return struct.pack("<I", len(content) // width) + content

    body = b"\x02\0?.txt\0C:\\?.txt\0\0\0\x03\0" + field(b"C:\\tmp\0") + field(data)
    return compound_file(
        {"\x01Ole10Native": field(body + field(b"", 2) + field(label.encode("utf-16-le"), 2))}
    )


def with_files(attached=(), pinned=()):
    writer = pypdf.PdfWriter(io.BytesIO(pdf(column("Outer"))))

    def dictionary(**values):
        return DictionaryObject({NameObject(f"/{key}"): value for key, value in values.items()})

    for name, data in dict(attached).items():
        writer.add_attachment(name, data)
    for name, data in dict(pinned).items():
        (content := StreamObject()).set_data(data)
        file = dictionary(
            F=TextStringObject(name), EF=dictionary(F=writer._add_object(content.flate_encode()))
        )
        place = ArrayObject(map(NumberObject, (9, 9, 20, 20)))
        writer.add_annotation(0, dictionary(Subtype=NameObject("/FileAttachment"), Rect=place, FS=file))
    writer.write(stream := io.BytesIO())
    return stream.getvalue()


def read(part):
    return read_document(part.data, part.media_type)


def test_objects_come_out_of_their_wrappers(opened):
    objects = {
        "inner.docx": word("Inner", {"deep.txt": b"Deep"}),
        "ole1.bin": packaged("Договор.txt", b"Ada"),
        "ole2.bin": compound_file({"CONTENTS": pdf(column("Bo"))}),
        "ole3.bin": compound_file({"Equation Native": b"x"}),
        "ole4.bin": compound_file({"Package": b"x"})[:600],
    }
    found = opened("a.docx", word("Outer", objects))
    assert {name: read(part).text.strip() for name, part in found.parts.items()} == {
        "a.docx": "Outer",
        "a.docx!/inner.docx": "Inner",
        "a.docx!/inner.docx!/deep.txt": "Deep",
        "a.docx!/Договор.txt": "Ada",
        "a.docx!/ole2": "Bo",
    }
    assert found.warnings("a.docx") == {"attachments-not-read": "attachments not read: ole3, ole4.bin"}
    assert [one.error for one in found.unread.values()] == [None, None]


def test_a_document_in_an_opendocument_file(opened):
    def content(text):
        return (
            '<o:document-content xmlns:o="urn:oasis:names:tc:opendocument:xmlns:office:1.0" '
            'xmlns:t="urn:oasis:names:tc:opendocument:xmlns:text:1.0" xmlns:x="http://www.w3.org/1999/xlink" '
            'xmlns:d="urn:oasis:names:tc:opendocument:xmlns:drawing:1.0">'
            f"<o:body><o:text><t:p>{text}</t:p></o:text></o:body></o:document-content>"
        )

    kinds = {"/": f"{OPEN}text", "Object 1/": f"{OPEN}text", "Object 2": "application/vnd.sun.star.oleobject"}
    kinds["Obj100"] = kinds["Object 2"]
    entries = "".join(f'<file-entry full-path="{name}" media-type="{kind}"/>' for name, kind in kinds.items())
    frames = '<d:frame><d:object x:href="./Object 1"/></d:frame>'
    frames += '<d:frame><d:object-ole x:href="./Object 2"/></d:frame>'
    members = {
        "mimetype": f"{OPEN}text",
        "META-INF/manifest.xml": f"<manifest>{entries}</manifest>",
        "content.xml": content(f"Outer{frames}"),
        "Object 1/content.xml": content("Inner"),
        "Obj100": word("Inner, before it was converted"),
        "Object 2": packaged("b.txt", b"Ada"),
    }
    found = opened("a.odt", zipped(members))
    texts = {name: read(part).text for name, part in found.parts.items()}
    assert texts == {"a.odt": "Outer", "a.odt!/Object 1.odt": "Inner", "a.odt!/b.txt": "Ada"}
    assert read(found.parts["a.odt"]).warnings == (EMBEDDED_NOT_READ,)


def test_a_document_warns_of_its_files_until_they_are_parts(tmp_path):
    files = {
        "a.docx": (word("Outer", {"b.txt": b"Ada"}), EMBEDDED_NOT_READ),
        "attached.pdf": (with_files(attached={"b.txt": b"Ada"}), ATTACHED_NOT_READ),
        "pinned.pdf": (with_files(pinned={"b.txt": b"Ada"}), ATTACHED_NOT_READ),
    }
    library = Library(f"sqlite:///{tmp_path}/library.db")
    for name, (data, warning) in files.items():
        (path := tmp_path / name).write_bytes(data)
        whole = library.add(data, name=str(path), media_type=media_type_of(name))
        assert library.content(whole).warnings == (warning,)
        outer, inner = library.add_path(path)
        assert (outer, library.content(whole).warnings) == (whole, ())
        assert (library.resource(inner).name, library.content(inner).text) == (f"{path}!/b.txt", "Ada")


def test_a_bomb_costs_the_document_nothing(opened):
    big = b"a" * 35_000_000
    found = opened("a.docx", word("Outer", {"0.txt": big * 2, "1.txt": big, "2.txt": big}))
    assert list(found.parts) == ["a.docx", "a.docx!/1.txt"]
    assert "limit of 50 MB" in found.reasons
    assert "limit of 50 times" in found.parts["a.docx"].warnings[0].message
    found = opened("a.pdf", with_files({"a.txt": b"Ada"}, {"b.txt": big * 2}))
    assert list(found.parts) == ["a.pdf", "a.pdf!/a.txt"]
    assert "limit of 50 MB" in found.warnings("a.pdf")["attachments-not-read"]
