"""Tombstones, and what each generated document came of. Earlier purges' events lose their users' names."""

import sqlalchemy as sa
from alembic import op

from semiont_jobs.documents.events import scrubbed_row
from semiont_jobs.documents.rows import insert_missing
from semiont_jobs.documents.tables import project_column, resource_column

revision = "0009"
down_revision = "0008"

_events = sa.table(
    "job_events", *map(sa.column, ("arrival", "job_id", "resource_id", "name")), sa.column("event", sa.JSON)
)
_marks = sa.table(
    "annotations", sa.column("resource_id"), sa.column("job_id"), sa.column("annotation", sa.JSON)
)


def upgrade() -> None:
    op.create_table(
        "deletions",
        sa.Column("id", sa.Text, primary_key=True),
        project_column(),
        sa.Column("stage", sa.Text, nullable=False, index=True),
        sa.Column("at", sa.DateTime(timezone=True), nullable=False),
        sa.Column("maker", sa.Text),
    )
    origins = op.create_table(
        "origins",
        resource_column(primary_key=True),
        sa.Column("source_id", sa.Text, primary_key=True, index=True),
        sa.Column("maker", sa.Text, nullable=False),
    )
    connection = op.get_bind()
    for row in connection.execute(sa.select(_events).filter_by(resource_id=None)).all():
        if row.event.get("resourceId"):
            connection.execute(
                _events.update().filter_by(arrival=row.arrival).values(scrubbed_row(row.event))
            )
    known = {*connection.scalars(sa.text("SELECT id FROM resources"))}
    ends = sa.select(_events.c.event).filter_by(name="job:complete")
    for event in connection.scalars(
        ends.where(sa.cast(_events.c.event, sa.Text).like('%"generation"%'))
    ).all():
        if (
            event.get("jobType") == "generation"
            and (made := event.get("result", {}).get("resourceId")) in known
        ):
            citations = sa.select(_marks.c.annotation).filter_by(resource_id=made, job_id=event["jobId"])
            cited = [one["body"]["source"] for one in connection.scalars(citations) if isinstance(one, dict)]
            own = {"resource_id": made, "maker": event["jobId"]}
            sources = {event.get("resourceId") or "", *cited}
            insert_missing(connection, origins, [own | {"source_id": one} for one in sources])
