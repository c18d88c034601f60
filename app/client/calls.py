"""One call to the service, with its retries, written once for blocking and for async callers.

An operation is a generator. It yields each request to send or pause to make, and gets back the
response, so it does no I/O of its own.
"""

import io
import uuid
from collections.abc import Callable, Generator, Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from functools import partial
from itertools import count
from typing import Any, TypeVar

import httpx

from meanmap.app import media_types
from meanmap.app.client.errors import ServiceError
from meanmap.app.client.payloads import Payload, as_json

Result = TypeVar("Result")
Sent = Callable[[int, int], object]  # bytes so far, and in all

BLOCK = 2**18
PASSING = (429, 502, 503, 504)
LONGEST_PAUSE = 10.0


@dataclass(frozen=True)
class Send:
    method: str
    url: str
    params: dict[str, Any]
    headers: dict[str, str]
    content: bytes | Iterator[bytes]
    on_line: Callable[[str], None] | None  # takes a successful reply as it comes, and none is kept

    @property
    def arguments(self) -> dict[str, Any]:
        """Those of httpx's `request`."""
        return {name: value for name, value in vars(self).items() if name != "on_line"}


Steps = Generator[Send | float, Any, Result]  # a float is seconds to pause


@dataclass(frozen=True)
class Call:
    method: str
    path: str
    query: Mapping[str, Any] = field(default_factory=dict)
    json: Mapping[str, Any] | None = None
    body: Payload | None = None
    files: Mapping[str, Payload] | None = None
    fields: Mapping[str, Any] = field(default_factory=dict)
    accept: str = media_types.JSON
    once: bool = False  # sending it twice would do it twice, were it not for a key
    progress: Sent | None = None
    on_line: Callable[[str], None] | None = None

    def made(self, retries: int, url: str) -> Steps[httpx.Response]:
        headers = {"Accept": self.accept}
        if self.once:
            headers["Idempotency-Key"] = str(uuid.uuid4())
        for attempt in count():
            pause = 0.25 * 2**attempt
            try:
                response: httpx.Response = yield self._attempt(headers)
            except httpx.TransportError as error:
                if attempt >= retries or isinstance(error, httpx.UnsupportedProtocol):
                    cause = str(error).rstrip(".") or type(error).__name__
                    detail = f"Cannot reach meanmap at {url} ({cause}). Run `meanmap serve` there."
                    raise ServiceError("unreachable", detail) from error
            else:
                deleted_before = attempt and (self.method, response.status_code) == ("DELETE", 404)
                if response.is_success or deleted_before:
                    break
                if attempt >= retries or response.status_code not in PASSING:
                    raise _error(response)
                asked = response.headers.get("retry-after", "")
                pause = float(asked) if asked.isdecimal() else pause
            yield min(pause, LONGEST_PAUSE)
        return response

    def _attempt(self, headers: dict[str, str]) -> Send:
        content: bytes | Iterator[bytes] = b""
        if self.json is not None:
            content, headers = as_json(self.json), {**headers, "Content-Type": media_types.JSON}
        elif self.body or self.files:
            described, blocks = _whole(self.body) if self.body else self._multipart()
            content = _counted(blocks, int(described["Content-Length"]), self.progress)
            headers = {**headers, **described}
        return Send(self.method, self.path, _given(self.query), headers, content, self.on_line)

    def _multipart(self) -> tuple[dict[str, str], Iterable[bytes]]:
        files = {
            name: (name, payload.file, payload.media_type)
            for name, payload in (self.files or {}).items()
        }
        request = httpx.Request(self.method, self.path, files=files, data=_given(self.fields))
        assert isinstance(request.stream, httpx.SyncByteStream)
        described = {name: request.headers[name] for name in ("Content-Type", "Content-Length")}
        return described, request.stream


def parsed(response: httpx.Response) -> Any:
    try:
        return response.json()
    except ValueError:
        detail = "The answer is not meanmap's. Check the URL."
        raise ServiceError("unexpected_reply", detail, response.status_code) from None


def _whole(body: Payload) -> tuple[dict[str, str], Iterable[bytes]]:
    size = body.file.seek(0, io.SEEK_END)
    body.file.seek(0)
    described = {"Content-Type": body.media_type, "Content-Length": str(size)}
    if body.packed:
        described["Content-Encoding"] = "gzip"
    return described, iter(partial(body.file.read, BLOCK), b"")


def _counted(blocks: Iterable[bytes], size: int, progress: Sent | None) -> Iterator[bytes]:
    sent = 0
    for block in blocks:
        yield block
        if progress:
            progress(sent := sent + len(block), size)


def _given(values: Mapping[str, Any]) -> dict[str, Any]:
    return {name: value for name, value in values.items() if value is not None}


def _error(response: httpx.Response) -> ServiceError:
    try:
        problem = response.json()
        return ServiceError(problem["code"], problem["detail"], response.status_code)
    except (ValueError, LookupError, TypeError):  # a proxy's own page
        detail = f"The answer was {response.status_code} {response.reason_phrase}, not meanmap's."
        return ServiceError("unexpected_reply", detail, response.status_code)
