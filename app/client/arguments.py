"""The types of the client's arguments, and how they are spelled in a path or a query."""

from collections.abc import Mapping, Sequence
from typing import Any, Literal, TypedDict
from urllib.parse import quote

from meanmap.app.client.errors import ServiceError

Stated = Mapping[Any, float | str | Sequence[float | str]]  # a sequence is a range's two ends
Unit = Literal["percent", "count"]
Form = Literal["csv", "parquet", "json"]  # of a file of predictions


class Reading(TypedDict, total=False):
    """How to read a file, where that is ambiguous."""

    sheet: str | None
    decimal: Literal["point", "comma"] | None
    dates: Literal["dmy", "mdy"] | None
    charset: str | None


class Predicting(Reading, total=False):
    version: int | None
    adapt: bool
    explain: bool
    id_column: str | None
    lines: bool | None
    unfamiliar: bool | None
    rest: str | None
    unit: Unit | None


def model_path(model: str) -> str:
    return f"/models/{_segment(model, 'model')}"


def bag_path(model: str, bag: str) -> str:
    return f"{model_path(model)}/bags/{_segment(bag, 'bag')}"


def aggregate_path(model: str, aggregate: str) -> str:
    return f"{model_path(model)}/aggregates/{_segment(aggregate, 'aggregate')}"


def version_path(model: str, version: int) -> str:
    return f"{model_path(model)}/versions/{int(version)}"


def key_path(name: str) -> str:
    return f"/keys/{_segment(name, 'key')}"


def _segment(name: object, what: str) -> str:
    """HTTP libraries fold `bags/..` into the model's own URL, where DELETE means far more."""
    parts = str(name).split("/")
    if {"", ".", ".."} & set(parts) or (what in ("model", "key") and parts[1:]):
        raise ServiceError("invalid_request", f"{name!r} cannot be the {what}'s name.")
    return quote(str(name), safe="")


def by_text(stated: Stated | None) -> dict[str, Any] | None:
    """JSON would spell the label True as true, and a query as True."""
    return None if stated is None else {str(label): value for label, value in dict(stated).items()}


def pairs(stated: Stated | None) -> list[str] | None:
    if stated is None:
        return None
    return [f"{label}:{_spelled(value)}" for label, value in dict(stated).items()]


def _spelled(value: Any) -> str:
    """Return a number as text, and a range as `low..high`."""
    value = value.tolist() if getattr(value, "ndim", 0) else value
    return "..".join(map(str, value)) if isinstance(value, list | tuple) else str(value)
