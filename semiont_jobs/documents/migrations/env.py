"""Alembic runs this file, inside the transaction that `schema.upgrade` holds."""

from alembic import context

from semiont_jobs.documents.schema import VERSION_TABLE

context.configure(connection=context.config.attributes["connection"], version_table=VERSION_TABLE)
context.run_migrations()
