"""The task at several sizes, through HTTP, Postgres and the worker."""

import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from threading import Timer

import numpy as np
import polars as pl
from sklearn.ensemble import HistGradientBoostingClassifier
from sklearn.model_selection import KFold
from sklearn.preprocessing import TargetEncoder

from benchmarks import running
from benchmarks.scale import task
from benchmarks.speed import servers
from meanmap import Client
from tests.support import postgres
from tests.support.dask import DaskCluster
from tests.support.processes import MEANMAP

SIZES = (400_000, 1_000_000, 4_000_000, 10_000_000)
ON_DASK = 4_000_000
ROWS_AT_ONCE = 2_000_000  # of an upload
TEST_ROWS, TEST_LABELS, TEST_ODDS = task.draw(100_000, seed=1)


def sizes(setup: running.Setup) -> None:
    results = []
    for count in SIZES[:2] if setup.quick else SIZES:
        with (
            _service(count) as (client, env),
            servers.running([MEANMAP, "worker"], **env) as worker,
        ):
            with worker.peak_memory() as peak:
                version, seconds = _fit(client)
            estimate = version["report"]["estimated_accuracy"]
            results.append(
                {"rows": count, "error %": _error(_answers(client))}
                | {
                    "own estimate": "{:.1f} to {:.1f}".format(
                        *(100 - 100 * estimate[end] for end in ("high", "low"))
                    )
                }
                | {"seconds": seconds, "CPU seconds": worker.cpu_seconds(), "peak MB": peak[0]}
            )
        results[-1]["with labels"] = _with_labels(count)
        running.show(
            f"Bags of 16; the best possible error is {_error(TEST_ODDS + 0.5):.1f}%", results
        )


def on_dask(setup: running.Setup) -> None:
    results, answers = [], []
    with _service(ON_DASK // (10 if setup.quick else 1)) as (client, env):
        for worker_count, is_killed in (1, False), (2, False), (2, True):
            with (
                DaskCluster.running(worker_count) as cluster,
                servers.running([MEANMAP, "worker"], MEANMAP_DASK_SCHEDULER=cluster.address, **env),
            ):
                if is_killed:
                    Timer(results[-1]["seconds"] / 2, cluster.processes[-1].kill).start()
                _, seconds = _fit(client)
            answers.append(_answers(client))
            results.append(
                {
                    "workers": f"{worker_count}" + ", one killed midway" * is_killed,
                    "seconds": seconds,
                }
                | {"error %": _error(answers[-1])}
                | {"largest difference": f"{np.abs(answers[-1] - answers[0]).max():.0e}"}
            )
            running.show("Dask workers of one thread each", results)


@contextmanager
def _service(count: int) -> Iterator[tuple[Client, dict]]:
    with (
        postgres.Cluster.running(postgres.find_binaries()) as cluster,
        servers.meanmap(cluster.create("m")) as (api, env),
        api.client() as client,
    ):
        rows, labels, _ = task.draw(count, seed=0)
        rows = rows.with_columns(bag=np.arange(count) // task.BAG_SIZE, yes=labels)
        for part in rows.iter_slices(ROWS_AT_ONCE):
            part.drop("yes").write_parquet(path := Path(cluster.folder, "rows.parquet"))
            shares = part.group_by("bag").agg(pl.mean("yes"))
            client.upload_tables("m", path, shares, rest="no")
        del rows
        yield client, env


def _fit(client: Client) -> tuple[dict, float]:
    started = time.perf_counter()
    return client.fit("m"), time.perf_counter() - started


def _answers(client: Client) -> np.ndarray:
    predictions = client.predict("m", TEST_ROWS)["predictions"]
    return np.array([row["probabilities"]["yes"] for row in predictions])


def _error(probabilities: np.ndarray) -> float:
    return 100 * float(np.mean((probabilities > 0.5) != TEST_LABELS))


def _with_labels(count: int) -> float:
    """Boosted trees, with the category as its cross-fitted rate of the label."""
    rows, labels, _ = task.draw(count, seed=0)

    def matrix(part: pl.DataFrame, encode: object) -> np.ndarray:
        codes = part["place"].str.slice(1).cast(int).to_numpy()[:, None]
        return np.hstack([part.drop("place").to_numpy(), encode(codes)], dtype="f")

    encoder = TargetEncoder(target_type="binary", cv=KFold())
    trees = HistGradientBoostingClassifier(
        learning_rate=0.3, max_iter=100, early_stopping=False, random_state=0
    )
    trees.fit(matrix(rows, lambda codes: encoder.fit_transform(codes, labels)), labels)
    return _error(trees.predict_proba(matrix(TEST_ROWS, encoder.transform))[:, 1])
