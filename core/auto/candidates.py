"""What `auto` tries. A candidate is a representation and a loss: to add one, add a line."""

from collections.abc import Iterator
from dataclasses import dataclass

from meanmap.core.auto.likelihoods import ConfidentLoss, CountLoss, MixtureLoss
from meanmap.core.auto.relabelling import Relabelling
from meanmap.core.auto.representations import Features, Representation, Step, Training
from meanmap.core.auto.trees import XGBOOST_ERROR, Trees
from meanmap.core.errors import Notice
from meanmap.core.features.encoded import Encoded
from meanmap.core.options import FitOptions
from meanmap.core.solving.losses import LossOf, MeanMapLoss

LOSSES: dict[str, LossOf] = {
    "mean map": MeanMapLoss.of,
    "mixture likelihood": MixtureLoss,
    "count likelihood": CountLoss,
    "confident count likelihood": ConfidentLoss,
}


@dataclass(frozen=True)
class Candidate:
    representation: Representation
    loss: str

    def __str__(self) -> str:
        return f"{self.representation}, {self.loss}"

    @property
    def most_rows(self) -> float:
        return self.representation.most_rows

    def path(self, training: Training) -> Iterator[Step]:
        return self.representation.path(training, LOSSES[self.loss])


LINEAR = [
    Candidate(Features("linear"), "mean map"),
    Candidate(Features("linear"), "mixture likelihood"),
    Candidate(Features("linear", penalty="l1"), "count likelihood"),
    Candidate(Features("linear", whiten=True), "confident count likelihood"),
]
EVERYTHING = [
    *LINEAR,
    Candidate(Features("rbf"), "mixture likelihood"),
    Candidate(Features("rbf"), "count likelihood"),
    Candidate(Features("rbf"), "confident count likelihood"),
    Candidate(Trees(depth=3), "mixture likelihood"),
    Candidate(Trees(depth=5), "count likelihood"),
]
FOR_TOKENS = [Candidate(Relabelling(), "mean map")]


def candidates(options: FitOptions, rows: Encoded) -> list[Candidate]:
    return list(filter(_is_available, _suitable(options, rows)))


def unavailable_warnings(options: FitOptions, rows: Encoded) -> Iterator[Notice]:
    """Yield a warning if a candidate that suits these rows cannot run on this machine."""
    if not all(map(_is_available, _suitable(options, rows))):
        yield Notice(
            code="trees_unavailable",
            message="Boosted trees were not tried, so the model may be less accurate than it could "
            "be. XGBoost cannot be loaded where the fit ran. On macOS, run `brew install libomp`. "
            f"Then restart, and fit again. The cause: {XGBOOST_ERROR}",
        )


def _is_available(candidate: Candidate) -> bool:
    return not (XGBOOST_ERROR and isinstance(candidate.representation, Trees))


def _suitable(options: FitOptions, rows: Encoded) -> list[Candidate]:
    return [
        *(_for_values(options) if rows.values.size else []),
        *(FOR_TOKENS if rows.tokens is not None else []),
    ]


def _for_values(options: FitOptions) -> list[Candidate]:
    if options.kernel == "auto":
        return EVERYTHING
    if options.kernel == "linear":
        return LINEAR
    return [Candidate(Features(options.kernel), loss) for loss in LOSSES]
