"""Open copies of encrypted PDF and Office files. The password goes to the parser's process through a pipe."""

import io
from dataclasses import replace

from semiont_jobs.errors import DeclinedError
from semiont_jobs.readers.declines import declined_as_corrupt, locked
from semiont_jobs.readers.isolation import isolated
from semiont_jobs.readers.media_types import COMPOUND_FILE, PDF
from semiont_jobs.readers.parts import Part

SECONDS = 60


def decrypted(part: Part, password: str | None) -> Part:
    """The part as it is, unless it takes a password to read and there is one."""
    if password and part.media_type == PDF and b"/Encrypt" in part.data:
        function = "decrypt_pdf"
    elif password and part.data.startswith(COMPOUND_FILE):
        function = "decrypt_office"
    else:
        return part
    data = isolated(f"{__name__}:{function}", part.data, password, seconds=SECONDS)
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


def decrypt_office(data: bytes, password: str) -> bytes | None:
    import msoffcrypto

    try:
        with declined_as_corrupt():
            file = msoffcrypto.OfficeFile(io.BytesIO(data))
            if not file.is_encrypted():
                return None
    except DeclinedError:
        # Its reader says what is wrong with it, as it would with no password.
        return None
    with declined_as_corrupt("it is damaged, or encrypted in a way that is not supported"):
        try:
            file.load_key(password=password, **({"verify_password": True} if file.format == "ooxml" else {}))
            file.decrypt(copy := io.BytesIO())
        except msoffcrypto.exceptions.InvalidKeyError:
            raise locked(password) from None
    return copy.getvalue()
