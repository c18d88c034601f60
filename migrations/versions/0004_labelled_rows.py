"""Bags' roles, the keys of feedback rows, and why a version was not activated."""

import sqlalchemy as sa
from alembic import op

revision = "0004"
down_revision = "0003"

SERIAL = sa.BigInteger().with_variant(sa.Integer(), "sqlite")


def upgrade() -> None:
    for table in ("bags", "version_bags"):
        op.add_column(table, sa.Column("role", sa.Text(), nullable=False, server_default="train"))
    op.add_column(
        "bags", sa.Column("has_keys", sa.Boolean(), nullable=False, server_default=sa.false())
    )
    op.add_column("chunks", sa.Column("retired", sa.BigInteger()))
    op.add_column("versions", sa.Column("held_back", sa.JSON(none_as_null=True)))
    op.create_table(
        "feedback_keys",
        sa.Column("chunk_id", SERIAL, nullable=False),
        sa.Column("position", sa.BigInteger(), nullable=False),
        sa.Column("bag_id", SERIAL, nullable=False),
        sa.Column("key", sa.BigInteger(), nullable=False),
        sa.ForeignKeyConstraint(["chunk_id"], ["chunks.id"], ondelete="CASCADE"),
        sa.ForeignKeyConstraint(["bag_id"], ["bags.id"], ondelete="CASCADE"),
        sa.PrimaryKeyConstraint("chunk_id", "position"),
    )
    op.create_index("ix_feedback_keys_bag_id_key", "feedback_keys", ["bag_id", "key"])
