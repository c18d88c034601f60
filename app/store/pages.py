"""Lists that come a page at a time, by key, so that a write between pages shifts nothing."""

from dataclasses import dataclass
from typing import Generic, TypeVar

import sqlalchemy as sa
from sqlalchemy.orm import InstrumentedAttribute, Session

Row = TypeVar("Row")


@dataclass(frozen=True)
class Page(Generic[Row]):
    rows: list[Row]
    next_cursor: str | None


@dataclass(frozen=True)
class Paging:
    limit: int
    after: int = 0

    def of(
        self, session: Session, query: sa.Select[Row], key: InstrumentedAttribute[int]
    ) -> Page[Row]:
        query = query.where(key > self.after).order_by(key).limit(self.limit + 1)
        rows = list(session.scalars(query))
        if len(rows) <= self.limit:
            return Page(rows, None)
        return Page(rows[:-1], str(getattr(rows[-2], key.key)))
