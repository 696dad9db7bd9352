"""The parse-document jobs that bring a project's index up to date."""

from semiont_jobs.errors import InputError
from semiont_jobs.jobs.recording import id_of
from semiont_jobs.jobs.states import CompleteJob
from semiont_jobs.jobs.submission import read_submission
from semiont_jobs.jobs.types.ingest import ParseParams
from semiont_jobs.library import Library
from semiont_jobs.model_name import ModelName
from semiont_jobs.search.query_embedding import embed_query
from semiont_jobs.tasks import app
from semiont_jobs.wire import JsonObject
from semiont_jobs.workflows.submit import JobOptions

JOB_TYPE = ParseParams.job_type


def index_job(options: JobOptions, library: Library, params: JsonObject, resource_id: str) -> JsonObject:
    params = params | {"resourceId": resource_id}
    earlier = app.records.get(id_of(app.records, read_submission(options.job(JOB_TYPE, params))))
    # A job that once succeeded no longer counts if its chunks have been dropped since.
    is_stale = isinstance(earlier, CompleteJob) and "chunks" in earlier.result
    if is_stale and options.fresh_run:
        is_stale = library.resource(resource_id).status != "Ready"
    return options.job(JOB_TYPE, params, fresh=is_stale)


def begin_reindex(options: JobOptions, library: Library, project: str, embedder: str) -> dict[str, str]:
    """Drop the index of another embedder, and return the names of the resources to index, by id."""
    if options.preview and not options.preview.has_library:
        raise InputError("there is no library yet, so nothing to index again. Run `semiont-jobs ingest`")
    library.projects.get(project)
    if not options.estimate:
        # The old index is dropped only for an embedder that works.
        if options.runs_here:
            embed_query("A first trial.", ModelName.parse(embedder), project, app.settings)
        is_fresh = options.fresh_run is not None and not options.fresh_run.is_resumed
        library.index.reset(project, embedder, always=is_fresh)
    return {
        one.id: one.name for one in library.resources(project) if one.is_current and one.status != "Uploaded"
    }
