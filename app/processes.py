"""The service's processes: how they start, and how none outlives its parent."""

import logging
import multiprocessing
import os
import signal
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from multiprocessing.connection import wait
from threading import Event, Thread, Timer, current_thread, main_thread
from types import FrameType

logger = logging.getLogger(__name__)

STOP_PATIENCE = 8  # seconds


def noticing_signals() -> Event:
    """Yield an event that SIGINT and SIGTERM set, before a server's own handlers run."""
    noticed = Event()
    stops = (signal.SIGINT, signal.SIGTERM) if current_thread() is main_thread() else ()
    handlers = {stop: signal.getsignal(stop) for stop in stops}

    def notice(stop: int, frame: FrameType | None) -> None:
        noticed.set()
        if callable(handler := handlers[signal.Signals(stop)]):
            handler(stop, frame)

    for stop in stops:
        signal.signal(stop, notice)
    return noticed


def when_parent_dies(action: Callable[[], object]) -> None:
    """Leaves no orphan, even of a parent that was killed outright. No-op in a top process."""
    if (parent := multiprocessing.parent_process()) is None:
        return

    def watch() -> None:
        parent.join()
        action()

    Thread(target=watch, daemon=True).start()


def exit_within(seconds: float) -> None:
    """End this process by then, even if some thread still keeps Python from exiting."""
    (timer := Timer(seconds, os._exit, [0])).daemon = True
    timer.start()


@contextmanager
def kept_running(target: Callable[..., None], *arguments: object) -> Iterator[None]:
    """Run a process for as long as the block lasts, and start it again whenever it ends."""
    ended, end = multiprocessing.Pipe(duplex=False)

    def keep() -> None:
        while not ended.poll():
            process = multiprocessing.get_context("spawn").Process(target=target, args=arguments)
            process.start()
            wait([process.sentinel, ended])
            process.terminate()
            process.join(STOP_PATIENCE)
            process.kill()
            if not ended.poll(2):
                name = target.__name__
                logger.warning("Process `%s` exited with %s. Restarting.", name, process.exitcode)

    keeper = Thread(target=keep)
    keeper.start()
    try:
        yield
    finally:
        end.send(None)
        keeper.join()
