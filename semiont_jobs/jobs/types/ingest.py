"""parse-document: making a resource searchable."""

from semiont_jobs.jobs.types.common import DocumentParams, Result


class ParseParams(DocumentParams):
    """`model` is the embedder."""

    job_type = "parse-document"
    embeds = True


class ParseResult(Result):
    kind: str = ParseParams.job_type
    chunks: int
    embedder: str
