"""Checks a model from an unknown source, so that serving it can neither fail nor run away."""

import json
from collections.abc import Iterator
from dataclasses import fields, is_dataclass
from typing import Any

import numpy as np
from pydantic import TypeAdapter

from meanmap.core.data.bins import RangeBins
from meanmap.core.data.embeddings import Embedder, Embeddings
from meanmap.core.data.table import Table
from meanmap.core.errors import Notice
from meanmap.core.evidence.proportions import check_name
from meanmap.core.features.conditions import Conditions
from meanmap.core.features.encoder import Encoder
from meanmap.core.features.kernels import MAX_LANDMARKS, RadialKernel
from meanmap.core.features.pretrained.files import REVISION
from meanmap.core.features.scaling import AsinhScaler
from meanmap.core.features.text.vocabulary import Vocabulary
from meanmap.core.model import drift
from meanmap.core.model.crosstab import Crosstab
from meanmap.core.model.explanations import explain
from meanmap.core.model.model import Model
from meanmap.core.model.predictors import CellEffects, Ensemble, Perceptron, TreeEnsemble

MAX_MEMBERS, MAX_TREES, MAX_DEPTH, MAX_WIDTH = 50, 5000, 32, 2**24  # far above what a fit makes
MAX_PATTERN_SIZE = 50_000
MAX_CONDITIONS = 250  # for a feature or a column


def validate_model(model: Model, bags: list[str], report: dict[str, Any]) -> None:
    """Raise an exception of some kind if anything is amiss."""
    for name in (*model.labels, *bags):
        check_name(name, "name")
    names = [*model.encoder.kinds, *model.encoder.feature_names]
    json.dumps([report, names], allow_nan=False, ensure_ascii=False).encode()
    warnings = TypeAdapter(list[dict[str, str]]).validate_python(report["warnings"])
    if (
        any(Notice.__required_keys__ - warning.keys() for warning in warnings)
        or not all(_is_sound(part, model.encoder) for part in _parts(model))
        or len(set(bags)) < len(bags)
        or (model.encoder.array_width or 0) > MAX_WIDTH
    ):
        raise ValueError
    with np.errstate(all="raise", under="ignore"):
        _try_out(model)


def validate_crosstab(crosstab: Crosstab) -> None:
    """Raise an exception of some kind if it could not be served."""
    texts = [crosstab.by, crosstab.groups, crosstab.labels, crosstab.bags, crosstab.warnings]
    json.dumps(texts, ensure_ascii=False).encode()
    for part, lines in (crosstab.overall, crosstab.groups), (crosstab.per_bag, crosstab.bags):
        shape = len(lines), len(crosstab.labels)
        with np.errstate(all="raise", under="ignore"):
            if (
                (part.groups.shape, part.groups.dtype.kind) != (shape[:1], "i")
                or not 0 <= part.groups.min() <= part.groups.max() < len(crosstab.groups)
                or not part.intervals.shape == part.bounds.shape == (*shape, 2)
                or part.counts.shape != shape
                or not np.isfinite(part.figures).all()
                or any(len(values) != len(crosstab.by) for values in crosstab.groups)
            ):
                raise ValueError


def _parts(value: object) -> Iterator[object]:
    yield value
    if is_dataclass(value):
        value = [getattr(value, field.name) for field in fields(value)]
    if isinstance(value, dict | list):
        for inner in value.values() if isinstance(value, dict) else value:
            yield from _parts(inner)


def _is_sound(part: object, encoder: Encoder) -> bool:
    """Check what a trial would not show, since it depends on the row."""
    width = len(encoder.tabular.means)
    match part:
        case np.ndarray():
            return part.dtype.kind in "if" and bool(np.isfinite(part).all())
        case Model(labels=labels, prior=prior):
            return prior.shape == (len(set(labels)),) == (len(labels),) and bool(prior.min() > 0)
        case Encoder():
            return bool(part.embedder) == bool(part.embedded_columns)
        case Embedder():
            return 0 < len(part.name.encode()) <= 1000 and bool(REVISION.fullmatch(part.revision))
        case Ensemble():
            return len(part.members) <= MAX_MEMBERS
        case Perceptron(layers=layers):
            return len(layers) <= MAX_DEPTH and all(one.shape[1] <= MAX_TREES for one in layers)
        case AsinhScaler():
            return len(part.medians) == width
        case RadialKernel():
            return len(part.landmarks) <= MAX_LANDMARKS and part.width > 0
        case Vocabulary():
            return part.weights.shape == (len(part.names),) and bool((part.weights >= 1).all())
        case Conditions(columns=columns):
            json.dumps(part.phrases, ensure_ascii=False).encode()
            return (
                len(part.features) == len(columns) == len(part.phrases)
                and len(columns) + len(part.tokens) <= MAX_CONDITIONS * (width + len(set(columns)))
                and part.features.dtype.kind == part.tokens.dtype.kind == "i"
                and set(columns) <= set(encoder.columns_read)
            )
        case RangeBins():
            return part.starts.shape == part.ends.shape == (len(part),)
        case CellEffects(crosses=crosses):
            return (
                part.effects.shape[1:] == (len(crosses),)
                and crosses.sizes.tolist() == list(map(len, encoder.bins))
                and crosses.patterns.size <= MAX_PATTERN_SIZE
            )
        case TreeEnsemble():
            nodes = len(part.features)
            return (
                part.roots.size <= MAX_TREES
                and 0 < part.depth <= MAX_DEPTH
                and part.children.shape == (nodes, 2)
                and part.thresholds.shape == part.values.shape[1:] == (nodes,)
                and 0 <= part.children.min() <= part.children.max() < nodes
                and 0 <= part.features.min() <= part.features.max() < width
            )
    return True


def _try_out(model: Model) -> None:
    encoder = model.encoder
    cell = b"" if encoder.row_kind == "mail" else None
    cells = {name: [1 if name in encoder.weight_columns else cell] * 3 for name in encoder.kinds}
    scalers = encoder.tabular.vectors
    vectors = {name: np.zeros((3, len(scalers[name]))) for name in encoder.embedded_columns}
    embeddings = Embeddings(encoder.embedder, vectors) if encoder.embedder else None
    rows = Table({**cells}, 3, encoder.row_kind, embeddings=embeddings)
    if encoder.takes_sparse:
        rows = Table.of_sparse(np.eye(3, encoder.array_width))
    probabilities = model.probabilities([rows])
    if probabilities.shape != (3, len(model.labels)) or not np.allclose(probabilities.sum(1), 1):
        raise ValueError
    explain(model, rows.slice(0, 1))
    summary = model.summarize(model.encoder(rows)) * drift.WINDOW_ROWS
    json.dumps(vars(model.drift(summary)), allow_nan=False)
    for method in ("auto", "mean_map"):
        json.dumps(vars(model.proportions([rows], method=method)), allow_nan=False)
