"""The schema of `model.json` and `crosstabs.json`, in which each object is a record with a `$type`.

A record's keys stand in the order of its class's fields, so a field can be renamed freely. Any
change to `RECORDS` needs a new `FORMAT` and a step in `upgrades.py`. So does a change in what a
stored value means, such as how cells and tokens are read.
"""

from dataclasses import fields
from typing import Any

from meanmap.core.data import bins, crosses, embeddings
from meanmap.core.features import conditions, encoder, kernels, levels, scaling, tabular, vectors
from meanmap.core.features.text import vocabulary
from meanmap.core.model import crosstab, drift, model, predictors, quantifiers

FORMAT = 2

RECORDS: dict[str, tuple[type, str]] = {
    "model": (
        model.Model,
        "labels prior encoder predictor entropy by_mean_map by_likelihood shift_test "
        "column_test warnings",
    ),
    "encoder": (encoder.Encoder, "row_kind array_width kinds tabular sparse_blocks bins embedder"),
    "embedder": (embeddings.Embedder, "name revision"),
    "vector_scaler": (vectors.VectorScaler, "centers scales"),
    "tabular": (
        tabular.TabularEncoder,
        "number_columns date_columns centers scales missing_indicators levels means vectors",
    ),
    "vocabulary": (vocabulary.Vocabulary, "source tokens weights"),
    "rare_levels": (levels.RareLevels, "bins"),
    "category_bins": (bins.CategoryBins, "column levels is_boolean"),
    "range_bins": (bins.RangeBins, "column starts ends is_date"),
    "crosses": (crosses.Crosses, "levels sizes"),
    "sparse_scaler": (scaling.SparseScaler, "columns scales"),
    "asinh_scaler": (scaling.AsinhScaler, "medians spreads scales"),
    "linear_kernel": (kernels.LinearKernel, "name"),
    "radial_kernel": (kernels.RadialKernel, "name landmarks width"),
    "kernel_predictor": (predictors.KernelPredictor, "kernel weights intercepts sparse_weights"),
    "trees": (predictors.TreeEnsemble, "roots features thresholds children values depth"),
    "perceptron": (predictors.Perceptron, "layers"),
    "cell_effects": (predictors.CellEffects, "crosses effects"),
    "ensemble": (predictors.Ensemble, "scaler members intercepts"),
    "mean_map_quantifier": (quantifiers.MeanMapQuantifier, "predictor gram interval"),
    "likelihood_quantifier": (quantifiers.LikelihoodQuantifier, "interval factors"),
    "interval": (quantifiers.DeltaMethodInterval, "means covariances noise range_errors"),
    "shift_test": (quantifiers.ShiftTest, "class_means noise variance dimensions"),
    "column_test": (
        drift.ColumnTest,
        "conditions row_count prior shares class_shares noise dispersions",
    ),
    "conditions": (conditions.Conditions, "features thresholds columns phrases tokens"),
    "crosstab": (crosstab.Crosstab, "by groups labels overall per_bag bags warnings"),
    "estimates": (crosstab.Estimates, "groups counts intervals bounds"),
}
_TYPES = {cls: name for name, (cls, _) in RECORDS.items()}


def to_record(value: Any) -> dict[str, Any]:
    """Return one object's record. Its parts stay as they are."""
    name = _TYPES[type(value)]
    keys = zip(RECORDS[name][1].split(), fields(value), strict=True)
    return {"$type": name} | {key: getattr(value, field.name) for key, field in keys}


def from_record(name: str, record: dict[str, Any]) -> Any:
    """Return the record's object. A key that it lacks takes the field's default."""
    cls, keys = RECORDS[name]
    pairs = zip(keys.split(), fields(cls), strict=True)
    return cls(**{field.name: record[key] for key, field in pairs if key in record})
