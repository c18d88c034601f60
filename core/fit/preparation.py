"""The first steps of a fit: draw a sample of the rows, and learn from it how to encode them."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from typing import NamedTuple

from meanmap.core.aggregates.keys import Keys, with_keys_as_categories
from meanmap.core.data.dataset import Partitions
from meanmap.core.evidence.aggregates import Aggregate
from meanmap.core.evidence.evidence import Evidence
from meanmap.core.evidence.labelled import LabelledRows
from meanmap.core.evidence.leaky_tokens import leaky_tokens
from meanmap.core.evidence.stream import Census, Stream
from meanmap.core.evidence.stream_sample import draw
from meanmap.core.evidence.subsample import canonical_shuffle
from meanmap.core.features.encoder import Encoder
from meanmap.core.features.levels import level_totals
from meanmap.core.features.outliers import find_outliers, winsorize
from meanmap.core.fit.training_set import TrainingSet
from meanmap.core.options import FitOptions
from meanmap.core.report.summary import InputSummary

MAX_UNSAMPLED_ROWS = 50_000  # up to this many, the sample is all of them
SAMPLE_ROWS = 20_000


class Prepared(NamedTuple):
    stream: Stream  # with its texts marked and its outliers winsorized
    encoder: Encoder
    sample: TrainingSet  # in random order
    inputs: InputSummary
    keys: Keys


def is_large(stream: Stream) -> bool:
    return sum(stream.lengths) > MAX_UNSAMPLED_ROWS


def prepare(
    stream: Stream,
    census: Census,
    options: FitOptions,
    feedback: LabelledRows | None,
    aggregates: Sequence[Aggregate],
) -> Prepared:
    size = SAMPLE_ROWS if is_large(stream) else census.rows.sum()
    drawn = draw(stream, census, size, options.seed, by_bag=not aggregates)
    schema = stream.schema if drawn.table.embeddings else stream.schema.with_texts(drawn.table)
    stream = replace(stream, schema=(schema := with_keys_as_categories(schema, aggregates)))
    keys = Keys.of(aggregates, schema, stream.values_among)
    keyed = {one.column for one in keys.bins}
    if outliers := find_outliers(stream, drawn.table, census.rows.sum(), keyed):
        stream, drawn = stream.then(partial(winsorize, outliers)), winsorize(outliers, drawn)

    evidence = Evidence.disjoint(stream.bags, drawn.bag_index, drawn.weights)
    is_leaky, levels = (
        partial(leaky_tokens, evidence=evidence),
        level_totals(stream, drawn.table, keyed),
    )
    encoder, rows, leaky = Encoder.fit(
        drawn.table, schema, is_leaky, feedback and feedback.table, drawn.weights, levels, keys.bins
    )
    distinct, evidence = evidence.merged(signature := encoder.signature(rows))
    order = canonical_shuffle(signature[distinct], evidence, options.seed)
    rows = rows.take(distinct[order])
    evidence = evidence.take(order).with_duplicates(signature[distinct[order]])
    inputs = InputSummary(schema, census, outliers, leaky, drawn, rows, evidence)
    return Prepared(stream, encoder, TrainingSet(Partitions.of([rows]), evidence), inputs, keys)
