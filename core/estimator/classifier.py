"""`MeanMapClassifier`, which turns Python's values into the pipeline's, and back."""

import warnings
from collections.abc import Hashable, Iterable, Mapping, Sequence
from dataclasses import replace
from os import PathLike
from pathlib import Path
from typing import Any, ClassVar, Self

import numpy as np
from numpy.typing import NDArray
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted

from meanmap.core.arrays import Floats, Mask
from meanmap.core.data.frames import as_table
from meanmap.core.data.table import Table, positions
from meanmap.core.data.weights import RowWeights
from meanmap.core.errors import InputError
from meanmap.core.estimator import arguments
from meanmap.core.estimator.aggregates import PublishedTables
from meanmap.core.estimator.arguments import Stated
from meanmap.core.estimator.lazy import as_lazy
from meanmap.core.estimator.training_rows import Statement, read_rows
from meanmap.core.evidence.labelled import Role, label_index
from meanmap.core.features.encoded import BLOCK_ROWS
from meanmap.core.features.pretrained import choice
from meanmap.core.fit import pipeline
from meanmap.core.fit.losses.likelihoods import FLOOR, CountLoss
from meanmap.core.fit.selection import Progress
from meanmap.core.model.crosstab import find_crosstab
from meanmap.core.model.estimates import ProportionsEstimate
from meanmap.core.model.evaluation import Evaluation
from meanmap.core.model.explanations import Reason, explain
from meanmap.core.model.file import archive

MAX_FILE_BYTES = 4 * 2**30  # unpacked


