"""What every request passes through: an id, the access check, a log line and the metrics."""

import logging
import random
import re
import time
from dataclasses import dataclass

from starlette.types import ASGIApp, Message, Receive, Scope, Send

from meanmap.app import logs, metrics
from meanmap.app.api import access, problems
from meanmap.app.settings import Settings

logger = logging.getLogger(__name__)

METHODS = ("GET", "POST", "PUT", "PATCH", "DELETE")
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
        logs.request_id.set(request_id.decode())

        async def stamped(message: Message) -> None:
            nonlocal status
            if message["type"] == "http.response.start":
                status = message["status"]
                ours = [(b"x-request-id", request_id), (b"x-content-type-options", b"nosniff")]
                message["headers"] = [*message["headers"], *ours]
            await send(message)

        try:
            access.check(self.settings, scope["path"], scope["http_version"], headers)
            await self.app(scope, receive, stamped)
        except Exception as error:
            reply = problems.reply_to(error)
            if reply.status_code == 500:
                logger.exception("A request failed")
            if not status:
                await reply(scope, receive, stamped)
        finally:
            _record(scope, status, time.perf_counter() - began)


def _record(scope: Scope, status: int, seconds: float) -> None:
    # Metrics name the route's pattern, since each new label is a series for ever.
    route = getattr(scope.get("route"), "path_format", "other")
    method = scope["method"] if scope["method"] in METHODS else "other"
    metrics.count_request(method, route, status, seconds)
    level = logging.DEBUG if route.startswith(("/health", "/metrics")) else logging.INFO
    fields = {"method": method, "path": scope["path"][:300], "status": status}
    logger.log(level, "Request", extra={"fields": {**fields, "seconds": round(seconds, 4)}})
