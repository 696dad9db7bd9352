"""The review page. These routes only show; its scripts make every change through the JSON API."""

from fastapi import APIRouter

from semiont_jobs.server.pages import browsing, documents, rendering, review, signing_in, table, training
from semiont_jobs.server.pages.rendering import refusal

__all__ = ["refusal", "router"]

router = APIRouter(include_in_schema=False)
for module in rendering, signing_in, documents, review, browsing, table, training:
    router.include_router(module.router)
