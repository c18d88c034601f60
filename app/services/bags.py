"""Stores, reads and erases bags."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from types import EllipsisType
from typing import Any

from sqlalchemy.orm import Session

from meanmap.app import replies
from meanmap.app.errors import Conflict, Invalid, NotFound
from meanmap.app.replies import Note, OtherBags, Role
from meanmap.app.services import admission
from meanmap.app.services.backend import Backend
from meanmap.app.services.idempotency import Idempotency
from meanmap.app.services.lookups import get_bag, get_model
from meanmap.app.store import bags, models, runs
from meanmap.app.store.pages import Paging
from meanmap.app.store.tables import Bag, Model, timestamp
from meanmap.app.store.uploads import Upload
from meanmap.core.errors import listed, quoted
from meanmap.core.evidence.proportions import LabelProportions
from meanmap.core.options import ColumnKind


@dataclass(frozen=True)
class Stored:
    bags: list[replies.Bag]
    any_is_new: bool
    notes: list[Note]


def put(
    backend: Backend,
    name: str,
    upload: Upload,
    stated: Mapping[str, LabelProportions | None],
    roles: Mapping[str, Role | None] | None = None,
    split: str | None = None,
    kinds: Mapping[str, ColumnKind] | None = None,
    other_bags: OtherBags = "keep",
) -> Stored:
    """Create or replace the upload's bags. Replacing all of a model's may change its columns.

    With `split`, they replace all the bags `{split}/{label}`, also of labels that they lack.
    The model remembers the `kinds` for as long as it keeps its columns.
    """
    asked = roles or {}
    role_of: dict[str, Role] = {bag: asked.get(bag) or "train" for bag in upload.filled}
    with backend.database.writing() as session:
        model = models.lock_or_create(session, name)
        parts = bags.parts_of(session, model, split).values() if split else ()
        vanished = sorted(bag.name for bag in parts if bag.name not in upload.filled)
        bags.delete(session, model, [bag for bag in parts if bag.name in vanished])
        deleted = [] if other_bags == "keep" else _clear_others(session, model, upload, other_bags)
        before = bags.summaries(session, model)
        if not (kept := [bag for bag in before if bag.name not in upload.filled]):
            models.set_columns(model, upload.chunks[0].kind, list(upload.chunks[0].stats))
        models.declare(model, kinds or {})
        admission.check_rows(session, model, upload, "train" not in role_of.values())
        total = sum(bag.row_count for bag in kept) + sum(upload.filled.values())
        admission.check_row_count(total, backend.settings)
        stored = bags.put(session, model, upload, stated, role_of, before)
        if labelled := [bag for bag, role in role_of.items() if role != "train"]:
            labels = admission.known_labels(session, model)
            for bag in labelled:
                admission.check_role(bag, stated[bag], role_of[bag], labels)
    unstated = [bag for bag in before if bag.name in role_of and not asked.get(bag.name)]
    notes = list(_notes(vanished, deleted, [bag.name for bag in unstated if bag.role != "train"]))
    if other_bags != "keep" and (replaced := [bag.name for bag in before if bag.name in role_of]):
        message = f"Replaced the model's bag {listed(sorted(replaced))}."
        notes.append(Note(code="replaced_bags", message=message, lines=[]))
    return Stored(list(map(reply, stored)), len(kept) + len(stored) > len(before), notes)


def append(
    backend: Backend, name: str, upload: Upload, role: Role | None, idempotency: Idempotency
) -> replies.Bag:
    def add_rows(session: Session, model: Model) -> replies.Bag:
        bag = get_bag(session, model, upload.names[0])
        return _appended(backend, session, model, [bag], upload, role)[0]

    with backend.database.writing() as session:
        model = get_model(session, name, lock=True)
        return idempotency.once(session, model, lambda: add_rows(session, model))


def append_split(
    backend: Backend,
    name: str,
    upload: Upload,
    role: Role | None,
    split: str,
    idempotency: Idempotency,
) -> replies.Page[replies.Bag]:
    """Add rows to the bags `{split}/{label}`. A new label's bag takes the others' role."""

    def add_rows(session: Session, model: Model) -> replies.Page[replies.Bag]:
        parts = bags.parts_of(session, model, split)
        if not (roles := {bag.role for bag in parts.values()}):
            detail = f"Model {quoted(name)} has no pure bags named {quoted(f'{split}/LABEL')}."
            raise NotFound("bag_not_found", f"{detail} Upload a labelled table first.")

        def part(bag: str) -> Bag:
            if (label := bag.removeprefix(f"{split}/")) in parts:
                return parts[label]
            if len(roles) > 1 or bags.find(session, model, bag):
                detail = f"Bag {quoted(bag)} must be a pure bag of {quoted(label)}, with a role."
                raise Invalid("invalid_proportions", f"{detail} Upload it by itself first.")
            [shared], labels = roles, admission.known_labels(session, model)
            admission.check_role(bag, LabelProportions({label: 1}), shared, labels)
            return bags.create(session, model, bag, label, shared)

        items = _appended(backend, session, model, list(map(part, upload.names)), upload, role)
        return {"items": items, "next_cursor": None}

    with backend.database.writing() as session:
        model = get_model(session, name, lock=True)
        return idempotency.once(session, model, lambda: add_rows(session, model))


def describe(
    backend: Backend,
    name: str,
    bag_name: str,
    stated: LabelProportions | EllipsisType | None,
    role: Role | None,
) -> replies.Bag:
    """Change a bag's proportions unless they are `...`, and its role unless that is None."""
    with backend.database.writing() as session:
        bag = get_bag(session, model := get_model(session, name, lock=True), bag_name)
        if isinstance(stated, EllipsisType):
            stated = bags.stated_proportions([bag])[bag_name]
        bags.describe(session, bag, stated, role or bag.role)
        if bag.role != "train":
            labels = admission.known_labels(session, model)
            admission.check_role(bag_name, stated, bag.role, labels)
        return reply(vars(bag))


