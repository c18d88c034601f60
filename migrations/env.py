"""Alembic's entry point. The caller brings the connection and owns its transaction."""

from alembic import context

context.configure(
    connection=context.config.attributes["connection"],
    target_metadata=context.config.attributes["metadata"],  # for its names of constraints
    version_table=context.config.attributes["version_table"],
    transactional_ddl=True,
)
context.run_migrations()
