"""One project, as a token opens it. What is another project's is not found, as if it did not exist."""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

from semiont_jobs.documents.rows import Resource
from semiont_jobs.documents.tokens import Token
from semiont_jobs.errors import NotFoundError
from semiont_jobs.fields.columns import has_fields
from semiont_jobs.jobs.selection import Selection, is_in_project
from semiont_jobs.jobs.states import EndedJob, Job, UnreadableRecordError
from semiont_jobs.jobs.stores.subjects import project_subject
from semiont_jobs.library import Library
from semiont_jobs.model_name import TRAINED
from semiont_jobs.money.token_cap import TokenCap
from semiont_jobs.search.query_embedding import EMBEDDED_CHARACTERS
from semiont_jobs.search.searcher import Found
from semiont_jobs.tasks import app
from semiont_jobs.worker.events import log_events


@dataclass(frozen=True)
class Access:
    library: Library
    token: Token

    @property
    def project(self) -> str:
        return self.token.project

    @property
    def user(self) -> str:
        return self.token.user

    @property
    def models(self) -> list[str]:
        """The models that the caller may name for an annotation job. The first is the default."""
        trained = (f"{TRAINED}:{one.name}" for one in self.library.trained.list(self.project))
        return [*dict.fromkeys([*self.models_for("reference-annotation"), *trained])]

    @property
    def has_fields(self) -> bool:
        return has_fields(self.library.reviews.database, self.project)

    def models_for(self, job_type: str) -> list[str]:
        return [*dict.fromkeys([str(app.settings.model_for(job_type)), *app.settings.server_models])]

    def resource(self, resource_id: str) -> Resource:
        with suppress(NotFoundError):
            if (found := self.library.resource(resource_id)).project == self.project:
                return found
        raise NotFoundError("this project has no such resource")

    def resources(self, *, all_versions: bool = False) -> list[Resource]:
        return [one for one in self.library.resources(self.project) if all_versions or one.is_current]

    def job(self, job_id: str) -> Job:
        with suppress(NotFoundError, UnreadableRecordError):
            if job := app.records.get(job_id):
                own = [self.resource(one).id for one in filter(None, [job.params.get("resourceId")])]
                if is_in_project(job, self.project, own):
                    return with_end_logged(job)
        raise NotFoundError("this project has no such job")

    def jobs(self, resource_id: str | None = None, **filters: Any) -> Iterator[Job]:
        """Yield the jobs of the project or of one resource, newest first, by the fields of a `Selection`."""
        if resource_id is not None:
            found = Selection(**filters).jobs(app.records, {self.resource(resource_id).id})
            return (with_end_logged(job) for job in found if job.params.get("resourceId") == resource_id)
        return map(with_end_logged, jobs_of(self.library, self.project, Selection(**filters)))

    def open_cap(self) -> TokenCap:
        (cap := cap_of(self.token)).begin(self.library.tokens.note_use)
        return cap

    def search(self, query: str, offset: int, limit: int, *, exact: bool) -> Found:
        if not exact:
            self.open_cap().pay_for_query(query[:EMBEDDED_CHARACTERS])
        return self.library.searcher.page(self.project, query, offset, limit, exact=exact)


def cap_of(token: Token) -> TokenCap:
    return TokenCap(token, app.records, app.settings)


def jobs_of(library: Library, project: str, selection: Selection) -> Iterator[Job]:
    resource_ids = {one.id for one in library.resources(project)}
    found = selection.jobs(app.records, {*resource_ids, project_subject(project)})
    return (job for job in found if is_in_project(job, project, resource_ids))


def with_end_logged(job: Job) -> Job:
    """Return the job once the library knows of its end, since whoever hears of that goes on to read there."""
    if isinstance(job, EndedJob):
        log_events(app.runtime, job)
    return job
