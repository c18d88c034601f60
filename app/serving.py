"""The versions that this process has loaded, so that a prediction makes no database call."""

import logging
import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from threading import Event, Lock, Thread

from sqlalchemy.orm import Session

from meanmap.app.errors import Refusal
from meanmap.app.store import versions
from meanmap.app.store.database import OUTAGES, Database, cause
from meanmap.core.model import Model
from meanmap.core.model_format import load_model

logger = logging.getLogger(__name__)

REFRESH_SECONDS = 0.5

Address = tuple[str, int | None]  # a model's name, and a version's number or None for the active


@dataclass(frozen=True)
class Loaded:
    id: uuid.UUID  # a name and a number may come to mean another version; this never does
    number: int
    model: Model


class Shelf:
    def __init__(self, database: Database) -> None:
        self._database = database
        self._loaded: dict[Address, Loaded] = {}
        self._lock = Lock()  # so that an older answer never overwrites a newer one

    def find(self, address: Address) -> Loaded | None:
        """Never blocks."""
        return self._loaded.get(address)

    def load(self, address: Address) -> Loaded:
        with self._lock, self._database.reading() as session:
            return self._load(session, address)

    def refresh(self, model: str | None = None) -> None:
        """Follow activations and deletions. While the database is down, what is loaded stays."""
        with self._lock:
            try:
                self._refresh([key for key in self._loaded if model in (None, key[0])])
            except OUTAGES as error:
                logger.warning("Serving loaded versions without the database: %s", cause(error))

    @contextmanager
    def kept_fresh(self) -> Iterator[None]:
        stopping = Event()

        def keep_fresh() -> None:
            while not stopping.wait(REFRESH_SECONDS):
                self.refresh()

        thread = Thread(target=keep_fresh, daemon=True)
        thread.start()
        try:
            yield
        finally:
            stopping.set()
            thread.join(5)

    def _refresh(self, addresses: list[Address]) -> None:
        with self._database.reading() as session:
            for address in addresses:
                try:
                    self._load(session, address)
                except OUTAGES:
                    raise
                except Exception as error:  # gone or unreadable; the next request hears which
                    del self._loaded[address]
                    if not isinstance(error, Refusal):
                        logger.exception("Could not load a version of %s", address[0])

    def _load(self, session: Session, address: Address) -> Loaded:
        version_id, number = versions.resolve(session, *address)
        loaded = next((item for item in self._loaded.values() if item.id == version_id), None)
        if loaded is None:
            model = load_model(versions.model_file(session, version_id))
            loaded = Loaded(version_id, number, model)
        self._loaded[address] = loaded
        return loaded
