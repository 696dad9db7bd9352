"""Filling the served templates, which may use those of the static pages, and serving their files."""

import functools
import hashlib
from collections.abc import Sequence
from http import HTTPStatus
from importlib.resources import files
from typing import Generic, TypeVar

import jinja2
from fastapi import APIRouter, Request, Response
from fastapi.responses import HTMLResponse

from semiont_jobs.exports.formats import FORMATS
from semiont_jobs.exports.html.colours import Palette
from semiont_jobs.exports.html.names import title_of
from semiont_jobs.exports.html.page import environment, showable
from semiont_jobs.server.access import acting_as
from semiont_jobs.server.problems import Problem
from semiont_jobs.workflows.access import Access

T = TypeVar("T")

_TITLES = {404: "Not found", 500: "The server failed", 503: "Not available for now"}
_MEDIA_TYPES = {"css": "text/css", "js": "text/javascript", "svg": "image/svg+xml"}

router = APIRouter()


class Paged(Generic[T]):
    """One page of a list. A number past the end gives the last."""

    def __init__(self, request: Request, items: Sequence[T], number: int, size: int = 50) -> None:
        self._url, self.total, self.size = request.url.remove_query_params("as"), len(items), size
        self.count = max(1, -(-self.total // self.size))
        self.number = min(max(number, 1), self.count)
        self.items = items[(self.number - 1) * self.size : self.number * self.size]

    def address(self, number: int) -> str:
        return f"?{self._url.include_query_params(page=number).query}"


def shown(template: str, title: str, access: Access | None = None, **values: object) -> HTMLResponse:
    shared = {"title": title, "access": access, "section": "", "colour": Palette().colour}
    page = _environment().get_template(template).render(shared | values, static=_static_folder())
    return HTMLResponse(showable(page))


def sign_in_form(following: str, problem: str = "", *, may_be_signed_in: bool = False) -> Response:
    response = shown(
        "sign_in.html", "Sign in", next=following, problem=problem, may_be_signed_in=may_be_signed_in
    )
    response.status_code, response.headers["WWW-Authenticate"] = 401, "Bearer"
    return response


def refusal(request: Request, problem: Problem) -> Response:
    """Return a page for a browser that asked for one, and JSON for anything else."""
    path, query = request.scope["path"], request.scope["query_string"].decode("latin-1")
    if path.startswith("/v1/") or "text/html" not in request.headers.get("accept", ""):
        return problem.response()
    if problem.status == 401:
        # A link on another site brings no cookie, but one on our own page does.
        is_from_elsewhere = request.headers.get("sec-fetch-site") not in ("none", "same-origin")
        return sign_in_form(f"{path}?{query}".rstrip("?"), may_be_signed_in=is_from_elsewhere)
    title = _TITLES.get(problem.status, "This cannot be shown")
    # Starlette's answer to an unknown address has only the name of its status.
    is_unrouted = problem.detail == HTTPStatus.NOT_FOUND.phrase
    detail = "there is no page at this address" if is_unrouted else problem.detail
    response = shown("problem.html", title, detail=detail, is_passing=problem.status >= 500)
    response.status_code = problem.status
    response.headers.update(problem.headers)
    return response


@functools.cache
def _environment() -> jinja2.Environment:
    loaders = [jinja2.PackageLoader(f"semiont_jobs.{name}") for name in ("server.pages", "exports")]
    made = environment().overlay(loader=jinja2.ChoiceLoader(loaders))
    made.globals = made.globals | {"formats": sorted((*one.menu, name) for name, one in FORMATS.items())}
    made.filters = made.filters | {
        "acting_as": acting_as,
        "title_of": title_of,
        "sentence": lambda text: text[:1].upper() + text[1:].rstrip(".") + ".",
    }
    return made


@functools.cache
def _assets() -> dict[str, bytes]:
    folders = files("semiont_jobs.exports") / "templates", files("semiont_jobs.server.pages") / "static"
    found = (one for folder in folders for one in folder.iterdir())
    return {one.name: one.read_bytes() for one in found if one.name.rpartition(".")[2] in _MEDIA_TYPES}


@functools.cache
def _static_folder() -> str:
    """Return an address that changes with the scripts and styles, so that a browser asks for each once."""
    digest = hashlib.sha256(b"".join(data for _, data in sorted(_assets().items())))
    return f"/static/{digest.hexdigest()[:12]}"


@router.get("/static/{version}/{name}")
async def asset(version: str, name: str) -> Response:
    if name not in _assets():
        raise Problem(404, "there is no such file")
    # During an upgrade, a page of one release may ask a server of another.
    kept = "max-age=31536000, immutable" if _static_folder() == f"/static/{version}" else "no-store"
    return Response(_assets()[name], 200, {"Cache-Control": kept}, _MEDIA_TYPES[name.rpartition(".")[2]])
