"""Work that a process repeats in a thread of its own, beside its requests."""

import logging
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from threading import Event, Thread

logger = logging.getLogger(__name__)

STOP_PATIENCE = 5  # seconds; the action may be waiting for the database


@contextmanager
def repeating(
    action: Callable[[], float | None], seconds: float, *, at_the_end: bool = False
) -> Iterator[None]:
    """Run the action after each pause while the block lasts. It may return a longer pause."""
    stopping = Event()

    def attempt() -> float:
        try:
            return max(action() or 0, seconds)
        except Exception:  # which must not end the thread: revoked keys would stay valid
            logger.exception("Work in the background failed")
            return seconds

    def repeat() -> None:
        pause = seconds
        while not stopping.wait(pause):
            pause = attempt()
        if at_the_end:
            attempt()

    thread = Thread(target=repeat, daemon=True)
    thread.start()
    try:
        yield
    finally:
        stopping.set()
        thread.join(STOP_PATIENCE)
