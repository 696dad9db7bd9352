"""Reading a request's body within a limit, and writing JSON."""

import json
from collections.abc import AsyncIterator, Callable, Iterable
from itertools import islice
from typing import Annotated, Any, TypeVar, get_type_hints

from fastapi import Depends, Query, Request
from fastapi.responses import JSONResponse
from pydantic import BaseModel, create_model
from pydantic_core import from_json
from starlette.exceptions import HTTPException
from starlette.requests import ClientDisconnect

from semiont_jobs.jobs.submission import MAX_JOB_BYTES
from semiont_jobs.wire import JsonObject, WireModel, check_types

MAX_PAGE = 1000

T = TypeVar("T")
M = TypeVar("M", bound=BaseModel)

Limit = Annotated[int, Query(ge=1, le=MAX_PAGE, description="The `Link` header has the next page.")]
LimitOrAll = Annotated[int | None, Query(ge=1, le=10**9, description="By default, all of them.")]
Offset = Annotated[int, Query(ge=0, le=10**9)]


class Json(JSONResponse):
    def render(self, content: Any) -> bytes:
        return json.dumps(content, ensure_ascii=False, separators=(",", ":")).encode(errors="replace")


def response_model(name: str, source: type, base: type[WireModel] = WireModel) -> Any:
    """Make the model that describes a dataclass or a named tuple as it is sent."""
    fields: dict[str, Any] = {field: (kind, ...) for field, kind in get_type_hints(source).items()}
    return create_model(name, __base__=base, **fields)


def paged(request: Request, items: Iterable[T], offset: int, limit: int, shown: Callable[[T], Any]) -> Json:
    page = [*islice(items, offset, offset + limit + 1)]
    link = next_link(request, offset + limit) if page[limit:] else {}
    return Json([*map(shown, page[:limit])], headers=link)


def next_link(request: Request, offset: int) -> dict[str, str]:
    following = request.url.include_query_params(offset=offset)
    return {"Link": f'<{following.path}?{following.query}>; rel="next"'}


async def chunks_within(request: Request, limit: int) -> AsyncIterator[bytes]:
    refusal = HTTPException(413, f"the body is larger than the limit of {limit // 10**6:,} MB")
    if (said := request.headers.get("content-length", "")).isdigit() and int(said) > limit:
        raise refusal
    try:
        async for chunk in request.stream():
            if (limit := limit - len(chunk)) < 0:
                raise refusal
            yield chunk
    except ClientDisconnect:
        raise HTTPException(400, "the body was cut short") from None


async def whole_body(request: Request) -> bytes:
    return b"".join([chunk async for chunk in chunks_within(request, MAX_JOB_BYTES)])


def json_body(model: type[M]) -> Any:
    """Make a dependency that reads a body. FastAPI's own are read whole, and before the token is checked."""

    async def read(request: Request) -> M:
        data = await whole_body(request)
        try:
            fields = from_json(data.removeprefix(b"\xef\xbb\xbf") or b"{}", allow_inf_nan=False)
        except ValueError as error:
            raise HTTPException(400, f"the body is not valid JSON: {error}") from None
        if not isinstance(fields, dict):
            raise HTTPException(422, "the body must be a JSON object")
        check_types(fields, (body := model.model_validate(fields)).model_dump(mode="json"))
        return body

    return Depends(read)


def takes(schema: str, *, required: bool = True) -> JsonObject:
    """Describe a route's JSON body, for its `openapi_extra`. `description.py` defines the schema."""
    content = {"application/json": {"schema": {"$ref": f"#/components/schemas/{schema}"}}}
    return {"requestBody": {"required": required, "content": content}}