class MeanMapClassifier(ClassifierMixin, BaseEstimator):  # type: ignore[misc]
    """A classifier that learns from bags of rows and each bag's label proportions.

    The parameters are the fit options of the HTTP API. Rows are a dense or sparse matrix, a data
    frame, or a list of dicts or of lists; they may hold categories, text, vectors and missing
    values. Or they are a list of texts, of raw messages as bytes, or of images as bytes or paths.
    Bad input raises `InputError`.

    Attributes:
        classes_: The labels, in the order of the columns of `predict_proba`.
        report_: What was fitted, and the warnings, as plain dicts and lists.
        n_features_in_, feature_names_in_: As in scikit-learn.
    """

    __metadata_request__fit: ClassVar = {"bags": True, "proportions": True, "aggregates": True}
    __metadata_request__score: ClassVar = {"bags": True, "proportions": True}

    def __init__(
        self,
        method: str = "auto",
        *,
        target: Hashable | list[Any] | None = None,
        kernel: str = "auto",
        regularization: float | None = None,
        penalty: str = "l2",
        entropy: str = "shannon",
        weighting: str = "optimal",
        label_order: Sequence[Any] | None = None,
        columns: Mapping[Any, str] | None = None,
        crosstabs: Sequence[Sequence[Any]] | None = None,
        embedding: str | None = None,
        seed: int = 0,
    ) -> None:
        self.method = method
        self.target = target
        self.kernel = kernel
        self.regularization = regularization
        self.penalty = penalty
        self.entropy = entropy
        self.weighting = weighting
        self.label_order = label_order
        self.columns = columns
        self.crosstabs = crosstabs
        self.embedding = embedding
        self.seed = seed

    def fit(
        self,
        X: Any,
        y: None = None,
        *,
        bags: Iterable[Hashable] | None = None,
        proportions: Mapping[Any, Stated | None] | None = None,
        aggregates: Mapping[Any, Mapping[str, Any]] | None = None,
        roles: Mapping[Any, Role] | None = None,
        sample_weight: Any = None,
        progress: Progress | None = None,
    ) -> Self:
        """Learn from the rows `X`, the bag of each, and `{bag: {label: fraction}}`.

        `y` is never read; it is here for pipelines. A bag whose proportions are None can only be
        a target. A fraction may be a range, `(low, high)`. `roles` makes pure bags `feedback` or
        a `check`. In `sample_weight`, whole numbers are counts, and any others survey weights.
        `progress` is called with the fraction done and the stage that begins.

        `X` may also be a Polars lazy frame, or the `Path` of a Parquet file or folder, which need
        not fit in memory. Then `bags` names one of its columns.

        `aggregates` maps a name to `{"table": frame, "by": [...], "labels": [...]}`: label counts
        by some columns of `X`. With them, `bags` and `proportions` are optional.
        """
        published = PublishedTables.read({} if aggregates is None else aggregates)
        if proportions is None and published.aggregates:
            proportions = {}
        if proportions is None or (bags is None and (proportions or not published.aggregates)):
            raise InputError("invalid_bags", "Give `bags` and `proportions`, or `aggregates`.")
        names = arguments.label_names(proportions, published.labels)
        options, tables = arguments.read_options(self.get_params(), names), published.spelled(names)
        progress = progress or (lambda *_: None)
        stated = Statement(bags, proportions, names, roles or {}, tables, sample_weight)
        stream, feedback, checks = read_rows(X, stated, options, progress)
        artifact = pipeline.fit(stream, options, progress, feedback, checks, tables)
        by_name = {name: label for label, name in names.items()}
        return self._adopt(artifact, [by_name[name] for name in artifact.model.labels])

    def crosstab(self, *by: Any, per_bag: bool = False) -> dict[str, Any]:
        """Return one of the fit's `crosstabs`, in the fields of `/crosstab`."""
        check_is_fitted(self)
        names = by[0] if len(by) == 1 and isinstance(by[0], list | tuple) else by
        table = find_crosstab(self._artifact.crosstabs, list(map(str, names))).table(per_bag)
        labels = {name: label for label, name in self._names.items()}
        return table | {
            "cells": [cell | {"label": labels[cell["label"]]} for cell in table["cells"]]
        }

    def save(self, path: str | PathLike[str]) -> None:
        """Write the model as a file that `load` reads, and that the service imports."""
        check_is_fitted(self)
        Path(path).write_bytes(archive.dump(self._artifact))

    @classmethod
    def load(cls, file: bytes | str | PathLike[str]) -> Self:
        """Read a file that was saved or exported, or its bytes. Labels come back as text."""
        data = file if isinstance(file, bytes) else Path(file).read_bytes()
        artifact = archive.load_untrusted(data, MAX_FILE_BYTES)
        options = artifact.origin.options.model_dump()
        options["crosstabs"] = options["crosstabs"] or None
        return cls(**options)._adopt(artifact, artifact.model.labels)

    def predict_proba(
        self,
        X: Any,
        *,
        prior: Stated | None = None,
        adapt: bool = False,
        proportions: Stated | None = None,
    ) -> Floats:
        """Return p(y|x) as rows × `classes_`, under the fit's prior, `prior`, or that of `X`.

        With `proportions`, the known result of these very rows, they add up to it.
        """
        tables = [self._embedded(X, with_weights=adapt or proportions is not None)]
        if known := arguments.read_stated(proportions, self._names, "The proportions"):
            if adapt or prior is not None:
                detail = "`proportions` replaces the prior. Drop it, or `prior` and `adapt`."
                raise InputError("invalid_prior", detail)
            return self._model.predict(tables, proportions=known.exactly()).probabilities
        stated = arguments.read_stated(prior, self._names, "The prior")
        chosen = self._model.prior_for(tables, stated.exactly() if stated else None, adapt)
        return self._model.probabilities(tables, chosen)

    def predict(self, X: Any, *, prior: Stated | None = None, adapt: bool = False) -> NDArray[Any]:
        """Return the likeliest label of each row."""
        likeliest = self.predict_proba(X, prior=prior, adapt=adapt).argmax(axis=1)
        return np.asarray(self.classes_[likeliest])

    def score(
        self,
        X: Any,
        y: Any = None,
        sample_weight: Any = None,
        *,
        bags: Iterable[Hashable] | None = None,
        proportions: Mapping[Any, Stated | None] | None = None,
    ) -> float:
        """Return the accuracy, given labels `y`. Given `bags` and `proportions` instead, return the
        log-likelihood of the bags' counts, per row. Given neither, estimate the accuracy on `X`."""
        if y is not None:
            hits = self.predict(X).astype(object) == np.asarray(y, dtype=object).ravel()
            return float(np.average(hits, weights=self._weights(X, sample_weight).weights))
        if bags is not None and proportions is not None:
            scores = np.log(self.predict_proba(X) + FLOOR)
            given = arguments.StatedBags.read(len(scores), bags, proportions, self._names, {})
            rows, evidence = given.evidence(self._weights(X, sample_weight))
            evidence = evidence.normalized()
            return -CountLoss(evidence, evidence.every_row)(scores[rows].T[None])[0]
        shares = self.predict_proportions(X, sample_weight=sample_weight)
        if (labels := self.report_["labels"]) is None:
            detail = "This fit's accuracy cannot be estimated. Score with `bags` and `proportions`."
            raise InputError("invalid_bags", detail)
        return float(shares @ [labels[name]["recall"] for name in self._model.labels])

    def evaluate(
        self, X: Any, y: Iterable[Any], *, prior: Stated | None = None, sample_weight: Any = None
    ) -> Evaluation:
        """Compare the predictions with true labels, in the fields of `/evaluate`."""
        probabilities = self.predict_proba(X, prior=prior)
        truth = label_index([self._names.get(one, str(one)) for one in y], self._model.labels)
        if len(truth) != len(probabilities):
            detail = f"There are {len(probabilities)} rows, but {len(truth)} labels."
            raise InputError("invalid_labels", detail)
        return Evaluation.of(
            self._model.labels, probabilities, truth, self._weights(X, sample_weight)
        )

    def is_unfamiliar(self, X: Any) -> Mask:
        """Return which rows hold nothing that the model knows, so that their label is a guess."""
        tables = [self._embedded(X)]
        return self._model.predict(tables).is_unfamiliar

    def explain(self, X: Any) -> list[list[Reason]]:
        """Return, for each row, the columns and tokens that most moved its likeliest label."""
        table = self._embedded(X)
        return explain(self._model, table)

    def predict_proportions(
        self, X: Any, *, method: str = "auto", sample_weight: Any = None
    ) -> Floats:
        """Return the label proportions of the rows as one set, in the order of `classes_`."""
        found = self.estimate_proportions(X, method=method, sample_weight=sample_weight)
        return np.array(list(found.proportions.values()))

    def estimate_proportions(
        self, X: Any, *, method: str = "auto", confidence: float = 0.95, sample_weight: Any = None
    ) -> ProportionsEstimate:
        """Return the proportions with intervals and warnings, as the fields of `/proportions`."""
        blocks, weights = (
            self._model.encoder.blocks(self._embedded(X)),
            self._weights(X, sample_weight),
        )
        parts = (
            weights.take(np.s_[at : at + BLOCK_ROWS]) for at in range(0, len(weights), BLOCK_ROWS)
        )
        found = self._model.estimate(zip(blocks, parts, strict=True), confidence, method)
        labels = self.classes_.tolist()
        proportions = dict(zip(labels, found.proportions.values(), strict=True))
        intervals = dict(zip(labels, found.intervals.values(), strict=True))
        return replace(found, proportions=proportions, intervals=intervals)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.target_tags.required = False
        tags.input_tags.allow_nan = tags.input_tags.string = tags.input_tags.sparse = True
        return tags

    def _adopt(self, artifact: archive.ModelArtifact, classes: Sequence[Any]) -> Self:
        self._artifact, self._model, encoder = artifact, artifact.model, artifact.model.encoder
        self._names = dict(zip(classes, artifact.model.labels, strict=True))
        self.classes_, self.report_ = np.array(classes), artifact.origin.report
        self.n_features_in_ = encoder.array_width or len(encoder.kinds)
        self.__dict__.pop("feature_names_in_", None)
        if encoder.row_kind == "table" and encoder.array_width is None:
            self.feature_names_in_ = np.array(list(encoder.kinds), dtype=object)
        return self

    def _weights(self, X: Any, sample_weight: Any) -> RowWeights:
        """Return the rows' weights, from their own columns and from `sample_weight` together."""
        table = self._table(X, with_weights=True)
        given = arguments.read_sample_weight(sample_weight, len(table))
        return self._model.encoder.row_weights(table) * given

    def _embedded(self, X: Any, with_weights: bool = False) -> Table:
        table = self._table(X, with_weights)
        return choice.embedded(table, self._model.encoder, allowed=None)

    def _table(self, X: Any, with_weights: bool = False) -> Table:
        """Return the rows. If only they or the fit's have names, columns go by position."""
        check_is_fitted(self)
        encoder = self._model.encoder
        if (lazy := as_lazy(X)) is not None:
            X = lazy.collect()
        table = as_table(X, needed=encoder.columns + with_weights * encoder.weight_columns)
        if (
            table.kind == encoder.row_kind == "table"
            and bool(table.array_width) != bool(encoder.array_width)
            and (table.array_width or len(table.columns)) == self.n_features_in_
            and not table.columns.keys() >= set(encoder.columns)
        ):
            warnings.warn(
                "Only X or the fit had feature names, so X is read by position.", stacklevel=3
            )
            names = getattr(self, "feature_names_in_", positions(self.n_features_in_))
            columns = (table.densified() if table.is_sparse else table).columns.values()
            return Table(dict(zip(names, columns, strict=True)), len(table))
        return table
