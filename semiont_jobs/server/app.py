"""The application: its routes, and what every response has."""

import logging
from importlib.metadata import version

from fastapi import APIRouter, Depends, FastAPI, Request, Response
from fastapi.exceptions import RequestValidationError
from starlette.datastructures import MutableHeaders
from starlette.exceptions import HTTPException
from starlette.routing import compile_path
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from semiont_jobs.library import Library
from semiont_jobs.server import entities, jobs, pages, resources, results, reviews, trained
from semiont_jobs.server.access import caller
from semiont_jobs.server.description import add_bodies
from semiont_jobs.server.events import Watcher
from semiont_jobs.server.idempotency import Idempotent
from semiont_jobs.server.problems import Problem, documented, problem_of
from semiont_jobs.tasks import app as jobs_app

HEADERS = {
    "Content-Security-Policy": "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; "
    "connect-src 'self'; form-action 'self'; base-uri 'none'; frame-ancestors 'none'",
    "X-Content-Type-Options": "nosniff",
    "Referrer-Policy": "same-origin",
    "Cross-Origin-Resource-Policy": "same-origin",
    "Cross-Origin-Opener-Policy": "same-origin",
    "Cache-Control": "no-store",
}
"""The headers of every response that does not set them itself."""

log = logging.getLogger(__name__)


def create_app(library: Library) -> FastAPI:
    app = FastAPI(
        title="semiont-jobs",
        version=version("semiont-jobs"),
        summary="W3C Web Annotations on the exact words of a document",
        # FastAPI's own pages load their scripts from elsewhere.
        docs_url=None,
        redoc_url=None,
        redirect_slashes=False,
        separate_input_output_schemas=False,
        generate_unique_id_function=lambda route: route.name,
        exception_handlers=dict.fromkeys([HTTPException, RequestValidationError], _answer),
    )
    app.state.library, app.state.watcher = library, Watcher(jobs_app.records, library.tokens)
    app.add_middleware(Idempotent, keys=library.request_keys, lease_seconds=jobs_app.settings.lease_seconds)
    app.add_middleware(_Frame)
    api = APIRouter(
        prefix="/v1",
        dependencies=[Depends(caller), Depends(_known_query)],
        responses=documented(401, 404, 409, 422, 503),
    )
    for module in resources, reviews, jobs, entities, results, trained:
        api.include_router(module.router, tags=[module.__name__.rpartition(".")[2]])
    app.include_router(api)
    app.include_router(pages.router)

    @app.get("/healthz", responses=documented(503))
    def health() -> dict[str, str]:
        """Whether the store and the library answer."""
        library.ping()
        jobs_app.records.now()
        return {"status": "ok"}

    add_bodies(app)
    return app


async def _known_query(request: Request) -> None:
    """Refuse a query parameter that the route would ignore."""
    known = [one.alias for one in request.scope["route"].dependant.query_params]
    for name in request.query_params:
        if name not in known:
            takes = ", ".join(known) or "none"
            raise Problem(422, f"{name[:40]}: there is no such query parameter. This route takes {takes}")


async def _answer(request: Request, error: Exception) -> Response:
    problem = problem_of(error)
    if problem.status == 405:
        # Starlette names only the methods of the path's first route.
        for path, methods in request.app.openapi()["paths"].items():
            if compile_path(path)[0].match(request.url.path):
                problem.headers["Allow"] = ", ".join(methods).upper()
                break
    return pages.refusal(request, problem)


class _Frame:
    """Adds our headers, turns errors into problems, and logs each request without anything that it holds."""

    def __init__(self, app: ASGIApp) -> None:
        self._app = app

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        status = None

        async def framed(message: Message) -> None:
            nonlocal status
            if message["type"] == "http.response.start":
                status, headers = message["status"], MutableHeaders(scope=message)
                for name, value in HEADERS.items():
                    headers.setdefault(name, value)
                log.info("%s %s %s", scope["method"], getattr(scope.get("route"), "name", "-"), status)
            await send(message)

        try:
            await self._app(scope, receive, framed)
        except Exception as error:
            problem = problem_of(error)
            if status is None:
                await pages.refusal(Request(scope), problem)(scope, receive, framed)
