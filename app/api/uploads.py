"""From the body of an upload, in any of its forms, to bags that are ready to be stored."""

from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, field, replace
from typing import IO

from meanmap.app.api.executor import RequestExecutor
from meanmap.app.api.requests.bags import BagBody, BagQuery, BagsBody, one_role
from meanmap.app.api.requests.rows import ReadingQuery, RowsBody
from meanmap.app.api.requests.statements import one_statement
from meanmap.app.errors import Invalid
from meanmap.app.inputs.body import Body, spool
from meanmap.app.inputs.labelled import LabelColumn
from meanmap.app.inputs.names import check_bag_name
from meanmap.app.inputs.reading import Reading
from meanmap.app.replies import Note, OtherBags, Role
from meanmap.app.settings import Limits
from meanmap.app.store import uploads
from meanmap.core.data.table import Table
from meanmap.core.errors import concerning, listed, quoted
from meanmap.core.evidence.proportions import LabelProportions
from meanmap.core.options import ColumnKind

MAX_FEEDBACK_ROWS = 100_000  # of one request, whose rows are looked up while the model is locked


@dataclass(frozen=True)
class NewBags:
    manifest: uploads.Manifest
    proportions: dict[str, LabelProportions | None]
    notes: list[Note] = field(default_factory=list)
    skipped: list[str] = field(default_factory=list)
    roles: dict[str, Role | None] = field(default_factory=dict)
    kinds: dict[str, ColumnKind] = field(default_factory=dict)  # that the upload declares
    other_bags: OtherBags = "keep"


@contextmanager
def packed(
    read: Callable[[Body, IO[bytes]], NewBags], body: Body, executor: RequestExecutor
) -> Iterator[tuple[NewBags, uploads.Upload]]:
    """Have `read` write the body's rows to a file as chunks, which last as long as the block."""
    with ExitStack() as files:
        new = executor.read(read, body, chunks := spool(files))
        yield new, uploads.Upload(**vars(new.manifest), file=chunks)


def one_bag(name: str, query: BagQuery, limits: Limits, body: Body, chunks: IO[bytes]) -> NewBags:
    reading = query.for_upload(limits)
    with concerning(f"Bag {quoted(name)}"):
        envelope = body.envelope(BagBody, limits) if body.is_json else None
        proportions, role = one_statement(query, envelope), one_role(query, envelope)
        tables = envelope.tables(body.size, reading) if envelope else body.tables(reading)
        manifest = uploads.pack([name], ((table, 0) for table in tables), chunks)
    return NewBags(manifest, {name: proportions}, reading.notes.written(), roles={name: role})


def split_bag(
    name: str, query: BagQuery, known: Sequence[str], limits: Limits, body: Body, chunks: IO[bytes]
) -> NewBags:
    """Read a labelled table as the pure bags `{name}/{label}`, given the model's labels so far."""
    columns = [str(query.label_column)]
    reading = replace(query.for_upload(limits), expected=columns, verbatim=columns)
    column, names = LabelColumn(columns[0], known, reading), list[str]()

    def owned(tables: Iterator[Table]) -> Iterator[uploads.Owned]:
        for table, positions in column.split(tables):
            names.extend(check_bag_name(f"{name}/{y}") for y in column.labels[len(names) :])
            yield table, positions

    with concerning(f"Bag {quoted(name)}"):
        envelope = body.envelope(BagBody, limits) if body.is_json else None
        if one_statement(query, envelope):
            raise Invalid("invalid_proportions", "Give proportions or `label_column`, not both.")
        role = one_role(query, envelope)
        tables = envelope.tables(body.size, reading) if envelope else body.tables(reading)
        manifest = uploads.pack(names, owned(tables), chunks)
    pure = {f"{name}/{label}": LabelProportions({label: 1.0}) for label in column.labels}
    return NewBags(manifest, {**pure}, reading.notes.written(), roles=dict.fromkeys(names, role))


def feedback(
    name: str, query: ReadingQuery, limits: Limits, body: Body, chunks: IO[bytes]
) -> NewBags:
    reading = replace(query.for_upload(limits), max_rows=min(limits.max_rows, MAX_FEEDBACK_ROWS))
    tables = ((table, 0) for table in tables_in(body, reading))
    return NewBags(
        uploads.pack([check_bag_name(name)], tables, chunks), {}, reading.notes.written()
    )


def tables_in(body: Body, reading: Reading) -> Iterator[Table]:
    if body.is_json:
        return body.envelope(RowsBody, reading.limits).tables(body.size, reading)
    return body.tables(reading)


def json_bags(limits: Limits, body: Body, chunks: IO[bytes]) -> NewBags:
    sent = body.envelope(BagsBody, limits).bags
    names, reading = [bag.name for bag in sent], BagQuery().for_upload(limits)
    if repeated := [name for name, count in Counter(names).items() if count > 1]:
        raise Invalid("duplicate_bag", f"Bag {listed(repeated)} appears twice. Merge or rename.")
    proportions: dict[str, LabelProportions | None] = {}

    def tables() -> Iterator[uploads.Owned]:
        for position, bag in enumerate(sent):
            with concerning(f"Bag {quoted(bag.name)}"):
                proportions[bag.name] = bag.read()
                yield from ((table, position) for table in bag.tables(body.size, reading))

    roles = {bag.name: bag.role for bag in sent}
    return NewBags(uploads.pack(names, tables(), chunks), proportions, roles=roles)
