"""`Client` and `AsyncClient`: a method for each route, here and in their two bases.

Rows are a list (of dicts, lists, texts or raw messages), an array, a data frame, one raw message,
an open file, the path of a file, a Maildir or a folder of messages, or several `Path`s of mail.
"""

import io
import math
import os
import time
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any, Literal

from meanmap.app import media_types, replies
from meanmap.app.client.answers import Answers
from meanmap.app.client.arguments import (
    Stated,
    Unit,
    aggregate_path,
    bag_path,
    by_text,
    key_path,
    model_path,
    version_path,
)
from meanmap.app.client.calls import Call, Steps
from meanmap.app.client.drivers import Awaiting, Blocking, operation
from meanmap.app.client.errors import ServiceError
from meanmap.app.client.payloads import Payload
from meanmap.app.client.uploads import Uploads

Watcher = Callable[[float, str], object]  # the fraction done, and the stage

PAGE = 1000


class Routes(Uploads, Answers):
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
        body = {"proportions": by_text(proportions), "unit": unit, "rest": rest}
        return self._json(Call("PATCH", bag_path(model, bag), {"role": role}, json=body))

    @operation
    def set_role(self, model: str, bag: str, role: replies.Role) -> Steps[replies.Bag]:
        return self._json(Call("PATCH", bag_path(model, bag), json={"role": role}))

    @operation
    def bags(self, model: str) -> Steps[list[replies.Bag]]:
        return self._all(f"{model_path(model)}/bags")

    @operation
    def bag(self, model: str, bag: str) -> Steps[replies.Bag]:
        return self._json(Call("GET", bag_path(model, bag)))

    @operation
    def delete_bag(self, model: str, bag: str) -> Steps[None]:
        yield from self._send(Call("DELETE", bag_path(model, bag)))

    @operation
    def aggregates(self, model: str) -> Steps[list[replies.Aggregate]]:
        return self._all(f"{model_path(model)}/aggregates")

    @operation
    def aggregate(self, model: str, aggregate: str) -> Steps[replies.Aggregate]:
        return self._json(Call("GET", aggregate_path(model, aggregate)))

    @operation
    def delete_aggregate(self, model: str, aggregate: str) -> Steps[None]:
        yield from self._send(Call("DELETE", aggregate_path(model, aggregate)))

    @operation
    def models(self) -> Steps[list[replies.Model]]:
        return self._all("/models")

    @operation
    def model(self, model: str) -> Steps[replies.Model]:
        return self._json(Call("GET", model_path(model)))

    @operation
    def delete_model(self, model: str) -> Steps[None]:
        yield from self._send(Call("DELETE", model_path(model)))

    @operation
    def fit(
        self, /, model: str, *, wait: bool = True, progress: Watcher | None = None, **options: Any
    ) -> Steps[replies.Version]:
        """Fit with these fit options and, unless told not to, `wait` for the version."""
        call = Call("POST", f"{model_path(model)}/fit", json=options, once=True)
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
    def versions(
        self, model: str, *, bag: str | None = None, aggregate: str | None = None
    ) -> Steps[list[replies.Version]]:
        return self._all(f"{model_path(model)}/versions", bag=bag, aggregate=aggregate)

    @operation
    def version(self, model: str, version: int) -> Steps[replies.Version]:
        return self._json(Call("GET", version_path(model, version)))

    @operation
    def drift(self, model: str, *, version: int | None = None) -> Steps[replies.Drift]:
        """The label proportions of recent traffic, and whether that traffic has drifted."""
        return self._json(Call("GET", f"{model_path(model)}/drift", {"version": version}))

    @operation
    def cancel(self, model: str, version: int) -> Steps[replies.Version]:
        return self._json(Call("POST", f"{version_path(model, version)}/cancel"))

    @operation
    def activate(self, model: str, version: int) -> Steps[replies.Version]:
        return self._json(Call("PUT", f"{model_path(model)}/active", json={"version": version}))

    @operation
    def delete_version(self, model: str, version: int) -> Steps[None]:
        yield from self._send(Call("DELETE", version_path(model, version)))

    @operation
    def prune(self, model: str, keep: int) -> Steps[list[int]]:
        """Delete old versions, but for the newest `keep` that are ready and the active one."""
        call = Call("POST", f"{model_path(model)}/prune", json={"keep": keep})
        return list((yield from self._json(call))["deleted"])

    @operation
    def prune_bags(
        self, model: str, bags: str, older_than: str, *, keep: int | None = None
    ) -> Steps[replies.Pruned]:
        """Delete the bags that match, as `inbox/*`, and are unchanged for a time, as `30d`."""
        body = {"bags": bags, "older_than": older_than, "keep": keep}
        return self._json(Call("POST", f"{model_path(model)}/prune", json=body))

    @operation
    def export_version(self, model: str, version: int) -> Steps[bytes]:
        call = Call("GET", f"{version_path(model, version)}/export", accept=media_types.ZIP)
        return (yield from self._send(call)).content

    @operation
    def import_version(
        self, model: str, file: bytes | str | os.PathLike[str], *, activate: bool = True
    ) -> Steps[replies.Version]:
        """Add an exported version, given as its bytes or its path."""
        data = file if isinstance(file, bytes) else Path(file).read_bytes()
        body = Payload(io.BytesIO(data), media_types.ZIP)
        query = {"activate": activate}
        return self._json(Call("POST", f"{model_path(model)}/import", query, body=body, once=True))

    @operation
    def create_key(
        self, name: str, role: replies.KeyRole, models: str | Sequence[str] | None = None
    ) -> Steps[replies.NewKey]:
        """Make a key for the models that match, or for all. Only this reply has the `key`."""
        body: dict[str, Any] = {"name": name, "role": role}
        if models is not None:
            body["models"] = [models] if isinstance(models, str) else list(models)
        return self._json(Call("POST", "/keys", json=body))

    @operation
    def keys(self) -> Steps[list[replies.Key]]:
        return self._all("/keys")

    @operation
    def revoke_key(self, name: str) -> Steps[None]:
        yield from self._send(Call("DELETE", key_path(name)))

    @operation
    def health(self, probe: Literal["live", "ready", "workers"] = "ready") -> Steps[dict[str, Any]]:
        return self._json(Call("GET", f"/health/{probe}"))

    @operation
    def metrics(self) -> Steps[str]:
        return (yield from self._send(Call("GET", "/metrics", accept="text/plain"))).text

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
            call = Call(
                "GET", version_path(model, number), {"wait": min(left, 0.5 if progress else 5)}
            )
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
