"""Opening the knowledge base that the settings name. Nothing else asks which one that is."""

from semiont_jobs.errors import InputError
from semiont_jobs.jobs.records import Records
from semiont_jobs.jobs.stores import open_store
from semiont_jobs.knowledge.custom import make_knowledge_base
from semiont_jobs.knowledge.port import KnowledgeBase
from semiont_jobs.model_name import ModelName
from semiont_jobs.private import close_home
from semiont_jobs.settings import SEMIONT_SCHEMES, Settings, load_settings


def open_knowledge_base(settings: Settings, records: Records | None = None) -> KnowledgeBase:
    if names_job_source(settings):
        from semiont_jobs.semiont.adapter import Semiont

        return Semiont(settings, records or Records(open_store(settings)))
    if settings.has_own_kb:
        return make_knowledge_base(settings.library_url)
    from semiont_jobs.library import Library

    close_home(settings.home)
    return Library(settings.library_url)


def pinned_in_library(model: ModelName) -> ModelName:
    """Return a trained model with its version and its weights, for a caller that has no library."""
    settings = load_settings()
    if settings.has_own_kb or names_job_source(settings):
        raise without_library(model)
    from semiont_jobs.library import Library

    return Library(settings.library_url).trained.pin(model, "default")


def without_library(model: ModelName) -> InputError:
    return InputError(f"{model} is kept in the library, and SEMIONT_JOBS_KB is another knowledge base")


def names_job_source(settings: Settings) -> bool:
    """Return whether the knowledge base is a `JobSource`, without loading it, as a producer must."""
    return settings.library_url.startswith(SEMIONT_SCHEMES)
