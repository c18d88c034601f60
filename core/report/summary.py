"""The facts that a report is written from."""

from collections.abc import Sequence
from typing import Any, NamedTuple

from meanmap.core.aggregates.matching import Matched
from meanmap.core.arrays import Floats
from meanmap.core.data.schema import Schema
from meanmap.core.errors import Notice
from meanmap.core.evidence.assumption import AssumptionTest
from meanmap.core.evidence.bags import Bags
from meanmap.core.evidence.evidence import Evidence
from meanmap.core.evidence.folds import HeldOut
from meanmap.core.evidence.ranges import RangeEstimate
from meanmap.core.evidence.stream import BaggedRows, Census
from meanmap.core.features.encoded import Encoded, EncodedLabelled
from meanmap.core.features.outliers import Outliers
from meanmap.core.model.model import Model
from meanmap.core.options import FitOptions, KernelName, Method

Report = dict[str, Any]


class InputSummary(NamedTuple):
    schema: Schema
    census: Census
    outliers: list[Outliers]
    leaky_tokens: list[str]
    drawn: BaggedRows  # the sample, as it was read
    sample_rows: Encoded  # shuffled, as is the next
    sample_evidence: Evidence

    @property
    def row_counts(self) -> Floats:
        """How many rows each bag has, with a row counted as often as its `count` says."""
        return self.census.counts


class PenalizedFit(NamedTuple):
    """A solution of objective (2), as far as the paper's bounds need to know it."""

    kernel: KernelName
    regularization: float
    coefficient_norm: float


class AggregateSummary(NamedTuple):
    matched: Matched
    gain: float  # in log-likelihood over the prior, as expected for fresh labels of the rows


class SearchSummary(NamedTuple):
    method: Method
    candidates: list[Report]
    held_out: HeldOut | None  # None if the rows are too few to spare any
    ranges: RangeEstimate | None  # of the held-out bags, if some have a range
    converged: bool
    penalized: PenalizedFit | None  # None unless the model is just one such solution
    warnings: list[Notice]
    aggregates: AggregateSummary | None = None  # with which no rows are held out


class FitSummary(NamedTuple):
    model: Model
    options: FitOptions
    bags: Bags
    bag_means: Floats  # of the sample's bags: centred, in the feature space of (15)
    assumption: AssumptionTest
    inputs: InputSummary
    search: SearchSummary
    feedback: EncodedLabelled | None
    checks: EncodedLabelled | None
    worst_bags: Sequence[str] = ()

    def by_label(self, values: Floats) -> dict[str, float]:
        return dict(zip(self.bags.labels, values.tolist(), strict=True))
