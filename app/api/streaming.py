"""Answers a file of any size a batch at a time, as JSON Lines.

The whole file comes in one request and passes through one reader, so no two batches can differ in
their version or in how they are read. The status is sent before the rows are read, so the last line
tells how it ended.
"""

import asyncio
import base64
import json
import logging
import socket
from collections.abc import AsyncIterator, Awaitable, Callable, Iterator
from contextlib import ExitStack, closing, contextmanager

from meanmap.app import replies
from meanmap.app.api import inference, outputs, problems
from meanmap.app.api.requests.predictions import PredictQuery
from meanmap.app.api.scored import Scored
from meanmap.app.errors import TooLarge
from meanmap.app.inputs.body import Body
from meanmap.app.inputs.notes import Notes
from meanmap.app.services.model_cache import LoadedModel
from meanmap.app.settings import Limits

logger = logging.getLogger(__name__)

BYTES_PER_LINE = 2**20  # of content
MAX_SILENCE = 10  # seconds, after which an empty line keeps proxies from hanging up


def write(
    query: PredictQuery,
    accept: str,
    loaded: LoadedModel,
    limits: Limits,
    channel: socket.socket,
    body: Body,
) -> Scored | None:
    """Write the reply's lines. Once nobody reads them, the next one fails and ends the work."""

    def send(line: object) -> None:
        channel.sendall(json.dumps(line).encode() + b"\n")

    notes, row_count = Notes(), 0
    scored: Scored | None = None

    def counted() -> Iterator[outputs.Predictions]:
        nonlocal row_count, scored
        for batch in inference.batches(query, loaded, limits, body, notes):
            if latest := batch.scored():
                scored = scored.merged(latest) if scored else latest
            row_count += len(batch.probabilities)
            yield batch

    with channel, whole_or_refused(query, limits):
        send({"version": loaded.number})
        for content in outputs.in_pieces(counted(), accept, notes.written):
            progress = min(body.file.tell() / max(body.size, 1), 1)
            for start in range(0, len(content), BYTES_PER_LINE):
                piece = base64.b64encode(content[start : start + BYTES_PER_LINE]).decode()
                send({"content": piece, "row_count": row_count, "progress": progress})
        summary = replies.PredictionSummary(
            model=query.model,
            version=loaded.number,
            row_count=row_count,
            error_count=row_count - (scored.row_count if scored else 0),
            notes=notes.written(),
        )
        send({"summary": summary})
    return scored


async def relayed(
    run: Callable[[socket.socket], Awaitable[None]], files: ExitStack
) -> AsyncIterator[bytes]:
    """Yield the lines that `run` writes, and then any error. The files close when it ends."""
    ours, theirs = socket.socketpair()
    files.enter_context(theirs)
    reader, writer = await asyncio.open_connection(sock=ours, limit=2 * BYTES_PER_LINE)

    async def outcome() -> bytes:
        try:
            with files:
                await run(theirs)
        except Exception as error:
            reply = problems.reply_to(error)
            if reply.status_code == 500 and not writer.is_closing():
                logger.exception("A request failed")
            return json.dumps({"error": json.loads(bytes(reply.body))}).encode() + b"\n"
        return b""

    with closing(writer):
        task = asyncio.create_task(outcome())
        while (line := await _next_line(reader)).endswith(b"\n"):
            yield line
        yield await task


async def _next_line(reader: asyncio.StreamReader) -> bytes:
    try:
        return await asyncio.wait_for(reader.readline(), MAX_SILENCE)
    except TimeoutError:
        return b"\n"


@contextmanager
def whole_or_refused(query: PredictQuery, limits: Limits) -> Iterator[None]:
    """Replace the advice to send the rows in parts, where each part's answers would be wrong."""
    try:
        yield
    except TooLarge as error:
        if not query.needs_all_rows or error.code not in ("body_too_large", "too_many_rows"):
            raise
        detail = (
            f"`{'adapt' if query.adapt else 'proportion'}` needs all the rows at once, so the "
            f"limit is {limits.max_prediction_rows:,} rows and {limits.max_prediction_bytes:,} "
            "bytes. State a `prior` instead, or raise the server's limits."
        )
        raise TooLarge(error.code, detail) from None
