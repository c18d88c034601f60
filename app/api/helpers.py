"""Where a body is answered, so that small requests never wait for large ones."""

import asyncio
import multiprocessing
import os
import shutil
import signal
from collections.abc import Callable
from concurrent.futures import BrokenExecutor, Future, ProcessPoolExecutor
from contextlib import nullcontext, suppress
from functools import partial
from pathlib import Path
from tempfile import NamedTemporaryFile
from typing import TypeVar

from fastapi.concurrency import run_in_threadpool

from meanmap.app import media_types
from meanmap.app.cores import step_back
from meanmap.app.errors import TooLarge
from meanmap.app.inputs.body import Body
from meanmap.app.processes import when_parent_dies
from meanmap.app.settings import BYTES_IN_MEMORY

Result = TypeVar("Result")

MOST_HELPERS = min(os.cpu_count() or 1, 4)
# Up to these sizes, answering takes about as long as handing the work to a thread would.
INLINE_BYTES = {media_types.JSON: 4096, media_types.MESSAGE: 32_768}
BATCH_BYTES = 256 * 2**10


class Helpers:
    """Threads, and for large batches processes, which start when first needed."""

    def __init__(self) -> None:
        self._pool: ProcessPoolExecutor | None = None
        self._turn = asyncio.Lock()  # batches side by side would only fight for the GIL

    async def run(self, answer: Callable[[Body], Result], body: Body, quick: bool) -> Result:
        """An answer is `quick` if it takes one pass over the rows."""
        if body.size > BYTES_IN_MEMORY:
            return await self._in_process(answer, body)
        if quick and body.size < INLINE_BYTES.get(body.media_type, 0):
            return answer(body)
        async with self._turn if quick and body.size > BATCH_BYTES else nullcontext():
            return await run_in_threadpool(answer, body)

    def close(self) -> None:
        if self._pool:
            self._pool.shutdown(cancel_futures=True)

    async def _in_process(self, answer: Callable[[Body], Result], body: Body) -> Result:
        with NamedTemporaryFile() as copy:
            if not isinstance(path := body.file.name, str):  # it came packed, or with no length
                await run_in_threadpool(shutil.copyfileobj, body.rewound(), copy, 2**20)
                path = copy.name
            for file in (body.file, copy):
                file.flush()
            try:
                job = self._submit(partial(_from_file, answer, Path(path), body.content_type))
                return await asyncio.wrap_future(job)
            except BrokenExecutor:
                detail = "The process for this batch died, likely for lack of memory. Send less."
                raise TooLarge("out_of_memory", detail) from None

    def _submit(self, job: Callable[[], Result]) -> Future[Result]:
        if self._pool:
            with suppress(BrokenExecutor):
                return self._pool.submit(job)
        self._pool = ProcessPoolExecutor(MOST_HELPERS, multiprocessing.get_context("spawn"), _start)
        return self._pool.submit(job)


def _start() -> None:
    when_parent_dies(lambda: os._exit(1))
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # sent to the whole group; the server decides
    step_back(threads=1)


def _from_file(answer: Callable[[Body], Result], path: Path, content_type: str) -> Result:
    with path.open("rb") as file:
        return answer(Body(file, path.stat().st_size, content_type))
