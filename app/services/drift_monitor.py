"""Summarises the rows that this process scores, off the requests' path, and stores the sums."""

import time
import uuid
from collections import deque
from contextlib import AbstractContextManager, suppress
from dataclasses import dataclass, field
from threading import Lock

from meanmap.app.background import repeating
from meanmap.app.services.model_cache import LoadedModel
from meanmap.app.store import drift
from meanmap.app.store.database import OUTAGES, Database
from meanmap.app.store.drift import Summary
from meanmap.core.features.encoded import Encoded
from meanmap.core.model.drift import WINDOW_ROWS

TURN_SECONDS = 1.0
REST_PER_WORK = 40  # so that this takes under 2.5% of a core, whatever the model
MIN_STORED_ROWS = 100  # the sums of only a few rows would give those rows away
MAX_IDLE_SECONDS = 86_400  # after which fewer are forgotten, as their version may be gone


@dataclass
class _Waiting:
    """A version's latest rows since the last turn, with the time at which each batch came."""

    loaded: LoadedModel
    batches: deque[tuple[Encoded, float]] = field(default_factory=deque)
    row_count: int = 0

    def add(self, rows: Encoded) -> None:
        self.batches.append((rows, time.time()))
        self.row_count += len(rows)
        while self.row_count - len(self.batches[0][0]) >= WINDOW_ROWS:
            self.row_count -= len(self.batches.popleft()[0])

    def summary(self) -> Summary:
        batches, times = zip(*self.batches, strict=True)
        return Summary(self.loaded.model.summarize(Encoded.concat(batches)), times[0], times[-1])


class DriftMonitor:
    def __init__(self, database: Database) -> None:
        self._database, self._lock = database, Lock()
        self._waiting: dict[uuid.UUID, _Waiting] = {}
        self._too_few: dict[uuid.UUID, Summary] = {}
        self._unstored: dict[uuid.UUID, tuple[LoadedModel, list[Summary]]] = {}

    def record(self, loaded: LoadedModel, sample: Encoded) -> None:
        """Take note of rows that the version has scored. This does no arithmetic and no I/O."""
        with self._lock:
            if (waiting := self._waiting.get(loaded.id)) is None:
                waiting = self._waiting[loaded.id] = _Waiting(loaded)
            waiting.add(sample)

    def running(self) -> AbstractContextManager[None]:
        return repeating(self._take_turn, TURN_SECONDS, at_the_end=True)

    def _take_turn(self) -> float:
        """Summarise and store what waits, and return how many seconds to rest."""
        began = time.thread_time()
        with self._lock:
            waiting, self._waiting = self._waiting, {}
        since = time.time() - MAX_IDLE_SECONDS
        self._too_few = {key: few for key, few in self._too_few.items() if few.last_at > since}
        for rows in waiting.values():
            self._keep(rows.loaded, rows.summary())
        with suppress(*OUTAGES):
            while self._unstored:
                self._store(*self._unstored.popitem()[1])
        return REST_PER_WORK * (time.thread_time() - began)

    def _keep(self, loaded: LoadedModel, summary: Summary) -> None:
        if earlier := self._too_few.pop(loaded.id, None):
            summary = earlier.merged(summary)
        if summary.row_count < MIN_STORED_ROWS:
            self._too_few[loaded.id] = summary
        else:
            _, unstored = self._unstored.get(loaded.id, (loaded, []))
            self._unstored[loaded.id] = loaded, drift.newest([*unstored, summary])

    def _store(self, loaded: LoadedModel, summaries: list[Summary]) -> None:
        try:
            with self._database.writing() as session:
                drift.add(session, loaded.id, summaries, loaded.model.drift)
        except OUTAGES:
            self._unstored[loaded.id] = loaded, summaries
            raise
