"""Alembic's entry point. The caller supplies the connection, and commits."""

from alembic import context

from gridpatrol.storage.schema import metadata

context.configure(context.config.attributes["connection"], target_metadata=metadata, render_as_batch=True)
context.run_migrations()
