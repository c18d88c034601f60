"""How the statistics say that something is wrong: a stable code, and advice in words."""

from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from typing import Any

from typing_extensions import TypedDict  # which pydantic needs before Python 3.12


class InputError(ValueError):
    """Rows, proportions or options that cannot be used. `code` is stable; the words are not."""

    def __init__(self, code: str, detail: str) -> None:
        super().__init__(code, detail)
        self.code = code
        self.detail = detail

    def __str__(self) -> str:
        return self.detail


class Notice(TypedDict):
    """A warning that comes with a result."""

    code: str
    message: str


@contextmanager
def concerning(subject: str) -> Iterator[None]:
    """Say which bag or option an error raised inside is about."""
    try:
        yield
    except InputError as error:
        raise InputError(error.code, f"{subject}: {error.detail}") from None


def quoted(text: object, limit: int = 200) -> str:
    """Return a user's text, short and escaped enough for a message."""
    text = str(text)
    return repr(text if len(text) <= limit else text[:limit] + "…")


def listed(names: Iterable[object], limit: int = 8) -> str:
    """Return `'a', 'b' and 'c'`, cut short when there are many."""
    parts = [quoted(name) for name in names]
    if len(parts) > limit:
        parts[limit - 1 :] = [f"{len(parts) - limit + 1} more"]
    return " and ".join(filter(None, [", ".join(parts[:-1]), *parts[-1:]]))


def in_words(errors: Iterable[Mapping[str, Any]], limit: int = 5) -> str:
    """Return Pydantic's errors as sentences, without the input, which may be huge."""
    return " ".join(
        f"{quoted('.'.join(map(str, error['loc'])) or 'body')}: "
        f"{error['msg'].removeprefix('Value error, ').rstrip('.')}."
        for error in list(errors)[:limit]
    )
