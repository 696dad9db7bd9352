"""The files that a release is given. They are tiny, since the fixtures hold their bytes."""

import io
import zipfile

from PIL import Image, ImageDraw, ImageFont

from tests.pdfs import column, pdf

DOCX = "application/vnd.openxmlformats-officedocument.wordprocessingml.document"
_SCHEMAS = "http://schemas.openxmlformats.org"


def invoice():
    """A better reader might join the broken word or treat the repeated line otherwise, and move the names."""
    lines = ["An invoice for the well-", "known engine of Ada Lovelace."], ["Sent to Charles Babbage."]
    return pdf(*([(60, 770, "Total due: 12"), *column(*page), (60, 30, "Total due: 12")] for page in lines))


def minutes():
    paragraphs = ["Minutes of the society", "Entry 800. Ada Lovelace read the motion about punched cards."]
    body = "".join(f"<w:p><w:r><w:t>{one}</w:t></w:r></w:p>" for one in paragraphs)
    parts = {
        "[Content_Types].xml": (
            f'<Types xmlns="{_SCHEMAS}/package/2006/content-types">'
            '<Default Extension="rels" '
            'ContentType="application/vnd.openxmlformats-package.relationships+xml"/>'
            f'<Override PartName="/word/document.xml" ContentType="{DOCX}.main+xml"/></Types>'
        ),
        "_rels/.rels": (
            f'<Relationships xmlns="{_SCHEMAS}/package/2006/relationships"><Relationship Id="r1" '
            f'Type="{_SCHEMAS}/officeDocument/2006/relationships/officeDocument" Target="word/document.xml"/>'
            "</Relationships>"
        ),
        "word/document.xml": (
            f'<w:document xmlns:w="{_SCHEMAS}/wordprocessingml/2006/main">'
            f"<w:body>{body}</w:body></w:document>"
        ),
    }
    with zipfile.ZipFile(stream := io.BytesIO(), "w") as archive:
        for name, content in parts.items():
            archive.writestr(zipfile.ZipInfo(name), content, zipfile.ZIP_DEFLATED)
    return stream.getvalue()


def news():
    return (
        '<!doctype html><meta charset="utf-8"><title>News</title><nav>Home | About</nav><h1>🔭 Café news</h1>'
        "<p>Entry 900. Ada Lovelace read a <b>lecture</b> on comets &amp; orbits.</p>"
    ).encode()


def scan():
    image = Image.new("1", (600, 80), 1)
    ImageDraw.Draw(image).text((20, 20), "A letter from Ada Lovelace", font=ImageFont.load_default(36))
    image.save(stream := io.BytesIO(), "PDF", resolution=200, creationDate=None, modDate=None)
    return stream.getvalue()
