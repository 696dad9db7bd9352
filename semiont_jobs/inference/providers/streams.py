"""What the providers' connections and streams have in common."""

import functools
import ssl

import httpx

from semiont_jobs.inference.client import Request

CONNECT_SECONDS = 10
"""The only timeout of a client. A read has none: the call's bound covers the whole of it."""
LONGEST_TOKEN = 64
"""In characters, as an average over a whole answer."""


@functools.cache
def tls_context() -> ssl.SSLContext:
    """One context for the process, since loading the certificates takes longer than a small job."""
    return httpx.create_ssl_context()


class Collected:
    """The text of a stream, from a server that may ignore the output limit."""

    def __init__(self, request: Request) -> None:
        self._parts: list[str] = []
        self._room = request.max_output_tokens * LONGEST_TOKEN

    def add(self, part: str | None) -> None:
        if part:
            self._parts.append(part)
            self._room -= len(part)

    @property
    def overflows(self) -> bool:
        return self._room < 0

    def __str__(self) -> str:
        return "".join(self._parts)
