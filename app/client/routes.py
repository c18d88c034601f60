"""`Client` and `AsyncClient`: a method for each route.

Rows are a list (of dicts, lists, texts or raw messages), an array, a data frame, one raw message,
an open file, the path of a file, a Maildir or a folder of messages, or several `Path`s of mail.
"""

import io
import json
import logging
import math
import os
import time
from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import ExitStack
from dataclasses import replace
from pathlib import Path
from typing import Any, Literal, TypedDict, Unpack
from urllib.parse import quote

from meanmap.app import media_types, replies
from meanmap.app.client.calls import Call, Sent, Steps
from meanmap.app.client.drivers import Awaiting, Blocking, Connection, operation
from meanmap.app.client.errors import ServiceError
from meanmap.app.client.payloads import Payload, as_fields, payload_of

Stated = Mapping[Any, float | str | Sequence[float | str]]  # a sequence is a range's two ends
Unit = Literal["percent", "count"]
Watcher = Callable[[float, str], object]  # the fraction done, and the stage

PAGE = 1000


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


def _log_note(note: replies.Note) -> None:
    logging.getLogger(__name__).warning("%s", note["message"])


class Routes(Connection):
    @operation
    def upload(
        self,
        model: str,
        bag: str,
        rows: Any,
        proportions: Stated | None = None,
        *,
        unit: Unit | None = None,
        rest: str | None = None,
        role: replies.Role | None = None,
        progress: Sent | None = None,
        **reading: Unpack[Reading],
    ) -> Steps[replies.Bag]:
        """Create or replace a bag. `progress` gets the bytes sent, and the bytes in all."""
        query = {"proportion": _pairs(proportions), "unit": unit, "rest": rest, "role": role}
        call = Call("PUT", _bag(model, bag), {**query, **reading}, progress=progress)
        return self._with_rows(call, rows)

    @operation
    def upload_labelled(
        self,
        model: str,
        bag: str,
        rows: Any,
        label_column: str,
        *,
        role: replies.Role | None = None,
        append: bool = False,
        progress: Sent | None = None,
        **reading: Unpack[Reading],
    ) -> Steps[replies.Bags]:
        """Split a labelled table into the pure bags `{bag}/{label}`, or `append` it to them."""
        method, query = "POST" if append else "PUT", {"label_column": label_column, "role": role}
        call = Call(method, _bag(model, bag), {**query, **reading}, once=append, progress=progress)
        return self._with_rows(call, rows)

    @operation
    def feedback(
        self, model: str, rows: Any, label: object, **reading: Unpack[Reading]
    ) -> Steps[replies.Feedback]:
        """Tell the next fit these rows' true label. A row counts once, with its latest label."""
        query = {"model": model, "label": str(label), **reading}
        return self._with_rows(Call("POST", "/feedback", query), rows)

    @operation
    def forget(self, model: str, rows: Any, **reading: Unpack[Reading]) -> Steps[replies.Forgotten]:
        """Take these rows out of the feedback."""
        return self._with_rows(Call("POST", "/feedback/forget", {"model": model, **reading}), rows)

    @operation
    def append(
        self,
        model: str,
        bag: str,
        rows: Any,
        *,
        role: replies.Role | None = None,
        progress: Sent | None = None,
        **reading: Unpack[Reading],
    ) -> Steps[replies.Bag]:
        """Add rows to a bag, which keeps its proportions. Any `role` must be the bag's."""
        call = Call(
            "POST", _bag(model, bag), {"role": role, **reading}, once=True, progress=progress
        )
        return self._with_rows(call, rows)

    @operation
    def upload_bags(self, model: str, bags: Iterable[Mapping[str, Any]]) -> Steps[replies.Bags]:
        """Many bags, all or none. Each has a `name`, `proportions`, `rows` and any `role`."""
        sent = [
            {name: value for name, value in bag.items() if name != "rows"}
            | {"proportions": _by_text(bag.get("proportions")), **as_fields(bag["rows"])}
            for bag in bags
        ]
        return self._json(Call("POST", f"{_model(model)}/bags", json={"bags": sent}))

    @operation
    def upload_tables(
        self,
        model: str,
        rows: Any,
        proportions: Any,
        *,
        bag_column: str | Sequence[str] | None = None,
        labels: Sequence[str] | None = None,
        unit: Unit | None = None,
        rest: str | None = None,
        unmatched: Literal["skip"] | None = None,
        proportions_sheet: str | None = None,
        proportions_bag_column: str | Sequence[str] | None = None,
        label_column: str | None = None,
        value_column: str | None = None,
        total_column: str | None = None,
        where: str | Sequence[str] | None = None,
        progress: Sent | None = None,
        **reading: Unpack[Reading],
    ) -> Steps[replies.Bags]:
        """Many bags, from a table of rows and a table of proportions that share `bag_column`."""
        fields = {"bag_column": bag_column, "labels": labels, "unit": unit, "rest": rest}
        fields |= {"unmatched": unmatched, "proportions_sheet": proportions_sheet}
        fields |= {"proportions_bag_column": proportions_bag_column, "where": where}
        fields |= {"label_column": label_column, "value_column": value_column}
        fields |= {"total_column": total_column}
        with payload_of(rows) as of_rows, payload_of(proportions) as of_proportions:
            call = Call(
                "POST",
                f"{_model(model)}/bags",
                files={"rows": of_rows, "proportions": of_proportions},
                fields={**fields, **reading},
                progress=progress,
            )
            stored: replies.Bags = yield from self._json(call)
        return stored

    @operation
    def set_proportions(
        self,
        model: str,
        bag: str,
        proportions: Stated | None,
        *,
        unit: Unit | None = None,
        rest: str | None = None,
        role: replies.Role | None = None,
    ) -> Steps[replies.Bag]:
        """Change a bag's proportions. It keeps its role, unless one is given."""
        body = {"proportions": _by_text(proportions), "unit": unit, "rest": rest}
        return self._json(Call("PATCH", _bag(model, bag), {"role": role}, json=body))

    @operation
    def set_role(self, model: str, bag: str, role: replies.Role) -> Steps[replies.Bag]:
        return self._json(Call("PATCH", _bag(model, bag), json={"role": role}))

    @operation
    def preview(
        self, rows: Any, *, results: bool = False, **reading: Unpack[Reading]
    ) -> Steps[replies.Preview]:
        """Return how the service reads these rows. Nothing is stored."""
        return self._with_rows(
            Call("POST", "/preview", {"results": results or None, **reading}), rows
        )

    @operation
    def bags(self, model: str) -> Steps[list[replies.Bag]]:
        return self._all(f"{_model(model)}/bags")

    @operation
    def bag(self, model: str, bag: str) -> Steps[replies.Bag]:
        return self._json(Call("GET", _bag(model, bag)))

    @operation
    def delete_bag(self, model: str, bag: str) -> Steps[None]:
        yield from self._send(Call("DELETE", _bag(model, bag)))

    @operation
    def models(self) -> Steps[list[replies.Model]]:
        return self._all("/models")

    @operation
    def model(self, model: str) -> Steps[replies.Model]:
        return self._json(Call("GET", _model(model)))

    @operation
    def delete_model(self, model: str) -> Steps[None]:
        yield from self._send(Call("DELETE", _model(model)))

    @operation
    def fit(
        self, /, model: str, *, wait: bool = True, progress: Watcher | None = None, **options: Any
    ) -> Steps[replies.Version]:
        """Fit with these fit options and, unless told not to, `wait` for the version."""
        call = Call("POST", f"{_model(model)}/fit", json=options, once=True)
        version: replies.Version = yield from self._json(call)
        return (yield from self._wait(model, version["version"], progress)) if wait else version

    @operation
    def wait(
        self,
        model: str,
        version: int,
        *,
        progress: Watcher | None = None,
        timeout: float = math.inf,
    ) -> Steps[replies.Version]:
        """Until the version is ready. Raises if its fit fails or is cancelled, or time is up."""
        return self._wait(model, version, progress, timeout)

    @operation
    def versions(self, model: str, *, bag: str | None = None) -> Steps[list[replies.Version]]:
        return self._all(f"{_model(model)}/versions", bag=bag)

    @operation
    def version(self, model: str, version: int) -> Steps[replies.Version]:
        return self._json(Call("GET", _version(model, version)))

    @operation
    def cancel(self, model: str, version: int) -> Steps[replies.Version]:
        return self._json(Call("POST", f"{_version(model, version)}/cancel"))

    @operation
    def activate(self, model: str, version: int) -> Steps[replies.Version]:
        return self._json(Call("PUT", f"{_model(model)}/active", json={"version": version}))

    @operation
    def delete_version(self, model: str, version: int) -> Steps[None]:
        yield from self._send(Call("DELETE", _version(model, version)))

    @operation
    def prune(self, model: str, keep: int) -> Steps[list[int]]:
        """Delete old versions, but for the newest `keep` that are ready and the active one."""
        call = Call("POST", f"{_model(model)}/prune", json={"keep": keep})
        return list((yield from self._json(call))["deleted"])

    @operation
    def prune_bags(
        self, model: str, bags: str, older_than: str, *, keep: int | None = None
    ) -> Steps[replies.Pruned]:
        """Delete the bags that match, as `inbox/*`, and are unchanged for a time, as `30d`."""
        body = {"bags": bags, "older_than": older_than, "keep": keep}
        return self._json(Call("POST", f"{_model(model)}/prune", json=body))

    @operation
    def export_version(self, model: str, version: int) -> Steps[bytes]:
        call = Call("GET", f"{_version(model, version)}/export", accept=media_types.ZIP)
        return (yield from self._send(call)).content

    @operation
    def import_version(
        self, model: str, file: bytes | str | os.PathLike[str], *, activate: bool = True
    ) -> Steps[replies.Version]:
        """Add an exported version, given as its bytes or its path."""
        data = file if isinstance(file, bytes) else Path(file).read_bytes()
        body = Payload(io.BytesIO(data), media_types.ZIP)
        query = {"activate": activate}
        return self._json(Call("POST", f"{_model(model)}/import", query, body=body, once=True))

    @operation
    def predict(
        self, model: str, rows: Any, *, prior: Stated | None = None, **options: Unpack[Predicting]
    ) -> Steps[replies.Predictions]:
        query = {"model": model, "prior": _pairs(prior), **options}
        return self._with_rows(Call("POST", "/predict", query), rows)

    @operation
    def predict_csv(
        self,
        model: str,
        rows: Any,
        *,
        prior: Stated | None = None,
        on_note: Callable[[replies.Note], object] = _log_note,
        **options: Unpack[Predicting],
    ) -> Steps[str]:
        """Return the predictions as CSV. The reader's notes go to `on_note`, or else to the log."""
        with payload_of(rows) as body:
            query = {"model": model, "prior": _pairs(prior), **options}
            call = Call("POST", "/predict", query, body=body, accept=media_types.CSV)
            response = yield from self._send(call)
        for note in json.loads(response.headers.get("meanmap-notes", "[]")):
            on_note(note)
        return response.text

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
        query = {"model": model, "version": version, "prior": _pairs(prior), "rest": rest}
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

    @operation
    def health(self, probe: Literal["live", "ready", "workers"] = "ready") -> Steps[dict[str, Any]]:
        return self._json(Call("GET", f"/health/{probe}"))

    @operation
    def metrics(self) -> Steps[str]:
        return (yield from self._send(Call("GET", "/metrics", accept="text/plain"))).text

    def _json(self, call: Call) -> Steps[Any]:
        response = yield from self._send(call)
        try:
            return response.json()
        except ValueError:
            detail = "The answer is not meanmap's. Check the URL."
            raise ServiceError("unexpected_reply", detail, response.status_code) from None

    def _with_rows(self, call: Call, rows: Any) -> Steps[Any]:
        with payload_of(rows) as body:
            return (yield from self._json(replace(call, body=body)))

    def _all(self, path: str, **query: Any) -> Steps[list[Any]]:
        items, cursor = [], None
        while True:
            page = yield from self._json(
                Call("GET", path, {**query, "limit": PAGE, "cursor": cursor})
            )
            items += page["items"]
            if (cursor := page["next_cursor"]) is None:
                return items

    def _wait(
        self, model: str, number: int, progress: Watcher | None, timeout: float = math.inf
    ) -> Steps[replies.Version]:
        deadline = time.monotonic() + timeout
        while True:
            left = max(deadline - time.monotonic(), 0)
            call = Call("GET", _version(model, number), {"wait": min(left, 0.5 if progress else 5)})
            version: replies.Version = yield from self._json(call)
            if progress:
                progress(version["progress"], version["stage"])
            if (status := version["status"]) == "ready":
                return version
            if status in ("failed", "cancelled"):
                error = version["error"] or {"code": status, "detail": f"The fit was {status}."}
                raise ServiceError(error["code"], error["detail"])
            if not left:
                raise ServiceError("timeout", f"Version {number} is still {status}.")


