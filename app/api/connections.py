"""Closes connections whose client has stalled. uvicorn itself closes only the idle ones."""

import asyncio
from typing import Any

from uvicorn.protocols.http.httptools_impl import HttpToolsProtocol

# Checks are counted, not seconds, so that a pause of this process is not held against a client.
CHECKS_PER_TIMEOUT = 4


class TimeoutProtocol(HttpToolsProtocol):
    """HTTP that allows a client `timeout` seconds for a request's whole header, and as long for
    each pause in sending the body or in taking the reply."""

    def __init__(self, timeout: float, **options: Any) -> None:
        super().__init__(**options)
        self._interval = timeout / CHECKS_PER_TIMEOUT
        self._body_bytes = 0

    def connection_made(self, transport: asyncio.Transport) -> None:  # type: ignore[override]
        super().connection_made(transport)
        self._check(before=None, stalls=0)

    def connection_lost(self, exc: Exception | None) -> None:
        self._timer.cancel()
        super().connection_lost(exc)

    def on_body(self, body: bytes) -> None:
        self._body_bytes += len(body)
        super().on_body(body)

    def _check(self, before: object, stalls: int) -> None:
        unsent = self.transport.get_write_buffer_size()
        is_clients_turn = bool(unsent) or not self._is_servers_turn()
        progress = self.cycle, self._body_bytes, unsent, is_clients_turn
        stalls = stalls + 1 if is_clients_turn and progress == before else 0
        if stalls == CHECKS_PER_TIMEOUT:
            self.transport.abort()  # a route that is reading the body then gets ClientDisconnect
        else:
            self._timer = self.loop.call_later(self._interval, self._check, progress, stalls)

    def _is_servers_turn(self) -> bool:
        """Return whether the client is waiting for this server to read or to answer."""
        if self.cycle is None or self.cycle.response_complete:
            return False
        has_all = not self.cycle.more_body or bool(self.pipeline)
        return has_all or self.flow.read_paused or self.cycle.waiting_for_100_continue
