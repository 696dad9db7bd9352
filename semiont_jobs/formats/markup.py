"""HTML and DOCX, as the text that a reader sees. This runs in the parser's own process."""

import io
import re
import zipfile
from collections.abc import Iterator
from typing import Any

import webencodings
from selectolax.lexbor import LexborHTMLParser
from w3lib.encoding import html_body_declared_encoding

from semiont_jobs.errors import DeclinedError
from semiont_jobs.formats.document import Document
from semiont_jobs.formats.options import ReadOptions
from semiont_jobs.text_files import decode_text

MAX_UNPACKED_BYTES = 500_000_000
MAX_XML_BYTES = 60_000_000
"""Parsing takes some forty times as much memory. A novel has about 3 MB."""
MAX_DEPTH = 1000

_UNSEEN = {"head", "script", "style", "template", "noscript", "svg", "iframe"}
_PARAGRAPHS = (
    "p h1 h2 h3 h4 h5 h6 blockquote pre table ul ol dl section article header footer nav aside main figure hr"
)
_BREAKS = (
    dict.fromkeys(["td", "th"], "\t")
    | dict.fromkeys(
        ["div", "li", "tr", "br", "dt", "dd", "caption", "figcaption", "address", "option", "summary"], "\n"
    )
    | dict.fromkeys(_PARAGRAPHS.split(), "\n\n")
)
_STRENGTH = ("", " ", "\t", "\n", "\n\n")
_SPACE = re.compile(r"[ \t\r\n\f]+")
_COMPOUND_FILE = bytes.fromhex("d0cf11e0")


def read_html(data: bytes, media_type: str, options: ReadOptions) -> Document:
    declared = webencodings.lookup(html_body_declared_encoding(data) or "utf-8")
    # A page whose declaration could be read as ASCII is not UTF-16, whatever it says.
    encoding = declared.codec_info.name if declared and not declared.name.startswith("utf-16") else "utf-8"
    encoding = options.encoding or encoding
    return Document(visible_text(decode_text(data, encoding)), media_type)


def read_docx(data: bytes, media_type: str, options: ReadOptions) -> Document:
    import mammoth

    if not data:
        raise DeclinedError("empty", "it is empty")
    if data.startswith(_COMPOUND_FILE):
        raise DeclinedError("encrypted", "it is encrypted, or is an old .doc file")
    # No member is ever read past the size that it declares.
    members = zipfile.ZipFile(io.BytesIO(data)).infolist()
    xml = sum(
        member.file_size
        for member in members
        if "/media/" not in member.filename and "/embeddings/" not in member.filename
    )
    if xml > MAX_XML_BYTES or sum(member.file_size for member in members) > MAX_UNPACKED_BYTES:
        raise DeclinedError("too-large", "it unpacks to more than the limit")
    html = mammoth.convert_to_html(
        io.BytesIO(data), convert_image=lambda image: [], include_embedded_style_map=False
    )
    return Document(visible_text(html.value), media_type)


def visible_text(html: str) -> str:
    """What a reader of the page sees, with a blank line between paragraphs and a tab between cells."""
    parts: list[str] = []
    gap = ""
    for part in _parts(LexborHTMLParser(html).root):
        if part in _STRENGTH:
            gap = max(gap, part, key=_STRENGTH.index)
        else:
            parts += [gap if parts else "", part]
            gap = ""
    return "".join(parts)


def _parts(root: Any) -> Iterator[str]:
    """Words, and the gaps between them."""
    stack: list[tuple[Any, int, bool]] = [(root, 0, False)]
    while stack:
        node, depth, is_verbatim = stack.pop()
        if depth > MAX_DEPTH:
            raise DeclinedError("too-large", f"it is nested more than {MAX_DEPTH:,} levels deep")
        if isinstance(node, str):
            yield node
        elif node.tag == "-text":
            text = node.text_content if is_verbatim else _SPACE.sub(" ", node.text_content)
            words = [" " * text.startswith(" "), text.strip(" "), " " * text.endswith(" ")]
            yield from [text] if is_verbatim else words
        elif node.is_element_node and node.tag not in _UNSEEN and "hidden" not in node.attributes:
            is_in_cell = node.tag == "p" and node.parent.tag in ("td", "th")
            yield (gap := " " if is_in_cell else _BREAKS.get(node.tag, ""))
            children = [*node.iter(include_text=True), gap]
            stack += [(child, depth + 1, is_verbatim or node.tag == "pre") for child in reversed(children)]
