"""Shows how a body's rows are read, and the kinds that a fit of them alone would infer."""

from collections.abc import Mapping
from dataclasses import replace

from meanmap.app import replies
from meanmap.app.api.uploads import tables_in
from meanmap.app.inputs.body import Body
from meanmap.app.inputs.reading import Reading
from meanmap.app.inputs.results import counts
from meanmap.app.inputs.results.keys import having
from meanmap.core.data.cells import Cell, as_list
from meanmap.core.data.column_stats import column_stats
from meanmap.core.data.schema import Schema
from meanmap.core.data.table import FILE_NAME, IMAGE
from meanmap.core.errors import InputError
from meanmap.core.features.text import mime
from meanmap.core.options import ColumnKind

SHOWN_ROWS = 5
SHOWN_CHARACTERS = 80
MAX_PROBLEMS = 20


def of_body(reading: Reading, declared: Mapping[str, ColumnKind], body: Body) -> replies.Preview:
    first = next(tables := tables_in(body, replace(reading, keeps_file_names=True)))
    if first.kind == "image":  # which are shown by their names
        first = replace(first, columns={IMAGE: first.columns[FILE_NAME]})
    for name, kind in declared.items():
        first = having(first, [name], f"{kind}_column")
    kinds, problems = dict.fromkeys(first.columns, "category"), []
    for name, column in first.columns.items():  # one by one, so that a problem stays with its own
        alone = replace(first, columns={name: column}, matrix=None)
        try:
            if name in declared:
                kinds[name] = declared[name]
                counts.read(alone, [name], declared[name])
            else:
                kinds |= Schema.infer(column_stats(alone), {}, first.kind).with_texts(alone).kinds
        except InputError as problem:
            problems.append(replies.Fault(code=problem.code, detail=problem.detail))
    columns = [as_list(column[:SHOWN_ROWS]) for column in first.columns.values()]
    return replies.Preview(
        row_kind=first.kind,
        row_count=len(first) + sum(map(len, tables)),
        columns=kinds,
        column_names=list(first.columns),
        rows=[
            [_shown(cell)[:SHOWN_CHARACTERS] for cell in row] for row in zip(*columns, strict=True)
        ],
        problems=problems[:MAX_PROBLEMS],
        notes=reading.notes.written(),
    )


def _shown(cell: Cell) -> str:
    if isinstance(cell, bytes):
        return mime.parse(cell).header("subject")
    return "" if cell is None else str(cell)
