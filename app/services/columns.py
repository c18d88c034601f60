"""Describes a version's columns, so that a client can build a form for one row."""

from datetime import timedelta

from meanmap.app import replies
from meanmap.app.services.backend import Backend
from meanmap.core.data import dates
from meanmap.core.data.bins import CategoryBins
from meanmap.core.features.encoder import Encoder
from meanmap.core.features.levels import RareLevels

MAX_CATEGORIES = 1000


def of_version(backend: Backend, name: str, number: int) -> list[replies.Column]:
    """Return each column's kind, a typical value and its categories. No stored row is read."""
    encoder = backend.cache.load((name, number)).model.encoder
    means, columns = _means(encoder), list[replies.Column]()
    for column, kind in encoder.kinds.items():
        known = _categories(encoder, column) if kind == "category" else []
        columns.append(
            replies.Column(
                name=column,
                kind=kind,
                example=known[0] if known else means.get(column),
                categories=known[:MAX_CATEGORIES],
                category_count=len(known),
            )
        )
    return columns


def _means(encoder: Encoder) -> dict[str, str]:
    """Return the mean of each column of numbers or dates that varied, written as a cell."""
    tabular, means = encoder.tabular, {}
    for at, name in enumerate(tabular.number_columns):
        if tabular.scales[at]:
            mean = tabular.centers[at]
            is_whole = name in tabular.binary_columns or 999 < abs(mean) < 1e15
            means[name] = f"{mean:.0f}" if is_whole else f"{mean:.3g}"
    for number, name in enumerate(tabular.date_columns):
        if tabular.scales[at := len(tabular.number_columns) + number * dates.FEATURE_COUNT]:
            means[name] = (dates.EPOCH + timedelta(days=tabular.centers[at])).date().isoformat()
    return means


def _categories(encoder: Encoder, column: str) -> list[str]:
    """Return the categories that have an effect of their own, the commonest first."""
    tabular = encoder.tabular
    shares = tabular.means[tabular.column_of_feature == tabular.columns.index(column)]
    known = [tabular.levels[column][at] for at in (-shares).argsort(kind="stable")]
    if isinstance(rare := encoder.sparse_blocks.get(column), RareLevels):
        known += rare.names
    for bins in encoder.bins:
        if isinstance(bins, CategoryBins) and bins.column == column:
            known += bins.levels
    return [category for category in dict.fromkeys(known) if category]
