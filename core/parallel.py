"""Runs a fit's independent pieces in threads, on as many cores as its BLAS may use."""

import threading
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from typing import TypeVar

from threadpoolctl import ThreadpoolController

Item = TypeVar("Item")
Result = TypeVar("Result")

MAX_THREADS = 4  # each holds a matrix of its own, and more would only wait for the GIL

_local = threading.local()


@contextmanager
def thread_pool() -> Iterator[None]:
    """Let `parallel_map` use threads within the block. Calls made in those threads run serially."""
    blas = ThreadpoolController().select(user_api="blas")
    count = min([MAX_THREADS, *(library["num_threads"] for library in blas.info())])
    with blas.limit(limits=1):  # so that results do not depend on the number of cores
        _local.pool = ThreadPoolExecutor(count)
        try:
            yield
        finally:
            vars(_local).pop("pool").shutdown(cancel_futures=True)


def parallel_map(function: Callable[[Item], Result], items: Sequence[Item]) -> Iterator[Result]:
    pool = getattr(_local, "pool", None)
    return pool.map(function, items) if pool and len(items) > 1 else map(function, items)
