"""Compares a new version with the active one, on the same check rows."""

from collections.abc import Callable

import numpy as np

from meanmap.app.store import versions
from meanmap.app.store.database import Database
from meanmap.app.store.row_keys import row_keys
from meanmap.app.store.runs import Comparison, Failure
from meanmap.app.worker.embedding import RowEmbedder
from meanmap.app.worker.inputs import Inputs, with_embeddings
from meanmap.core.arrays import Mask
from meanmap.core.errors import InputError
from meanmap.core.evidence.labelled import LabelledRows
from meanmap.core.model.evaluation import is_clearly_worse
from meanmap.core.model.file.archive import load_model
from meanmap.core.model.model import Model


def compare(
    database: Database, inputs: Inputs, new: Model, embedding_by: Callable[..., RowEmbedder]
) -> Comparison | None:
    """Return None unless the fit is strict and has checks."""
    if not inputs.version.options["strict"] or (checks := inputs.checks) is None:
        return None
    with database.reading() as session:
        if (active := versions.active(session, inputs.version.model_id)) is None:
            return Comparison(None)
        model_file = versions.model_file(session, active.id)
    try:
        old, for_old = load_model(model_file), checks
        if (encoder := old.encoder).embedder:  # which need not be the new version's
            embedding, parts = (
                embedding_by(encoder.embedder, encoder.checked),
                inputs.parts(database, ["check"]),
            )
            for_old = with_embeddings(checks, embedding.embed(parts, encoder.embedded_columns))
        was_right = _is_right(old, for_old)
    except InputError as error:
        detail = f"Version {active.number}, which is active, cannot read the checks."
        return Comparison(active.id, Failure("not_compared", f"{detail} {error.detail}"))
    is_right = _is_right(new, checks)
    if inputs.feedback:  # whose labels the new version was told
        is_unseen = ~np.isin(_keys(database, inputs, "check"), _keys(database, inputs, "feedback"))
        is_right, was_right = is_right[is_unseen], was_right[is_unseen]
    if not is_clearly_worse(is_right, was_right):
        return Comparison(active.id)
    detail = (
        f"It is clearly worse on the checks: it gets {np.sum(~is_right):,} of {len(is_right):,} "
        f"rows wrong, and version {active.number} gets {np.sum(~was_right):,} wrong."
    )
    return Comparison(active.id, Failure("worse_on_checks", detail))


def _keys(database: Database, inputs: Inputs, role: str) -> list[int]:
    """Return the keys of a role's rows, which are read again since a fit holds no images."""
    version, parts = inputs.version, inputs.parts(database, [role])
    with database.reading() as session:
        tables = (part.table(session, version.row_kind, version.columns) for part in parts)
        return [key for table in tables for key in row_keys(table)]


def _is_right(model: Model, checks: LabelledRows) -> Mask:
    """Compare labels by name, since two versions may know different ones."""
    predicted = np.array(model.labels)[model.probabilities([checks.table]).argmax(axis=1)]
    return np.asarray(predicted == np.array(checks.labels))
