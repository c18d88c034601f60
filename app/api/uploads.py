"""From the body of an upload, in any of its forms, to bags that are ready to be stored."""

from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, field, replace
from typing import IO

from meanmap.app import media_types
from meanmap.app.api.executor import RequestExecutor
from meanmap.app.api.requests import (
    BagBody,
    BagQuery,
    BagsBody,
    RowsBody,
    TwoTablesForm,
    one_statement,
)
from meanmap.app.errors import Invalid
from meanmap.app.inputs import envelopes, forms
from meanmap.app.inputs.body import GRIDS, Body, spool
from meanmap.app.inputs.reading import Reading
from meanmap.app.inputs.results import lines
from meanmap.app.inputs.results.matching import Matching
from meanmap.app.replies import Note
from meanmap.app.settings import Limits
from meanmap.app.store import uploads
from meanmap.core.data.table import Table
from meanmap.core.errors import concerning, listed, quoted
from meanmap.core.evidence.proportions import LabelProportions

RESULTS, ROWS = "The table of proportions", "The table of rows"


@dataclass(frozen=True)
class NewBags:
    manifest: uploads.Manifest
    proportions: dict[str, LabelProportions | None]
    notes: list[Note] = field(default_factory=list)
    skipped: list[str] = field(default_factory=list)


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
        proportions = one_statement(query, envelope)
        tables = envelope.tables(body.size, reading) if envelope else body.tables(reading)
        manifest = uploads.pack([name], ((table, 0) for table in tables), chunks)
    return NewBags(manifest, {name: proportions}, reading.notes.written())


def many_bags(limits: Limits, body: Body, chunks: IO[bytes]) -> NewBags:
    if body.is_json:
        return _from_json(limits, body, chunks)
    if body.media_type != media_types.MULTIPART:
        raise body.unsupported(media_types.JSON, media_types.MULTIPART)
    with ExitStack() as files:
        return _from_two_tables(limits, forms.read(body, limits.max_upload_bytes, files), chunks)


def tables_in(body: Body, reading: Reading) -> Iterator[Table]:
    if body.is_json:
        return body.envelope(RowsBody, reading.limits).tables(body.size, reading)
    return body.tables(reading)


def _from_json(limits: Limits, body: Body, chunks: IO[bytes]) -> NewBags:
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

    return NewBags(uploads.pack(names, tables(), chunks), proportions)


def _from_two_tables(limits: Limits, form: forms.Form, chunks: IO[bytes]) -> NewBags:
    if set(form.files) != {"rows", "proportions"}:
        raise Invalid("invalid_request", "Send two files, named 'rows' and 'proportions'.")
    given = {name: values for name, values in form.fields.items() if any(values)}
    options = envelopes.from_form(given, TwoTablesForm)
    keys, reading = options.bag_column, options.for_upload(limits)
    of_rows = replace(reading, expected=keys, verbatim=keys)
    sheet = options.proportions_sheet or options.sheet
    of_results = lines.reading_for(options, replace(reading, sheet=sheet))

    with concerning(RESULTS):
        tables = tables_in(form.files["proportions"], of_results)
        if form.files["proportions"].media_type not in GRIDS:
            tables = lines.with_plain_numbers(tables, of_results)
        matching = Matching(lines.read(tables, options, of_results), options)
    with concerning(ROWS):
        owned = matching.assign(tables_in(form.files["rows"], of_rows), of_rows.notes)
        manifest = uploads.pack(list(matching.proportions), owned, chunks)
    skipped = matching.skipped(of_results.notes)
    notes = of_rows.notes.written(ROWS) + of_results.notes.written(RESULTS)
    return NewBags(manifest, {**matching.proportions}, notes, skipped)
