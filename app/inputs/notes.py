"""What a reader skipped, merged or assumed. Every reply to a file lists it."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field

from meanmap.app.replies import Note
from meanmap.core.errors import listed

MAX_LINES_LISTED = 1000
MAX_LINES_IN_MESSAGE = 8


@dataclass
class _Lines:
    first: list[int] = field(default_factory=list)
    count: int = 0


class Notes:
    """Collects notes while a file is read. Those that say the same thing become one."""

    def __init__(self) -> None:
        self._found: dict[tuple[str, str], _Lines] = {}

    def add(self, code: str, message: str, lines: Sequence[int] = ()) -> None:
        found = self._found.setdefault((code, message), _Lines())
        found.first += map(int, lines[: MAX_LINES_LISTED - len(found.first)])
        found.count += len(lines)

    def skip(self, lines: Sequence[int], reason: str) -> None:
        if len(lines):
            self.add("skipped_lines", f"Skipped {reason}.", lines)

    def skip_column(self, name: str) -> None:
        which = f"column {listed([name])}" if name else "the first column, which has no name,"
        self.add("skipped_column", f"Skipped {which} as a data frame's index.")

    def written(self, subject: str = "") -> list[Note]:
        """Return the notes. Each message begins with its `subject` and its lines, if it has any."""
        notes = []
        for (code, message), found in self._found.items():
            lines = sorted(found.first)
            place = ", ".join(filter(None, [subject, _in_words(lines, found.count)]))
            place = place and f"{place[0].upper()}{place[1:]}: "
            notes.append(Note(code=code, message=place + message, lines=lines))
        return notes


def _in_words(lines: Iterable[int], count: int) -> str:
    shown = list(map(str, lines))[:MAX_LINES_IN_MESSAGE]
    if count > len(shown):
        shown.append(f"{count - len(shown):,} more")
    numbers = " and ".join(filter(None, [", ".join(shown[:-1]), *shown[-1:]]))
    return numbers and f"{'line' if count == 1 else 'lines'} {numbers}"
