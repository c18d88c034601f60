"""Tables in the forms that people save them in."""

import io
import json
import zipfile
from dataclasses import replace

import openpyxl
import polars as pl
import xlsxwriter

from meanmap.app import media_types
from meanmap.app.inputs.body import Body
from meanmap.app.inputs.notes import Notes
from meanmap.app.inputs.reading import Reading
from meanmap.app.settings import Limits
from meanmap.core.data.cells import as_list
from meanmap.core.data.table import Table
from tests.support.data import as_csv

READING = Reading(Limits(), max_bytes=10**8, max_rows=10**6)


def read(data, content_type=media_types.CSV, **how):
    body = Body(io.BytesIO(data), len(data), content_type)
    table = Table.concat(list(body.tables(replace(READING, **{"notes": Notes(), **how}))))
    return {name: list(as_list(column)) for name, column in table.columns.items()}


def workbook(**sheets):
    book = openpyxl.Workbook()
    for name, lines in sheets.items():
        sheet = book.create_sheet(name)
        for line in lines:
            sheet.append(line)
    book.save(file := io.BytesIO())
    return file.getvalue()


def xlsx(rows, change=lambda book, sheet: None):
    """With shared strings and cached formulas, as Excel saves them."""
    with xlsxwriter.Workbook(file := io.BytesIO(), {"in_memory": True}) as book:
        sheet = book.add_worksheet()
        for number, row in enumerate(rows):
            sheet.write_row(number, 0, row)
        change(book, sheet)
    return file.getvalue()


def parquet(rows):
    pl.DataFrame(rows).write_parquet(file := io.BytesIO())
    return file.getvalue()


def zipped(files, method=zipfile.ZIP_DEFLATED):
    with zipfile.ZipFile(file := io.BytesIO(), "w", method) as archive:
        for name, data in files.items():
            archive.writestr(name, data)
    return file.getvalue()


def every_form(rows):
    text = as_csv(rows)
    return {
        media_types.JSON: json.dumps({"rows": rows}).encode(),
        media_types.JSON_LINES: "".join(json.dumps(row) + "\n" for row in rows).encode(),
        media_types.CSV: ("Export\n\n" + text.replace(",", ";").replace(".", ",")).encode(),
        media_types.TSV: text.replace(",", "\t").encode("utf-16"),
        media_types.PARQUET: parquet(rows),
        media_types.XLSX: workbook(rows=[list(rows[0]), *(list(row.values()) for row in rows)]),
    }


def lines(text):
    """A small file, written on one line with ` / ` for its line ends."""
    return text.replace(" / ", "\n") + "\n"


def noted(reply, code="skipped_lines"):
    """The lines that a reply's notes of this code name."""
    return sorted(line for note in reply["notes"] if note["code"] == code for line in note["lines"])


def said(reply):
    return " ".join(note["message"] for note in reply["notes"])
