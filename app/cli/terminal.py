"""Results go to standard output, and all else to standard error. Users' text stays text."""

import json
import re
import sys
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager

from rich import box
from rich.console import Console
from rich.progress import BarColumn, Progress, TaskProgressColumn, TextColumn, TimeElapsedColumn
from rich.table import Table

from meanmap.app.replies import Note, Notice

MAX_ROWS = 50  # of a table that only confirms

_CONTROLS = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f]")
_FLAGS = {
    name: f"--{name.replace('_', '-').removesuffix('s')}"
    for name in ("labels", "columns", "group_columns", "covariate_columns", "crosstabs")
} | {
    name: f"--{name.replace('_', '-')}"
    for names in (
        ("unit", "rest", "bag_column", "sheet", "proportions_sheet", "decimal", "dates"),
        ("charset", "label_column", "value_column", "total_column", "where"),
        ("proportions_bag_column", "count_column", "weight_column", "other_bags", "by"),
        ("proportion", "noise", "bag"),
        ("target", "regularization", "label_order", "id_column", "prior", "adapt"),
        ("role", "label", "like", "bags", "older_than", "keep", "embedding", "keep_going"),
    )
    for name in names
}

_out = Console(markup=False, emoji=False, highlight=False)
_err = Console(markup=False, emoji=False, highlight=False, stderr=True)


def say(text: str = "") -> None:
    _out.print(harmless(text), soft_wrap=True)


def note(text: str) -> None:
    _err.print(harmless(text), soft_wrap=True)


def warn(warnings: Iterable[Notice], write: Callable[[str], None] = note) -> None:
    for warning in warnings:
        write(f"Warning ({warning['code']}): {with_flags(warning['message'])}")


def tell(*notes: Note) -> None:
    """Print what the service skipped, merged or assumed in reading a file."""
    for found in notes:
        note(with_flags(found["message"]))


def with_flags(message: str) -> str:
    """The service names its own parameters."""
    message = message.replace("set `unmatched` to skip", "add --skip-unmatched")
    return re.sub(r"`(\w+)`", lambda name: _FLAGS.get(name[1], name[0]), message)


def as_csv(text: str) -> None:
    text = re.sub(r'("[^"]*")|\r\n', lambda found: found[1] or "\n", text)  # for cut and awk
    sys.stdout.buffer.write((harmless(text) if sys.stdout.isatty() else text).encode())


def as_json(reply: object) -> None:
    print(json.dumps(reply, indent=2))


def table(headings: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    shown = Table(box=box.SIMPLE_HEAD, pad_edge=False, show_edge=False)
    for heading in headings:
        shown.add_column(harmless(heading), overflow="fold")
    for row in rows:
        shown.add_row(*(harmless("–" if cell is None else str(cell)) for cell in row))
    if not _out.is_terminal:
        _out.width = 1000  # a line for each row, for grep
    _out.print(shown)


def shares(proportions: Mapping[str, float | list[float]] | None) -> str | None:
    listed = (
        f"{label} {span(share) if isinstance(share, list) else percent(share)}"
        for label, share in sorted((proportions or {}).items())
    )
    return names(listed) or None


def names(items: Iterable[str]) -> str:
    """Join by commas, or by semicolons if some hold a comma, as `WHITE, Helen` does."""
    items = list(items)
    return ("; " if any("," in item for item in items) else ", ").join(items)


def percent(share: float | None, interval: Sequence[float] | None = None, digits: int = 1) -> str:
    if share is None:
        return "–"
    return f"{share:.{digits}%}" + (f" ({span(interval, digits)})" if interval else "")


def span(ends: Sequence[float], digits: int = 1) -> str:
    return " to ".join(f"{end:.{digits}%}" for end in ends)


@contextmanager
def bar(title: str) -> Iterator[Callable[[float, str], None]]:
    """A progress bar, where there is a terminal to show it."""
    text = TextColumn("{task.description}", markup=False)
    columns = (BarColumn(), TaskProgressColumn(), TimeElapsedColumn(), text)
    with Progress(*columns, console=_err, transient=True, disable=not _err.is_terminal) as progress:
        task = progress.add_task(title, total=1)
        yield lambda done, stage: progress.update(task, completed=done, description=stage)


@contextmanager
def predicting() -> Iterator[tuple[Callable[[int, int], None], Callable[[float, int], None]]]:
    """Show the progress of an upload, and then of its answers."""
    with bar("sending") as show:
        yield (
            lambda sent, size: show(sent / size, "sending"),
            lambda done, row_count: show(done, f"{row_count:,} rows"),
        )


@contextmanager
def uploading() -> Iterator[Callable[[int, int], None]]:
    """Show the progress of an upload, given the bytes sent and the bytes in all."""
    with bar("uploading") as show:
        yield lambda sent, size: show(
            sent / size, "uploading" if sent < size else "the service is reading it"
        )


def harmless(text: str) -> str:
    """A cell or a file name may hold the escape codes that drive a terminal."""
    return _CONTROLS.sub("\ufffd", text)
