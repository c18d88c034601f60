"""Carries out an operation's steps: by blocking, or by awaiting."""

import asyncio
import os
import time
from collections.abc import AsyncIterator, Callable, Coroutine, Iterator
from contextlib import closing
from dataclasses import replace
from functools import wraps
from typing import Any, Concatenate, Generic, ParamSpec, Self, cast, overload

import httpx

from meanmap.app.client.calls import Call, Result, Send, Steps, parsed
from meanmap.app.client.payloads import payload_of

Arguments = ParamSpec("Arguments")

DEFAULT_URL = "http://127.0.0.1:8000"


class Connection:
    def __init__(
        self,
        url: str | None = None,
        key: str | None = None,
        *,
        timeout: float | None = 600,
        retries: int = 3,
    ) -> None:
        """`url` and `key` default to MEANMAP_URL and MEANMAP_KEY. `timeout` is in seconds."""
        url = url or os.environ.get("MEANMAP_URL") or DEFAULT_URL
        key = key or os.environ.get("MEANMAP_KEY")
        self._url, self._retries = httpx.URL(url if "://" in url else f"http://{url}"), retries
        self._open(
            base_url=self._url,
            headers={"Authorization": f"Bearer {key.strip()}".encode()} if key else {},
            timeout=httpx.Timeout(timeout, connect=min(timeout or 10, 10)),
        )

    def _open(self, **options: Any) -> None:
        raise NotImplementedError

    def _run(self, steps: Steps[Any]) -> Any:
        raise NotImplementedError

    def _send(self, call: Call) -> Steps[httpx.Response]:
        return call.made(self._retries, str(self._url.copy_with(userinfo=b"")))

    def _json(self, call: Call) -> Steps[Any]:
        return parsed((yield from self._send(call)))

    def _with_rows(self, call: Call, rows: Any) -> Steps[Any]:
        with payload_of(rows) as body:
            return (yield from self._json(replace(call, body=body)))


class Blocking(Connection):
    def close(self) -> None:
        self._http.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def _open(self, **options: Any) -> None:
        self._http = httpx.Client(**options)

    def _run(self, steps: Steps[Result]) -> Result:
        outcome: object = None
        with closing(steps):
            while not isinstance(step := _advanced(steps, outcome), StopIteration):
                outcome = self._take(step)
        return cast(Result, step.value)

    def _take(self, step: Send | float) -> object:
        if not isinstance(step, Send):
            time.sleep(step)
            return None
        try:
            with self._http.stream(**step.arguments) as response:
                if step.on_line and response.is_success:
                    for line in response.iter_lines():
                        step.on_line(line)
                else:
                    response.read()
            return response
        except httpx.TransportError as error:
            return error


class Awaiting(Connection):
    async def aclose(self) -> None:
        await self._http.aclose()

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *_: object) -> None:
        await self.aclose()

    def _open(self, **options: Any) -> None:
        self._http = httpx.AsyncClient(**options)

    async def _run(self, steps: Steps[Result]) -> Result:
        outcome: object = None
        with closing(steps):
            while not isinstance(step := _advanced(steps, outcome), StopIteration):
                outcome = await self._take(step)
        return cast(Result, step.value)

    async def _take(self, step: Send | float) -> object:
        if not isinstance(step, Send):
            await asyncio.sleep(step)
            return None
        arguments: dict[str, Any] = step.arguments | {"content": _unblocked(step.content)}
        try:
            async with self._http.stream(**arguments) as response:
                if step.on_line and response.is_success:
                    async for line in response.aiter_lines():
                        step.on_line(line)
                else:
                    await response.aread()
            return response
        except httpx.TransportError as error:
            return error


class operation(Generic[Arguments, Result]):
    """Makes steps a plain method of a `Blocking` client, and a coroutine of an `Awaiting` one."""

    def __init__(self, steps: Callable[Concatenate[Any, Arguments], Steps[Result]]) -> None:
        self.steps = steps

    @overload
    def __get__(self, client: Blocking, owner: type) -> Callable[Arguments, Result]: ...

    @overload
    def __get__(
        self, client: Awaiting, owner: type
    ) -> Callable[Arguments, Coroutine[Any, Any, Result]]: ...

    def __get__(self, client: Connection | None, owner: type) -> Any:
        @wraps(self.steps)
        def method(client: Connection, /, *args: Any, **kwargs: Any) -> Any:
            return client._run(self.steps(client, *args, **kwargs))

        return method.__get__(client, owner)


def _advanced(steps: Steps[Any], outcome: object) -> Send | float | StopIteration:
    try:
        return steps.throw(outcome) if isinstance(outcome, Exception) else steps.send(outcome)
    except StopIteration as end:
        return end


def _unblocked(content: bytes | Iterator[bytes]) -> bytes | AsyncIterator[bytes]:
    async def blocks(content: Iterator[bytes]) -> AsyncIterator[bytes]:
        for block in content:
            yield block
            await asyncio.sleep(0)

    return content if isinstance(content, bytes) else blocks(content)
