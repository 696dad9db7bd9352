"""The table of trained models."""

import sqlalchemy as sa

from semiont_jobs.documents.tables import UtcTime, metadata, project_column

# A row for each version. A deleted one keeps its key alone, so that its number is not given again.
trained_models = sa.Table(
    "trained_models",
    metadata,
    project_column(primary_key=True),
    sa.Column("name", sa.Text, primary_key=True),
    sa.Column("version", sa.Integer, primary_key=True),
    sa.Column("created", UtcTime),
    # Digests: of the job that made it, of what it was taught, and of `data`.
    sa.Column("maker", sa.Text),
    sa.Column("stamp", sa.Text),
    sa.Column("digest", sa.Text),
    sa.Column("result", sa.JSON(none_as_null=True)),
    # A digest of each text that it learned from.
    sa.Column("texts", sa.JSON(none_as_null=True)),
    sa.Column("data", sa.LargeBinary),
)

PURGED = ""
"""The name of the row that has a purged project's highest number. Other projects may have kept answers."""


def erase_project(connection: sa.Connection, project: str) -> None:
    highest = connection.scalar(sa.select(sa.func.max(trained_models.c.version)).filter_by(project=project))
    if highest:
        connection.execute(trained_models.delete().filter_by(project=project))
        connection.execute(trained_models.insert().values(project=project, name=PURGED, version=highest))
