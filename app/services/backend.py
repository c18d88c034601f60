"""The long-lived parts that the services work with."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Self

from meanmap.app.services.drift_monitor import DriftMonitor
from meanmap.app.services.key_cache import KeyCache
from meanmap.app.services.model_cache import ModelCache
from meanmap.app.settings import Settings
from meanmap.app.store.database import Database
from meanmap.app.store.queue import FitQueue


@dataclass(frozen=True)
class Backend:
    settings: Settings
    database: Database
    queue: FitQueue
    cache: ModelCache
    keys: KeyCache
    drift: DriftMonitor

    @classmethod
    def of(cls, settings: Settings, database: Database) -> Self:
        cache = ModelCache(database, settings.max_cache_bytes)
        keys = KeyCache(settings, database)
        return cls(settings, database, FitQueue(database), cache, keys, DriftMonitor(database))

    @contextmanager
    def serving(self) -> Iterator[None]:
        """Do what a process that predicts must do in the background."""
        with self.cache.kept_fresh(), self.drift.running():
            yield
