"""The fit options, which the Python estimator and the HTTP API share."""

from collections.abc import Collection
from fnmatch import fnmatchcase
from typing import Annotated, Any, Literal

from pydantic import BaseModel, ConfigDict, Field, StrictInt, ValidationError

from meanmap.core.errors import InputError, in_words, listed

Method = Literal["auto", "mean_map"]
KernelName = Literal["linear", "rbf", "laplacian"]
Penalty = Literal["l2", "l1"]
EntropyName = Literal["shannon", "unnormalized", "quadratic"]
Weighting = Literal["optimal", "uniform"]
ColumnKind = Literal["number", "category", "text", "date", "vector", "count", "weight", "ignore"]


class FitOptions(BaseModel):
    """How to fit. Nothing is inherited from an earlier fit."""

    model_config = ConfigDict(extra="forbid", frozen=True, use_attribute_docstrings=True)

    method: Method = "auto"
    """`mean_map` is the paper's estimator, exactly; `auto` is the best that we know.
    `regularization`, `penalty`, `entropy` and `weighting` imply `mean_map`."""

    target: str | Annotated[list[str], Field(min_length=1, fail_fast=True)] | None = None
    """The bag or bags that resemble the rows to be predicted. By default, all of them. A name
    that no bag has is a pattern, such as `inbox/*`."""

    kernel: Literal["auto", KernelName] = "auto"
    """With `auto`, validation chooses."""

    regularization: Annotated[float, Field(ge=1e-12, le=1e12, strict=True)] | None = None
    """λ in the paper's objective (2), which is a sum over rows. By default, validation chooses."""

    penalty: Penalty = "l2"
    """`l1` sets most coefficients to zero."""

    entropy: EntropyName = "shannon"
    """`shannon` gives logistic regression, `unnormalized` is akin to boosting, and `quadratic`
    gives least squares."""

    weighting: Weighting = "optimal"
    """How much each bag counts when there are more bags than labels: by its size, or alike."""

    label_order: Annotated[list[str], Field(fail_fast=True)] | None = None
    """Every label, in an order in which neighbours are alike. Allows fewer bags than labels."""

    columns: Annotated[dict[str, ColumnKind], Field(fail_fast=True)] = {}
    """The kind of each column that is not to be inferred. A `count` says how many identical rows
    a row stands for, and a `weight` is a survey weight. Neither is a feature."""

    crosstabs: Annotated[
        list[Annotated[list[str], Field(min_length=1, max_length=8)]],
        Field(max_length=20, fail_fast=True),
    ] = []
    """For each of these lists of columns, estimate how the rows of each group divide among the
    labels, as in `[["party"], ["race", "education"]]`."""

    embedding: Annotated[str, Field(min_length=1, max_length=1000)] | None = None
    """A pretrained model that turns each image or text into a vector. Images have a default;
    texts then have the vector beside their words."""

    seed: Annotated[StrictInt, Field(ge=0, lt=2**63)] = 0
    """The same bags, options and seed give the same model."""

    @property
    def implies_mean_map(self) -> bool:
        """Whether the paper's estimator was asked for, by name or by an option that only it has."""
        plain = (self.penalty, self.entropy, self.weighting) == ("l2", "shannon", "optimal")
        return self.method == "mean_map" or self.regularization is not None or not plain

    @property
    def targets(self) -> list[str]:
        return [self.target] if isinstance(self.target, str) else self.target or []

    def targets_among(self, names: Collection[str]) -> set[str]:
        """Return the bags that `target` names or matches, which are none if it is not set."""
        found = {target: matching(target, names) for target in self.targets}
        if unknown := sorted(target for target, bags in found.items() if not bags):
            detail = f"There is no bag {listed(unknown)}. Choose `target` from"
            raise InputError("unknown_target", f"{detail} {listed(sorted(names))}.")
        return {bag for bags in found.values() for bag in bags}


def matching(pattern: str, names: Collection[str]) -> list[str]:
    """Return that very name or, failing that, those that match it with `*` for any text."""
    escaped = "*".join(part.replace("[", "[[]").replace("?", "[?]") for part in pattern.split("*"))
    return [pattern] if pattern in names else [name for name in names if fnmatchcase(name, escaped)]


def parse_options(values: dict[str, Any]) -> FitOptions:
    try:
        return FitOptions.model_validate(values)
    except ValidationError as error:
        raise InputError("invalid_options", in_words(error.errors())) from None
