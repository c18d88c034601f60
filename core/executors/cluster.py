"""Runs tasks on a Dask cluster, whose workers read and hold the partitions.

Dask knows how each partition was made, so it makes those of a lost worker again.
"""

from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import CancelledError
from contextlib import contextmanager
from dataclasses import dataclass
from itertools import cycle
from operator import getitem
from typing import Any

from meanmap.core.errors import InputError, quoted
from meanmap.core.executors.executor import Arrays, Part, Result
from meanmap.core.extras import require_dask

CONNECTION_SECONDS = 10
WORKER_SECONDS = 60  # that a cluster may take to start its first


@dataclass(frozen=True)
class DaskExecutor:
    client: Any

    @staticmethod
    @contextmanager
    def connected(address: str) -> Iterator["DaskExecutor"]:
        """Yield the executor. When the block or this process ends, Dask drops its tasks."""
        require_dask()
        from distributed import Client, KilledWorker
        from distributed.comm import CommClosedError

        try:
            client = Client(address, timeout=CONNECTION_SECONDS, set_as_default=False)
        except (OSError, ValueError):
            raise _failed(address, "cannot be reached. Start it, or unset the setting") from None
        with client:
            try:
                client.wait_for_workers(1, WORKER_SECONDS)
            except TimeoutError:
                raise _failed(address, "has no workers. Start some") from None
            try:
                yield DaskExecutor(client)
            except KilledWorker:
                cause = "lost several workers to one task. Give each more memory"
                raise _failed(address, cause) from None
            except Exception as error:
                if client.status == "running" and not isinstance(
                    error, CancelledError | CommClosedError
                ):
                    raise
                raise _failed(address, "was lost during the fit. Fit again") from None

    def map(self, tasks: Sequence[tuple[Callable[[Any], Result], Part]]) -> Iterator[Result]:
        return _results([self._submit(function, part) for function, part in tasks])

    def each(self, function: Callable[[Any], Result], items: Sequence[Any]) -> Iterator[Result]:
        shared = self._shared(function)
        return _results([self._submit(shared, lambda item=item: item) for item in items])

    def keep(self, function: Callable[[Any], Arrays], parts: Sequence[Part]) -> list[Part]:
        shared = self._shared(function)
        return _awaited([self._submit(shared, part) for part in parts])

    def shuffle(
        self, split: Callable[[Any], list[Arrays]], parts: Sequence[Part], count: int
    ) -> list[Part]:
        shared = self._shared(split)
        splits = [self._submit(shared, part) for part in parts]
        # Neighbours are worked on at the same time, so they should be on different workers.
        workers = cycle(sorted(self.client.nthreads()) or [None])
        partitions = [
            self.client.submit(
                list,
                self.client.map(getitem, splits, [index] * len(splits)),
                workers=(worker := next(workers)) and [worker],
                allow_other_workers=bool(worker),
            )
            for index in range(count)
        ]
        del splits
        return _awaited(partitions)

    def _shared(self, function: Callable[[Any], Any]) -> Any:
        """Return the function as a task's result, so that it is sent once and not for each part."""
        return self.client.submit(_Opaque(function), pure=False)

    def _submit(self, function: Any, part: Part) -> Any:
        arguments = (_Opaque(one) if callable(one) else one for one in (function, part))
        return self.client.submit(_run, *arguments, pure=False)


@dataclass(frozen=True)
class _Opaque:
    value: Any

    def __call__(self) -> "_Opaque":
        return self


def _run(function: _Opaque, part: Any) -> Any:
    return function.value(part.value() if isinstance(part, _Opaque) else part)


def _results(futures: list[Any]) -> Iterator[Any]:
    futures.reverse()
    while futures:  # so that each result is dropped once it is taken
        yield futures.pop().result()


def _awaited(futures: list[Any]) -> list[Any]:
    """Return the futures once they are done, or raise the first one's error."""
    for future in futures:
        if error := future.exception():
            raise error
    return futures


def _failed(address: str, cause: str) -> InputError:
    return InputError("cluster_unavailable", f"The Dask scheduler {quoted(address)} {cause}.")
