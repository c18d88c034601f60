"""Predictions as JSON or CSV. They skip the reply schema, which would cost more than the model."""

import csv
import io
import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from fastapi import Response
from pydantic_core import to_json

from meanmap.core.arrays import Floats
from meanmap.core.model import Reason

_FORMULA = re.compile(r"[\t\r]|\s*[=+\-@]")
_NUMBER = re.compile(r"[+-]?\d+(\.\d+)?")


@dataclass(frozen=True)
class Predictions:
    labels: list[str]
    probabilities: Floats
    explanations: list[list[Reason]] | None
    ids: Sequence[Any] | None

    def as_json(self, model: str, version: int) -> Response:
        predictions: list[dict[str, Any]] = [
            {"label": label, "probabilities": dict(zip(self.labels, row, strict=True))}
            for label, row in zip(self._likeliest(), self.probabilities.tolist(), strict=True)
        ]
        for row, reasons in zip(predictions, self.explanations or [], strict=False):
            row["explanation"] = reasons
        if self.ids is not None:
            predictions = [{"id": id, **row} for id, row in zip(self.ids, predictions, strict=True)]
        reply = {"model": model, "version": version, "predictions": predictions}
        return Response(to_json(reply, inf_nan_mode="null"), media_type="application/json")

    def as_csv(self) -> Response:
        columns = [
            *([] if self.ids is None else [["id", *map(_as_text, self.ids)]]),
            ["label", *map(_as_text, self._likeliest())],
            *(
                [f"p_{label}", *column]
                for label, column in zip(self.labels, self.probabilities.T.tolist(), strict=True)
            ),
        ]
        if self.explanations is not None:
            columns.append(["explanation", *map(_in_one_cell, self.explanations)])
        buffer = io.StringIO()
        csv.writer(buffer).writerows(zip(*columns, strict=True))
        return Response(buffer.getvalue(), media_type="text/csv")

    def _likeliest(self) -> list[str]:
        return [self.labels[index] for index in self.probabilities.argmax(axis=1).tolist()]


def prefers_csv(accept: str) -> bool:
    """Whether it comes before JSON."""
    return "text/csv" in accept.lower().partition("application/json")[0]


def _in_one_cell(reasons: list[Reason]) -> object:
    return _as_text("; ".join(f"{reason['feature']} {reason['weight']:+.3f}" for reason in reasons))


def _as_text(cell: object) -> object:
    """Keeps a spreadsheet from running a user's text as a formula."""
    risky = isinstance(cell, str) and _FORMULA.match(cell) and not _NUMBER.fullmatch(cell)
    return f"'{cell}" if risky else cell
