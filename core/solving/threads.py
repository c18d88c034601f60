"""Runs a fit's independent pieces side by side, on as many cores as its BLAS may use."""

from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Executor, ThreadPoolExecutor
from contextlib import contextmanager
from typing import TypeVar

from threadpoolctl import ThreadpoolController

Item = TypeVar("Item")
Result = TypeVar("Result")

MOST_THREADS = 4  # each holds a matrix of its own, and more would only wait for the GIL


@contextmanager
def thread_pool() -> Iterator[Executor]:
    blas = ThreadpoolController().select(user_api="blas")
    count = min([MOST_THREADS, *(library["num_threads"] for library in blas.info())])
    # With one BLAS thread each, the results do not depend on how many there are.
    with blas.limit(limits=1):
        pool = ThreadPoolExecutor(count)
        try:
            yield pool
        finally:
            pool.shutdown(cancel_futures=True)


def side_by_side(
    work: Callable[[Item], Result], items: Iterable[Item], before: Callable[[int], object]
) -> list[Result]:
    """`before` is told, in the caller's thread, which item's result is awaited next."""
    with thread_pool() as pool:
        results = []
        for index, future in enumerate([pool.submit(work, item) for item in items]):
            before(index)
            results.append(future.result())
        return results
