"""Takes corrections: rows whose label someone has stated. The next fit learns from them."""

from collections.abc import Iterator
from dataclasses import replace

from sqlalchemy.orm import Session

from meanmap.app import replies
from meanmap.app.errors import Invalid
from meanmap.app.services import admission
from meanmap.app.services.backend import Backend
from meanmap.app.services.bags import reply
from meanmap.app.services.lookups import get_model, get_ready_version
from meanmap.app.store import bags, chunks
from meanmap.app.store.feedback import FOLDER, FeedbackBags
from meanmap.app.store.tables import Model
from meanmap.app.store.uploads import Upload
from meanmap.core.data.table import Table
from meanmap.core.errors import quoted


def bag_name(label: str | None) -> str:
    return FOLDER if label is None else f"{FOLDER}/{label}"


def add(backend: Backend, name: str, label: str, upload: Upload) -> replies.Feedback:
    """Put the rows in the label's bag, and take them out of any other label's."""
    with backend.database.writing() as session:
        feedback = FeedbackBags(session, model := get_model(session, name, lock=True))
        if label not in feedback.by_label:
            _check_new_bag(session, model, label)
        changes = feedback.record(_admitted(session, model, upload), label)
        if changes.added:
            admission.check_row_count(bags.row_count(session, model), backend.settings)
        return {
            **reply(vars(feedback.by_label[label])),
            "added": changes.added,
            "relabelled": changes.moved,
            "repeated": changes.unchanged,
        }


def forget(backend: Backend, name: str, upload: Upload) -> int:
    """Take the rows out of the feedback, and return how many were in it."""
    with backend.database.writing() as session:
        feedback = FeedbackBags(session, model := get_model(session, name, lock=True))
        if not feedback.by_label:
            return 0
        return feedback.record(_admitted(session, model, upload), None).moved


def _check_new_bag(session: Session, model: Model, label: str) -> None:
    if not (labels := admission.known_labels(session, model)):
        detail = f"Model {quoted(model.name)} has no labels yet. Upload bags with proportions."
        raise Invalid("unknown_label", detail)
    if label not in labels:
        raise admission.unknown_label(bag_name(label), label, labels)
    if bags.find(session, model, bag_name(label)):
        raise Invalid(
            "invalid_proportions",
            f"Bag {quoted(bag_name(label))} exists, but not as feedback for {quoted(label)}. Give "
            "it the role feedback and that one label, or delete it.",
        )
    if not model.columns:  # it has no bags, as after an import
        model.columns = list(get_ready_version(session, model, None).columns)


def _admitted(session: Session, model: Model, upload: Upload) -> Iterator[Table]:
    admission.check_rows(session, model, upload, are_labelled=True)
    tables = (chunks.unpack(data) for _, data in upload.read())
    return (replace(table, kind=model.row_kind).respelled(model.columns) for table in tables)
