"""The documents' tables. A change to these or to a feature's needs a migration, and a new `REVISION`.

Released migrations use `SERIAL`, the naming convention and the two shared columns, so those never change.
"""

from datetime import UTC, datetime
from typing import Any

import sqlalchemy as sa

REVISION = "0016"


class WholeText(sa.TypeDecorator[str]):
    """Stores any Python string. PostgreSQL's `text` refuses NUL, and a file name may not be valid Unicode."""

    impl = sa.LargeBinary
    cache_ok = True

    def process_bind_param(self, value: str | None, dialect: sa.Dialect) -> bytes | None:
        return None if value is None else value.encode(errors="surrogatepass")

    def process_result_value(self, value: Any, dialect: sa.Dialect) -> str | None:
        return None if value is None else bytes(value).decode(errors="surrogatepass")


class UtcTime(sa.TypeDecorator[datetime]):
    """A time in UTC, both ways. SQLite drops the time zone, and PostgreSQL answers in the session's."""

    impl = sa.DateTime(timezone=True)
    cache_ok = True

    def process_bind_param(self, value: datetime | None, dialect: sa.Dialect) -> datetime | None:
        return value and (value.astimezone(UTC) if value.tzinfo else value.replace(tzinfo=UTC))

    process_result_value = process_bind_param


# SQLite numbers rows by itself only in a column of exactly this type.
SERIAL = sa.BigInteger().with_variant(sa.Integer(), "sqlite")

# Migrations can alter a constraint only by its name.
metadata = sa.MetaData(
    naming_convention={
        "pk": "pk_%(table_name)s",
        "fk": "fk_%(table_name)s_%(column_0_name)s",
        "uq": "uq_%(table_name)s_%(column_0_name)s",
        "ix": "ix_%(table_name)s_%(column_0_name)s",
    }
)


def resource_column(**options: Any) -> sa.Column[str]:
    """Return a column `resource_id`, by which a row is deleted along with its resource."""
    return sa.Column("resource_id", sa.Text, sa.ForeignKey("resources.id", ondelete="CASCADE"), **options)


def project_column(**options: Any) -> sa.Column[str]:
    """Return a column `project`. A project's row outlasts its purge, so nothing is deleted along with it."""
    return sa.Column("project", WholeText, sa.ForeignKey("projects.name"), **options)


projects = sa.Table(
    "projects",
    metadata,
    sa.Column("name", WholeText, primary_key=True),
    sa.Column("created", UtcTime, nullable=False),
    sa.Column("embedder", sa.Text),
    sa.Column("expires_at", UtcTime),
    sa.Column("extends_by", sa.Float),
    # The tombstone, and when the purge that it began was finished.
    sa.Column("purge_began", UtcTime),
    sa.Column("purge_ended", UtcTime),
)

resources = sa.Table(
    "resources",
    metadata,
    sa.Column("id", sa.Text, primary_key=True),
    project_column(nullable=False),
    sa.Column("name", WholeText, nullable=False),
    # A path can be longer than PostgreSQL's limit for an index entry.
    sa.Column("name_digest", sa.Text, nullable=False),
    sa.Column("media_type", sa.Text, nullable=False),
    sa.Column("size", sa.BigInteger, nullable=False),
    sa.Column("created", UtcTime, nullable=False),
    sa.Column("superseded_by", sa.Text),
    sa.Column("stage", sa.Text, nullable=False, server_default="Uploaded"),
    sa.Column("last_error", sa.Text),
    # Apart from the stage, to which a release returns.
    sa.Column("withheld", sa.Text),
    sa.Column("is_searched", sa.Boolean, nullable=False, server_default=sa.false()),
    # Of the media type and the bytes as they came.
    sa.Column("digest", sa.Text, nullable=False, server_default=""),
    # On every version of a missing document.
    sa.Column("is_missing", sa.Boolean, nullable=False, server_default=sa.false()),
    # As much of the name as an index takes, by which the documents in a folder or container are found.
    sa.Column("name_start", WholeText),
    sa.Column("former_names", sa.JSON),
    # A digest of each set of options that found it in a file. Null if a release stored it that kept none.
    sa.Column("opened_with", sa.Text),
    # The resource of which it is a copy or a later version, and whose release is its own too.
    sa.Column("withheld_for", sa.Text, index=True),
    sa.Index(None, "project", "name_digest"),
    sa.Index(None, "digest", "project", "withheld"),
    sa.Index("ix_resources_name_start", "project", "name_start"),
)

