"""The ways in which the service refuses a request. Bad rows and options raise core's InputError."""

from typing import ClassVar


class Refusal(Exception):
    """A subclass's docstring describes its status in the OpenAPI document."""

    status: ClassVar[int]

    def __init__(self, code: str, detail: str) -> None:
        super().__init__(detail)
        self.code = code
        self.detail = detail


class NotFound(Refusal):
    """There is no such model, bag or version."""

    status = 404


class Conflict(Refusal):
    """The version is not in a state that allows this."""

    status = 409


class TooLarge(Refusal):
    """The body, unpacked, is over the limit."""

    status = 413


class Unsupported(Refusal):
    """The body's type or encoding cannot be read."""

    status = 415


class Invalid(Refusal):
    """The rows, proportions or options cannot be used. Nothing was changed."""

    status = 422


class Unavailable(Refusal):
    """The database cannot be reached. Try again after `Retry-After` seconds."""

    status = 503


class StartupError(Exception):
    """A command cannot start. The message is for the operator."""
