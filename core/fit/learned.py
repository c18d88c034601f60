"""What learning from either bags or aggregates gives the rest of the pipeline."""

from typing import NamedTuple

from meanmap.core.arrays import Floats
from meanmap.core.evidence.bags import Bags
from meanmap.core.fit.training_set import TrainingSet
from meanmap.core.model.model import Model
from meanmap.core.report.summary import SearchSummary


class Learned(NamedTuple):
    model: Model
    bags: Bags  # with an estimate for any proportions that are not exact
    sample: TrainingSet
    bag_means: Floats  # as in `FitSummary`
    search: SearchSummary
