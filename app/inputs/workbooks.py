"""Excel workbooks. openpyxl streams a sheet, where quicker readers allot its whole rectangle."""

import warnings
import zipfile
from collections.abc import Iterator
from contextlib import closing, contextmanager
from datetime import datetime
from decimal import Decimal
from functools import partial
from itertools import chain, islice
from typing import IO, Any

from meanmap.app.errors import Refusal
from meanmap.app.inputs import conventions, grid
from meanmap.app.inputs.grid import Record
from meanmap.app.inputs.reading import Reading
from meanmap.core.errors import InputError, listed, quoted
from meanmap.core.features import dates
from meanmap.core.features.names import respellings
from meanmap.core.features.table import Table

warnings.filterwarnings("ignore", module="openpyxl")  # of styles and such, which are not read

Row = tuple[Any, ...]  # of openpyxl's cells


def read(file: IO[bytes], reading: Reading) -> Iterator[Table]:
    import openpyxl  # slow to load, and seldom needed

    with _unreadable_if_broken():
        with zipfile.ZipFile(file) as archive:
            reading.check_bytes(sum(entry.file_size for entry in archive.infolist()))
        opened = partial(openpyxl.load_workbook, file, read_only=True)
        with closing(opened(data_only=True)) as values, closing(opened()) as formulas:
            sheet = _sheet(values, reading)
            rows = _calculated(_rows(sheet), _rows(formulas[sheet.title]))
            tables = grid.tables(_padded(_records(rows, reading)), reading)
            yield from conventions.settled(tables, reading, separator="")


def _calculated(rows: Iterator[Row], formulas: Iterator[Row]) -> Iterator[Row]:
    """A program that is no spreadsheet saves formulas without their values.

    openpyxl shows a cell's value or its formula, so a second reader follows where a cell is blank.
    """
    behind = 0
    for row in rows:
        blanks = [at for at, cell in enumerate(row) if _is_saved_blank(cell)]
        if blanks:
            as_formulas, behind = next(islice(formulas, behind, None)), 0
            for cell in (as_formulas[at] for at in blanks if as_formulas[at].data_type == "f"):
                detail = f"{cell.coordinate} is a formula with no value. Save it from Excel."
                raise InputError("invalid_workbook", detail)
        else:
            behind += 1
        yield row


def _is_saved_blank(cell: Any) -> bool:
    """One that the file does not hold at all has no coordinate."""
    return cell.value is None and cell.data_type == "n" and hasattr(cell, "coordinate")


def _sheet(workbook: Any, reading: Reading) -> Any:
    sheets = {sheet.title: sheet for sheet in workbook.worksheets}
    mend = f"Set `{reading.sheet_option}` to one of"
    if reading.sheet is not None:
        found = next(iter(respellings(sheets, [reading.sheet])), reading.sheet)
        if found not in sheets:
            detail = f"There is no sheet {quoted(found)}. {mend} {listed(sheets)}."
            raise InputError("unknown_sheet", detail)
        return sheets[found]
    shown = [name for name, sheet in sheets.items() if sheet.sheet_state == "visible"]
    filled = [
        name
        for name in shown
        if any(cells for _, cells, _ in _records(_rows(sheets[name]), reading))
    ]
    if filled[1:]:
        detail = f"The workbook has the sheets {listed(filled)}. {mend} them."
        raise InputError("unknown_sheet", detail)
    return sheets[(filled or shown)[0]]


def _rows(sheet: Any) -> Iterator[Row]:
    sheet.reset_dimensions()  # some writers state them wrongly
    yield from sheet.iter_rows()


def _records(rows: Iterator[Row], reading: Reading) -> Iterator[Record]:
    cell_count = 0
    for line, values in enumerate(rows, 1):
        reading.check_bytes(cell_count := cell_count + len(values) + 1)
        cells = [_text(value) for value in values]
        while cells and not cells[-1].strip():
            cells.pop()
        yield Record(line, cells)


def _padded(records: Iterator[Record]) -> Iterator[Record]:
    """A sheet leaves out the empty cells at a row's end."""
    preview: list[Record] = []
    filled = 0
    while filled < grid.PREVIEW and (record := next(records, None)):
        if record.cells or (preview and preview[-1].cells):
            preview.append(record)
        filled += bool(record.cells)
    width = max((len(record.cells) for record in preview), default=0)
    for line, cells, _ in chain(preview, records):
        yield Record(line, cells + [""] * (width - len(cells)))


def _text(cell: Any) -> str:
    if isinstance(value := cell.value, datetime):
        return dates.in_iso(value)
    if type(value) in (int, float) and cell.number_format.endswith("%"):
        return f"{Decimal(str(value)).scaleb(2):f}%"  # as it is shown, and as CSV would have it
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
