"""Cuts a block of lines into cells at once, with polars, if each line is plainly one whole row.

polars is lenient where `csv_records` is strict, so it gets only text that both read alike.
"""

from collections import deque
from collections.abc import Callable, Iterator
from itertools import chain

import polars as pl

from meanmap.app.inputs.layout.records import row_size
from meanmap.app.inputs.reading import in_parts

MAX_REFUSALS = 3  # of blocks in a row, after which the file is taken for one that is not plain

# A cell is quoted whole and within its line, or has no quotation mark and no space in front.
_CELL = r'"(?:[^"\r\n]|"")*"|[^ "SEP\r\n][^"SEP\r\n]*'
_PLAIN_LINES = rf"\A(?:(?:{_CELL})?(?:SEP|\r?\n))*\z"
_END = "\0"  # a further cell on each line, since polars pads a short row without a word


class BlockReader:
    """A file's lines, which can be taken one by one, with their numbers, or a block at a time."""

    def __init__(self, lines: Iterator[str], separator: str) -> None:
        self._lines, self._separator = lines, separator
        self._put_back: deque[str] = deque()
        self._refusals = 0
        self.last_line = 0
        self.row_count = 0

    def __iter__(self) -> Iterator[tuple[int, str]]:
        while line := self._put_back.popleft() if self._put_back else next(self._lines, ""):
            self.last_line += 1
            yield self.last_line, line

    def take(self, width: int, is_usable: Callable[[pl.DataFrame], bool]) -> pl.DataFrame | None:
        """Return the next part's rows, or else None, which leaves its lines unread."""
        if self._refusals == MAX_REFUSALS:
            return None
        beside_line = row_size(-width, width)  # less its separators and its end
        unread = chain((self._put_back.popleft() for _ in range(len(self._put_back))), self._lines)
        lines = next(in_parts(unread, lambda line: len(line) + beside_line), [])
        rows = _parsed("".join(lines), self._separator, width) if lines else None
        if rows is None or len(rows) != len(lines) or not is_usable(rows):
            self._put_back.extendleft(reversed(lines))
            self._refusals += 1
            return None
        self._refusals = 0
        self.last_line += len(rows)
        self.row_count += len(rows)
        return rows


def _parsed(text: str, separator: str, width: int) -> pl.DataFrame | None:
    """Return the lines' cells as text, if the lines are plain and each has `width` cells."""
    text = text if text.endswith("\n") else text + "\n"
    if not _is_plain(text, separator):
        return None
    # Under a header, no first cell is taken for a byte-order mark or the start of packed data.
    header = separator.join(map(str, range(width + 1)))
    body = text.replace("\r", "").replace("\n", f"{separator}{_END}\n")
    try:
        rows = pl.read_csv(
            f"{header}\n{body}".encode(),
            separator=separator,
            infer_schema=False,
            empty_string_is_null=False,
        )
    except pl.exceptions.ComputeError:  # a row is too long
        return None
    return rows if rows.drop_in_place(str(width)).eq_missing(_END).all() else None


def _is_plain(text: str, separator: str) -> bool:
    if _END in text:
        return False
    if not any(sign in text for sign in '" \r'):  # which is found far sooner than a match
        return True
    pattern = _PLAIN_LINES.replace("SEP", rf"\x{ord(separator):02x}")
    return bool(pl.Series([text]).str.contains(pattern).item())
