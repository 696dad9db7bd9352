"""Keeping the recipients of blind copies from every model."""

import re
from typing import Any

# Anywhere, since a body may quote a message. A list that ends in a separator goes on in the next line.
_BCC = re.compile(r"(?im)^[> \t]*+\**+bcc\**+:(?:[^\r\n]*[,;][ \t]*\r?\n(?=[> ]*[ \t]))*+[^\r\n]*")


def without_bcc(text: str) -> str:
    """The text as any model may see it: each Bcc line is blank, and no offset moves."""
    return _BCC.sub(lambda found: " " * len(found[0]), text)


def body_without_bcc(body: Any) -> Any:
    """A request's JSON with each Bcc line blank. One that an earlier release stored may have some."""
    if isinstance(body, dict):
        return {key: body_without_bcc(one) for key, one in body.items()}
    if isinstance(body, list):
        return [*map(body_without_bcc, body)]
    return without_bcc(body) if isinstance(body, str) else body
