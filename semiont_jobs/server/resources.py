"""Uploading documents, and reading them."""

import tempfile
from dataclasses import asdict
from typing import Annotated, Any, Literal
from urllib.parse import unquote

from fastapi import APIRouter, Header, Path, Query, Request
from fastapi.concurrency import run_in_threadpool
from fastapi.responses import PlainTextResponse
from pydantic import AwareDatetime, Field
from starlette.exceptions import HTTPException

from semiont_jobs.documents.adding import MAX_NAME_CHARACTERS
from semiont_jobs.documents.deletions import Doomed
from semiont_jobs.documents.rows import Resource
from semiont_jobs.documents.sources import add_stream, free_name, replaced_by
from semiont_jobs.documents.unread import replace_unread
from semiont_jobs.exports.html.names import title_of
from semiont_jobs.jobs.types.common import Language
from semiont_jobs.readers.containers.unpacking import MAX_HELD_BYTES, most_bytes
from semiont_jobs.readers.media_types import MEDIA_TYPES, PLAIN, bare_media_type
from semiont_jobs.readers.options import Ocr, OpenOptions, ReadOptions
from semiont_jobs.readers.parts import Unread
from semiont_jobs.server.access import Caller, Own
from semiont_jobs.server.bodies import Json, Limit, Offset, chunks_within, paged, response_model
from semiont_jobs.server.problems import Problem, documented
from semiont_jobs.wire import JsonObject, WireModel, camel
from semiont_jobs.workflows.account import Account, some
from semiont_jobs.workflows.deleting import delete
from semiont_jobs.workflows.overview import unread_files

MAX_CONTAINER_BYTES = 1_000_000_000

router = APIRouter()

_FILE = {"application/octet-stream": {"schema": {"type": "string", "format": "binary"}}}


class Named(WireModel):
    id: str
    name: str


class NotRead(WireModel):
    name: str
    reason: str


class UnreadFile(NotRead):
    id: str


class Deletion(WireModel):
    documents: list[str] = Field(
        description="The names of the document, its parts and what was generated from it."
    )
    earlier_versions: int
    reviews: int
    reviewers: list[str]


class Uploaded(WireModel):
    resources: list[Named]
    unread: list[NotRead] = Field(description="The parts of a container that gave no document.")
    warnings: list[str]


ResourceFacts: Any = response_model("ResourceFacts", Resource, Named)


@router.post(
    "/resources",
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
    if_taken: Annotated[
        Literal["replace", "refuse", "keep-both"],
        Query(alias="ifTaken", description="What to do if other content has this name."),
    ] = "replace",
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
        adder = await run_in_threadpool(access.library.adder, access.project, options, reread=reread)
        try:
            async for chunk in chunks_within(
                request, most_bytes(name, opening, fallback) or MAX_CONTAINER_BYTES
            ):
                file.write(chunk)
        except OSError:
            raise Problem(503, "the server has no room for the upload. Try again shortly") from None
        except HTTPException as error:
            if error.status_code == 413:
                note = Unread(name, f"cannot read {name}: {error.detail}")
                await run_in_threadpool(replace_unread, adder.database, access.project, [name], [note])
            raise
        if if_taken == "keep-both":
            name = await run_in_threadpool(free_name, adder, file, name, opening, fallback)
        elif if_taken == "refuse" and (
            taken := await run_in_threadpool(replaced_by, adder, file, name, opening, fallback)
        ):
            raise Problem(409, f"it would replace {some(taken)}", code="name-taken")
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


@router.get("/resources", response_model=list[ResourceFacts])
def list_resources(
    request: Request,
    access: Caller,
    limit: Limit = 100,
    offset: Offset = 0,
    all_versions: Annotated[bool, Query(alias="all", description="Superseded and missing ones too.")] = False,
) -> Json:
    """Oldest first."""
    return paged(request, access.resources(all_versions=all_versions), offset, limit, _facts)


@router.get("/resources/{resourceId}", response_model=ResourceFacts)
def get_resource(resource: Own) -> Json:
    return Json(_facts(resource))


@router.get("/resources/{resourceId}/deletion", response_model=Deletion)
def preview_deletion(access: Caller, resource: Own) -> Json:
    """What deleting it would take away."""
    doomed = access.library.deletions.doomed([resource.id])
    reviews = [one for gone in doomed for one in access.library.reviews.all(access.project, gone.id)]
    names, standing = dict.fromkeys(one.name for one in doomed), [one for one in reviews if not one.undone_at]
    facts = Deletion(
        documents=[*map(title_of, names)],
        earlier_versions=len(doomed) - len(names),
        reviews=len(standing),
        reviewers=sorted({one.by for one in standing if one.by}),
    )
    return Json(facts.wire())


@router.delete("/resources/{resourceId}", status_code=204)
def delete_resource(
    access: Caller,
    resource: Own,
    seen_at: Annotated[
        AwareDatetime | None,
        Query(alias="seenAt", description="Refuse if any of it was reviewed or added after this time."),
    ] = None,
) -> None:
    """Delete it for good, with its versions, its parts, its jobs and the documents generated from it."""

    def check(doomed: list[Doomed]) -> None:
        for one in doomed:
            times = [
                review.undone_at or review.at for review in access.library.reviews.all(access.project, one.id)
            ]
            if seen_at and max([access.library.resource(one.id).created, *times]) > seen_at:
                detail = f"{title_of(one.name)} was reviewed or replaced meanwhile, so nothing was deleted"
                raise Problem(409, detail, code="changed")

    delete(access.library, [resource.id], access.project, check=check if seen_at else None)


@router.delete("/resources/{resourceId}/failures", status_code=204)
def dismiss_failures(access: Caller, resource: Own) -> None:
    """Take its failed jobs off the list of documents. Exports still say what is missing."""
    access.library.results.dismiss_failures(resource.id)


@router.get("/unread", response_model=list[UnreadFile])
def list_unread(request: Request, access: Caller, limit: Limit = 100, offset: Offset = 0) -> Json:
    """The files and parts that gave no document, newest first."""
    return paged(request, unread_files(access), offset, limit, lambda one: one._asdict())


@router.delete("/unread/{unreadId}", status_code=204)
def dismiss_unread(access: Caller, unread_id: Annotated[str, Path(alias="unreadId")]) -> None:
    """Forget that a file was not read."""
    if not access.library.dismiss_unread(unread_id, access.project):
        raise Problem(404, "this project has no such unread file")


@router.get("/resources/{resourceId}/text", response_class=PlainTextResponse, responses=documented(409, 413))
def get_text(access: Caller, resource: Own) -> PlainTextResponse:
    """The text that all offsets refer to."""
    return PlainTextResponse(access.library.content(resource.id).text.encode(errors="replace"))


def _facts(resource: Resource) -> JsonObject:
    return camel(asdict(resource))
