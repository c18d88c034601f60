"""What routes are handed: the process's long-lived parts, and the request's body."""

import io
from collections.abc import AsyncIterator
from contextlib import ExitStack
from dataclasses import dataclass, replace
from threading import Event
from typing import Annotated

from fastapi import Depends, Request
from fastapi.concurrency import run_in_threadpool

from meanmap.app.api.executor import RequestExecutor
from meanmap.app.errors import Unsupported
from meanmap.app.inputs.body import Body, spool
from meanmap.app.inputs.reading import check_size
from meanmap.app.services.backend import Backend
from meanmap.app.settings import Limits, Settings
from meanmap.core.errors import quoted

# Options are parsed in the API's own process.
OPTIONS_LIMITS = Limits(max_json_bytes=16 * 2**20, max_helper_bytes=64 * 2**20)


@dataclass(frozen=True)
class AppState:
    settings: Settings
    backend: Backend
    executor: RequestExecutor
    stopping: Event


async def state_of(request: Request) -> AppState:
    state: AppState = request.scope["state"]["meanmap"]
    return state


State = Annotated[AppState, Depends(state_of)]


async def received(request: Request, limit: int, files: ExitStack) -> Body:
    """Return the whole body, unpacked. It lasts as long as `files`."""
    headers, max_json_bytes = request.headers, (await state_of(request)).settings.max_json_bytes
    if (encoding := headers.get("content-encoding", "identity").lower()) not in (
        "identity",
        "gzip",
    ):
        detail = f"Cannot unpack Content-Encoding {quoted(encoding)}. Use gzip, or none."
        raise Unsupported("unsupported_encoding", detail)
    length = int(headers.get("content-length", 0))
    body = Body(io.BytesIO(), length, headers.get("content-type", ""))
    limit = min(limit, max_json_bytes) if body.is_json else limit
    check_size(length, limit)

    file = spool(files) if body.may_be_large or not length else body.file
    async for block in request.stream():
        file.write(block)
        check_size(file.tell(), limit)
    if file is not body.file:
        body = replace(body, file=file, size=file.tell())
    if encoding == "gzip" or body.is_packed:
        return await run_in_threadpool(body.unpacked, limit, files)
    return body


async def _upload(request: Request, state: State) -> AsyncIterator[Body]:
    with ExitStack() as files:
        yield await received(request, state.settings.max_upload_bytes, files)


async def _options(request: Request) -> AsyncIterator[Body]:
    with ExitStack() as files:
        yield await received(request, OPTIONS_LIMITS.max_json_bytes, files)


Upload = Annotated[Body, Depends(_upload)]
Options = Annotated[Body, Depends(_options)]
