"""Opening an encrypted Microsoft Office file. This runs in the parser's own process."""

import io
from contextlib import suppress

from semiont_jobs.errors import DeclinedError
from semiont_jobs.readers.declines import declined_as_corrupt, locked

DEFAULT_PASSWORDS = ("VelvetSweatshop", "/01Hannes Ruescher/01")
"""What Excel and PowerPoint encrypt a file with when it is to open with no prompt."""


def decrypt_office(data: bytes, password: str | None = None) -> bytes | None:
    """The open copy, by this password or a default one, or None if the file is not encrypted."""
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
        for one in filter(None, (password, *DEFAULT_PASSWORDS)):
            with suppress(msoffcrypto.exceptions.InvalidKeyError):
                file.load_key(password=one, **({"verify_password": True} if file.format == "ooxml" else {}))
                file.decrypt(copy := io.BytesIO())
                return copy.getvalue()
    raise locked(password)
