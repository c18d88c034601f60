"""The facts that a report is written from."""

from dataclasses import dataclass
from typing import Any

from meanmap.core.arrays import Floats, Ints
from meanmap.core.bags.assumption import Verdict
from meanmap.core.bags.known import Bags
from meanmap.core.bags.sample import Sample
from meanmap.core.features.columns import Kind, Survey
from meanmap.core.features.encoded import Encoded
from meanmap.core.features.outliers import Outliers
from meanmap.core.features.table import Table
from meanmap.core.fitted.model import Model
from meanmap.core.learning import Learned
from meanmap.core.options import FitOptions

Report = dict[str, Any]


@dataclass(frozen=True)
class Fit:
    bags: Bags
    everything: Sample  # of a large fit, the rest is about a sample
    options: FitOptions
    table: Table
    survey: Survey
    kinds: dict[str, Kind]
    giveaways: list[str]
    outliers: list[Outliers]
    rows: Encoded  # in the sample's order
    sample: Sample
    sampled_bags: Ints  # the position in `bags` of each of the sample's
    verdict: Verdict
    bag_means: Floats  # centred, in the feature space of equation (15)
    learned: Learned
    model: Model

    def by_label(self, values: Floats) -> dict[str, float]:
        return dict(zip(self.bags.labels, values.tolist(), strict=True))
