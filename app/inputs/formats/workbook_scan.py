"""A quick pass over each XML part of a workbook, before openpyxl reads it.

openpyxl builds a row whole, however long it is, and when it streams it does not tell of merged
cells, or of formulas that were saved without their values.
"""

import zipfile
from contextlib import suppress
from dataclasses import dataclass, field
from typing import IO, Any
from xml.parsers import expat

from openpyxl.utils import column_index_from_string, get_column_letter
from openpyxl.worksheet.cell_range import CellRange

from meanmap.app.errors import TooLarge
from meanmap.app.inputs.reading import Reading
from meanmap.core.errors import InputError

MAX_ROWS, MAX_COLUMNS = 1_048_576, 16_384  # Excel's own limits
# openpyxl holds all the shared strings, and all the XML from one row or string to the next.
MAX_SHARED_STRINGS = 2_000_000
MAX_SHARED_BYTES = 256 * 2**20
MAX_HELD_ELEMENTS = 250_000
MAX_HELD_BYTES = 32 * 2**20


@dataclass
class Sheet:
    """What the scan of a part found. All is empty for a part that is no sheet."""

    height: int = 0  # the last row and the last column that hold a value
    width: int = 0
    text_size: int = 0
    merged: list[CellRange] = field(default_factory=list)
    formula_without_value: str | None = None  # the first such cell
    formula_of_zero: str | None = None

    def check(self, reading: Reading, is_calculated: bool) -> None:
        """Refuse a sheet that is too large, or whose formulas no spreadsheet has calculated."""
        reading.check_columns(self.width)
        reading.check_bytes(self.text_size + self.height * self.width)
        if cell := self.formula_without_value or (None if is_calculated else self.formula_of_zero):
            detail = f"{cell} is a formula with no value. Open the file in Excel, and save it."
            raise InputError("invalid_workbook", detail)


class ScannedArchive(zipfile.ZipFile):
    """A workbook's zip archive, which scans each part when it is first opened."""

    def __init__(self, file: IO[bytes], reading: Reading) -> None:
        super().__init__(file)
        reading.check_bytes(sum(entry.file_size for entry in self.infolist()))
        self.scans: dict[str, Sheet] = {}
        self.shared_sizes: list[int] = []
        # A program that cannot calculate saves each formula as 0, and sets this.
        self.asks_for_calculation = False

    def open(self, name: Any, *arguments: Any, **options: Any) -> IO[bytes]:
        if name not in self.scans:
            with super().open(name) as part:
                self.scans[name] = _Scan(self, self.getinfo(name).file_size).of(part)
        return super().open(name, *arguments, **options)


class _Scan:
    def __init__(self, archive: ScannedArchive, size: int) -> None:
        self._archive, self._size, self._sheet = archive, size, Sheet()
        self._row = self._column = self._held_elements = self._held_bytes = 0
        self._type, self._has_formula, self._in_value = "n", False, False
        self._text: list[str] = []

    def of(self, part: IO[bytes]) -> Sheet:
        parser = expat.ParserCreate()
        parser.buffer_text = True
        parser.StartElementHandler, parser.EndElementHandler = self._start, self._end
        parser.CharacterDataHandler = self._characters
        parser.StartDoctypeDeclHandler = self._refuse_entities
        with suppress(expat.ExpatError):  # a picture, or damage that openpyxl will meet too
            while block := part.read(2**20):
                self._held_bytes += len(block)
                if self._held_bytes > MAX_HELD_BYTES:
                    raise _too_large("row_too_large", f"a row of over {MAX_HELD_BYTES:,} bytes")
                parser.Parse(block)
        return self._sheet

    def _start(self, tag: str, attributes: dict[str, str]) -> None:
        self._held_elements += 1
        if self._held_elements > MAX_HELD_ELEMENTS:
            raise _too_large("body_too_large", f"over {MAX_HELD_ELEMENTS:,} formats or links")
        match tag.rpartition(":")[2]:
            case "c":
                letters = attributes.get("r", "").rstrip("0123456789")
                self._column = column_index_from_string(letters) if letters else self._column + 1
                if self._column > MAX_COLUMNS or self._held_elements > 8 * MAX_COLUMNS:
                    raise _too_large("too_many_columns", f"over {MAX_COLUMNS:,} cells in a row")
                self._type, self._has_formula, self._text = attributes.get("t", "n"), False, []
            case "v" | "t":
                self._in_value = True
            case "f":
                self._has_formula = True
            case "row":
                self._row = max(int(float(attributes.get("r", 0))), self._row + 1)
                if self._row > MAX_ROWS:
                    raise _too_large("too_many_rows", f"over {MAX_ROWS:,} rows in a sheet")
                self._column = 0
            case "si":
                self._text = []
                if self._size > MAX_SHARED_BYTES or self._archive.shared_sizes[MAX_SHARED_STRINGS:]:
                    raise _too_large("body_too_large", "too much distinct text")
            case "mergeCell":
                self._sheet.merged.append(CellRange(attributes["ref"]))
            case "calcPr":
                self._archive.asks_for_calculation = attributes.get("fullCalcOnLoad") in (
                    "1",
                    "true",
                )

    def _characters(self, text: str) -> None:
        if self._in_value:
            self._text.append(text)

    def _end(self, tag: str) -> None:
        self._in_value = False
        name = tag.rpartition(":")[2]
        if name == "c":
            self._end_cell("".join(self._text).strip())
        elif name in ("row", "si"):
            self._held_elements = self._held_bytes = 0
            if name == "si":
                self._archive.shared_sizes.append(len("".join(self._text).strip()))

    def _end_cell(self, value: str) -> None:
        sheet = self._sheet
        is_shared = value and self._type == "s"
        if size := self._archive.shared_sizes[int(value)] if is_shared else len(value):
            sheet.height, sheet.width = self._row, max(sheet.width, self._column)
            sheet.text_size += size
        if self._has_formula and self._type == "n" and value in ("", "0"):
            cell = f"{get_column_letter(self._column)}{self._row}"
            if value:
                sheet.formula_of_zero = sheet.formula_of_zero or cell
            else:
                sheet.formula_without_value = sheet.formula_without_value or cell

    def _refuse_entities(self, *_: object) -> None:
        raise ValueError("A workbook has no DOCTYPE, whose entities could unpack to anything.")


def _too_large(code: str, what: str) -> TooLarge:
    return TooLarge(code, f"The workbook has {what}. Save the table as CSV, or send less.")
