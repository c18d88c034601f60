"""The long-lived parts that the services work with."""

from dataclasses import dataclass
from typing import Self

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

    @classmethod
    def of(cls, settings: Settings, database: Database) -> Self:
        cache = ModelCache(database, settings.max_cache_bytes)
        return cls(settings, database, FitQueue(database), cache, KeyCache(settings, database))
