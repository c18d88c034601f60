"""Prometheus metrics. Those of fits, workers and drift are read from the database.

`meanmap serve` names a folder, before this module loads, in which its processes pool their counts.
"""

import errno
import os
import sys
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass
from functools import lru_cache
from threading import Lock
from typing import Any

from prometheus_client import CollectorRegistry, Counter, Histogram, generate_latest
from prometheus_client.core import GaugeMetricFamily, Metric
from prometheus_client.multiprocess import MultiProcessCollector
from prometheus_client.registry import Collector

from meanmap.app.store import drift, versions, workers
from meanmap.app.store.database import OUTAGES, Database
from meanmap.app.store.tables import DriftWindow, in_utc

SECONDS = (0.001, 0.0025, 0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 1, 5, 30, 120)
MAX_SERIES_BYTES = 2**16  # what a new series may take in its file, with ample room for its labels
FOR_ANY_KEY = ("meanmap_database_up", "meanmap_workers")  # the others add up all models

_own = CollectorRegistry()
_requests = Counter("meanmap_requests", "Requests.", ["method", "route", "status"], registry=_own)
_latency = Histogram(
    "meanmap_request_seconds",
    "Time to answer.",
    ["method", "route"],
    buckets=SECONDS,
    registry=_own,
)
_predictions = Counter(
    "meanmap_predictions", "Rows, by their likeliest label.", ["model", "label"], registry=_own
)
_adding_series = Lock()


def count_request(method: str, route: str, status: int, seconds: float) -> None:
    with suppress(OSError):  # on a full disk, a series that is new goes uncounted
        _series(_requests, method, route, status).inc()
        _series(_latency, method, route).observe(seconds)


def count_predictions(model: str, counts: Mapping[str, int]) -> None:
    for label, count in counts.items():
        with suppress(OSError):
            _series(_predictions, model, label).inc(count)


def exposition(
    database: Database, worker_timeout: float, is_shown: Callable[[str], bool] | None
) -> bytes:
    """Return every series, or only those of the models that are shown."""
    registry = CollectorRegistry()
    registry.register(_Stored(database, worker_timeout))
    if "PROMETHEUS_MULTIPROC_DIR" in os.environ:
        MultiProcessCollector(registry)  # type: ignore[no-untyped-call]
    else:
        registry.register(_own)
    return generate_latest(_OfModels(registry, is_shown) if is_shown else registry)


@lru_cache(4096)  # finding a series costs more than adding to it
def _series(metric: Counter | Histogram, *labels: object) -> Any:
    with _adding_series:
        if folder := os.environ.get("PROMETHEUS_MULTIPROC_DIR"):
            _reserve(f"{folder}/{type(metric).__name__.lower()}_{os.getpid()}.db")
        return metric.labels(*labels)


def _reserve(path: str) -> None:
    """Give one of prometheus_client's files real blocks for a further series, or raise OSError.

    The library maps the file as a sparse one, and on a full disk touching a hole is a SIGBUS.
    """
    file = os.open(path, os.O_RDWR | os.O_CREAT, 0o600)
    try:
        used = int.from_bytes(os.pread(file, 4, 0), sys.byteorder)  # the file's header
        if os.pwrite(file, bytes(MAX_SERIES_BYTES), used) < MAX_SERIES_BYTES:
            raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))
    finally:
        os.close(file)


@dataclass(frozen=True)
class _OfModels(Collector):
    source: Collector
    is_shown: Callable[[str], bool]

    def collect(self) -> Iterator[Metric]:
        for metric in self.source.collect():
            if metric.name not in FOR_ANY_KEY:
                of_models = (sample for sample in metric.samples if "model" in sample.labels)
                metric.samples = [one for one in of_models if self.is_shown(one.labels["model"])]
            if metric.samples:
                yield metric


@dataclass(frozen=True)
class _Stored(Collector):
    database: Database
    worker_timeout: float

    def collect(self) -> Iterator[Metric]:
        try:
            stored = list(self._read())
        except OUTAGES:
            stored = []
        yield GaugeMetricFamily("meanmap_database_up", "Whether it answers.", int(bool(stored)))
        yield from stored

    def _read(self) -> Iterator[Metric]:
        with self.database.reading() as session:
            alive = workers.alive(session, self.worker_timeout)
            counts, latest = versions.count_by_status(session), versions.latest_fits(session)
            windows = drift.in_use(session)
        yield GaugeMetricFamily("meanmap_workers", "Workers with a recent heartbeat.", alive)
        yield GaugeMetricFamily("meanmap_queued_fits", "Fits that wait.", counts["queued"])
        yield _gauge("meanmap_versions", "Versions.", "status", counts.items())
        took = ((model, (ended - began).total_seconds()) for model, began, ended in latest)
        yield _gauge(
            "meanmap_last_fit_seconds", "How long its latest good fit took.", "model", took
        )
        when = ((model, ended.timestamp()) for model, _, ended in latest)
        yield _gauge("meanmap_last_fit_timestamp_seconds", "When that ended.", "model", when)
        yield from _drift_gauges(windows)


def _drift_gauges(windows: Iterable[tuple[str, int, DriftWindow]]) -> Iterable[Metric]:
    def gauge(name: str, meaning: str, *labels: str) -> GaugeMetricFamily:
        return GaugeMetricFamily(
            f"meanmap_drift_{name}", meaning, labels=["model", "version", *labels]
        )

    gauges = rows, latest, proportions, detected, moved = (
        gauge("window_rows", "Recent rows that are summarised."),
        gauge("last_row_timestamp_seconds", "When the last of them was scored."),
        gauge("label_proportion", "Their estimated label proportions.", "label"),
        gauge("detected", "Whether they look like no mixture of the known labels."),
        gauge("column_moved", "1 for each column that no such mixture explains.", "column"),
    )
    for model, number, window in windows:
        version, report = [model, str(number)], window.report
        rows.add_metric(version, report["row_count"])
        latest.add_metric(version, in_utc(window.last_at).timestamp())
        for label, proportion in report["proportions"].items():
            proportions.add_metric([*version, label], proportion)
        if report["is_mixture"] is not None:
            detected.add_metric(version, int(not report["is_mixture"]))
        for column in report["columns"]:
            moved.add_metric([*version, column["name"]], 1)
    return gauges


def _gauge(name: str, meaning: str, label: str, values: Iterable[tuple[str, float]]) -> Metric:
    gauge = GaugeMetricFamily(name, meaning, labels=[label])
    for key, value in values:
        gauge.add_metric([key], value)
    return gauge
