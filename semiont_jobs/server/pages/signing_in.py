"""Turning a token, or the link that `serve` prints, into a cookie."""

import re
from urllib.parse import parse_qsl

from fastapi import APIRouter, Depends, Request, Response
from fastapi.concurrency import run_in_threadpool
from fastapi.responses import RedirectResponse

from semiont_jobs.server.access import COOKIE, is_same_origin, tokens_of
from semiont_jobs.server.bodies import chunks_within
from semiont_jobs.server.pages.rendering import shown, sign_in_form
from semiont_jobs.server.problems import Problem

COOKIE_SECONDS = 30 * 24 * 3600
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
    if not (secret := tokens_of(request).redeem(code)):
        problem = (
            "This link has been used, or has expired. Start the server again for a new one, or use a token."
        )
        return sign_in_form("/", problem, may_be_signed_in=True)
    # A redirect would count as coming from wherever the link was clicked, and so carry no cookie.
    return _with_cookie(request, shown("signed_in.html", "Signed in"), secret)


@router.post("/sign-in", dependencies=[Depends(_from_our_page)])
async def send_token(request: Request) -> Response:
    body = b"".join([chunk async for chunk in chunks_within(request, MAX_FORM_BYTES)])
    form = dict(parse_qsl(body.decode(errors="replace")))
    secret, following = form.get("token", ""), form.get("next", "")
    following = following if _OWN_ADDRESS.fullmatch(following) else "/"
    if not await run_in_threadpool(tokens_of(request).find, secret):
        return sign_in_form(
            following, "That token is unknown, or was revoked. Check that you copied all of it."
        )
    return _with_cookie(request, RedirectResponse(following, 303), secret)


@router.post("/sign-out", dependencies=[Depends(_from_our_page)])
def leave() -> Response:
    response = RedirectResponse("/", 303)
    response.delete_cookie(COOKIE, httponly=True, samesite="strict")
    return response


def _with_cookie(request: Request, response: Response, secret: str) -> Response:
    secure = request.url.scheme == "https"
    response.set_cookie(
        COOKIE, secret.strip(), COOKIE_SECONDS, secure=secure, httponly=True, samesite="strict"
    )
    return response
