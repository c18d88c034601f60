"""The versions that this process has loaded, so that a prediction makes no database call."""

import logging
import time
import uuid
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager
from dataclasses import dataclass, field
from threading import Lock

from sqlalchemy.orm import Session

from meanmap.app.background import repeating
from meanmap.app.errors import ApiError
from meanmap.app.services.lookups import get_model, get_ready_version
from meanmap.app.store import versions
from meanmap.app.store.database import OUTAGES, Database, cause
from meanmap.core.model.file.archive import load_model, unpacked_size
from meanmap.core.model.model import Model

logger = logging.getLogger(__name__)

REFRESH_SECONDS = 0.5

Address = tuple[str, int | None]  # a model's name, and a version's number or None for the active


@dataclass
class LoadedModel:
    id: uuid.UUID  # a name and a number may come to mean another version; this never does
    number: int
    model: Model
    size: int
    used_at: float = field(default_factory=time.monotonic)


class ModelCache:
    def __init__(self, database: Database, max_bytes: int) -> None:
        self._database, self._max_bytes = database, max_bytes
        self._loaded: dict[Address, LoadedModel] = {}
        self._lock = Lock()  # so that an older answer never overwrites a newer one
        self._database_is_up = True

    def find(self, address: Address) -> LoadedModel | None:
        """Return the version if it is loaded. This never blocks."""
        if loaded := self._loaded.get(address):
            loaded.used_at = time.monotonic()
        return loaded

    def load(self, address: Address) -> LoadedModel:
        with self._turn() as session:
            return self._load(session, address)

    def refresh(self, model: str | None = None) -> None:
        """Follow activations and deletions. While the database is down, what is loaded stays."""
        try:
            with self._turn() as session:
                self._refresh(session, [key for key in self._loaded if model in (None, key[0])])
            self._database_is_up = True
        except OUTAGES as error:
            if self._database_is_up:
                logger.warning("Serving loaded versions without the database: %s", cause(error))
            self._database_is_up = False

    def kept_fresh(self) -> AbstractContextManager[None]:
        return repeating(self.refresh, REFRESH_SECONDS)

    @contextmanager
    def _turn(self) -> Iterator[Session]:
        with self._lock, self._database.reading() as session:
            yield session

    def _refresh(self, session: Session, addresses: list[Address]) -> None:
        active = versions.active_ids(session, {name for name, _ in addresses})
        for address in addresses:
            loaded = self._loaded.get(address)
            if loaded is None or loaded.id == active.get(address[0]):
                continue
            try:
                self._load(session, address)
            except OUTAGES:
                raise
            except Exception as error:  # gone or unreadable; the next request hears which
                del self._loaded[address]
                if not isinstance(error, ApiError):
                    logger.exception("Could not load a version of %s", address[0])

    def _load(self, session: Session, address: Address) -> LoadedModel:
        version = get_ready_version(session, get_model(session, address[0]), address[1])
        version_id, number = version.id, version.number
        loaded = next((item for item in self._loaded.values() if item.id == version_id), None)
        if loaded is None:
            data = versions.model_file(session, version_id)
            loaded = LoadedModel(version_id, number, load_model(data), unpacked_size(data))
        self._loaded[address] = loaded
        self._make_room(loaded)
        return loaded

    def _make_room(self, newest: LoadedModel) -> None:
        """Drop the least recently used versions until the rest fit."""
        others = {item.id: item for item in self._loaded.values() if item is not newest}
        room, kept = self._max_bytes - newest.size, {newest.id}
        for item in sorted(others.values(), key=lambda item: -item.used_at):
            if (room := room - item.size) >= 0:
                kept.add(item.id)
        self._loaded = {address: item for address, item in self._loaded.items() if item.id in kept}
