"""Open copies of encrypted PDF and Office files. The password goes to the parser's process through a pipe."""

import io
from dataclasses import replace

from semiont_jobs.readers.declines import declined_as_corrupt, locked
from semiont_jobs.readers.isolation import isolated
from semiont_jobs.readers.media_types import COMPOUND_FILE, PDF
from semiont_jobs.readers.parts import Part

SECONDS = 60


def decrypted(part: Part, password: str | None) -> Part:
    """The part as it is, unless it takes a password to read and there is one."""
    if password and part.media_type == PDF and b"/Encrypt" in part.data:
        function = f"{__name__}:decrypt_pdf"
    elif password and part.data.startswith(COMPOUND_FILE):
        function = "semiont_jobs.readers.office.passwords:decrypt_office"
    else:
        return part
    data = isolated(function, part.data, password, seconds=SECONDS)
    return part if data is None else replace(part, data=data, encrypted=part.data)


def decrypt_pdf(data: bytes, password: str) -> bytes | None:
    import pypdfium2

    try:
        pypdfium2.PdfDocument(data).close()
    except pypdfium2.PdfiumError as error:
        if error.err_code != pypdfium2.raw.FPDF_ERR_PASSWORD:
            return None
    else:
        return None
    try:
        document = pypdfium2.PdfDocument(data, password=password)
    except (pypdfium2.PdfiumError, UnicodeError):
        raise locked(password) from None
    with declined_as_corrupt(), document:
        document.save(copy := io.BytesIO(), flags=pypdfium2.raw.FPDF_REMOVE_SECURITY)
    return copy.getvalue()