class Client(Routes, Blocking):
    """Calls a meanmap service. Failures raise `ServiceError`, after safe retries."""


class AsyncClient(Routes, Awaiting):
    """`Client`, with methods to await."""


def _model(model: str) -> str:
    return f"/models/{_segment(model, 'model')}"


def _bag(model: str, bag: str) -> str:
    return f"{_model(model)}/bags/{_segment(bag, 'bag')}"


def _version(model: str, version: int) -> str:
    return f"{_model(model)}/versions/{int(version)}"


def _segment(name: object, what: str) -> str:
    """HTTP libraries fold `bags/..` into the model's own URL, where DELETE means far more."""
    parts = str(name).split("/")
    if {"", ".", ".."} & set(parts) or (what == "model" and parts[1:]):
        raise ServiceError("invalid_request", f"{name!r} cannot be a {what}'s name.")
    return quote(str(name), safe="")


def _by_text(stated: Stated | None) -> dict[str, Any] | None:
    """JSON would spell the label True as true, and a query as True."""
    return None if stated is None else {str(label): value for label, value in dict(stated).items()}


def _pairs(stated: Stated | None) -> list[str] | None:
    if stated is None:
        return None
    return [f"{label}:{_spelled(value)}" for label, value in dict(stated).items()]


def _spelled(value: Any) -> str:
    """Return a number as text, and a range as `low..high`."""
    value = value.tolist() if getattr(value, "ndim", 0) else value
    return "..".join(map(str, value)) if isinstance(value, list | tuple) else str(value)
