"""The scikit-learn estimator, which is also what the worker runs."""

from collections.abc import Hashable, Iterable, Mapping, Sequence
from dataclasses import replace
from os import PathLike
from pathlib import Path
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted

from meanmap.core.arrays import Floats, Ints
from meanmap.core.bags.known import Bags
from meanmap.core.bags.proportions import Proportions, read_proportions
from meanmap.core.errors import InputError, concerning, listed, quoted
from meanmap.core.features.shapes import as_table
from meanmap.core.fitted import model_format
from meanmap.core.fitted.model import ProportionsEstimate, Reason
from meanmap.core.fitted.model_format import Origin, Saved
from meanmap.core.fitting import fit
from meanmap.core.learning import Progress
from meanmap.core.options import FitOptions, parse_options

Stated = Mapping[Any, float | str]

LARGEST_FILE = 4 * 2**30  # unpacked


class MeanMapClassifier(ClassifierMixin, BaseEstimator):  # type: ignore[misc]
    """A classifier that learns from bags of rows and each bag's label proportions.

    The parameters are the fit options of the HTTP API. Rows are a matrix, a pandas or polars data
    frame, or a list of dicts or of lists; they may hold categories, text and missing values. Or
    they are a list of texts, or of raw messages as bytes. Bad input raises `InputError`.

    Attributes:
        classes_: The labels, sorted: the order of the columns of `predict_proba`.
        report_: What was fitted, and the warnings, as plain dicts and lists.
        n_features_in_, feature_names_in_: As in scikit-learn.
    """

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
        self.seed = seed

    def fit(
        self,
        X: Any,
        y: None = None,
        *,
        bags: Iterable[Hashable],
        proportions: Mapping[Any, Stated | None],
        progress: Progress | None = None,
    ) -> Self:
        """Learn from the rows `X`, the bag of each, and `{bag: {label: fraction}}`.

        `y` is never read; it is here for pipelines. A bag whose proportions are None can only be
        a target. `progress` is called with the fraction done and the stage that begins.
        """
        options = self._options()
        table = as_table(X)
        if not isinstance(proportions, Mapping):
            detail = "`proportions` must be a dict, as in {bag: {label: fraction}}."
            raise InputError("invalid_proportions", detail)
        names, codes = _numbered(bags)
        stated = {
            str(bag): _read(given, f"Bag {quoted(bag)}") for bag, given in proportions.items()
        }
        if len(codes) != len(table):
            raise InputError(
                "invalid_bags",
                f"There are {len(table)} rows, but `bags` has {len(codes)}. Give each a bag.",
            )
        if unstated := sorted(set(names) - set(stated) - set(options.targets)):
            raise InputError(
                "invalid_bags",
                f"`proportions` lacks bag {listed(unstated)}. State them, or None to skip it.",
            )

        sizes = dict.fromkeys(stated, 0) | dict(
            zip(names, np.bincount(codes).tolist(), strict=True)
        )
        gathered = Bags.gather(stated, sizes, options.targets)
        index = {name: position for position, name in enumerate(gathered.names)}
        bag_of_row = np.array([index.get(name, -1) for name in names])[codes]
        if len(used := np.flatnonzero(bag_of_row >= 0)) < len(table):
            table = table.take(used)
        model, report = fit(
            table, gathered, bag_of_row[used], options, progress or (lambda *_: None)
        )
        origin = Origin(options=options, bags=list(gathered.names), report=report)
        return self._adopt(Saved(model, origin), _classes(proportions.values()))

    def save(self, path: str | PathLike[str]) -> None:
        """As a file that `load` reads, and that the service imports."""
        check_is_fitted(self)
        Path(path).write_bytes(model_format.dump(self._saved))

    @classmethod
    def load(cls, file: bytes | str | PathLike[str]) -> Self:
        """From a file that was saved or exported, or its bytes. Labels come back as text."""
        data = file if isinstance(file, bytes) else Path(file).read_bytes()
        saved = model_format.load_untrusted(data, LARGEST_FILE)
        return cls(**saved.origin.options.model_dump())._adopt(saved, np.array(saved.model.labels))

    def predict_proba(self, X: Any, *, prior: Stated | None = None, adapt: bool = False) -> Floats:
        """p(y|x), rows × `classes_`. `prior` replaces the fit's; `adapt` estimates it from `X`."""
        check_is_fitted(self)
        chosen = self._model.prior_for(X, _read(prior, "The prior"), adapt)
        probabilities = self._model.probabilities(X, chosen)
        return probabilities[:, [self._model.labels.index(str(label)) for label in self.classes_]]

    def predict(self, X: Any, *, prior: Stated | None = None, adapt: bool = False) -> NDArray[Any]:
        """The likeliest label of each row."""
        likeliest = self.predict_proba(X, prior=prior, adapt=adapt).argmax(axis=1)
        return np.asarray(self.classes_[likeliest])

    def explain(self, X: Any) -> list[list[Reason]]:
        """For each row, the columns and tokens that most moved its likeliest label."""
        check_is_fitted(self)
        return self._model.explanations(X)

    def predict_proportions(self, X: Any, *, method: str = "auto") -> Floats:
        """The label proportions of the rows as one set, in the order of `classes_`."""
        return np.array(list(self.estimate_proportions(X, method=method).proportions.values()))

    def estimate_proportions(
        self, X: Any, *, method: str = "auto", confidence: float = 0.95
    ) -> ProportionsEstimate:
        """`predict_proportions` with intervals and warnings: the fields of `/proportions`."""
        check_is_fitted(self)
        estimate = self._model.proportions(X, confidence, method)
        labels = self.classes_.tolist()
        return replace(
            estimate,
            proportions={label: estimate.proportions[str(label)] for label in labels},
            intervals={label: estimate.intervals[str(label)] for label in labels},
        )

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.target_tags.required = False
        tags.input_tags.allow_nan = tags.input_tags.string = tags.input_tags.sparse = True
        return tags

    def _adopt(self, saved: Saved, classes: NDArray[Any]) -> Self:
        self._saved, self._model = saved, saved.model
        self.classes_, self.report_ = classes, saved.origin.report
        self.n_features_in_ = len(columns := list(self.report_["columns"]))
        self.__dict__.pop("feature_names_in_", None)
        if saved.model.encoder.row_kind == "table" and saved.model.encoder.array_width is None:
            self.feature_names_in_ = np.array(columns, dtype=object)
        return self

    def _options(self) -> FitOptions:
        """In Python, bags, labels and columns may be numbers; within, they are text."""
        values = {
            name: value.tolist() if isinstance(value, np.generic | np.ndarray) else value
            for name, value in self.get_params().items()
            if value is not None
        }
        for name in values.keys() & {"target", "label_order"}:
            many = isinstance(values[name], list | tuple | range)
            values[name] = [str(item) for item in values[name]] if many else str(values[name])
        if isinstance(self.columns, Mapping):
            values["columns"] = {str(name): kind for name, kind in self.columns.items()}
        return parse_options(values)


def _numbered(bags: Iterable[Hashable]) -> tuple[list[str], Ints]:
    """The bags' names, and each row's position among them."""
    if isinstance(bags, np.ndarray) and bags.dtype.kind in "iub" and bags.ndim == 1:
        distinct = np.unique(bags)
        return list(map(str, distinct)), np.searchsorted(distinct, bags)
    positions: dict[str, int] = {}
    codes = [positions.setdefault(str(bag), len(positions)) for bag in bags]
    return list(positions), np.array(codes, dtype=np.int64)


def _read(stated: Stated | None, subject: str) -> Proportions | None:
    if stated is None:
        return None
    with concerning(subject):
        if not hasattr(stated, "items"):
            raise InputError("invalid_proportions", "Give a dict from label to fraction.")
        return read_proportions({str(label): value for label, value in stated.items()})


def _classes(proportions: Iterable[Stated | None]) -> NDArray[Any]:
    stated = (given for given in proportions if given is not None)
    labels = {str(label): label for given in stated for label in dict(given)}
    all_numbers = not any(isinstance(label, str) for label in labels.values())
    return np.array(sorted(labels.values() if all_numbers else labels))
