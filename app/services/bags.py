"""Stores, reads and erases bags."""

from collections.abc import Mapping
from typing import Any

from sqlalchemy.orm import Session

from meanmap.app import replies
from meanmap.app.errors import Invalid, TooLarge
from meanmap.app.services.backend import Backend
from meanmap.app.services.idempotency import Idempotency
from meanmap.app.services.lookups import get_bag, get_model
from meanmap.app.settings import Limits
from meanmap.app.store import bags, models, runs
from meanmap.app.store.pages import Paging
from meanmap.app.store.tables import Model, timestamp
from meanmap.app.store.uploads import Upload
from meanmap.core.data.names import respellings
from meanmap.core.data.table import HOW_TO_SEND
from meanmap.core.errors import listed, quoted
from meanmap.core.evidence.proportions import LabelProportions


def put(
    backend: Backend, name: str, upload: Upload, stated: Mapping[str, LabelProportions | None]
) -> tuple[list[replies.Bag], bool]:
    """Create or replace the upload's bags. Return them, and whether any of them is new.

    Replacing all of a model's bags at once may change its columns.
    """
    with backend.database.writing() as session:
        model = models.lock_or_create(session, name)
        before = bags.summaries(session, model)
        if {bag.name for bag in before} <= upload.filled.keys():
            model.row_kind, model.columns = upload.chunks[0].kind, list(upload.chunks[0].stats)
        _check_columns(model, upload)
        kept = [bag.row_count for bag in before if bag.name not in upload.filled]
        _check_row_count(sum(kept) + sum(upload.filled.values()), backend.settings)
        stored = bags.put(session, model, upload, stated, before)
    return list(map(_reply, stored)), len(kept) + len(stored) > len(before)


def append(backend: Backend, name: str, upload: Upload, idempotency: Idempotency) -> replies.Bag:
    def add_rows(session: Session, model: Model) -> replies.Bag:
        bag = get_bag(session, model, upload.names[0])
        _check_columns(model, upload)
        _check_row_count(bags.row_count(session, model) + upload.filled[bag.name], backend.settings)
        bags.append(session, model, bag, upload)
        return _reply(vars(bag))

    with backend.database.writing() as session:
        model = get_model(session, name, lock=True)
        return idempotency.once(session, model, lambda: add_rows(session, model))


def set_proportions(
    backend: Backend, name: str, bag_name: str, stated: LabelProportions | None
) -> replies.Bag:
    with backend.database.writing() as session:
        bag = get_bag(session, get_model(session, name, lock=True), bag_name)
        bags.set_proportions(session, bag, stated)
        return _reply(vars(bag))


def page(backend: Backend, name: str, paging: Paging) -> replies.Page[replies.Bag]:
    with backend.database.reading() as session:
        found = bags.page(session, get_model(session, name), paging)
        return {
            "items": [_reply(vars(bag)) for bag in found.rows],
            "next_cursor": found.next_cursor,
        }


def get(backend: Backend, name: str, bag_name: str) -> replies.Bag:
    with backend.database.reading() as session:
        return _reply(vars(get_bag(session, get_model(session, name), bag_name)))


def delete(backend: Backend, name: str, bag_name: str) -> None:
    with backend.database.writing() as session:
        model = get_model(session, name, lock=True)
        bag = get_bag(session, model, bag_name)
        runs.cancel_users_of(session, model, bag_name)
        bags.delete(session, model, bag)


def _reply(bag: Mapping[str, Any]) -> replies.Bag:
    reply: replies.Bag = {
        "name": bag["name"],
        "row_count": bag["row_count"],
        "proportions": bag["proportions"],
        "updated_at": timestamp(bag["updated_at"]),
    }
    return {**reply, "counts": bag["counts"]} if bag["counts"] else reply


def _check_row_count(total: int, limits: Limits) -> None:
    if total > limits.max_rows:
        detail = f"The model would hold {total:,} rows, and the limit is {limits.max_rows:,}."
        raise TooLarge("too_many_rows", f"{detail} Send a sample, or delete a bag.")


def _check_columns(model: Model, upload: Upload) -> None:
    """Refuse a column that only some bags have, which would give away the bag and not the label."""
    for chunk in upload.chunks:
        bag = quoted(upload.names[chunk.locations.bags[0]])
        if chunk.kind != model.row_kind:
            raise Invalid("wrong_row_kind", f"Bag {bag}: {HOW_TO_SEND[model.row_kind]}")
        names = respellings(columns := list(chunk.stats), model.columns)
        sent = {names.get(name, name) for name in columns}
        lacking, extra = sorted(set(model.columns) - sent), sorted(sent - set(model.columns))
        faults = [f"lack column {listed(lacking)}"] * bool(lacking)
        faults += [f"have column {listed(extra)}, which the model does not"] * bool(extra)
        if faults:
            raise Invalid(
                "missing_column" if lacking else "unknown_column",
                f"The rows for bag {bag} {' and '.join(faults)}. Send the columns of the "
                "model's other rows or, to change the columns, replace every bag in one request.",
            )
