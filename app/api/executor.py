"""Where a body is read: on the event loop, in a thread, or in a helper process.

Small requests then never wait for large ones, and a file that exhausts memory ends only its helper.
Pretrained models have helpers of their own, so the API's process never loads PyTorch.
"""

import asyncio
import io
import logging
import multiprocessing
import os
import signal
import threading
from collections.abc import Callable
from concurrent.futures import (
    BrokenExecutor,
    CancelledError,
    Future,
    ProcessPoolExecutor,
    ThreadPoolExecutor,
)
from contextlib import ExitStack, nullcontext, suppress
from multiprocessing.reduction import DupFd
from tempfile import TemporaryFile
from typing import IO, Any, TypeVar

import psutil
from fastapi.concurrency import run_in_threadpool

from meanmap.app import logs, media_types
from meanmap.app.cores import step_back
from meanmap.app.errors import ApiError, TooLarge
from meanmap.app.inputs.body import Body
from meanmap.app.memory import limit_growth
from meanmap.app.processes import when_parent_dies
from meanmap.app.settings import Limits
from meanmap.core.errors import InputError

logger = logging.getLogger(__name__)
Result = TypeVar("Result")

MAX_HELPERS = min(os.cpu_count() or 1, 4)
# Each holds PyTorch and its models. With two, one image need not wait for an archive.
EMBEDDING_HELPERS = 2
EMBEDDING_THREADS = max(MAX_HELPERS // EMBEDDING_HELPERS, 1)
# Up to these sizes, answering takes about as long as handing the work to a thread would.
INLINE_BYTES = {media_types.JSON: 4096, media_types.MESSAGE: 32_768}
BATCH_BYTES = 256 * 2**10


class RequestExecutor:
    def __init__(self, limits: Limits) -> None:
        # Apart, since an upload or a stream may hold its helper for minutes.
        self._for_batches, self._for_uploads = _Pool(limits), _Pool(limits)
        self._for_streams = _Pool(limits)
        self._for_embedding = _Pool(limits, EMBEDDING_HELPERS, EMBEDDING_THREADS)
        self._turn = asyncio.Lock()  # batches side by side would only fight for the GIL

    async def answer(self, job: Callable[[Body], Result], body: Body, quick: bool) -> Result:
        """Run the job for a prediction. It is `quick` if it takes one pass over the rows."""
        if quick and body.size < INLINE_BYTES.get(body.media_type, 0):
            return job(body)
        if body.may_be_large:
            return await asyncio.wrap_future(self._for_batches.submit(job, body))
        async with self._turn if quick and body.size > BATCH_BYTES else nullcontext():
            return await run_in_threadpool(job, body)

    async def embed(self, job: Callable[[Body], Result], body: Body) -> Result:
        """Run the job for a prediction that needs a pretrained model."""
        return await asyncio.wrap_future(self._for_embedding.submit(job, body))

    async def stream(self, job: Callable[[Body], Result], body: Body, embeds: bool) -> Result:
        """Run a job that sends its answer as it goes, and so cannot be run a second time."""
        if not embeds and not body.may_be_large:
            return await run_in_threadpool(job, body)
        pool = self._for_embedding if embeds else self._for_streams
        return await asyncio.wrap_future(pool.submit(job, body, once=True))

    def read(self, job: Callable[..., Result], body: Body, *files: IO[bytes]) -> Result:
        """Run the job for an upload, which gets the body and these files to write to, and wait."""
        if body.may_be_large or body.may_hold_images:
            return self._for_uploads.submit(job, body, *files).result()
        return job(body, *files)

    def close(self) -> None:
        for pool in (self._for_batches, self._for_uploads, self._for_streams, self._for_embedding):
            pool.close()


class _Pool:
    """Helper processes, which start when first needed.

    Each has an executor and a thread of its own: in a shared executor, one that died would fail the
    jobs of all the others.
    """

    def __init__(self, limits: Limits, size: int = MAX_HELPERS, threads_each: int = 1) -> None:
        self._limits = limits.max_helper_bytes, threads_each, limits.idle_priority
        self._threads = ThreadPoolExecutor(size)
        self._executors: dict[int, ProcessPoolExecutor] = {}  # by thread
        self._busy: set[psutil.Process] = set()
        self._is_closed = False

    def submit(
        self, job: Callable[..., Result], body: Body, *files: IO[bytes], once: bool = False
    ) -> Future[Result]:
        return self._threads.submit(self._run, job, body, *files, once=once)

    def close(self) -> None:
        """Stop the helpers. Nobody awaits their jobs any more, which may take minutes."""
        self._is_closed = True
        self._threads.shutdown(wait=False, cancel_futures=True)
        for helper in list(self._busy):
            with suppress(psutil.NoSuchProcess):
                helper.kill()
        for executor in list(self._executors.values()):
            executor.shutdown()

    def _run(self, job: Callable[..., Result], body: Body, *files: IO[bytes], once: bool) -> Result:
        """Run the job in this thread's helper, and again in a new one if that is spent or dead."""
        thread, has_begun = threading.get_ident(), False
        for _ in range(1 + (thread in self._executors)):
            if self._is_closed:
                raise CancelledError
            if once and has_begun:
                break
            if thread not in self._executors:
                context = multiprocessing.get_context("spawn")
                self._executors[thread] = ProcessPoolExecutor(1, context, _start, self._limits)
            with suppress(BrokenExecutor, MemoryError, psutil.NoSuchProcess), ExitStack() as stack:
                executor = self._executors[thread]
                # First, since a handle that no helper takes would stay open.
                self._busy.add(helper := psutil.Process(executor.submit(os.getpid).result()))
                stack.callback(self._busy.discard, helper)
                shared, has_begun = list(map(_shared, (body.file, *files))), True
                return executor.submit(_with_files, job, body.content_type, shared).result()
            self._executors.pop(thread).shutdown()
        # Arrow ends the process on some damaged Parquet footers, just as a failed allocation does.
        detail = (
            "Reading this took more memory than the server has for it. Send less. "
            "If the file is small, it is damaged: save it again."
        )
        raise TooLarge("out_of_memory", detail)


def _shared(file: IO[bytes]) -> Any:
    """Return a handle by which a helper can take the file, which this moves to disk."""
    if isinstance(file, io.BytesIO):
        with TemporaryFile() as copy:
            copy.write(file.getvalue())
            return _shared(copy)
    descriptor = file.fileno()
    file.flush()
    return DupFd(descriptor)


def _start(max_bytes: int, threads: int, idle_priority: bool) -> None:
    logs.configure("WARNING")
    when_parent_dies(lambda: os._exit(1))
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # sent to the whole group; the server decides
    step_back(threads, idle_priority)
    limit_growth(max_bytes)


def _with_files(job: Callable[..., Result], content_type: str, shared: list[Any]) -> Result:
    with ExitStack() as stack:
        file, *others = (stack.enter_context(os.fdopen(each.detach(), "r+b")) for each in shared)
        for other in others:
            other.truncate(other.seek(0))
        try:
            return job(Body(file, file.seek(0, os.SEEK_END), content_type), *others)
        except (InputError, ApiError, MemoryError, OSError):
            raise
        except Exception:
            logger.exception("A helper failed")  # only here are the frames known
            raise
        except BaseException:  # a panic, as where a library in Rust gets no memory from Python
            raise MemoryError from None
