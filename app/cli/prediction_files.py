"""Where `meanmap predict` puts its answers. Nothing appears there until they are whole."""

import json
import os
import shutil
import sys
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import IO

from typer import BadParameter

from meanmap.app.cli import terminal
from meanmap.app.client.arguments import Form
from meanmap.app.client.errors import ServiceError

BYTES_PER_BLOCK = 2**20
MAX_INDENTED_BYTES = 16 * 2**20  # of JSON, which must be held in memory for that

_FORMS: dict[str, Form] = {".csv": "csv", ".parquet": "parquet", ".json": "json"}


def form_of(output: Path | None, as_json: bool) -> Form:
    if output is None:
        return "json" if as_json else "csv"
    form = _FORMS.get(output.suffix.lower())
    if form is None or as_json != (form == "json") or output.is_dir():
        raise BadParameter("--output takes a .csv or .parquet file or, with --json, a .json file.")
    return form


@contextmanager
def drafts(output: Path | None, form: Form, count: int) -> Iterator[list[Path]]:
    """Yield a path for each file's answers, and join them if the block ends well."""
    output = output and output.resolve()
    if output:
        output.parent.stat()  # so that an error names the user's folder
    # Beside the output, since only a move within one disk is all or nothing.
    with TemporaryDirectory(prefix=".meanmap-", dir=output and output.parent) as folder:
        paths = [Path(folder, str(number)) for number in range(count)]
        yield paths
        if output is None:
            _join(paths, form, sys.stdout.buffer)
            return
        with (whole := Path(folder, "whole")).open("wb") as file:
            _join(paths, form, file)
            file.flush()
            os.fsync(file.fileno())
        if output.exists():
            shutil.copymode(output, whole)
        whole.replace(output)


def _join(paths: Sequence[Path], form: Form, file: IO[bytes]) -> None:
    if form == "csv":
        for number, path in enumerate(paths):
            for block in _csv_blocks(path, has_header=not number):
                file.write(terminal.harmless(block.decode()).encode() if file.isatty() else block)
    elif paths[1:]:
        _join_parquet(paths, file)
    elif form == "json" and paths[0].stat().st_size <= MAX_INDENTED_BYTES:
        file.write(json.dumps(json.loads(paths[0].read_bytes()), indent=2).encode() + b"\n")
    else:
        with paths[0].open("rb") as draft:
            shutil.copyfileobj(draft, file)


def _csv_blocks(path: Path, has_header: bool) -> Iterator[bytes]:
    """Yield whole lines, with the plain line ends that cut and awk want outside quotation marks."""
    with path.open("rb") as draft:
        if not has_header:
            draft.readline()
        is_quoted = 0
        while block := draft.read(BYTES_PER_BLOCK) + draft.readline():
            pieces = block.split(b'"')
            pieces[is_quoted::2] = [piece.replace(b"\r\n", b"\n") for piece in pieces[is_quoted::2]]
            is_quoted = (is_quoted + len(pieces) - 1) % 2
            yield b'"'.join(pieces)


def _join_parquet(paths: Sequence[Path], file: IO[bytes]) -> None:
    import pyarrow.parquet as pq  # which loads numpy, too slow for every command's start

    schema, *others = map(pq.read_schema, paths)
    if any(other != schema for other in others):
        detail = "The files give `id_column` different types. Write CSV, or a file for each."
        raise ServiceError("invalid_rows", detail)
    with pq.ParquetWriter(file, schema, compression="zstd") as writer:
        for path in paths:
            with pq.ParquetFile(path) as draft:
                for group in range(draft.num_row_groups):
                    writer.write_table(draft.read_row_group(group))
