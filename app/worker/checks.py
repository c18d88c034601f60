"""Compares a new version with the active one, on the same check rows."""

import numpy as np
from sqlalchemy.orm import Session

from meanmap.app.store import versions
from meanmap.app.store.row_keys import row_keys
from meanmap.app.store.runs import Comparison, Failure
from meanmap.core.arrays import Mask
from meanmap.core.errors import InputError
from meanmap.core.evidence.labelled import LabelledRows
from meanmap.core.model.evaluation import is_clearly_worse
from meanmap.core.model.file.archive import load_model
from meanmap.core.model.model import Model


def compare(
    session: Session, model_id: int, new: Model, checks: LabelledRows, feedback: LabelledRows | None
) -> Comparison:
    if (active := versions.active(session, model_id)) is None:
        return Comparison(None)
    try:
        was_right = _is_right(load_model(versions.model_file(session, active.id)), checks)
    except InputError as error:
        detail = f"Version {active.number}, which is active, cannot read the checks."
        return Comparison(active.id, Failure("not_compared", f"{detail} {error.detail}"))
    is_right = _is_right(new, checks)
    if feedback:  # whose labels the new version was told
        is_unseen = ~np.isin(row_keys(checks.table), row_keys(feedback.table))
        is_right, was_right = is_right[is_unseen], was_right[is_unseen]
    if not is_clearly_worse(is_right, was_right):
        return Comparison(active.id)
    detail = (
        f"It is clearly worse on the checks: it gets {np.sum(~is_right):,} of {len(is_right):,} "
        f"rows wrong, and version {active.number} gets {np.sum(~was_right):,} wrong."
    )
    return Comparison(active.id, Failure("worse_on_checks", detail))


def _is_right(model: Model, checks: LabelledRows) -> Mask:
    """Compare labels by name, since two versions may know different ones."""
    predicted = np.array(model.labels)[model.probabilities([checks.table]).argmax(axis=1)]
    return np.asarray(predicted == np.array(checks.labels))
