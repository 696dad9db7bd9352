"""What to do with a file in a format that we do not read, known by its signature."""

import re

from semiont_jobs.readers.media_types import FORMATS, TEXTS

HEAD_BYTES = 2**15

_TRANSCRIBE = "Add a transcript of it, as text, SRT or VTT"
_UNPACK = "Unpack it, and name the folder"
_AS_PDF = "Export it as a PDF"
_NO_TEXT = "It holds no text to annotate"

_IWORK = "it is a Pages, Numbers or Keynote file. Export it as DOCX, XLSX, PPTX or PDF"
BY_MEMBER = {
    "Index/Document.iwa": _IWORK,
    "index.apxl": _IWORK,
    "buildVersionHistory.plist": _IWORK,
    "visio/document.xml": f"it is a Visio drawing. {_AS_PDF}",
    "VisioDocument": f"it is a Visio drawing. {_AS_PDF}",
    "Quill/QuillSub/CONTENTS": f"it is a Publisher file. {_AS_PDF}",
    "FixedDocumentSequence.fdseq": "it is an XPS document. Print it to a PDF",
    "FixedDocSeq.fdseq": "it is an XPS document. Print it to a PDF",
    "application/vnd.oasis.opendocument.graphics": f"it is an OpenDocument drawing. {_AS_PDF}",
    "classes.dex": f"it is a program. {_NO_TEXT}",
}
"""By a name inside a ZIP or compound file, or the media type that a ZIP declares."""

_BY_SIGNATURE = {
    rb"!BDN": "it is an Outlook data file. Convert it with `readpst -e`, or export its mail as MBOX or EML",
    rb"\xe4\x52\x5c\x7b\x8c\xd8\xa7\x4d|\xa1\x2f\xff\x43\xd9\xef\x76\x4c": f"it is a OneNote file. {_AS_PDF}",
    rb"\xffWPC": "it is a WordPerfect document. Save it as DOCX, as LibreOffice can",
    rb".{60}BOOKMOBI": "it is a Kindle book. Convert it to EPUB",
    rb"AT&TFORM|AC10\d\d|8BPS|%!PS|\xc5\xd0\xd3\xc6": f"it is a drawing or a DjVu scan. {_AS_PDF}",
    rb"\0\0\0\x0c(jP  |JXL )|\xff\x0a|\0\0\x01\0[^\0]\0|.{40} EMF|\xd7\xcd\xc6\x9a|.{128}DICM|.{4}ftypcrx": (
        "it is a picture of a kind that is not read. Save it as PNG or JPEG"
    ),
    rb"ID3[\x02-\x04]|\xff[\xf1-\xf3\xf9-\xfb]|fLaC|OggS|RIFF.{4}WAVE|FORM.{4}AIF|#!AMR|.{4}ftypM4[AB]": (
        f"it is a sound recording. {_TRANSCRIBE}"
    ),
    rb"\0.{3}(ftyp(?!avi[fs]|hei|mif1)|moov|mdat)|\x1a\x45\xdf\xa3|RIFF.{4}AVI |\x30\x26\xb2\x75|FLV\x01"
    rb"|\0\0\x01[\xb3\xba]": f"it is a video. {_TRANSCRIBE}",
    rb"MZ|\x7fELF|[\xce\xcf]\xfa\xed\xfe|\xca\xfe\xba\xbe|\0asm": f"it is a program. {_NO_TEXT}",
    rb"wOF[F2]|OTTO|ttcf|\0\x01\0\0\0[^S]": f"it is a font. {_NO_TEXT}",
    rb"SQLite format 3|\0\x01\0\0Standard (Jet|ACE)|PAR1": (
        "it is a database or a table. Export it as CSV, and read that with --text-field"
    ),
    rb"\x28\xb5\x2f\xfd|\x04\x22\x4d\x18|MSCF|LZIP|\x1f\x9d|xar!|!<arch>": (
        f"it is an archive of a kind that is not read. {_UNPACK}"
    ),
}


def advice_for(data: bytes, media_type: str = "") -> str | None:
    """What the file is and what to do, if its first bytes tell. `media_type` is what it was taken for."""
    head = data[:HEAD_BYTES]
    for one in FORMATS.values() if media_type in TEXTS else ():
        if one.signature and re.match(one.signature, head):
            return "it is not text but binary data in another format. Give it its own suffix, or none"
    # A text may start with "MZ" too, but has no control characters, unless it is in UTF-16.
    if not re.search(rb"[\0-\x08]", head) or not any(head[1:64:2]) or not any(head[:64:2]):
        return None
    return next((advice for start, advice in _BY_SIGNATURE.items() if re.match(start, head, re.S)), None)
