"""Who is calling: a bearer token, or the review page's cookie."""

from typing import Annotated

from fastapi import Depends, Path, Request
from fastapi.security import HTTPAuthorizationCredentials, HTTPBearer

from semiont_jobs.documents.rows import Resource
from semiont_jobs.documents.tokens import Tokens
from semiont_jobs.server.problems import Problem
from semiont_jobs.workflows.access import Access

COOKIE = "semiont_jobs_token"

_bearer = HTTPBearer(auto_error=False, scheme_name="token", description="From `semiont-jobs tokens create`.")


def tokens_of(request: Request) -> Tokens:
    tokens: Tokens = request.app.state.library.tokens
    return tokens


def caller(
    request: Request, bearer: Annotated[HTTPAuthorizationCredentials | None, Depends(_bearer)]
) -> Access:
    cookie = request.cookies.get(COOKIE) if is_same_origin(request) else None
    secret = bearer.credentials if bearer else cookie
    if not secret:
        raise Problem(
            401, "send a token, as Authorization: Bearer TOKEN. `semiont-jobs tokens create` makes one"
        )
    if not (token := tokens_of(request).find(secret)):
        raise Problem(401, "the token is unknown, or was revoked")
    request.state.secret, request.state.token_id = secret, token.id
    return Access(request.app.state.library, token)


Caller = Annotated[Access, Depends(caller)]


def _own(access: Caller, resource_id: Annotated[str, Path(alias="resourceId")]) -> Resource:
    return access.resource(resource_id)


Own = Annotated[Resource, Depends(_own)]
"""The resource in the path, if it is of the caller's project."""


def is_same_origin(request: Request) -> bool:
    """Return whether our own page or the user made this request. SameSite alone would let in another port."""
    if site := request.headers.get("sec-fetch-site"):
        return site in ("same-origin", "none")
    # Browsers send that header only over HTTPS and on loopback, but an Origin with every change.
    if origin := request.headers.get("origin"):
        return origin.partition("://")[2] == request.headers.get("host")
    return request.method in ("GET", "HEAD")
