"""Uploads of published results: many bags from a form with one or two tables, or an aggregate."""

from collections.abc import Iterator
from contextlib import ExitStack
from dataclasses import replace
from typing import IO

from meanmap.app import media_types
from meanmap.app.api.requests.bags import AggregateQuery, TwoTablesForm
from meanmap.app.api.uploads import NewBags, json_bags, tables_in
from meanmap.app.errors import Invalid
from meanmap.app.inputs import envelopes, forms
from meanmap.app.inputs.aggregates import table as aggregate_table
from meanmap.app.inputs.body import GRIDS, READABLE, TABLES, Body
from meanmap.app.inputs.notes import Notes
from meanmap.app.inputs.reading import Reading
from meanmap.app.inputs.results import filters, groups, lines, units
from meanmap.app.inputs.results.matching import Matching
from meanmap.app.inputs.results.people import People
from meanmap.app.replies import Note
from meanmap.app.settings import Limits
from meanmap.app.store import uploads
from meanmap.app.store.aggregates import Packed
from meanmap.core.data.table import Table
from meanmap.core.errors import concerning, quoted

RESULTS, ROWS, BOTH = "The table of proportions", "The table of rows", "The table"


def many_bags(limits: Limits, body: Body, chunks: IO[bytes]) -> NewBags:
    if body.is_json:
        return json_bags(limits, body, chunks)
    if body.media_type != media_types.MULTIPART:
        raise body.unsupported(media_types.JSON, media_types.MULTIPART)
    with ExitStack() as files:
        return _from_form(limits, forms.read(body, limits.max_upload_bytes, files), chunks)


def aggregate(
    name: str, query: AggregateQuery, limits: Limits, body: Body
) -> tuple[Packed, list[Note]]:
    if body.media_type in READABLE and body.media_type not in TABLES:
        raise body.unsupported(media_types.JSON, *TABLES)
    reading = aggregate_table.reading_for(query, query.for_upload(limits))
    with concerning(f"Aggregate {quoted(name)}"):
        table, wanted = _results(body, query.where, reading)
        found = aggregate_table.read(name, table, wanted, query, reading)
    return Packed.of(found), reading.notes.written()


def _from_form(limits: Limits, form: forms.Form, chunks: IO[bytes]) -> NewBags:
    given = {name: values for name, values in form.fields.items() if any(values)}
    options = envelopes.from_form(given, TwoTablesForm)
    is_one = _is_one_table(form, options)
    reading = options.for_upload(limits)
    of_results = lines.reading_for(options, _as_results_are_written(options, reading), is_one)

    with concerning(BOTH if is_one else RESULTS):
        file = form.files["rows" if is_one else "proportions"]
        table, wanted = _results(file, options.where, of_results)
        if is_one:
            table, rows = groups.apart(table, options, of_results)
        unit = units.of_results(table, options, of_results.notes) if options.infers_unit else None
        settled = options.model_copy(update={"unit": unit or options.stated_unit})
        matching = Matching(lines.read(table, wanted, settled, of_results), settled)
    of_rows = of_results if is_one else _reading_of_rows(options, reading, matching)
    people = People(matching, options, of_rows.notes)
    with concerning(BOTH if is_one else ROWS):
        read_rows = _with_plain_numbers if options.counts_people else tables_in
        tables = iter([rows]) if is_one else read_rows(form.files["rows"], of_rows)
        owned = people.assign(tables, {} if is_one else wanted)
        manifest = uploads.pack(list(matching.proportions), owned, chunks)
    skipped = matching.skipped(of_results.notes)
    proportions = people.proportions(of_both := Notes())
    notes = [] if is_one else of_rows.notes.written(ROWS)
    notes += of_results.notes.written("" if is_one else RESULTS) + of_both.written()
    return NewBags(
        manifest, {**proportions}, notes, skipped, kinds=people.kinds, other_bags=options.other_bags
    )


def _results(file: Body, where: list[str], reading: Reading) -> tuple[Table, filters.Wanted]:
    """Return the lines of a table of results that `where` keeps, and what it asks of them."""
    table = Table.concat(list(_with_plain_numbers(file, reading)))
    wanted = filters.parse(where, table)
    return filters.filtered(table, wanted, reading.notes, is_whole=True), wanted


def _is_one_table(form: forms.Form, options: TwoTablesForm) -> bool:
    """Return whether the results stand beside the groups. One file may have been sent twice."""
    has_both = options.group_columns and (options.labels or options.label_column)
    if set(form.files) == {"rows", "proportions"}:
        layout_differs = options.key_columns != options.bag_column or options.proportions_sheet
        if not has_both or layout_differs:
            return False
        return form.files["rows"].digest() == form.files["proportions"].digest()
    if set(form.files) != {"rows"} or not has_both:
        raise Invalid(
            "invalid_request",
            "Send two files, named 'rows' and 'proportions'. If 'rows' holds the results too, name "
            "its `group_columns` and its `labels`.",
        )
    if options.key_columns != options.bag_column or options.proportions_sheet:
        detail = "`proportions_bag_column` and `proportions_sheet` are for a second file."
        raise Invalid("invalid_request", detail)
    if options.proportions_decimal:
        raise Invalid("invalid_request", "`proportions_decimal` is for a second file.")
    return True


def _as_results_are_written(options: TwoTablesForm, reading: Reading) -> Reading:
    mark = options.proportions_decimal or options.decimal
    sheet = options.proportions_sheet or options.sheet
    return replace(reading, sheet=sheet, decimal=None if mark == "auto" else mark)


def _reading_of_rows(options: TwoTablesForm, reading: Reading, matching: Matching) -> Reading:
    keys, counts = options.bag_column, options.count_columns
    if not counts and (options.describes_people or matching.has_open_rest):
        counts = [groups.COUNT]
    return replace(reading, expected=keys, verbatim=keys, count_columns=counts)


def _with_plain_numbers(file: Body, reading: Reading) -> Iterator[Table]:
    tables = tables_in(file, reading)
    return tables if file.media_type in GRIDS else lines.with_plain_numbers(tables, reading)
