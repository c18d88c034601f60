"""What routes are handed: the process's long-lived parts, and the request's body."""

import io
from collections.abc import AsyncIterator
from contextlib import ExitStack
from dataclasses import dataclass, replace
from threading import Event
from typing import Annotated

from fastapi import Depends, Request
from fastapi.concurrency import run_in_threadpool
from starlette.requests import ClientDisconnect

from meanmap.app.api.executor import RequestExecutor
from meanmap.app.errors import Unsupported
from meanmap.app.inputs.body import Body, spool
from meanmap.app.inputs.reading import check_size
from meanmap.app.services.backend import Backend
from meanmap.app.services.key_cache import Key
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


async def _caller(request: Request) -> Key:
    key: Key = request.auth
    return key


State = Annotated[AppState, Depends(state_of)]
Caller = Annotated[Key, Depends(_caller)]


async def received(request: Request, limit: int, files: ExitStack) -> Body:
    """Return the whole body, unpacked. It lasts as long as `files`."""
    headers = dict(reversed(request.scope["headers"]))  # of two with one name, the first counts
    encoding = headers.get(b"content-encoding", b"identity").decode("latin-1").lower()
    if encoding not in ("identity", "gzip"):
        detail = f"Cannot unpack Content-Encoding {quoted(encoding)}. Use gzip, or none."
        raise Unsupported("unsupported_encoding", detail)
    length = int(headers.get(b"content-length", 0))
    body = Body(io.BytesIO(), length, headers.get(b"content-type", b"").decode("latin-1"))
    if body.is_json:
        limit = min(limit, (await state_of(request)).settings.max_json_bytes)
    check_size(length, limit)

    file, has_more = spool(files) if body.may_be_large or not length else body.file, True
    while has_more:  # `request.stream()` is a generator, which the event loop is slow to track
        if (message := await request.receive())["type"] == "http.disconnect":
            raise ClientDisconnect
        file.write(message.get("body", b""))
        check_size(file.tell(), limit)
        has_more = message.get("more_body", False)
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
