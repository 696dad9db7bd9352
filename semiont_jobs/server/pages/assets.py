"""Scripts and styles, at an address that changes with them, so that a browser asks for each once."""

import functools
import hashlib
from importlib.resources import files

from fastapi import APIRouter, Response

from semiont_jobs.server.problems import Problem

_MEDIA_TYPES = {"css": "text/css", "js": "text/javascript", "svg": "image/svg+xml"}

router = APIRouter()


@functools.cache
def _assets() -> dict[str, bytes]:
    folders = files("semiont_jobs.exports") / "templates", files("semiont_jobs.server.pages") / "static"
    found = (one for folder in folders for one in folder.iterdir())
    return {one.name: one.read_bytes() for one in found if one.name.rpartition(".")[2] in _MEDIA_TYPES}


@functools.cache
def folder() -> str:
    digest = hashlib.sha256(b"".join(data for _, data in sorted(_assets().items())))
    return f"/static/{digest.hexdigest()[:12]}"


@router.get("/static/{version}/{name}")
async def asset(version: str, name: str) -> Response:
    if name not in _assets():
        raise Problem(404, "there is no such file")
    # During an upgrade, a page of one release may ask a server of another.
    kept = "max-age=31536000, immutable" if folder() == f"/static/{version}" else "no-store"
    return Response(_assets()[name], 200, {"Cache-Control": kept}, _MEDIA_TYPES[name.rpartition(".")[2]])
