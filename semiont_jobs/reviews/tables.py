"""The tables of reviews, and of what each export held."""

import sqlalchemy as sa

from semiont_jobs.documents.tables import SERIAL, metadata, project_column, resource_column

reviews = sa.Table(
    "reviews",
    metadata,
    sa.Column("serial", SERIAL, primary_key=True),
    sa.Column("id", sa.Text, nullable=False, unique=True),
    project_column(nullable=False, index=True),
    # Null for a review of the whole project, such as a merge.
    resource_column(index=True),
    sa.Column("action", sa.Text, nullable=False),
    sa.Column("part_of", sa.Text, index=True),
    sa.Column("is_undone", sa.Boolean, nullable=False),
    sa.Column("review", sa.JSON, nullable=False),
)

# The marks of one document in an export, by which an import knows what a person removed.
exports = sa.Table(
    "exports",
    metadata,
    sa.Column("id", sa.Text, primary_key=True),
    resource_column(nullable=False, index=True),
    sa.Column("held", sa.JSON, nullable=False),
)

# A cache. A row counts only while its stamp is that of the document's reviews and results.
progress = sa.Table(
    "review_progress",
    metadata,
    resource_column(primary_key=True),
    sa.Column("stamp", sa.Text, nullable=False),
    sa.Column("progress", sa.JSON, nullable=False),
)


def erase_project(connection: sa.Connection, project: str) -> None:
    """Delete what is left of a project's reviews once its resources are gone."""
    connection.execute(reviews.delete().filter_by(project=project))