# The files and parts that gave no document when they were last read.
unread = sa.Table(
    "unread",
    metadata,
    sa.Column("arrival", SERIAL, primary_key=True),
    project_column(nullable=False),
    sa.Column("name", WholeText, nullable=False),
    sa.Column("name_start", WholeText, nullable=False),
    sa.Column("reason", WholeText, nullable=False),
    sa.Column("code", sa.Text),
    sa.Index(None, "project", "name_start"),
)

# Apart from `resources`, because SQLite rewrites a whole row to change one column.
contents = sa.Table(
    "contents",
    metadata,
    resource_column(primary_key=True),
    sa.Column("data", sa.LargeBinary, nullable=False),
)

parsed = sa.Table(
    "parsed",
    metadata,
    resource_column(primary_key=True),
    sa.Column("text", WholeText, nullable=False),
    sa.Column("layout", sa.LargeBinary),
    # The reader's version, and the text's sections and warnings. Null for a text of reader 1.
    sa.Column("details", sa.JSON),
)

# Only for a resource that is read with options, came with warnings, or is a copy.
readings = sa.Table(
    "readings",
    metadata,
    resource_column(primary_key=True),
    sa.Column("details", sa.JSON, nullable=False),
    # On the decrypted or reread copy that adding some bytes gives: the id that those bytes would have.
    sa.Column("stands_for", sa.Text, unique=True),
)

# Until the whole text is stored.
ocr_pages = sa.Table(
    "ocr_pages",
    metadata,
    resource_column(primary_key=True),
    sa.Column("options", sa.Text, primary_key=True),
    sa.Column("page", sa.Integer, primary_key=True),
    sa.Column("result", sa.LargeBinary, nullable=False),
)

# A row per job that made the annotation: the id is shared, but creator and generator are the job's own.
annotations = sa.Table(
    "annotations",
    metadata,
    sa.Column("arrival", SERIAL, primary_key=True),
    resource_column(nullable=False),
    sa.Column("job_id", sa.Text, nullable=False),
    sa.Column("id", sa.Text, nullable=False),
    sa.Column("span_start", sa.Integer, nullable=False),
    sa.Column("span_end", sa.Integer, nullable=False),
    # Its place in a pack. PostgreSQL's `json` keeps an escaped NUL of an older row, which `jsonb` refuses.
    sa.Column("annotation", sa.JSON, nullable=False),
    sa.UniqueConstraint("resource_id", "job_id", "id"),
)

annotation_packs = sa.Table(
    "annotation_packs",
    metadata,
    resource_column(primary_key=True),
    sa.Column("id", sa.Text, primary_key=True),
    sa.Column("data", sa.LargeBinary, nullable=False),
)

# What was last asked of each document, and what is current. `results.Result` explains the columns.
results = sa.Table(
    "results",
    metadata,
    resource_column(primary_key=True),
    sa.Column("job_type", sa.Text, primary_key=True),
    sa.Column("key", WholeText, primary_key=True),
    sa.Column("type", WholeText, nullable=False),
    # Orders the types that one job was asked for.
    sa.Column("place", sa.Integer, nullable=False),
    sa.Column("state", sa.Text, nullable=False),
    sa.Column("job_id", sa.Text, nullable=False),
    sa.Column("model", sa.Text),
    sa.Column("asked_at", UtcTime, nullable=False),
    sa.Column("number", sa.Integer, nullable=False),
    sa.Column("warnings", sa.JSON, nullable=False),
    sa.Column("current_job", sa.Text),
    sa.Column("current_at", UtcTime),
    sa.Column("definition", sa.Text),
    # Whether a person has taken its failure off the list of documents. Any change of the row clears it.
    sa.Column("is_dismissed", sa.Boolean),
    sa.Column("field", sa.JSON(none_as_null=True)),
    sa.Column("rated", sa.Integer),
    sa.Column("doubt", sa.Float),
)

answers = sa.Table(
    "answers",
    metadata,
    sa.Column("id", SERIAL, primary_key=True),
    resource_column(nullable=False, index=True),
    sa.Column("question", sa.Text, nullable=False),
    sa.Column("piece", sa.Text, nullable=False, index=True),
    sa.Column("span_start", sa.Integer, nullable=False),
    sa.Column("span_end", sa.Integer, nullable=False),
    sa.Column("answer", sa.Text, nullable=False),
    sa.Column("written", sa.BigInteger, nullable=False, index=True),
    # Digests of whose job paid. An answer from before they were noted has none, and serves its whole project.
    sa.Column("tenant", sa.Text),
    sa.Column("user_id", sa.Text),
)

