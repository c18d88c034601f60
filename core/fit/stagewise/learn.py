"""Makes a model of aggregates: its stages, its prior, and what `/proportions` needs."""

import numpy as np

from meanmap.core.aggregates.matching import Matched
from meanmap.core.arrays import Mask
from meanmap.core.evidence.assumption import AssumptionTest
from meanmap.core.features.encoder import Encoder
from meanmap.core.features.kernels import Kernel, KernelSpec, RadialKernel
from meanmap.core.features.scaling import AsinhScaler
from meanmap.core.fit.candidates import LANDMARKS
from meanmap.core.fit.learned import Learned
from meanmap.core.fit.learners import trees
from meanmap.core.fit.selection import Progress
from meanmap.core.fit.stagewise.imputation import with_estimates, with_quantifiers
from meanmap.core.fit.stagewise.stages import Stages
from meanmap.core.fit.training_set import TrainingSet
from meanmap.core.model.predictors import Ensemble
from meanmap.core.model.quantifiers import as_prior
from meanmap.core.options import FitOptions
from meanmap.core.parallel import thread_pool
from meanmap.core.report.summary import AggregateSummary, SearchSummary

MAX_KERNEL_ENTRIES = 3e7


def from_aggregates(
    matched: Matched,
    encoder: Encoder,
    sample: TrainingSet,
    everything: TrainingSet,
    assumption: AssumptionTest,
    options: FitOptions,
    progress: Progress,
) -> Learned:
    dense, evidence = sample.rows.dense, everything.evidence
    scaler = AsinhScaler.fit(dense)
    stages = Stages(everything.partitions.map(scaler), evidence, matched, assumption, options.seed)
    landmarks = int(min(LANDMARKS, MAX_KERNEL_ENTRIES / len(evidence)))
    spec = KernelSpec("linear" if options.kernel == "auto" else options.kernel, 1, landmarks)
    kernel = spec.fit(scaler(sample.rows).dense)
    wants_trees = options.kernel == "auto" and not options.implies_mean_map
    with thread_pool():
        progress(0.15, f"fitting {spec}")
        stages.add_linear(kernel, _is_key(encoder, kernel), options.regularization)
        if wants_trees and not trees.WARNINGS and dense.size:
            progress(0.35, "fitting trees")
            stages.add_trees(dense.shape[1])
        progress(0.7, "fitting cell effects")
        stages.add_cell_effects(options.regularization)

    ensemble = Ensemble.of(scaler, stages.members, stages.intercepts)
    model = with_quantifiers(encoder, ensemble, stages, everything, options)
    bags = with_estimates(stages, everything, model)
    if options.targets:
        model = model.with_prior(as_prior(bags.prior, bags.target_counts.sum()))
    search = SearchSummary(
        method="mean_map" if options.implies_mean_map else "auto",
        candidates=[],
        held_out=None,
        ranges=None,
        converged=stages.converged,
        penalized=None,
        warnings=trees.WARNINGS if wants_trees else [],
        aggregates=AggregateSummary(matched, stages.gain),
    )
    return Learned(model, bags, sample, np.zeros(0), search)


def _is_key(encoder: Encoder, kernel: Kernel) -> Mask:
    """Return which of the kernel's similarities depend on the aggregates' keys alone."""
    is_key = np.isin(encoder.tabular.columns, [bins.column for bins in encoder.bins])
    if isinstance(kernel, RadialKernel):
        return np.full(len(kernel.landmarks), is_key.all())
    return is_key[encoder.tabular.column_of_feature]
