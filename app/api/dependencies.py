"""What routes are handed: the process's long-lived parts, and the request's body."""

import re
from collections.abc import AsyncIterator
from contextlib import ExitStack, asynccontextmanager
from dataclasses import dataclass
from tempfile import SpooledTemporaryFile
from typing import Annotated

from fastapi import Depends, Request
from fastapi.concurrency import run_in_threadpool

from meanmap.app.errors import Unsupported
from meanmap.app.inputs.body import Body, check_size, gunzip
from meanmap.app.serving import Shelf
from meanmap.app.settings import Settings
from meanmap.app.store.database import Database
from meanmap.app.store.queue import FitQueue
from meanmap.core.errors import quoted

BYTES_IN_MEMORY = 16 * 2**20  # a larger body waits on disk
MAX_OPTIONS_BYTES = 2**20


@dataclass(frozen=True)
class Parts:
    settings: Settings
    database: Database
    queue: FitQueue
    shelf: Shelf


async def _parts(request: Request) -> Parts:
    parts: Parts = request.state.parts
    return parts


Service = Annotated[Parts, Depends(_parts)]


@asynccontextmanager
async def received(request: Request, limit: int) -> AsyncIterator[Body]:
    """The whole body, unpacked."""
    encoding = request.headers.get("content-encoding", "identity").lower()
    if encoding not in ("identity", "gzip"):
        detail = f"Cannot unpack Content-Encoding {quoted(encoding)}. Use gzip, or none."
        raise Unsupported("unsupported_encoding", detail)
    check_size(int(request.headers.get("content-length", 0)), limit)

    with ExitStack() as files:
        file = files.enter_context(SpooledTemporaryFile(BYTES_IN_MEMORY))
        async for block in request.stream():
            file.write(block)
            check_size(file.tell(), limit)
        if encoding == "gzip":
            packed, file = file, files.enter_context(SpooledTemporaryFile(BYTES_IN_MEMORY))
            await run_in_threadpool(gunzip, packed, file, limit)
        media_type, _, parameters = request.headers.get("content-type", "").lower().partition(";")
        charset = re.search(r'charset="?([\w.:-]+)', parameters)
        yield Body(file, file.tell(), media_type.strip(), charset[1] if charset else None)


async def _upload(request: Request, service: Service) -> AsyncIterator[Body]:
    async with received(request, service.settings.max_upload_bytes) as body:
        yield body


async def _options(request: Request) -> AsyncIterator[Body]:
    async with received(request, MAX_OPTIONS_BYTES) as body:
        yield body


Upload = Annotated[Body, Depends(_upload)]
Options = Annotated[Body, Depends(_options)]
