"""What rows must satisfy to join a model. A fault is best heard of now, and not at the next fit."""

from collections.abc import Collection, Mapping

from sqlalchemy.orm import Session

from meanmap.app.errors import Invalid, TooLarge
from meanmap.app.replies import Role
from meanmap.app.settings import Limits
from meanmap.app.store import aggregates, bags, rows, versions
from meanmap.app.store.tables import Model
from meanmap.app.store.uploads import Upload
from meanmap.core.data.column_stats import (
    CellLocation,
    ColumnStats,
    TableStats,
    not_a_date,
    not_a_number,
)
from meanmap.core.data.names import respellings
from meanmap.core.data.table import HOW_TO_SEND, TEXT
from meanmap.core.data.vectors import different_lengths
from meanmap.core.errors import InputError, listed, quoted
from meanmap.core.evidence.proportions import LabelProportions


def check_row_count(total: int, limits: Limits) -> None:
    if total > limits.max_rows:
        detail = f"The model would hold {total:,} rows, and the limit is {limits.max_rows:,}."
        raise TooLarge("too_many_rows", f"{detail} Send a sample, or delete a bag.")


def check_rows(session: Session, model: Model, upload: Upload, are_labelled: bool) -> None:
    """Refuse a column that only some bags have, which would give away the bag and not the label.

    Feedback and checks have no say in a column's kind, so they must suit the active version's.
    """
    active = versions.active(session, model.id) if are_labelled else None
    for chunk in upload.chunks:
        bag, stats = quoted(upload.names[chunk.locations.bags[0]]), chunk.stats
        # A file of labelled texts is a table, of which one column is left.
        are_texts = are_labelled and (model.row_kind, list(stats)) == ("text", [TEXT])
        if chunk.kind != model.row_kind and not are_texts:
            raise Invalid("wrong_row_kind", f"Bag {bag}: {HOW_TO_SEND[model.row_kind]}")
        names = respellings(stats, model.columns)
        sent = {names.get(name, name): column for name, column in stats.items()}
        _check_columns(bag, sent, model.columns)
        if active:
            check_cells(session, model, sent, active.columns)


def check_cells(
    session: Session, model: Model, stats: TableStats, kinds: Mapping[str, str]
) -> None:
    """Refuse cells of feedback or checks that a fit with these kinds could not read."""

    def of_training(name: str) -> ColumnStats:
        labelled = [bag.id for bag in bags.summaries(session, model) if bag.role != "train"]
        return rows.column_stats(session, model, labelled)[name]

    def takes_booleans(name: str) -> bool:
        learned = of_training(name)
        return learned.booleans == learned.numeric + learned.words

    for name, column in stats.items():
        is_number = kinds.get(name) == "number"
        if is_number and column.non_number and not (column.is_boolean and takes_booleans(name)):
            raise not_a_number(name, column.non_number)
        if kinds.get(name) == "date" and column.non_date:
            raise not_a_date(name, column.non_date)
        if column.lengths and kinds.get(name, "ignore") != "ignore":
            _check_lists(name, column, of_training(name), kinds[name])
        if kinds.get(name) == "vector" and (cell := _single_value(column)):
            detail = f"Column {quoted(name)} takes lists of numbers, but {cell}."
            raise InputError("invalid_vector", f"{detail} Send a list, or null.")


def check_role(bag: str, stated: LabelProportions | None, role: Role, labels: list[str]) -> None:
    """Refuse feedback or checks unless they have one of the model's `labels`."""
    if role == "train":
        return
    if (label := stated and stated.pure_label) is None:
        raise Invalid(
            "invalid_proportions",
            f"Bag {quoted(bag)} has the role {role}, so all its rows must have one label. Give "
            "that label the proportion 1, or split a labelled table with `label_column`.",
        )
    # With fewer than two labels, the bags to learn from are evidently still to come.
    if len(labels) > 1 and label not in labels:
        raise unknown_label(bag, label, labels)


def unknown_label(bag: str, label: object, labels: Collection[str]) -> InputError:
    return InputError(
        "unknown_label",
        f"Bag {quoted(bag)} has the label {quoted(label)}, but the model's labels are "
        f"{listed(labels)}. Use one of those, or first add a bag to learn the new label from.",
    )


def known_labels(session: Session, model: Model) -> list[str]:
    """Return the labels that a fit would learn or, if there are none, the active version's."""
    if labels := bags.labels_of(
        bags.summaries(session, model), aggregates.outlines(session, model)
    ):
        return labels
    return active.labels if (active := versions.active(session, model.id)) else []


def _single_value(stats: ColumnStats) -> CellLocation | None:
    """Return a cell that is no list, nor written as one."""
    cell = stats.non_number or stats.non_date
    return None if cell is None or cell.text.lstrip().startswith(("[", "(", "{")) else cell


def _check_lists(name: str, sent: ColumnStats, learned: ColumnStats, kind: str) -> None:
    # Lists that were written as text count as a category until a fit has read them.
    if kind != "vector" and (kind != "category" or _single_value(learned)):
        detail = f"Column {quoted(name)} takes one value in each row, but these rows have lists."
        raise InputError("invalid_vector", detail)
    if learned.lengths and (others := set(sent.lengths) - set(learned.lengths)):
        raise different_lengths(name, f"some of these have {max(others):,}", learned.lengths[0])


def _check_columns(bag: str, sent: Collection[str], columns: Collection[str]) -> None:
    lacking, extra = sorted({*columns} - {*sent}), sorted({*sent} - {*columns})
    faults = [f"lack column {listed(lacking)}"] * bool(lacking)
    faults += [f"have column {listed(extra)}, which the model does not"] * bool(extra)
    if faults:
        raise Invalid(
            "missing_column" if lacking else "unknown_column",
            f"The rows for bag {bag} {' and '.join(faults)}. Send the columns of the "
            "model's other rows or, to change the columns, replace every bag in one request.",
        )
