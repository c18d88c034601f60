"""The counts that a bag's proportions were sent as."""

import sqlalchemy as sa
from alembic import op

revision = "0003"
down_revision = "0002"


def upgrade() -> None:
    for table in ("bags", "version_bags"):
        op.add_column(table, sa.Column("counts", sa.JSON(none_as_null=True)))