kept_calls = sa.Table(
    "kept_calls",
    metadata,
    sa.Column("arrival", SERIAL, primary_key=True),
    sa.Column("job_id", sa.Text, nullable=False, index=True),
    resource_column(index=True),
    # In place of the resource, for a generation that has no source.
    project_column(),
    sa.Column("call", sa.JSON, nullable=False),
)

job_events = sa.Table(
    "job_events",
    metadata,
    sa.Column("arrival", SERIAL, primary_key=True),
    sa.Column("id", sa.Text, nullable=False, unique=True),
    sa.Column("job_id", sa.Text, nullable=False, index=True),
    # No foreign key: a job that names an unknown resource has a history too.
    sa.Column("resource_id", sa.Text, index=True),
    sa.Column("name", sa.Text, nullable=False),
    sa.Column("event", sa.JSON, nullable=False),
)

# What a generated document was made from, with a blank for nothing, and the job that made it.
origins = sa.Table(
    "origins",
    metadata,
    resource_column(primary_key=True),
    sa.Column("source_id", sa.Text, primary_key=True, index=True),
    sa.Column("maker", sa.Text, nullable=False),
)

# The tombstones of deleted resources, and of their jobs.
deletions = sa.Table(
    "deletions",
    metadata,
    sa.Column("id", sa.Text, primary_key=True),
    project_column(),
    sa.Column("stage", sa.Text, nullable=False, index=True),
    sa.Column("at", UtcTime, nullable=False),
    sa.Column("maker", sa.Text),
)

tokens = sa.Table(
    "tokens",
    metadata,
    sa.Column("id", sa.Text, primary_key=True),
    sa.Column("digest", sa.Text, nullable=False, unique=True),
    sa.Column("kind", sa.Text, nullable=False),
    project_column(nullable=False),
    sa.Column("user_name", WholeText, nullable=False),
    sa.Column("max_cost", sa.Float),
    sa.Column("created", UtcTime, nullable=False),
    sa.Column("revoked", UtcTime),
    sa.Column("first_used", UtcTime),
)

sign_ins = sa.Table(
    "sign_ins",
    metadata,
    # Of the secret in a browser's cookie.
    sa.Column("digest", sa.Text, primary_key=True),
    sa.Column("token_id", sa.Text, sa.ForeignKey("tokens.id", ondelete="CASCADE"), nullable=False),
    sa.Column("expires", UtcTime, nullable=False),
)

webhooks = sa.Table(
    "webhooks",
    metadata,
    sa.Column("token_id", sa.Text, sa.ForeignKey("tokens.id", ondelete="CASCADE"), primary_key=True),
    sa.Column("url", sa.Text, nullable=False),
    sa.Column("secret", sa.Text, nullable=False),
)

# The jobs that each token with a webhook has submitted.
watches = sa.Table(
    "watches",
    metadata,
    sa.Column("job_id", sa.Text, primary_key=True),
    sa.Column("token_id", sa.Text, sa.ForeignKey("webhooks.token_id", ondelete="CASCADE"), primary_key=True),
    # The time of the last end that has had its notice.
    sa.Column("heard", UtcTime, nullable=False),
    # Whether it was submitted after its end, and that submission has had no notice.
    sa.Column("is_owed", sa.Boolean, nullable=False, index=True),
)

notices = sa.Table(
    "notices",
    metadata,
    sa.Column("id", sa.Text, primary_key=True),
    sa.Column("token_id", sa.Text, sa.ForeignKey("webhooks.token_id", ondelete="CASCADE"), nullable=False),
    sa.Column("payload", sa.JSON, nullable=False),
    sa.Column("tries", sa.Integer, nullable=False),
    # Null once it is given up.
    sa.Column("due", UtcTime),
    sa.Column("error", sa.Text),
    sa.Index(None, "token_id", "due"),
)

request_keys = sa.Table(
    "request_keys",
    metadata,
    sa.Column("token_id", sa.Text, sa.ForeignKey("tokens.id", ondelete="CASCADE"), primary_key=True),
    # This and `request` are digests.
    sa.Column("key", sa.Text, primary_key=True),
    sa.Column("request", sa.Text, nullable=False),
    sa.Column("id", sa.Text, nullable=False, unique=True),
    sa.Column("created", UtcTime, nullable=False, index=True),
    sa.Column("held_until", UtcTime, nullable=False),
    sa.Column("reply", sa.Text),
)
