"""Excel workbooks. openpyxl streams a sheet, where quicker readers allot its whole rectangle."""

import warnings
import zipfile
from collections.abc import Iterator
from contextlib import closing, contextmanager
from datetime import datetime
from itertools import chain, islice
from typing import IO, Any

from meanmap.app.errors import Refusal
from meanmap.app.inputs import conventions, grid
from meanmap.app.inputs.grid import Record
from meanmap.app.inputs.reading import Reading
from meanmap.core.errors import InputError, listed, quoted
from meanmap.core.features.table import Table, respellings

warnings.filterwarnings("ignore", module="openpyxl")  # of styles and such, which are not read


def read(file: IO[bytes], reading: Reading) -> Iterator[Table]:
    import openpyxl  # slow to load, and seldom needed

    with _unreadable_if_broken():
        with zipfile.ZipFile(file) as archive:
            reading.check_bytes(sum(entry.file_size for entry in archive.infolist()))
        with closing(openpyxl.load_workbook(file, read_only=True, data_only=True)) as workbook:
            tables = grid.tables(_padded(_records(_sheet(workbook, reading), reading)), reading)
            yield from conventions.settled(tables, reading, separator="")


def _sheet(workbook: Any, reading: Reading) -> Any:
    sheets = {sheet.title: sheet for sheet in workbook.worksheets}
    if reading.sheet is not None:
        found = next(iter(respellings(sheets, [reading.sheet])), reading.sheet)
        if found not in sheets:
            detail = f"There is no sheet {quoted(found)}. Set `sheet` to one of {listed(sheets)}."
            raise InputError("unknown_sheet", detail)
        return sheets[found]
    shown = [name for name, sheet in sheets.items() if sheet.sheet_state == "visible"]
    filled = [name for name in shown if next(_records(sheets[name], reading), None)]
    if filled[1:]:
        detail = f"The workbook has the sheets {listed(filled)}. Set `sheet` to one of them."
        raise InputError("unknown_sheet", detail)
    return sheets[(filled or shown)[0]]


def _records(sheet: Any, reading: Reading) -> Iterator[Record]:
    sheet.reset_dimensions()  # some writers state them wrongly
    cell_count = 0
    for line, values in enumerate(sheet.iter_rows(values_only=True), 1):
        reading.check_bytes(cell_count := cell_count + len(values) + 1)
        cells = [_text(value) for value in values]
        while cells and not cells[-1].strip():
            cells.pop()
        if cells:
            yield Record(line, cells)


def _padded(records: Iterator[Record]) -> Iterator[Record]:
    """A sheet leaves out the empty cells at a row's end."""
    preview = list(islice(records, grid.PREVIEW))
    width = max((len(record.cells) for record in preview), default=0)
    for line, cells in chain(preview, records):
        yield Record(line, cells + [""] * (width - len(cells)))


def _text(value: object) -> str:
    if isinstance(value, datetime):
        return value.isoformat(" ").removesuffix(" 00:00:00")
    if isinstance(value, float) and len(str(value).partition(".")[2]) == 3:
        return f"{value}0"  # so that 1.234 cannot be taken for a thousand and more
    return "" if value is None else str(value)


@contextmanager
def _unreadable_if_broken() -> Iterator[None]:
    try:
        yield
    except (InputError, Refusal):
        raise
    except Exception:  # a damaged file can raise nearly anything
        detail = "The file is not a workbook that can be read. Save it as .xlsx, with no password."
        raise InputError("invalid_workbook", detail) from None
