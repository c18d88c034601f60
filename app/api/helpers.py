"""Processes that answer large batches, which in a thread would hold up every small request."""

import asyncio
import multiprocessing
import os
import shutil
import signal
from collections.abc import Callable
from concurrent.futures import BrokenExecutor, ProcessPoolExecutor
from pathlib import Path
from tempfile import NamedTemporaryFile
from typing import TypeVar

from fastapi.concurrency import run_in_threadpool

from meanmap.app.cores import step_back
from meanmap.app.errors import TooLarge
from meanmap.app.inputs.body import Body
from meanmap.app.processes import when_parent_dies

Result = TypeVar("Result")

MOST_HELPERS = min(os.cpu_count() or 1, 4)


class Helpers:
    """They start when first needed."""

    def __init__(self) -> None:
        self._pool: ProcessPoolExecutor | None = None

    async def run(self, answer: Callable[[Body], Result], body: Body) -> Result:
        spawning = multiprocessing.get_context("spawn")
        pool = self._pool = self._pool or ProcessPoolExecutor(MOST_HELPERS, spawning, _start)
        with NamedTemporaryFile() as copy:
            await run_in_threadpool(shutil.copyfileobj, body.rewound(), copy, 2**20)
            copy.flush()
            try:
                job = pool.submit(_from_file, answer, Path(copy.name), body.content_type)
                return await asyncio.wrap_future(job)
            except BrokenExecutor:
                self._pool = None if self._pool is pool else self._pool
                detail = "The process for this batch died, likely for lack of memory. Send less."
                raise TooLarge("out_of_memory", detail) from None

    def close(self) -> None:
        if self._pool:
            self._pool.shutdown(cancel_futures=True)


def _start() -> None:
    when_parent_dies(lambda: os._exit(1))
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # sent to the whole group; the server decides
    step_back(threads=1)


def _from_file(answer: Callable[[Body], Result], path: Path, content_type: str) -> Result:
    with path.open("rb") as file:
        return answer(Body(file, path.stat().st_size, content_type))
