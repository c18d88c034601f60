"""Excel workbooks. openpyxl streams a sheet, where quicker readers allot its whole rectangle."""

import warnings
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from typing import IO, Any

from openpyxl.reader.excel import ExcelReader
from openpyxl.worksheet.cell_range import CellRange

from meanmap.app.errors import ApiError
from meanmap.app.inputs.formats.excel_cells import shown
from meanmap.app.inputs.formats.workbook_scan import ScannedArchive, Sheet
from meanmap.app.inputs.layout import grid
from meanmap.app.inputs.layout.records import Record
from meanmap.app.inputs.reading import Reading
from meanmap.core.data.names import respellings
from meanmap.core.data.table import Table
from meanmap.core.errors import InputError, listed, quoted

warnings.filterwarnings("ignore", module="openpyxl")  # of styles and such, which are not read


def read(file: IO[bytes], reading: Reading) -> Iterator[Table]:
    return grid.tables(_records(file, reading), reading, separator=None)


def _records(file: IO[bytes], reading: Reading) -> Iterator[Record]:
    with _unreadable_if_broken(), ScannedArchive(file, reading) as archive:
        reader: Any = ExcelReader(file, read_only=True, data_only=True, keep_links=False)
        reader.archive = archive
        reader.read()
        facts = {sheet: archive.scans[sheet._worksheet_path] for sheet in reader.wb.worksheets}
        sheet = _chosen(facts, reading)
        scan = facts[sheet]
        scan.check(reading, is_calculated=not archive.asks_for_calculation)
        rows = sheet.iter_rows(max_row=scan.height, max_col=scan.width) if scan.width else ()
        records = (Record(line, list(map(shown, row))) for line, row in enumerate(rows, 1))
        size = 0
        for record in _unmerged(records, scan.merged, reading):
            reading.check_row(row_size := sum(map(len, record.cells)))
            reading.check_bytes(size := size + row_size)
            yield record


def _chosen(sheets: dict[Any, Sheet], reading: Reading) -> Any:
    titles = {sheet.title: sheet for sheet in sheets}
    advice = f"Set `{'proportions_sheet' if reading.purpose == 'results' else 'sheet'}` to one of"
    if reading.sheet is not None:
        found = next(iter(respellings(titles, [reading.sheet])), reading.sheet)
        if found not in titles:
            detail = f"There is no sheet {quoted(found)}. {advice} {listed(titles)}."
            raise InputError("unknown_sheet", detail)
        return titles[found]
    visible = [sheet for sheet in sheets if sheet.sheet_state == "visible"]
    filled = [sheet for sheet in visible if sheets[sheet].width]
    if filled[1:]:
        detail = f"The workbook has the sheets {listed(sheet.title for sheet in filled)}."
        raise InputError("unknown_sheet", f"{detail} {advice} them.")
    return (filled or visible)[0]


def _unmerged(
    records: Iterable[Record], merged: Sequence[CellRange], reading: Reading
) -> Iterator[Record]:
    """Give each cell of a merged range its value, but for a title or a note across the sheet."""
    starting = defaultdict(list)
    for area in merged:
        starting[area.min_row].append(area)
    open_areas: dict[int, tuple[CellRange, str]] = {}  # by their first column
    for record in records:
        line, cells, _ = record
        for area in starting.get(line, ()):
            if area.min_col <= len(cells) and (len(record.filled) > 1 or area.size["columns"] == 1):
                open_areas[area.min_col - 1] = area, cells[area.min_col - 1]
        open_areas = {at: found for at, found in open_areas.items() if found[0].max_row >= line}
        if open_areas and any(cells):
            for at, (area, value) in open_areas.items():
                cells[at : area.max_col] = [value] * len(cells[at : area.max_col])
            reading.notes.add("merged_cells", "Gave merged cells their shared value.", [line])
        yield record


@contextmanager
def _unreadable_if_broken() -> Iterator[None]:
    try:
        yield
    except (InputError, ApiError, MemoryError):
        raise
    except Exception:  # a damaged file can raise nearly anything
        detail = "The file is not a workbook that can be read. Save it as .xlsx, with no password."
        raise InputError("invalid_workbook", detail) from None
