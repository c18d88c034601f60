"""Rows whose own labels are known, and the roles that a bag can have."""

from collections.abc import Sequence
from typing import Literal, NamedTuple

import numpy as np

from meanmap.core.arrays import Ints
from meanmap.core.data.table import Table
from meanmap.core.errors import InputError, listed

# Only `train` rows are typical of their labels. `feedback` was picked, as corrections are, and a
# `check` is kept from the fit so that it can measure it.
Role = Literal["train", "feedback", "check"]


class LabelledRows(NamedTuple):
    table: Table
    labels: Sequence[str]  # one for each row


def label_index(labels: Sequence[str], known: Sequence[str]) -> Ints:
    """Return the position of each row's label among the model's."""
    positions = {label: position for position, label in enumerate(known)}
    if unknown := sorted(set(labels) - positions.keys()):
        detail = f"The model has no label {listed(unknown)}. Its labels are {listed(known)}."
        raise InputError("unknown_label", detail)
    return np.array([positions[label] for label in labels], dtype=np.int64)
