"""What a reader is told beside the bytes, and the limits that it keeps."""

from collections.abc import Callable, Collection, Iterable, Iterator
from dataclasses import dataclass, field
from typing import AnyStr, Literal, TypeVar

from meanmap.app.errors import TooLarge
from meanmap.app.inputs.notes import Notes
from meanmap.app.settings import Limits
from meanmap.core.data.dates import Order
from meanmap.core.data.table import Table
from meanmap.core.errors import InputError

Item = TypeVar("Item")
Mark = Literal["point", "comma"]

BYTES_PER_PART = 4 * 2**20
BYTES_PER_CELL = 8  # beside its text, when parts are measured


@dataclass(frozen=True)
class Reading:
    """The options for reading one file, and the notes that its reader takes."""

    limits: Limits
    max_bytes: int  # unpacked
    max_rows: int
    sheet: str | None = None
    decimal: Mark | None = None
    dates: Order | None = None
    charset: str | None = None
    expected: Collection[str] = ()  # columns that the caller knows of, which show the header
    optional: Collection[str] = ()  # columns that are read too, if the rows have them
    verbatim: Collection[str] = ()  # columns that are names, however much they look like numbers
    purpose: Literal["upload", "prediction", "results"] = "upload"
    counts: bool = False  # whether the numbers should be whole
    count_columns: Collection[str] = ()  # or only those of these columns, and of their total
    has_marks: bool = False  # whether even most of a column's figures may be `*` or `<5`
    keeps_file_names: bool = False  # of images, as a second column
    notes: Notes = field(default_factory=Notes)
    # By line, for a caller that deals with them. Each then keeps its place among the rows.
    bad_rows: dict[int, InputError] | None = None
    keeps_going: bool = False  # whether that caller will use the other rows
    figure_columns: Collection[str] = ()  # that hold numbers or dates, whatever bad rows have there

    def reject(self, line: int, error: InputError) -> None:
        """Raise what is wrong with a row, unless bad rows are being collected."""
        if self.bad_rows is None:
            raise error from None
        self.bad_rows.setdefault(line, error.with_traceback(None))

    @property
    def needed(self) -> Collection[str] | None:
        """The columns to read, where others may go unread."""
        return [*self.expected, *self.optional] if self.purpose == "prediction" else None

    @property
    def max_table_row_bytes(self) -> int:
        return min(self.limits.max_row_bytes, self.limits.max_table_row_bytes)

    def check_bytes(self, size: int) -> None:
        check_size(size, self.max_bytes)

    def check_rows(self, count: int) -> None:
        if count > self.max_rows:
            detail = f"There are more rows than the limit of {self.max_rows:,}. Send fewer."
            raise TooLarge("too_many_rows", detail)

    def check_columns(self, count: int) -> None:
        if count > (limit := self.limits.max_columns):
            detail = f"There are {count:,} columns or more, and the limit is {limit:,}. Drop some."
            raise TooLarge("too_many_columns", detail)

    def check_row(self, size: int, advice: str = "Shorten it.") -> None:
        _check_row(size, self.max_table_row_bytes, advice)

    def check_message(self, size: int) -> None:
        _check_row(size, self.limits.max_row_bytes, "Shorten it.")

    def check_image(self, size: int, subject: str) -> None:
        if size > (limit := self.limits.max_row_bytes):
            detail = f"{subject} is over the limit of {limit:,} bytes. Scale it down."
            raise TooLarge("row_too_large", detail)

    def limited(self, tables: Iterable[Table]) -> Iterator[Table]:
        row_count = 0
        for table in tables:
            self.check_columns(len(table.columns))
            self.check_rows(row_count := row_count + len(table))
            yield table

    def lines(self, readline: Callable[[int], AnyStr]) -> Iterator[AnyStr]:
        """Yield a file's lines. One without line ends is never held whole."""
        limit = self.max_table_row_bytes
        while line := readline(limit + 1):
            if len(line) > limit:
                self.check_row(len(line))
            yield line


def check_size(size: int, limit: int) -> None:
    if size > limit:
        detail = f"The body is over the limit of {limit:,} bytes, unpacked. Send it in parts."
        raise TooLarge("body_too_large", detail)


def _check_row(size: int, limit: int, advice: str) -> None:
    if size > limit:
        detail = f"A row or message is over the limit of {limit:,} bytes. {advice}"
        raise TooLarge("row_too_large", detail)


def in_parts(items: Iterable[Item], size: Callable[[Item], int]) -> Iterator[list[Item]]:
    """Group items into lists of about `BYTES_PER_PART`, by their `size`."""
    part: list[Item] = []
    total = 0
    for item in items:
        part.append(item)
        if (total := total + size(item)) >= BYTES_PER_PART:
            yield part
            part, total = [], 0
    if part:
        yield part
