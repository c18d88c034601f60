"""Checks a model from an unknown source, so that serving it can neither fail nor run away."""

import json
from collections.abc import Iterator
from dataclasses import fields, is_dataclass
from typing import Any

import numpy as np
from pydantic import TypeAdapter

from meanmap.core.auto.blend import Blend, Forest
from meanmap.core.bags.proportions import check_name
from meanmap.core.errors import Notice
from meanmap.core.features.columns import Kind
from meanmap.core.features.kernels import MOST_LANDMARKS, RadialKernel
from meanmap.core.features.table import Table
from meanmap.core.features.text.vocabulary import Vocabulary
from meanmap.core.fitted.model import Model

MOST_MEMBERS, MOST_TREES, DEEPEST = 50, 5000, 32  # far above what any fit makes


def vet(model: Model, bags: list[str], report: dict[str, Any]) -> None:
    """Raises if anything is amiss."""
    for name in (*model.labels, *bags):
        check_name(name, "name")
    json.dumps([report, model.encoder.feature_names], allow_nan=False, ensure_ascii=False).encode()
    TypeAdapter(dict[str, Kind]).validate_python(report["columns"])
    warnings = TypeAdapter(list[dict[str, str]]).validate_python(report["warnings"])
    if any(Notice.__required_keys__ - warning.keys() for warning in warnings):
        raise ValueError
    width = len(model.encoder.tabular.means)
    if not all(_is_sound(part, width) for part in _parts(model)) or len(set(bags)) < len(bags):
        raise ValueError
    with np.errstate(all="raise", under="ignore"):
        _try_out(model)


def _parts(value: object) -> Iterator[object]:
    yield value
    if is_dataclass(value):
        value = [getattr(value, field.name) for field in fields(value)]
    if isinstance(value, dict | list):
        for inner in value.values() if isinstance(value, dict) else value:
            yield from _parts(inner)


def _is_sound(part: object, width: int) -> bool:
    """What a trial would not show, since it depends on the row."""
    match part:
        case np.ndarray():
            return part.dtype.kind in "if" and bool(np.isfinite(part).all())
        case Model(labels=labels, prior=prior):
            return prior.shape == (len(set(labels)),) == (len(labels),) and bool(prior.min() > 0)
        case Blend():
            return len(part.members) <= MOST_MEMBERS and len(part.squash.order) == width
        case RadialKernel():
            return len(part.landmarks) <= MOST_LANDMARKS and part.width > 0
        case Vocabulary():
            return part.weights.shape == (len(part.tokens),) and bool((part.weights >= 1).all())
        case Forest():
            nodes = len(part.features)
            return (
                part.roots.size <= MOST_TREES
                and 0 < part.depth <= DEEPEST
                and part.children.shape == (nodes, 2)
                and part.thresholds.shape == part.values.shape[1:] == (nodes,)
                and 0 <= part.children.min() <= part.children.max() < nodes
                and 0 <= part.features.min() <= part.features.max() < width
            )
    return True


def _try_out(model: Model) -> None:
    encoder = model.encoder
    cell = b"" if encoder.row_kind == "mail" else None
    rows = Table({name: [cell] * 3 for name in encoder.columns}, 3, encoder.row_kind)
    probabilities = model.probabilities(rows)
    if probabilities.shape != (3, len(model.labels)) or not np.allclose(probabilities.sum(1), 1):
        raise ValueError
    model.explanations(rows.slice(0, 1))
    for method in ("auto", "mean_map"):
        json.dumps(vars(model.proportions(rows, method=method)), allow_nan=False)
