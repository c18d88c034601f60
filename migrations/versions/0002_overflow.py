"""Overflow tables for long values, and the mend of those that Postgres holds but cannot return."""

from typing import Any

import sqlalchemy as sa
from alembic import op

from meanmap.app.store import blobs

revision = "0002"
down_revision = "0001"

SERIAL = sa.BigInteger().with_variant(sa.Integer(), "sqlite")


def upgrade() -> None:
    blob_columns: list[tuple[str, str, str, sa.types.TypeEngine[Any]]] = [
        ("chunks", "data", "chunk_overflow", SERIAL),
        ("versions", "model_file", "version_overflow", sa.Uuid()),
    ]
    for table, column, overflow, id_type in blob_columns:
        op.create_table(
            overflow,
            sa.Column("owner_id", id_type, nullable=False),
            sa.Column("number", sa.BigInteger(), nullable=False),
            sa.Column("data", sa.LargeBinary(), nullable=False),
            sa.ForeignKeyConstraint(["owner_id"], [f"{table}.id"], ondelete="CASCADE"),
            sa.PrimaryKeyConstraint("owner_id", "number"),
        )
        if op.get_bind().dialect.name == "postgresql":  # SQLite returns whatever it has accepted
            _split(table, column, overflow, blobs.MAX_VALUE_BYTES)


def _split(table: str, column: str, overflow: str, size: int) -> None:
    """Cut long values into pieces inside the database, since they cannot leave it whole."""
    op.execute(
        f"INSERT INTO {overflow} SELECT id, n, substr({column}, n * {size} + 1, {size}) "
        f"FROM {table}, generate_series(1, (length({column}) - 1) / {size}) AS n"
    )
    op.execute(
        f"UPDATE {table} SET {column} = substr({column}, 1, {size}) WHERE length({column}) > {size}"
    )