def labels(backend: Backend, name: str) -> list[str]:
    """Return the labels that the model has so far, which are none if it does not exist yet."""
    with backend.database.reading() as session:
        if (model := models.find(session, name)) is None:
            return []
        named = {label for bag in bags.summaries(session, model) for label in bag.proportions or ()}
        return list(dict.fromkeys([*admission.known_labels(session, model), *sorted(named)]))


def page(backend: Backend, name: str, paging: Paging) -> replies.Page[replies.Bag]:
    with backend.database.reading() as session:
        found = bags.page(session, get_model(session, name), paging)
        return {"items": [reply(vars(bag)) for bag in found.rows], "next_cursor": found.next_cursor}


def get(backend: Backend, name: str, bag_name: str) -> replies.Bag:
    with backend.database.reading() as session:
        return reply(vars(get_bag(session, get_model(session, name), bag_name)))


def delete(backend: Backend, name: str, bag_name: str) -> None:
    with backend.database.writing() as session:
        model = get_model(session, name, lock=True)
        bag = get_bag(session, model, bag_name)
        runs.cancel_users_of(session, model, "bag", bag_name)
        bags.delete(session, model, [bag])


def reply(bag: Mapping[str, Any]) -> replies.Bag:
    found: replies.Bag = {
        "name": bag["name"],
        "row_count": bag["row_count"],
        "proportions": bag["proportions"],
        "role": bag["role"],
        "updated_at": timestamp(bag["updated_at"]),
    }
    return {**found, "counts": bag["counts"]} if bag["counts"] else found


def _appended(
    backend: Backend,
    session: Session,
    model: Model,
    to: Sequence[Bag],
    upload: Upload,
    role: Role | None,
) -> list[replies.Bag]:
    if others := [bag.name for bag in to if role not in (None, bag.role)]:
        detail = f"Bag {listed(others)} has another role, and keeps it when rows are added."
        raise Invalid("invalid_request", f"{detail} Use PATCH, or drop `role`.")
    admission.check_rows(session, model, upload, all(bag.role != "train" for bag in to))
    total = bags.row_count(session, model) + sum(upload.filled.values())
    admission.check_row_count(total, backend.settings)
    bags.append(session, model, to, upload)
    return [reply(vars(bag)) for bag in to]


def _clear_others(session: Session, model: Model, upload: Upload, how: OtherBags) -> list[str]:
    """Delete the bags to learn from that the upload does not replace, or else refuse it."""
    every = bags.summaries(session, model)
    others = [bag for bag in every if bag.role == "train" and bag.name not in upload.filled]
    names = sorted(bag.name for bag in others)
    if others and how == "error":
        raise Conflict(
            "other_bags",
            f"Model {quoted(model.name)} also has bag {listed(names)}, which these tables do not "
            "replace. Choose another name for the model, or set `other_bags` to keep or delete.",
        )
    bags.delete(session, model, others)
    return names


def _notes(vanished: list[str], deleted: list[str], now_trained_on: list[str]) -> Iterator[Note]:
    if deleted:
        message = f"Deleted bag {listed(deleted)}, which these tables do not have."
        yield Note(code="deleted_bags", message=message, lines=[])
    if vanished:
        message = f"Deleted bag {listed(vanished)}, whose label the table no longer has."
        yield Note(code="deleted_bags", message=message, lines=[])
    if now_trained_on:
        message = (
            f"Bag {listed(now_trained_on)} held checks or feedback, and now has the role train. "
            "To keep a `role`, state it again."
        )
        yield Note(code="changed_role", message=message, lines=[])
