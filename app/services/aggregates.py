"""Stores, reads and erases aggregates."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from sqlalchemy.orm import Session

from meanmap.app import replies
from meanmap.app.errors import Invalid, TooLarge
from meanmap.app.replies import Note
from meanmap.app.services.backend import Backend
from meanmap.app.services.lookups import get_aggregate, get_bag, get_model
from meanmap.app.settings import Limits
from meanmap.app.store import aggregates, bags, runs
from meanmap.app.store.aggregates import Packed
from meanmap.app.store.pages import Paging
from meanmap.app.store.tables import Model, StoredAggregate, timestamp
from meanmap.core.data.names import respellings
from meanmap.core.errors import listed, quoted


@dataclass(frozen=True)
class Stored:
    aggregate: replies.Aggregate
    is_new: bool
    notes: list[Note]


def columns(backend: Backend, name: str) -> list[str]:
    """Return the columns of the model's rows, of which an aggregate's keys must be some."""
    with backend.database.reading() as session:
        return get_model(session, name).columns


def put(backend: Backend, name: str, packed: Packed) -> Stored:
    with backend.database.writing() as session:
        before = aggregates.outlines(session, model := get_model(session, name, lock=True))
        stored = aggregates.put(session, model, packed)
        others = [aggregate for aggregate in before if aggregate is not stored]
        _check_rows(session, model, stored)
        _check_size([*others, stored], backend.settings)
        known = bags.labels_of(bags.summaries(session, model), others)
        return Stored(_reply(stored), len(others) == len(before), list(_notes(stored, known)))


def page(backend: Backend, name: str, paging: Paging) -> replies.Page[replies.Aggregate]:
    with backend.database.reading() as session:
        found = aggregates.page(session, get_model(session, name), paging)
        return {"items": list(map(_reply, found.rows)), "next_cursor": found.next_cursor}


def get(backend: Backend, name: str, aggregate_name: str) -> replies.Aggregate:
    with backend.database.reading() as session:
        return _reply(get_aggregate(session, get_model(session, name), aggregate_name))


def delete(backend: Backend, name: str, aggregate_name: str) -> None:
    with backend.database.writing() as session:
        model = get_model(session, name, lock=True)
        aggregate = get_aggregate(session, model, aggregate_name)
        runs.cancel_users_of(session, model, "aggregate", aggregate_name)
        aggregates.delete(session, model, [aggregate])


def _check_rows(session: Session, model: Model, aggregate: StoredAggregate) -> None:
    """Refuse an aggregate that cannot be about this model's rows."""
    spellings = respellings(aggregate.by, model.columns)
    if absent := [name for name in aggregate.by if spellings.get(name, name) not in model.columns]:
        advice = f"Name a key as one of {listed(model.columns, 30)}, in the table and in `by`."
        detail = f"The model's rows have no column {listed(absent)}."
        raise Invalid("unknown_column", f"{detail} {advice if model.columns else 'Upload them.'}")
    if aggregate.bag is not None and get_bag(session, model, aggregate.bag).role != "train":
        detail = f"Bag {quoted(aggregate.bag)} holds checks or feedback, which no aggregate counts."
        raise Invalid("unknown_bag", f"{detail} Name a `bag` to learn from.")


def _check_size(every: Sequence[StoredAggregate], limits: Limits) -> None:
    if (total := sum(aggregate.cell_count for aggregate in every)) > limits.max_rows:
        detail = f"The aggregates would hold {total:,} cells, and the limit is {limits.max_rows:,}."
        raise TooLarge("too_many_rows", f"{detail} Delete one.")


def _notes(aggregate: StoredAggregate, known: list[str]) -> Iterator[Note]:
    if known and (new := [label for label in aggregate.labels if label not in known]):
        message = f"Label {listed(new)} is new to the model, whose others are {listed(known)}."
        yield Note(
            code="new_labels", message=f"{message} Spell a label alike everywhere.", lines=[]
        )


def _reply(aggregate: StoredAggregate) -> replies.Aggregate:
    return {
        "name": aggregate.name,
        "by": aggregate.by,
        "labels": aggregate.labels,
        "unit": "fraction" if aggregate.is_share else "count",
        "noise": aggregate.noise,
        "bag": aggregate.bag,
        "cell_count": aggregate.cell_count,
        "updated_at": timestamp(aggregate.updated_at),
    }
