"""The keys that this process accepts, so that checking one makes no database call."""

import asyncio
import hashlib
import time
from contextlib import AbstractContextManager, suppress
from dataclasses import dataclass
from fnmatch import fnmatchcase
from threading import Lock

from meanmap.app.background import repeating
from meanmap.app.replies import KeyRole
from meanmap.app.settings import Settings
from meanmap.app.store import keys
from meanmap.app.store.database import OUTAGES, Database

REFRESH_SECONDS = 0.5
PREFIX = "meanmap_"  # of the keys that the service makes, by which a scanner can find a leaked one
ALL_MODELS = "*"


@dataclass(frozen=True)
class Key:
    """What a caller may do. It has no name where the request needed no key."""

    name: str | None
    role: KeyRole
    models: tuple[str, ...] = (ALL_MODELS,)

    @property
    def is_limited(self) -> bool:
        return ALL_MODELS not in self.models

    def covers(self, model: str) -> bool:
        return any(fnmatchcase(model, pattern) for pattern in self.models)


def digest(secret: bytes) -> bytes:
    """Return what is kept of a key. One of 256 random bits needs neither salt nor a slow hash."""
    return hashlib.sha256(secret).digest()


class KeyCache:
    def __init__(self, settings: Settings, database: Database) -> None:
        self._database, self._lock, self._read_at = database, Lock(), 0.0
        listed: dict[KeyRole, list[str]] = {
            "predict": settings.predict_keys,
            "admin": settings.admin_keys,
        }
        self._by_digest = self._from_environment = {
            digest(secret.encode()): Key(f"env:{role}:{place}", role)
            for role, secrets in listed.items()
            for place, secret in enumerate(secrets, 1)
        }
        self.is_key_needed = settings.has_keys

    def find(self, secret: bytes) -> Key | None:
        return self._by_digest.get(digest(secret))

    async def find_new(self, secret: bytes) -> Key | None:
        """Return a key that another process has just made, once this one has heard of it.

        It waits for the next refresh and starts none, so wrong keys put no load on the database.
        """
        began = time.monotonic()
        while secret.startswith(PREFIX.encode()) and self._read_at < began:
            if time.monotonic() > began + 3 * REFRESH_SECONDS:
                break
            await asyncio.sleep(REFRESH_SECONDS / 10)
        return self.find(secret)

    def refresh(self) -> None:
        """Follow new and revoked keys. While the database is down, those that are known stay."""
        with suppress(*OUTAGES):
            self._read()

    def kept_fresh(self) -> AbstractContextManager[None]:
        """Read the keys, or fail: a process that has not seen them would take itself for open."""
        self._read()
        return repeating(self.refresh, REFRESH_SECONDS)

    def _read(self) -> None:
        with self._lock, self._database.reading() as session:
            began = time.monotonic()
            stored = {
                key.digest: Key(key.name, key.role, tuple(key.models))
                for key in keys.valid(session)
            }
            self._by_digest, self._read_at = stored | self._from_environment, began
            self.is_key_needed = self.is_key_needed or keys.was_any_made(session)
