"""The kinds of columns that a model's uploads declared."""

import sqlalchemy as sa
from alembic import op

revision = "0005"
down_revision = "0004"


def upgrade() -> None:
    op.add_column("models", sa.Column("declared_kinds", sa.JSON(none_as_null=True)))
