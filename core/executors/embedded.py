"""Runs tasks in this process, on the threads of any `thread_pool`, with partitions on disk."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import partial
from typing import Any

from meanmap.core.executors.executor import Arrays, Part, Result
from meanmap.core.executors.scratch import Scratch
from meanmap.core.parallel import parallel_map


@dataclass(frozen=True)
class EmbeddedExecutor:
    scratch: Scratch = field(default_factory=Scratch)

    def map(self, tasks: Sequence[tuple[Callable[[Any], Result], Part]]) -> Iterator[Result]:
        return parallel_map(lambda task: task[0](_rows(task[1])), tasks)

    def each(self, function: Callable[[Any], Result], items: Sequence[Any]) -> Iterator[Result]:
        return parallel_map(function, items)

    def keep(self, function: Callable[[Any], Arrays], parts: Sequence[Part]) -> list[Part]:
        return list(parallel_map(lambda part: self.scratch.write(function(part())), parts))

    def shuffle(
        self, split: Callable[[Any], list[Arrays]], parts: Sequence[Part], count: int
    ) -> list[Part]:
        written = parallel_map(lambda part: list(map(self.scratch.write, split(part()))), parts)
        return [partial(_read, pieces) for pieces in zip(*written, strict=True)]


def _rows(part: Part) -> Any:
    return list(map(_rows, part)) if isinstance(part, list) else part()


def _read(pieces: Sequence[Callable[[], Arrays]]) -> list[Arrays]:
    # Copies, since each view of the file holds a descriptor.
    return [{name: array.copy() for name, array in piece().items()} for piece in pieces]
