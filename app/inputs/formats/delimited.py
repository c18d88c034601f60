"""CSV and its kin. Every cell stays text."""

import codecs
import io
import re
from collections.abc import Iterator
from itertools import chain, islice
from typing import IO

import chardet

from meanmap.app.inputs.formats import csv_records, separators
from meanmap.app.inputs.formats.csv_blocks import BlockReader
from meanmap.app.inputs.layout import grid
from meanmap.app.inputs.reading import Reading, in_parts
from meanmap.core.data.table import Table
from meanmap.core.errors import InputError, quoted

NO_CHARSETS = {"utf-7", "unicode-escape", "raw-unicode-escape", "idna", "punycode"}
# What spreadsheets save as, in Europe, the Middle East and East Asia.
ENCODINGS = ["utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "cp1250", "cp1251", "cp1252"]
ENCODINGS += ["cp1253", "cp1254", "cp1255", "cp1256", "cp932", "cp949", "gb18030", "big5"]
# A table has little prose, and a few accents would pass for nearly any code page.
PRIOR_ODDS = {"Windows-1252": 1.5}
BYTES_TO_DETECT = 8 * 2**20

_ASCII_LINES = re.compile(rb"^[\t\n\r -~]*(?:\n|\Z)", re.MULTILINE)  # which show no encoding


def read(file: IO[bytes], charset: str | None, reading: Reading) -> Iterator[Table]:
    text = _decoded(file, reading.charset or charset or _detected(file, reading))
    try:
        lines = reading.lines(text.readline)
        preview = next(in_parts(islice(lines, grid.PREVIEW), len), [])
        if any("\0" in line for line in preview):
            raise _invalid("The file is not text. Set Content-Type to what it is.")
        separator = separators.choose(preview, reading)
        blocks = BlockReader(chain(preview, lines), separator)
        records = csv_records.read(blocks, separator, reading)
        yield from grid.tables(records, reading, separator, blocks)
    except UnicodeError:
        raise _invalid(
            f"The file is not {text.encoding.removesuffix('-sig')} throughout. Save it as UTF-8, "
            "or name its encoding in `charset`, as in charset=windows-1250."
        ) from None
    finally:
        if not text.closed:
            text.detach()  # the file is its owner's to close


def _detected(file: IO[bytes], reading: Reading) -> str:
    sample = _ASCII_LINES.sub(b"", file.read(BYTES_TO_DETECT))
    file.seek(0)
    guesses = chardet.detect_all(
        sample, ignore_threshold=True, max_bytes=BYTES_TO_DETECT, include_encodings=ENCODINGS
    )
    best = max(guesses, key=lambda one: one["confidence"] * PRIOR_ODDS.get(str(one["encoding"]), 1))
    charset = best["encoding"] or "utf-8"
    if not charset.lower().startswith("utf-8"):
        reading.notes.add("encoding", f"Read as {charset}. If names look wrong, set `charset`.")
    return charset


def _decoded(file: IO[bytes], charset: str) -> io.TextIOWrapper:
    try:
        if (name := codecs.lookup(charset).name) in NO_CHARSETS:
            raise LookupError
        return io.TextIOWrapper(file, "utf-8-sig" if name == "utf-8" else name, newline="")
    except (LookupError, ValueError):
        raise _invalid(f"The charset {quoted(charset)} is unknown. Try utf-8.") from None


def _invalid(detail: str) -> InputError:
    return InputError("invalid_csv", detail)
