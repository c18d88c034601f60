"""Answers spamd connections from a model's active version. Any failure leaves mail untouched."""

import asyncio
import logging
import signal
import socket
import time
from contextlib import closing, suppress

from threadpoolctl import threadpool_limits

from meanmap.app import logs, metrics
from meanmap.app.errors import ApiError
from meanmap.app.processes import when_parent_dies
from meanmap.app.services.backend import Backend
from meanmap.app.services.model_cache import LoadedModel
from meanmap.app.settings import Settings, Spamd
from meanmap.app.spamd.protocol import PONG, Refused, Request, Status
from meanmap.app.spamd.tell import tell
from meanmap.app.spamd.verdict import Verdict
from meanmap.app.store.database import OUTAGES, Database
from meanmap.core.data.frames import as_table

logger = logging.getLogger(__name__)

QUICK_BYTES = 64 * 2**10  # a larger message is scored in a thread, so that others need not wait
LINGER_SECONDS = 2


def listen(settings: Settings, spamd: Spamd, listening: socket.socket) -> None:
    """Answer until SIGINT or SIGTERM."""
    logs.configure(settings.log_level)
    when_parent_dies(lambda: signal.raise_signal(signal.SIGTERM))
    with closing(Database(settings.database_url)) as database, threadpool_limits(1):
        backend = Backend.of(settings, database)
        with backend.serving():
            asyncio.run(Listener(backend, spamd).serve(listening))


class Listener:
    def __init__(self, backend: Backend, spamd: Spamd) -> None:
        self._backend, self._spamd = backend, spamd
        self._settings, self._cache = backend.settings, backend.cache
        # Writes to a model take turns anyway, and must not use up the threads that score mail.
        self._turn_to_tell = asyncio.Lock()
        self._connections: set[asyncio.Task[None]] = set()

    async def serve(self, listening: socket.socket) -> None:
        stopping = asyncio.Event()
        for stop in (signal.SIGINT, signal.SIGTERM):
            asyncio.get_running_loop().add_signal_handler(stop, stopping.set)
        server = await asyncio.start_server(self._converse, sock=listening, backlog=1024)
        logger.info("Answering spamd from model %s", self._spamd.model)
        try:
            await self._active()
        except Refused as refusal:
            logger.warning("For now, mail will go untagged by %s: %s", self._spamd.model, refusal)
        await stopping.wait()
        server.close()
        if self._connections:
            await asyncio.wait(self._connections, timeout=LINGER_SECONDS)

    async def _converse(self, reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        try:
            with suppress(OSError):  # a client that has left or stalled, which includes timeouts
                began = time.perf_counter()
                writer.write(reply := await self._reply_or_refusal(reader))
                status = int(reply.split(maxsplit=2)[1])
                metrics.count_request("SPAMD", "spamd", status, time.perf_counter() - began)
                async with asyncio.timeout(self._settings.spamd_timeout):
                    writer.transport.set_write_buffer_limits(0)
                    await writer.drain()
                writer.write_eof()
                # Closing with bytes unread resets the connection, and the reply may be lost.
                async with asyncio.timeout(LINGER_SECONDS):
                    while await reader.read(2**16):
                        pass
        finally:
            writer.transport.abort()

    async def _reply_or_refusal(self, reader: asyncio.StreamReader) -> bytes:
        try:
            return await self._reply(reader)
        except Refused as refusal:
            logger.warning("Refused a spamd request for %s: %s", self._spamd.model, refusal)
            return refusal.reply
        except OSError:
            raise
        except Exception:
            logger.exception("A spamd request failed")
            return Refused(Status.EX_SOFTWARE, "internal error").reply

    async def _reply(self, reader: asyncio.StreamReader) -> bytes:
        if len(self._connections) >= self._settings.spamd_max_connections:
            raise Refused(Status.EX_TEMPFAIL, "too many connections")
        if task := asyncio.current_task():
            self._connections.add(task)
            task.add_done_callback(self._connections.discard)
        try:
            async with asyncio.timeout(self._settings.spamd_timeout):
                request = await Request.read(reader, self._settings.spamd_max_bytes)
        except TimeoutError:
            raise Refused(Status.EX_TIMEOUT, "the request took too long") from None
        if request.verb == "PING":
            return PONG
        if request.verb == "TELL" and not self._spamd.allow_tell:
            raise Refused(Status.EX_PROTOCOL, "TELL needs --spamd-allow-tell")
        loaded = await self._active()
        if request.verb == "TELL":
            async with self._turn_to_tell:
                labels = loaded.model.labels
                return await asyncio.to_thread(tell, self._backend, self._spamd, labels, request)
        if len(request.message) < QUICK_BYTES:
            return self._judged(request, loaded)
        return await asyncio.to_thread(self._judged, request, loaded)

    async def _active(self) -> LoadedModel:
        address = (self._spamd.model, None)
        try:
            loaded = self._cache.find(address) or await asyncio.to_thread(self._cache.load, address)
        except (ApiError, *OUTAGES):
            raise Refused(Status.EX_TEMPFAIL, "the model has no active version at hand") from None
        if loaded.model.encoder.row_kind != "mail":
            raise Refused(Status.EX_CONFIG, "the model was not fitted on mail")
        if self._spamd.label not in loaded.model.labels:
            raise Refused(Status.EX_CONFIG, "the model lacks the label that --spamd-label names")
        return loaded

    def _judged(self, request: Request, loaded: LoadedModel) -> bytes:
        [probabilities], [is_unfamiliar], sample = loaded.model.predict(
            [as_table([request.message])]
        )
        self._backend.drift.record(loaded, sample)
        probability = float(probabilities[loaded.model.labels.index(self._spamd.label)])
        metrics.count_predictions(
            self._spamd.model, {loaded.model.labels[probabilities.argmax()]: 1}
        )
        source = f"model {self._spamd.model} version {loaded.number}"
        return request.reply(
            Verdict(probability, self._spamd.threshold, source, bool(is_unfamiliar))
        )
