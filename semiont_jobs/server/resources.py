"""Uploading documents, and reading them."""

import tempfile
from dataclasses import asdict
from typing import Annotated, Any
from urllib.parse import unquote

from fastapi import APIRouter, Header, Query, Request
from fastapi.concurrency import run_in_threadpool
from fastapi.responses import PlainTextResponse
from pydantic import Field

from semiont_jobs.documents.adding import MAX_NAME_CHARACTERS
from semiont_jobs.documents.rows import Resource
from semiont_jobs.documents.sources import add_stream
from semiont_jobs.jobs.types.common import Language
from semiont_jobs.readers.containers.unpacking import MAX_HELD_BYTES, most_bytes
from semiont_jobs.readers.media_types import MEDIA_TYPES, PLAIN, bare_media_type
from semiont_jobs.readers.options import Ocr, OpenOptions, ReadOptions
from semiont_jobs.server.access import Caller, Own
from semiont_jobs.server.bodies import Json, Limit, Offset, chunks_within, paged, response_model
from semiont_jobs.server.problems import Problem, documented
from semiont_jobs.wire import JsonObject, WireModel, camel
from semiont_jobs.workflows.account import Account
from semiont_jobs.workflows.deleting import delete

MAX_CONTAINER_BYTES = 1_000_000_000

router = APIRouter(prefix="/resources")

_FILE = {"application/octet-stream": {"schema": {"type": "string", "format": "binary"}}}


class Named(WireModel):
    id: str
    name: str


class NotRead(WireModel):
    name: str
    reason: str


class Uploaded(WireModel):
    resources: list[Named]
    unread: list[NotRead] = Field(description="The parts of a container that gave no document.")
    warnings: list[str]


ResourceFacts: Any = response_model("ResourceFacts", Resource, Named)


@router.post(
    "",
    status_code=201,
    response_model=Uploaded,
    responses=documented(400, 413),
    openapi_extra={"requestBody": {"required": True, "content": _FILE}},
)
async def upload(
    request: Request,
    access: Caller,
    name: Annotated[str, Query(min_length=1, max_length=MAX_NAME_CHARACTERS)],
    encoding: Annotated[str | None, Query(max_length=100)] = None,
    ocr: Ocr = "auto",
    source_language: Annotated[Language | None, Query(alias="sourceLanguage")] = None,
    text_field: Annotated[str | None, Query(alias="textField")] = None,
    id_field: Annotated[str | None, Query(alias="idField")] = None,
    reread: bool = False,
    document_password: Annotated[str | None, Header(description="In UTF-8, percent-encoded.")] = None,
) -> Json:
    """Add a file, whose bytes are the body. Its name's suffix tells its format. Repeating is harmless."""
    options = ReadOptions(encoding=encoding, ocr=ocr, language=source_language)
    password = document_password and unquote(document_password)
    opening = OpenOptions(options.encoding, password, text_field, id_field)
    declared = bare_media_type(request.headers.get("content-type", ""))
    if declared == "multipart/form-data":
        raise Problem(422, "the body must be the file itself, not a form. With curl, use --data-binary @FILE")
    fallback = declared if declared in MEDIA_TYPES.values() else PLAIN
    with tempfile.SpooledTemporaryFile(MAX_HELD_BYTES) as file:
        async for chunk in chunks_within(request, most_bytes(name, opening, fallback) or MAX_CONTAINER_BYTES):
            try:
                file.write(chunk)
            except OSError:
                raise Problem(503, "the server has no room for the upload. Try again shortly") from None
        adder = access.library.adder(access.project, options, reread=reread)
        account = await run_in_threadpool(Account.taking, add_stream(adder, file, name, opening, fallback))
    unread = [{"name": one.name, "reason": one.reason} for one in account.unread]
    if not account.names:
        raise account.unread[0].error or Problem(422, account.unread[0].reason, unread=unread)
    stale = [
        f"{one} keeps the text that it was first read as; add reread=true"
        for names in account.stale.values()
        for one in names
    ]
    resources = [{"id": resource_id, "name": own} for resource_id, own in account.names.items()]
    warnings = [*account.warnings, *stale, *account.news()]
    return Json({"resources": resources, "unread": unread, "warnings": warnings}, 201)


@router.get("", response_model=list[ResourceFacts])
def list_resources(
    request: Request,
    access: Caller,
    limit: Limit = 100,
    offset: Offset = 0,
    all_versions: Annotated[bool, Query(alias="all", description="Superseded and missing ones too.")] = False,
) -> Json:
    """Oldest first."""
    return paged(request, access.resources(all_versions=all_versions), offset, limit, _facts)


@router.get("/{resourceId}", response_model=ResourceFacts)
def get_resource(resource: Own) -> Json:
    return Json(_facts(resource))


@router.delete("/{resourceId}", status_code=204)
def delete_resource(access: Caller, resource: Own) -> None:
    """Delete it for good, with its versions, its parts, its jobs and the documents generated from it."""
    delete(access.library, [resource.id], access.project)


@router.get("/{resourceId}/text", response_class=PlainTextResponse, responses=documented(409, 413))
def get_text(access: Caller, resource: Own) -> PlainTextResponse:
    """The text that all offsets refer to."""
    return PlainTextResponse(access.library.content(resource.id).text.encode(errors="replace"))


def _facts(resource: Resource) -> JsonObject:
    return camel(asdict(resource))
