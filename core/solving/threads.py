"""Runs a fit's independent pieces side by side, on as many cores as its BLAS may use."""

from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor
from typing import TypeVar

from threadpoolctl import ThreadpoolController

Item = TypeVar("Item")
Result = TypeVar("Result")

MOST_THREADS = 4  # each holds a matrix of its own, and more would only wait for the GIL


def side_by_side(
    work: Callable[[Item], Result], items: Iterable[Item], before: Callable[[int], object]
) -> list[Result]:
    """`before` is told, in the caller's thread, which item's result is awaited next."""
    blas = ThreadpoolController().select(user_api="blas")
    count = min([MOST_THREADS, *(library["num_threads"] for library in blas.info())])
    # With one BLAS thread each, the results do not depend on how many there are.
    with blas.limit(limits=1), ThreadPoolExecutor(count) as pool:
        futures = [pool.submit(work, item) for item in items]
        try:
            for index, future in enumerate(futures):
                before(index)
                future.result()
        finally:
            pool.shutdown(cancel_futures=True)
    return [future.result() for future in futures]
