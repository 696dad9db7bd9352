"""The tables of each document's mentions and each project's entities."""

import sqlalchemy as sa

from semiont_jobs.documents.tables import metadata, project_column, resource_column

# These two hold only what can be made again. The stamp is a digest of what a list was made of.
mention_lists = sa.Table(
    "mention_lists",
    metadata,
    resource_column(primary_key=True),
    sa.Column("stamp", sa.Text, nullable=False),
    sa.Column("mentions", sa.LargeBinary, nullable=False),
)

entity_lists = sa.Table(
    "entity_lists",
    metadata,
    project_column(primary_key=True),
    sa.Column("stamp", sa.Text, nullable=False),
    sa.Column("entities", sa.LargeBinary, nullable=False),
    sa.Column("members", sa.LargeBinary, nullable=False),
)


def erase_project(connection: sa.Connection, project: str) -> None:
    """Delete what is left of a project's entities once its resources are gone."""
    connection.execute(entity_lists.delete().filter_by(project=project))
