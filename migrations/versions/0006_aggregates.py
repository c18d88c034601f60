"""Aggregates, their cells, and the versions that were fitted on them."""

import sqlalchemy as sa
from alembic import op

revision = "0006"
down_revision = "0005"

SERIAL = sa.BigInteger().with_variant(sa.Integer(), "sqlite")


def upgrade() -> None:
    op.create_table(
        "aggregate_cells",
        sa.Column("id", SERIAL, primary_key=True),
        sa.Column("model_id", SERIAL, nullable=False),
        sa.Column("format", sa.BigInteger(), nullable=False),
        sa.Column("data", sa.LargeBinary(), nullable=False),
        sa.ForeignKeyConstraint(["model_id"], ["models.id"], ondelete="CASCADE"),
    )
    op.create_index("ix_aggregate_cells_model_id", "aggregate_cells", ["model_id"])
    op.create_table(
        "aggregate_overflow",
        sa.Column("owner_id", SERIAL, primary_key=True),
        sa.Column("number", sa.BigInteger(), primary_key=True),
        sa.Column("data", sa.LargeBinary(), nullable=False),
        sa.ForeignKeyConstraint(["owner_id"], ["aggregate_cells.id"], ondelete="CASCADE"),
    )
    op.create_table(
        "aggregates",
        sa.Column("id", SERIAL, primary_key=True),
        sa.Column("model_id", SERIAL, nullable=False),
        sa.Column("name", sa.Text(), nullable=False),
        sa.Column("key_columns", sa.JSON(none_as_null=True), nullable=False),
        sa.Column("labels", sa.JSON(none_as_null=True), nullable=False),
        sa.Column("bag", sa.Text()),
        sa.Column("noise", sa.Double(), nullable=False),
        sa.Column("is_share", sa.Boolean(), nullable=False),
        sa.Column("cell_count", sa.BigInteger(), nullable=False),
        sa.Column("cells_id", sa.BigInteger(), nullable=False),
        sa.Column("updated_at", sa.DateTime(timezone=True), nullable=False),
        sa.ForeignKeyConstraint(["model_id"], ["models.id"], ondelete="CASCADE"),
        sa.UniqueConstraint("model_id", "name"),
    )
    op.create_table(
        "version_aggregates",
        sa.Column("version_id", sa.Uuid(), primary_key=True),
        sa.Column("name", sa.Text(), primary_key=True),
        sa.Column("cells_id", sa.BigInteger(), nullable=False),
        sa.ForeignKeyConstraint(["version_id"], ["versions.id"], ondelete="CASCADE"),
    )
