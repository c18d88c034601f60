"""What each of the service's processes does for itself as it starts."""

import logging
import multiprocessing
from collections.abc import Callable
from threading import Thread


def configure_logging() -> None:
    logging.basicConfig(format="%(asctime)s %(levelname)s %(name)s: %(message)s")
    logging.getLogger("meanmap").setLevel(logging.INFO)


def when_parent_dies(action: Callable[[], object]) -> None:
    """Leaves no orphan, even of a parent that was killed outright. No-op in a top process."""
    if (parent := multiprocessing.parent_process()) is None:
        return

    def watch() -> None:
        parent.join()
        action()

    Thread(target=watch, daemon=True).start()
