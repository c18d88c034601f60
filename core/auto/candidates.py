"""What `auto` tries. A candidate is a representation and a loss: to add one, add a line."""

from collections.abc import Iterator
from dataclasses import dataclass

from meanmap.core.auto.likelihoods import ConfidentLoss, CountLoss, MixtureLoss
from meanmap.core.auto.relabelling import Relabelling
from meanmap.core.auto.representations import Features, Representation, Step, Training
from meanmap.core.auto.trees import Trees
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
