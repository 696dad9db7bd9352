"""Turning a token, or the link that `serve` prints, into a sign-in, and ending one."""

import re
from urllib.parse import parse_qsl

from fastapi import APIRouter, Depends, Request, Response
from fastapi.concurrency import run_in_threadpool
from fastapi.responses import RedirectResponse

from semiont_jobs.documents.tokens import SIGN_IN_LIFETIME
from semiont_jobs.server.access import COOKIE, check_acting_as, is_same_origin, tokens_of
from semiont_jobs.server.bodies import chunks_within
from semiont_jobs.server.pages.rendering import shown, sign_in_form
from semiont_jobs.server.problems import Problem

MAX_FORM_BYTES = 1_000_000
_OWN_ADDRESS = re.compile(r"/(?:documents|entities|search|\?)[!-~]*")

router = APIRouter()


def _from_our_page(request: Request) -> None:
    """Refuse another site's form, which must not sign a visitor out, or in to a project of its own."""
    if not is_same_origin(request):
        raise Problem(403, "this form works only from the server's own page")


@router.get("/sign-in")
def follow_link(request: Request, code: str = "") -> Response:
    if not code:
        return sign_in_form("/")
    secret = tokens_of(request).redeem(code)
    if not (cookie := secret and _sign_in(request, secret)):
        problem = (
            "This link has been used, or has ended. Start the server again for a new one, or use a token."
        )
        return sign_in_form("/", problem, may_be_signed_in=True)
    # A redirect would count as coming from wherever the link was clicked, and so carry no cookie.
    return _with_cookie(request, shown("signed_in.html", "Signed in"), cookie)


@router.post("/sign-in", dependencies=[Depends(_from_our_page)])
async def send_token(request: Request) -> Response:
    body = b"".join([chunk async for chunk in chunks_within(request, MAX_FORM_BYTES)])
    form = dict(parse_qsl(body.decode(errors="replace")))
    secret, following = form.get("token", ""), form.get("next", "")
    following = following if _OWN_ADDRESS.fullmatch(following) else "/"
    if not (cookie := await run_in_threadpool(_sign_in, request, secret)):
        return sign_in_form(
            following, "That token is unknown, or was revoked. Check that you copied all of it."
        )
    return _with_cookie(request, RedirectResponse(following, 303), cookie)


@router.post("/sign-out", dependencies=[Depends(_from_our_page)])
def leave(request: Request) -> Response:
    if token := tokens_of(request).signed_in(cookie := request.cookies.get(COOKIE, "")):
        check_acting_as(request, token)
        tokens_of(request).sign_out(cookie)
    response = RedirectResponse("/", 303)
    response.delete_cookie(COOKIE, httponly=True, samesite="strict")
    return response


def _sign_in(request: Request, secret: str) -> str | None:
    """Return a new sign-in's cookie. The one that it overwrites ends, since nobody could sign out of it."""
    cookie = tokens_of(request).sign_in(secret)
    if cookie and (earlier := request.cookies.get(COOKIE)):
        tokens_of(request).sign_out(earlier)
    return cookie


def _with_cookie(request: Request, response: Response, cookie: str) -> Response:
    secure, seconds = request.url.scheme == "https", int(SIGN_IN_LIFETIME.total_seconds())
    response.set_cookie(COOKIE, cookie, seconds, secure=secure, httponly=True, samesite="strict")
    return response
