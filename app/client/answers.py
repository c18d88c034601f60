"""The client's methods that ask a version for an answer."""

import json
import logging
from collections.abc import Callable, Mapping, Sequence
from contextlib import ExitStack
from dataclasses import replace
from io import BytesIO
from typing import IO, Any, Literal, Unpack, cast

import httpx

from meanmap.app import media_types, replies
from meanmap.app.client.arguments import (
    Form,
    Predicting,
    Reading,
    Stated,
    Unit,
    pairs,
    version_path,
)
from meanmap.app.client.calls import Call, Sent, Steps
from meanmap.app.client.drivers import Connection, operation
from meanmap.app.client.payloads import payload_of
from meanmap.app.client.streams import Answered, Receiver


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
        call = _predict(model, prior, proportions, options)
        with payload_of(rows) as body:
            call = replace(call, body=body)
            if not body.is_gathered:
                return cast(replies.Predictions, (yield from self._json(call)))
            yield from self._streamed(call, file := BytesIO())
        return cast(replies.Predictions, json.loads(file.getvalue()))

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
        with payload_of(rows) as body:
            call = replace(call, body=body)
            if not body.is_gathered:
                return _text((yield from self._send(call)), "meanmap-notes", on_note)
            for note in (yield from self._streamed(call, file := BytesIO()))["notes"]:
                on_note(note)
        return file.getvalue().decode()

    @operation
    def predict_into(
        self,
        model: str,
        rows: Any,
        file: IO[bytes],
        *,
        form: Form = "csv",
        keep_going: bool = False,
        prior: Stated | None = None,
        proportions: Stated | None = None,
        progress: Sent | None = None,
        on_batch: Answered | None = None,
        **options: Unpack[Predicting],
    ) -> Steps[replies.PredictionSummary]:
        """Write the predictions for rows of any number to a binary file that can seek.

        `progress` is told of the upload, and `on_batch` of the answers. If the call fails, what it
        wrote is taken back.
        """
        call, accept = (
            _predict(model, prior, proportions, options),
            media_types.BY_SUFFIX[f".{form}"],
        )
        query = {**call.query, "keep_going": keep_going or None}
        with payload_of(rows) as body:
            call = replace(call, query=query, body=body, accept=accept, progress=progress)
            return (yield from self._streamed(call, file, on_batch))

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

    def _streamed(
        self, call: Call, file: IO[bytes], on_batch: Answered | None = None
    ) -> Steps[replies.PredictionSummary]:
        receiver, query = Receiver(file, on_batch), {**call.query, "stream": True}
        try:
            yield from self._send(replace(call, query=query, on_line=receiver.take))
            return receiver.summary()
        except BaseException:
            receiver.discard()
            raise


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
