"""Who is calling: a bearer token, or the review page's cookie."""

from typing import Annotated, NamedTuple
from urllib.parse import quote, unquote

from fastapi import Depends, Path, Request
from fastapi.security import HTTPAuthorizationCredentials, HTTPBearer

from semiont_jobs.documents.rows import Resource
from semiont_jobs.documents.tokens import Token, Tokens
from semiont_jobs.server.problems import Problem
from semiont_jobs.workflows.access import Access

COOKIE = "semiont_jobs_token"
"""Holds a sign-in's secret. Under this name, it overwrites the token that earlier releases left there."""
ACTING_AS = "Acting-As"
"""The header by which a caller says whom it takes itself for. A page's links and forms have `?as=`."""

_bearer = HTTPBearer(auto_error=False, scheme_name="token", description="From `semiont-jobs tokens create`.")


class Credential(NamedTuple):
    secret: str
    is_cookie: bool

    def token(self, tokens: Tokens) -> Token | None:
        return tokens.signed_in(self.secret) if self.is_cookie else tokens.find(self.secret)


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
    credential = Credential(secret, is_cookie=not bearer)
    if not (token := credential.token(tokens_of(request))):
        raise Problem(401, "the token is unknown, or was revoked" if bearer else "this sign-in has ended")
    check_acting_as(request, token)
    request.state.credential, request.state.token_id = credential, token.id
    return Access(request.app.state.library, token)


def acting_as(token: Token) -> str:
    return "/".join(quote(name, safe="", errors="replace") for name in (token.project, token.user))


def check_acting_as(request: Request, token: Token) -> None:
    """Refuse a request that was meant for another project or user, as after a sign-in in another tab."""
    if not (given := request.headers.get(ACTING_AS) or request.query_params.get("as")):
        return
    meant, own = ([*map(unquote, one.split("/", 1))] for one in (given, acting_as(token)))
    if meant != own[: len(meant)]:
        shown, now = (" as ".join(name[:200] for name in names) for names in (meant, own))
        detail = f"Nothing was done: this was meant for the project {shown}, but you are now in {now}."
        raise Problem(409, detail, code="other-project")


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
