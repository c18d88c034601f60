"""What a reader is told beside the bytes, and the limits that it keeps."""

from collections.abc import Callable, Collection, Iterable, Iterator, Sized
from dataclasses import dataclass
from typing import AnyStr, Literal, TypeVar

from meanmap.app.errors import TooLarge
from meanmap.app.settings import Limits
from meanmap.core.features.dates import Order
from meanmap.core.features.table import Table

Item = TypeVar("Item")
Mark = Literal["point", "comma"]

BYTES_PER_PART = 4 * 2**20


@dataclass(frozen=True)
class Reading:
    limits: Limits
    most_bytes: int  # unpacked
    most_rows: int
    sheet: str | None = None
    decimal: Mark | None = None
    dates: Order | None = None
    needed: Collection[str] | None = None  # other columns may go unread
    verbatim: Collection[str] = ()  # columns that are names, however much they look like numbers
    sheet_option: str = "sheet"  # for messages

    def check_bytes(self, size: int) -> None:
        check_size(size, self.most_bytes)

    def check_rows(self, count: int) -> None:
        if count > self.most_rows:
            detail = f"There are more rows than the limit of {self.most_rows:,}. Send fewer."
            raise TooLarge("too_many_rows", detail)

    def check_columns(self, columns: Sized) -> None:
        if len(columns) > (most := self.limits.max_columns):
            detail = f"There are {len(columns):,} columns, and the limit is {most:,}. Drop some."
            raise TooLarge("too_many_columns", detail)

    def check_row(self, size: int) -> None:
        if size > (most := self.limits.max_row_bytes):
            detail = f"A row or message is over the limit of {most:,} bytes. Shorten it."
            raise TooLarge("row_too_large", detail)

    def limited(self, tables: Iterable[Table]) -> Iterator[Table]:
        row_count = 0
        for table in tables:
            self.check_columns(table.columns)
            self.check_rows(row_count := row_count + len(table))
            yield table

    def lines(self, readline: Callable[[int], AnyStr]) -> Iterator[AnyStr]:
        """A file without line ends is never held whole."""
        most = self.limits.max_row_bytes
        while line := readline(most + 1):
            if len(line) > most:
                self.check_row(len(line))
            yield line


def check_size(size: int, limit: int) -> None:
    if size > limit:
        detail = f"The body is over the limit of {limit:,} bytes, unpacked. Send it in parts."
        raise TooLarge("body_too_large", detail)


def in_parts(items: Iterable[Item], size: Callable[[Item], int]) -> Iterator[list[Item]]:
    part: list[Item] = []
    total = 0
    for item in items:
        part.append(item)
        if (total := total + size(item)) >= BYTES_PER_PART:
            yield part
            part, total = [], 0
    if part:
        yield part
