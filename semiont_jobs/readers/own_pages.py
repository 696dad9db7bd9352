"""Telling the pages that we wrote from anyone else's files."""

from pathlib import Path

_GENERATOR = b'<meta name="generator" content="semiont-jobs'
_FIRST_RELEASE = (
    b"""content="default-src 'none'; style-src 'unsafe-inline'; img-src data:">\n"""
    b'<link rel="icon" href="data:,">\n<title>'
)
"""The first release's pages name no generator, and are known by this and by their colours."""
_FIRST_COLOURS = b"--paper: #fdfcf9; --ink: #22201d;"


def is_own_page(file: Path) -> bool:
    try:
        if not file.is_file():
            return False
        with file.open("rb") as stream:
            head = stream.read(8192).removeprefix(b"\xef\xbb\xbf").replace(b"\r\n", b"\n")
    except OSError:
        return False
    return head.startswith(b"<!doctype html>") and (
        _GENERATOR in head[:200] or (_FIRST_RELEASE in head[:400] and _FIRST_COLOURS in head)
    )
