"""From the body of an upload, in any of its forms, to bags that are ready to be stored."""

from collections import Counter
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, field, replace

from meanmap.app import media_types
from meanmap.app.api.requests import (
    BagBody,
    BagQuery,
    BagsBody,
    RowsBody,
    TwoTablesForm,
    check_bag_name,
    one_statement,
)
from meanmap.app.errors import Invalid
from meanmap.app.inputs import envelopes, forms, two_tables
from meanmap.app.inputs.body import Body
from meanmap.app.inputs.reading import Reading
from meanmap.app.settings import Limits
from meanmap.app.store import uploads
from meanmap.core.bags.proportions import Proportions
from meanmap.core.errors import concerning, listed, quoted
from meanmap.core.features.table import Table, stacked


@dataclass(frozen=True)
class NewBags:
    upload: uploads.Upload
    proportions: dict[str, Proportions | None]
    skipped: list[str] = field(default_factory=list)


@contextmanager
def one_bag(name: str, query: BagQuery, body: Body, limits: Limits) -> Iterator[NewBags]:
    reading = query.for_upload(limits)
    with ExitStack() as files:
        with concerning(f"Bag {quoted(name)}"):
            envelope = body.envelope(BagBody, limits.max_json_bytes) if body.is_json else None
            proportions = one_statement(query, envelope)
            tables = [envelope.table(reading)] if envelope else body.tables(reading)
            upload = files.enter_context(uploads.packed([name], ((table, 0) for table in tables)))
        yield NewBags(upload, {name: proportions})


@contextmanager
def many_bags(body: Body, limits: Limits) -> Iterator[NewBags]:
    if not body.is_json and body.media_type != media_types.MULTIPART:
        raise body.unsupported(media_types.JSON, media_types.MULTIPART)
    with ExitStack() as files:
        yield (_from_json if body.is_json else _from_two_tables)(body, limits, files)


def tables_in(body: Body, reading: Reading) -> Iterable[Table]:
    if body.is_json:
        return [body.envelope(RowsBody, reading.limits.max_json_bytes).table(reading)]
    return body.tables(reading)


def _from_json(body: Body, limits: Limits, files: ExitStack) -> NewBags:
    sent = body.envelope(BagsBody, limits.max_json_bytes).bags
    names, reading = [bag.name for bag in sent], BagQuery().for_upload(limits)
    if repeated := [name for name, count in Counter(names).items() if count > 1]:
        raise Invalid("duplicate_bag", f"Bag {listed(repeated)} appears twice. Merge or rename.")
    proportions: dict[str, Proportions | None] = {}

    def tables() -> Iterator[uploads.Owned]:
        for position, bag in enumerate(sent):
            with concerning(f"Bag {quoted(bag.name)}"):
                proportions[bag.name], table = bag.read(), bag.table(reading)
            yield table, position

    return NewBags(files.enter_context(uploads.packed(names, tables())), proportions)


def _from_two_tables(body: Body, limits: Limits, files: ExitStack) -> NewBags:
    form = forms.read(body, limits.max_upload_bytes, files)
    if set(form.files) != {"rows", "proportions"}:
        raise Invalid("invalid_request", "Send two files, named 'rows' and 'proportions'.")
    given = {name: values for name, values in form.fields.items() if any(values)}
    how = envelopes.from_form(given, TwoTablesForm)
    bag_columns = list(dict.fromkeys(how.bag_column))
    reading = replace(how.for_upload(limits), verbatim=bag_columns)

    with concerning("The table of proportions"):
        of_proportions = replace(
            reading, sheet=how.proportions_sheet or how.sheet, sheet_option="proportions_sheet"
        )
        table = stacked(list(tables_in(form.files["proportions"], of_proportions)))
        proportions = two_tables.proportions_by_bag(
            table, bag_columns, how.labels, how.unit, how.rest
        )
        sorter = two_tables.Sorter(list(map(check_bag_name, proportions)), bag_columns)
    with concerning("The table of rows"):
        owned = sorter(tables_in(form.files["rows"], reading))
        upload = files.enter_context(uploads.packed(sorter.bags, owned))
    return NewBags(upload, {**proportions}, sorter.unmatched(skip=how.unmatched == "skip"))
