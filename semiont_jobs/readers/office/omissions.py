"""Signs of content that is not read in DOC, XLS, PPT and RTF files. Each gives a warning."""

import re

from semiont_jobs.readers.office.draft import Draft

SYMBOLS = "characters in the Symbol and Wingdings fonts"
CONTROLS = "form controls"
_WORD_ART_NAME = "watermarks and WordArt shapes"

_FIELDS = {"EQ": "ruby and equation fields", "FORMDROPDOWN": CONTROLS, "FORMCHECKBOX": CONTROLS}
_FIELDS["SYMBOL"] = SYMBOLS
_FIELD = re.compile(rf"\x13\s*({'|'.join(_FIELDS)})\b", re.I)
_SHAPE = re.compile(rb"\x0a\xf0\x08\0\0\0")
"""The type and length of a shape's record, which follow the kind of shape."""
_WORD_ART = range(136, 176)
_RTF_FONT = re.compile(rb"\\f(\d{1,6})(?!\d)[^;]{0,200}?(?<=[ }\d])(?:Symbol|Wingdings|Webdings)[^;]{0,80};")
_RTF_BULLET = re.compile(rb"\{\\(?:listtext|pntext)[^{}]*\}")
_NUMBERED = re.compile(rb"(?s)\0\0(?:\x80[\x02\x03]..|\0[\x02\x03])\x01\0")
_NO_MESSAGES = re.compile(rb"(?s).{4}(?:\0\0[\0\x01]|\x01\0\0\0|\x01\0\x01\0\0){4}")


def check_fields(text: str, draft: Draft) -> None:
    """Warn of Word's fields that keep what they show in their code."""
    for name in _FIELD.findall(text):
        draft.leave_out(_FIELDS[name.upper()])


def check_drawings(stream: bytes | bytearray, draft: Draft) -> None:
    """Warn of the drawings in a stream whose words are in no text box."""
    kinds = (int.from_bytes(stream[it.start() - 2 : it.start()], "little") for it in _SHAPE.finditer(stream))
    if any(kind & 15 == 2 and kind >> 4 in _WORD_ART for kind in kinds):
        draft.leave_out(_WORD_ART_NAME)
    # Later versions of Office save a diagram as a picture, with a ZIP of its parts.
    if b"drs/diagrams/" in stream:
        draft.leave_out("SmartArt diagrams")


def check_validation(record: bytes | bytearray, draft: Draft) -> None:
    """Warn of the messages in an XLS file's Dv record."""
    if not _NO_MESSAGES.match(record):
        draft.leave_out("cells' input and error messages")


def check_numbering(record: bytes, draft: Draft) -> None:
    """Warn if a PPT file's StyleTextProp9Atom numbers a paragraph."""
    if _NUMBERED.search(record):
        draft.leave_out("list numbers")


def check_rtf(data: bytes, draft: Draft) -> None:
    if b"gtextUNICODE" in data:
        draft.leave_out(_WORD_ART_NAME)
    for name in re.findall(rb"\\fldinst(?:\\[a-z]++-?\d*+|[\s{}]){0,200}+([A-Za-z]+)", data):
        check_fields(f"\x13{name.decode()}", draft)
    head = data[:200_000].partition(b"\\pard")[0]
    if fonts := b"|".join(_RTF_FONT.findall(head)[:20]):
        # A letter after such a font is chosen. One in the name of a font or a style has a semicolon after it.
        others = rb"(?:\\(?!f\d|plain)[a-z]++-?\d*+|\s){0,40}+"
        letter = rb"\\f(?:%b)(?!\d)%b(?:\\'|[^\\{}])(?![^\\{};]{0,80};\s*\})" % (fonts, others)
        if re.search(letter, _RTF_BULLET.sub(b"", data)):
            draft.leave_out(SYMBOLS)
    check_symbols(draft)


def check_symbols(draft: Draft) -> None:
    """Warn of the private codes that stand for a symbol font's characters in the text so far."""
    if re.search("[\uf021-\uf0ff]", draft.text):
        draft.leave_out(SYMBOLS)
