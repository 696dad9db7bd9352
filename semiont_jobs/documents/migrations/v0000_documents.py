"""Projects, resources and their contents, annotations, kept answers, and job events.

This is the first half of the released revision 0001. No database stays at 0000: an upgrade is all or none.
"""

import sqlalchemy as sa
from alembic import op

revision = "0000"
down_revision = None


def upgrade() -> None:
    serial = sa.BigInteger().with_variant(sa.Integer(), "sqlite")
    op.create_table(
        "projects",
        sa.Column("name", sa.LargeBinary, nullable=False),
        sa.Column("created", sa.DateTime(timezone=True), nullable=False),
        sa.Column("embedder", sa.Text),
        sa.Column("expires_at", sa.DateTime(timezone=True)),
        sa.Column("extends_by", sa.Float),
        sa.Column("purge_began", sa.DateTime(timezone=True)),
        sa.Column("purge_ended", sa.DateTime(timezone=True)),
        sa.PrimaryKeyConstraint("name", name="pk_projects"),
    )
    op.create_table(
        "resources",
        sa.Column("id", sa.Text, nullable=False),
        sa.Column("project", sa.LargeBinary, nullable=False),
        sa.Column("name", sa.LargeBinary, nullable=False),
        sa.Column("name_digest", sa.Text, nullable=False),
        sa.Column("media_type", sa.Text, nullable=False),
        sa.Column("size", sa.BigInteger, nullable=False),
        sa.Column("created", sa.DateTime(timezone=True), nullable=False),
        sa.Column("superseded_by", sa.Text),
        sa.Column("stage", sa.Text, nullable=False, server_default="Uploaded"),
        sa.Column("last_error", sa.Text),
        sa.Column("withheld", sa.Text),
        sa.Column("is_searched", sa.Boolean, nullable=False, server_default=sa.false()),
        sa.PrimaryKeyConstraint("id", name="pk_resources"),
        sa.ForeignKeyConstraint(["project"], ["projects.name"], name="fk_resources_project"),
    )
    op.create_index("ix_resources_project", "resources", ["project", "name_digest"])
    op.create_table(
        "contents",
        sa.Column("resource_id", sa.Text, nullable=False),
        sa.Column("data", sa.LargeBinary, nullable=False),
        sa.PrimaryKeyConstraint("resource_id", name="pk_contents"),
        sa.ForeignKeyConstraint(
            ["resource_id"], ["resources.id"], name="fk_contents_resource_id", ondelete="CASCADE"
        ),
    )
    op.create_table(
        "parsed",
        sa.Column("resource_id", sa.Text, nullable=False),
        sa.Column("text", sa.LargeBinary, nullable=False),
        sa.Column("layout", sa.LargeBinary),
        sa.PrimaryKeyConstraint("resource_id", name="pk_parsed"),
        sa.ForeignKeyConstraint(
            ["resource_id"], ["resources.id"], name="fk_parsed_resource_id", ondelete="CASCADE"
        ),
    )
    op.create_table(
        "annotations",
        sa.Column("arrival", serial, nullable=False),
        sa.Column("resource_id", sa.Text, nullable=False),
        sa.Column("job_id", sa.Text, nullable=False),
        sa.Column("id", sa.Text, nullable=False),
        sa.Column("span_start", sa.Integer, nullable=False),
        sa.Column("span_end", sa.Integer, nullable=False),
        sa.Column("annotation", sa.JSON, nullable=False),
        sa.PrimaryKeyConstraint("arrival", name="pk_annotations"),
        sa.ForeignKeyConstraint(
            ["resource_id"], ["resources.id"], name="fk_annotations_resource_id", ondelete="CASCADE"
        ),
        sa.UniqueConstraint("resource_id", "job_id", "id", name="uq_annotations_resource_id"),
    )
    op.create_table(
        "job_events",
        sa.Column("arrival", serial, nullable=False),
        sa.Column("id", sa.Text, nullable=False),
        sa.Column("job_id", sa.Text, nullable=False),
        sa.Column("resource_id", sa.Text),
        sa.Column("name", sa.Text, nullable=False),
        sa.Column("event", sa.JSON, nullable=False),
        sa.PrimaryKeyConstraint("arrival", name="pk_job_events"),
        sa.UniqueConstraint("id", name="uq_job_events_id"),
    )
    op.create_index("ix_job_events_job_id", "job_events", ["job_id"])
    op.create_index("ix_job_events_resource_id", "job_events", ["resource_id"])
    op.create_table(
        "answers",
        sa.Column("id", serial, nullable=False),
        *(
            sa.Column(name, sa.Text, nullable=False)
            for name in ("resource_id", "question", "piece", "answer")
        ),
        *(sa.Column(name, sa.Integer, nullable=False) for name in ("span_start", "span_end")),
        sa.Column("written", sa.BigInteger, nullable=False),
        sa.PrimaryKeyConstraint("id", name="pk_answers"),
        sa.ForeignKeyConstraint(
            ["resource_id"], ["resources.id"], name="fk_answers_resource_id", ondelete="CASCADE"
        ),
    )
    for column in ("resource_id", "piece", "written"):
        op.create_index(f"ix_answers_{column}", "answers", [column])
