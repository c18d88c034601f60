"""Large fits on a real Dask cluster, whose workers read their rows from Postgres."""

import numpy as np
import polars as pl
import pytest

from meanmap import Client
from tests.support.dask import DaskCluster, needs_dask
from tests.support.processes import eventually, free_port, serving

pytestmark = [needs_dask, pytest.mark.engines("postgres")]

RANDOM = np.random.default_rng(0)
ROWS = pl.DataFrame(RANDOM.normal(size=(120_000, 2)), ["a", "b"])
LABELS = (ROWS["a"] + ROWS["b"] + RANDOM.normal(size=len(ROWS)) > 0).to_numpy()
QUICK = {"kernel": "linear"}


def upload(api):
    client, in_first = Client(str(api.http.base_url)), RANDOM.random(len(ROWS)) < 0.2 + 0.6 * LABELS
    for name, rows in ("first", in_first), ("second", ~in_first):
        client.upload("spam", name, ROWS.filter(rows), {"spam": LABELS[rows].mean()}, rest="ham")
    return client


def answers(client, version):
    predictions = client.predict("spam", ROWS[:200], version=version)["predictions"]
    return [row["probabilities"]["spam"] for row in predictions]


def task_count(watcher):
    return watcher.run_on_scheduler(lambda dask_scheduler: len(dask_scheduler.tasks))


def test_a_cluster_outlives_a_cancelled_fit_and_a_fit_outlives_a_worker(database_url):
    with serving(database_url) as (api, _), upload(api) as client:
        embedded = answers(client, client.fit("spam", **QUICK)["version"])
    assert np.mean((np.array(embedded) > 0.5) == LABELS[:200]) > 0.75

    with (
        DaskCluster.running(2) as cluster,
        cluster.client() as watcher,
        serving(database_url, dask_scheduler=cluster.address) as (api, _),
        Client(str(api.http.base_url)) as client,
    ):
        cancelled = client.fit("spam", wait=False, **QUICK)["version"]
        eventually(lambda: task_count(watcher))
        client.cancel("spam", cancelled)
        eventually(lambda: not task_count(watcher), 20)

        number = client.fit("spam", wait=False, **QUICK)["version"]
        holder = eventually(
            lambda: [
                at for at, keys in watcher.has_what().items() if any("list" in k for k in keys)
            ]
        )[0]
        pid = watcher.run(lambda: __import__("os").getpid(), workers=[holder])[holder]
        next(one for one in cluster.processes if one.pid == pid).kill()
        client.wait("spam", number)
        assert answers(client, number) == pytest.approx(embedded, abs=1e-6)


def test_a_scheduler_that_is_not_there_fails_large_fits_alone(database_url):
    address = f"tcp://127.0.0.1:{free_port()}"
    with serving(database_url, dask_scheduler=address) as (api, _), upload(api) as client:
        version = api.version(client.fit("spam", wait=False)["version"], wait=60)
        assert version["error"]["code"] == "cluster_unavailable"
        assert address in version["error"]["detail"]
        for name, share in ("first", 0.8), ("second", 0.2):
            client.upload("spam", name, ROWS[:50], {"spam": share}, rest="ham")
        assert client.fit("spam", method="mean_map")["status"] == "ready"
