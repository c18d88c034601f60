"""The ways in which the service refuses a request. Bad rows and options raise core's InputError."""

from typing import ClassVar


class ApiError(Exception):
    """A subclass's docstring describes its status in the OpenAPI document."""

    status: ClassVar[int]
    headers: ClassVar[dict[str, str]] = {}

    def __init__(self, code: str, detail: str) -> None:
        super().__init__(code, detail)
        self.code = code
        self.detail = detail


class Unauthorized(ApiError):
    """The key is missing or unknown."""

    status = 401
    headers: ClassVar = {"WWW-Authenticate": "Bearer"}


class Forbidden(ApiError):
    """The key does not open this route or model. With no keys, the request is not a local one."""

    status = 403


class NotFound(ApiError):
    """There is no such model, bag, aggregate, version or key."""

    status = 404


class Conflict(ApiError):
    """The version, or the set of keys, is not in a state that allows this."""

    status = 409


class TooLarge(ApiError):
    """The body, unpacked, or its rows or columns are over a limit."""

    status = 413


class Unsupported(ApiError):
    """The body's type or encoding cannot be read."""

    status = 415


class Invalid(ApiError):
    """The rows, proportions or options cannot be used. Nothing was changed."""

    status = 422


class Busy(ApiError):
    """The queue of fits is full. Try again after `Retry-After` seconds."""

    status = 429
    headers: ClassVar = {"Retry-After": "10"}


class Unavailable(ApiError):
    """The database is down, or its disk is full. Try again after `Retry-After` seconds."""

    status = 503
    headers: ClassVar = {"Retry-After": "2"}


class InsufficientStorage(ApiError):
    """The disk that holds the server's temporary files is full. Nothing was changed."""

    status = 507
