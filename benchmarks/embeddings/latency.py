"""How long another model's predictions of one row take while the service embeds pictures."""

import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from functools import partial

import httpx
import numpy as np

from benchmarks import running
from benchmarks.embeddings import images
from benchmarks.speed import servers, serving, synthetic
from tests.support.processes import MEANMAP

CLASSES = "cat", "ship"
PAUSE_SECONDS = 0.01  # between requests, or they would take a core of their own


def latency(setup: running.Setup) -> None:
    files, names = images.pictures(setup.data)
    of_class = {name: [files[at] for at in np.flatnonzero(names == name)] for name in CLASSES}
    rows, labels = synthetic.rows_and_labels(1000)
    with (
        servers.meanmap(MEANMAP_EMBEDDINGS=images.MODEL) as (server, env),
        servers.running([MEANMAP, "worker"], **env),
        server.client() as client,
        httpx.Client(headers={"Authorization": f"Bearer {servers.KEY}"}, trust_env=False) as http,
    ):
        serving.install(server, "linear", serving.linear(rows, labels))
        for name, own in of_class.items():
            client.upload("pictures", name, own[:100], {name: 1})

        def one_row() -> None:
            body = {"rows": rows[:1].tolist()}
            http.post(server.url + serving.LINEAR, json=body).raise_for_status()

        one_row()
        tasks = {
            "200 pictures are fitted": partial(client.fit, "pictures"),
            "a helper starts": partial(client.predict, "pictures", files[:1]),
            "one picture is predicted": partial(client.predict, "pictures", files[1:2]),
            "100 pictures are predicted": partial(client.predict, "pictures", files[-100:]),
            "nothing is embedded": partial(time.sleep, 5),  # last, or the worker is still starting
        }
        results = []
        for name, task in tasks.items():
            with server.peak_memory() as peak:
                found = _during(task, one_row)
            results.append({"while": name, **found, "API's peak MB": peak[0]})
    running.show("One row, in ms", results, 2)


def _during(task: Callable[[], object], request: Callable[[], None]) -> dict:
    with ThreadPoolExecutor(1) as thread:
        timing, waits = thread.submit(running.timed, task), []
        while not timing.done():
            waits.append(1000 * running.timed(request)[0])
            time.sleep(PAUSE_SECONDS)
    median, p99 = np.percentile(waits, [50, 99])
    return {"seconds": timing.result()[0], "median": median, "p99": p99}
