"""Opening the knowledge base that the settings name. Nothing else asks which one that is."""

from semiont_jobs.jobs.records import Records
from semiont_jobs.jobs.stores import open_store
from semiont_jobs.knowledge.custom import make_knowledge_base
from semiont_jobs.knowledge.port import KnowledgeBase
from semiont_jobs.private import close_home
from semiont_jobs.settings import SEMIONT_SCHEMES, Settings


def open_knowledge_base(settings: Settings, records: Records | None = None) -> KnowledgeBase:
    if names_job_source(settings):
        from semiont_jobs.semiont.adapter import Semiont

        return Semiont(settings, records or Records(open_store(settings)))
    if settings.has_own_kb:
        return make_knowledge_base(settings.library_url)
    from semiont_jobs.library import Library

    close_home(settings.home)
    return Library(settings.library_url)


def names_job_source(settings: Settings) -> bool:
    """Return whether the knowledge base is a `JobSource`, without loading it, as a producer must."""
    return settings.library_url.startswith(SEMIONT_SCHEMES)
