"""The client's methods that ask a version for an answer."""

import json
import logging
from collections.abc import Callable, Mapping, Sequence
from contextlib import ExitStack
from dataclasses import replace
from typing import Any, Literal, Unpack

import httpx

from meanmap.app import media_types, replies
from meanmap.app.client.arguments import (
    Predicting,
    Reading,
    Stated,
    Unit,
    pairs,
    version_path,
)
from meanmap.app.client.calls import Call, Steps, parsed
from meanmap.app.client.drivers import Connection, operation
from meanmap.app.client.payloads import payload_of


def _log(note: replies.Notice) -> None:
    logging.getLogger(__name__).warning("%s", note["message"])


class Answers(Connection):
    @operation
    def predict(
        self,
        model: str,
        rows: Any,
        *,
        prior: Stated | None = None,
        proportions: Stated | None = None,
        **options: Unpack[Predicting],
    ) -> Steps[replies.Predictions]:
        """Return each row's probabilities, scaled to add up to any known `proportions`."""
        responses = yield from self._predicted(_predict(model, prior, proportions, options), rows)
        parts: list[replies.Predictions] = list(map(parsed, responses))
        first, *others = parts
        for other in others:
            first["predictions"] += other["predictions"]
            if "notes" in other:
                first["notes"] = first.get("notes", []) + other["notes"]
        return first

    @operation
    def predict_csv(
        self,
        model: str,
        rows: Any,
        *,
        prior: Stated | None = None,
        proportions: Stated | None = None,
        on_note: Callable[[replies.Note], object] = _log,
        **options: Unpack[Predicting],
    ) -> Steps[str]:
        """Return the predictions as CSV. The reader's notes go to `on_note`, or else to the log."""
        call = replace(_predict(model, prior, proportions, options), accept=media_types.CSV)
        responses = yield from self._predicted(call, rows)
        first, *others = (_text(response, "meanmap-notes", on_note) for response in responses)
        return first + "".join(text.partition("\n")[2] for text in others)

    @operation
    def crosstab(
        self, model: str, version: int, by: str | Sequence[str] = (), *, per_bag: bool = False
    ) -> Steps[replies.Crosstab]:
        """Return a table that the fit option `crosstabs` asked for. The only one needs no `by`."""
        return self._json(_crosstab(model, version, by, per_bag))

    @operation
    def crosstab_csv(
        self,
        model: str,
        version: int,
        by: str | Sequence[str] = (),
        *,
        per_bag: bool = False,
        on_warning: Callable[[replies.Notice], object] = _log,
    ) -> Steps[str]:
        """Return the table as CSV. Its warnings go to `on_warning`, or else to the log."""
        call = replace(_crosstab(model, version, by, per_bag), accept=media_types.CSV)
        return _text((yield from self._send(call)), "meanmap-warnings", on_warning)

    @operation
    def proportions(
        self,
        model: str,
        rows: Any,
        *,
        version: int | None = None,
        method: Literal["auto", "mean_map"] | None = None,
        confidence: float | None = None,
        **reading: Unpack[Reading],
    ) -> Steps[replies.Estimate]:
        query = {"model": model, "version": version, "method": method, "confidence": confidence}
        return self._with_rows(Call("POST", "/proportions", {**query, **reading}), rows)

    @operation
    def evaluate(
        self,
        model: str,
        rows: Any,
        *,
        label_column: str | None = None,
        label: object = None,
        version: int | None = None,
        prior: Stated | None = None,
        rest: str | None = None,
        unit: Unit | None = None,
        **reading: Unpack[Reading],
    ) -> Steps[replies.Evaluation]:
        """Score a version on rows with a `label_column`, of one `label`, or in a dict by label."""
        query = {"model": model, "version": version, "prior": pairs(prior), "rest": rest}
        query |= {"label_column": label_column, "label": None if label is None else str(label)}
        call = Call("POST", "/evaluate", {**query, "unit": unit, **reading})
        with ExitStack() as files:
            if isinstance(rows, Mapping) and label_column is None and label is None:
                parts = {str(y): files.enter_context(payload_of(of)) for y, of in rows.items()}
                call = replace(call, files=parts)
            else:
                call = replace(call, body=files.enter_context(payload_of(rows)))
            found: replies.Evaluation = yield from self._json(call)
        return found

    def _predicted(self, call: Call, rows: Any) -> Steps[list[httpx.Response]]:
        """Ask one version about many image files in parts, unless the answer needs them whole."""
        responses, query = [], dict(call.query)
        with payload_of(rows) as body:
            is_whole = any(map(query.get, ("adapt", "proportion", "lines")))
            for part in [body] if is_whole else body.parts():
                responses.append((yield from self._send(replace(call, query=query, body=part))))
                query["version"] = responses[-1].headers.get("meanmap-version")
        return responses


def _text(response: httpx.Response, header: str, tell: Callable[[Any], object]) -> str:
    """Return a reply in CSV, and `tell` each notice that came in the `header`."""
    for notice in json.loads(response.headers.get(header, "[]")):
        tell(notice)
    return response.text


def _predict(model: str, prior: Stated | None, known: Stated | None, options: Predicting) -> Call:
    query = {"model": model, "prior": pairs(prior), "proportion": pairs(known), **options}
    return Call("POST", "/predict", query)


def _crosstab(model: str, version: int, by: str | Sequence[str], per_bag: bool) -> Call:
    query = {"by": by if isinstance(by, str) else list(by), "per_bag": per_bag or None}
    return Call("GET", f"{version_path(model, version)}/crosstab", query)
