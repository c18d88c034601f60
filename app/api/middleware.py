"""What every request passes through: an id, the access check, a log line and the metrics."""

import logging
import random
import re
import time
from dataclasses import dataclass

from starlette.types import ASGIApp, Message, Receive, Scope, Send

from meanmap.app import logs, metrics
from meanmap.app.api import access, permissions, problems
from meanmap.app.settings import Settings

logger = logging.getLogger(__name__)

METHODS = ("GET", "POST", "PUT", "PATCH", "DELETE")
# Any other request that may have a body counts as a write, so that a new route is audited too.
STORES_NOTHING = re.compile("/predict|/proportions|/evaluate|/preview(/bags)?|/v2/.*")
_USABLE_ID = re.compile(rb"[\w.:-]{1,64}")


@dataclass(frozen=True)
class RequestMiddleware:
    app: ASGIApp
    settings: Settings

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            return await self.app(scope, receive, send)
        began, headers, status = time.perf_counter(), dict(scope["headers"]), 0
        given = headers.get(b"x-request-id", b"")
        request_id = given if _USABLE_ID.fullmatch(given) else b"%016x" % random.getrandbits(64)
        logs.request_fields.set(logged := {"request_id": request_id.decode()})
        if prefix := self.settings.root_path:
            scope["path"] = _without(prefix, scope["path"])

        async def stamped(message: Message) -> None:
            nonlocal status
            if message["type"] == "http.response.start":
                status = message["status"]
                ours = [(b"x-request-id", request_id), (b"x-content-type-options", b"nosniff")]
                message["headers"] = [*message["headers"], *ours]
            await send(message)

        try:
            scope["auth"] = key = await access.key_of(scope, headers)
            if key.name:
                logged["key"] = key.name
            permissions.check(key, scope["path"], scope["query_string"])
            await self.app(scope, receive, stamped)
        except Exception as error:
            reply = problems.reply_to(error, scope["path"])
            if reply.status_code == 500:
                logger.exception("A request failed")
            if not status:
                await reply(scope, receive, stamped)
        finally:
            _record(scope, status, time.perf_counter() - began)


def _without(prefix: str, path: str) -> str:
    """Return the route's path, whether or not the gateway has stripped its prefix."""
    return (path.removeprefix(prefix) or "/") if f"{path}/".startswith(f"{prefix}/") else path


def _record(scope: Scope, status: int, seconds: float) -> None:
    # Metrics name the route's pattern, since each new label is a series for ever.
    route, path = getattr(scope.get("route"), "path_format", "other"), scope["path"][:300]
    method = scope["method"] if scope["method"] in METHODS else "other"
    metrics.count_request(method, route, status, seconds)
    fields = {"method": method, "path": path, "status": status, "seconds": round(seconds, 4)}
    if method in METHODS[1:] and not STORES_NOTHING.fullmatch(path):
        models = permissions.models_named(scope["path"], scope["query_string"])
        logs.audit("Request", **fields, model=models[-1][:100] if models else None)
    else:
        is_probe = route.startswith(("/health", "/metrics", "/v2/health"))
        logger.log(logging.DEBUG if is_probe else logging.INFO, "Request", extra={"fields": fields})
