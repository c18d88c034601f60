"""Kills, restarts and races, on real processes."""

import random
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager, suppress
from threading import Event

import httpx
import sqlalchemy as sa

from meanmap.app.store import chunks
from meanmap.app.store.tables import Bag, Chunk
from tests.support import postgres
from tests.support.api import CSV, MODEL, QUICK, assert_problem, ok
from tests.support.data import as_csv, mail_rows
from tests.support.processes import eventually, serving, started

ROWS = mail_rows(10, 0.5, seed=3)


@contextmanager
def meanwhile(*actions):
    """Each again and again, in a thread of its own, while the block lasts."""
    done = Event()

    def repeat(action):
        while not done.wait(0.25):
            action()

    with ThreadPoolExecutor(len(actions)) as pool:
        running = [pool.submit(repeat, action) for action in actions]
        try:
            yield
        finally:
            done.set()
        for action in running:
            action.result()


def stored_rows(database):
    with database.reading() as session:
        return sum(len(chunks.unpack(data)) for data in session.scalars(sa.select(Chunk.data)))


def test_a_killed_api_leaves_bags_whole_and_keeps_what_it_confirmed(database_url, database):
    confirmed, batch, killed = [], as_csv(ROWS * 50), Event()

    def append():
        with suppress(httpx.TransportError):
            confirmed.append(ok(api.http.post(f"{MODEL}/bags/trap", content=batch, headers=CSV)))

    def unending():
        yield batch.encode()
        killed.wait(90)

    def replace():
        with suppress(httpx.TransportError):
            api.http.put(f"{MODEL}/bags/inbox", content=unending(), headers=CSV)

    with serving(database_url, "--no-worker") as (api, server):
        api.upload(5)
        with meanwhile(replace, append, append, append):
            eventually(lambda: len(confirmed) > 10)
            server.process.kill()
            killed.set()
    with database.reading() as session:
        inbox, trap = session.scalars(sa.select(Bag.row_count).order_by(Bag.name))
    assert inbox == 5
    assert trap - 5 in range(500 * len(confirmed), 500 * (len(confirmed) + 4), 500)
    assert stored_rows(database) == trap + inbox


def test_a_worker_stops_in_mid_fit_while_postgres_is_down(cluster):
    with (
        postgres.Cluster.running(cluster.binaries) as own,
        serving(url := own.create("a"), "--no-worker") as (api, _),
        started(url, "worker") as worker,
    ):
        api.upload(400)
        number = api.request_fit(kernel="rbf", regularization=1)
        eventually(lambda: api.version(number)["progress"] > 0)
        [fit] = worker.fits()
        fit.suspend()
        own.stop()
        worker.process.terminate()
        assert worker.process.wait(40) == 0
        own.start()
        with started(url, "worker", worker_timeout=2):
            eventually(lambda: api.http.get(MODEL).is_success)
            assert api.version(number, wait=90)["status"] == "ready"


def test_postgres_restarts_under_load_and_in_mid_fit(cluster):
    with (
        postgres.Cluster.running(cluster.binaries) as own,
        serving(own.create("a")) as (api, server),
    ):
        api.upload(400)
        api.version(api.request_fit(**QUICK), wait=90)
        before, statuses = ok(api.predict(ROWS)), set()
        number = api.request_fit(kernel="rbf", regularization=1, activate=False)
        eventually(lambda: api.version(number)["progress"] > 0)
        [fit] = server.fits()
        fit.suspend()

        def predict():
            assert ok(api.predict(ROWS)) == before

        def write():
            statuses.add(api.http.patch(f"{MODEL}/bags/trap?proportion=spam:1").status_code)

        with meanwhile(predict, write):
            eventually(lambda: statuses)
            own.stop()
            fit.resume()
            assert_problem(refused := api.http.get(MODEL), 503, "database_unavailable")
            assert refused.headers["retry-after"]
            ok(api.http.get("/health/ready"))
            assert "meanmap_database_up 0" in api.http.get("/metrics").text
            eventually(lambda: not server.fits())
            own.start()
            assert api.version(number, wait=90)["status"] == "ready"
        assert statuses == {200, 503}
        assert api.version(api.request_fit(**QUICK), wait=90)["active"]
        assert server.log.read_text().count(" began") == 3


def test_everything_at_once(database_url, database, engine_name):
    """Two replicas and two workers on Postgres, and one server on SQLite."""
    with ExitStack() as stack:
        count = 2 if engine_name == "postgres" else 1
        apis, servers = zip(
            *(stack.enter_context(serving(database_url)) for _ in range(count)), strict=True
        )
        apis[0].upload(20)
        keys, ready = [], set()

        def call(method, path, *allowed, **request):
            response = random.choice(apis).http.request(method, path, **request)
            assert response.is_success or response.status_code in allowed, response.text
            return response

        def append():
            key = str(len(keys))  # two threads often take the same one, as a retry would
            call(
                "POST", f"{MODEL}/bags/trap", json={"rows": ROWS}, headers={"Idempotency-Key": key}
            )
            keys.append(key)

        def replace():
            call("PUT", f"{MODEL}/bags/inbox?proportion=spam:0.5&rest=ham", json={"rows": ROWS})

        def fit():
            place = call("POST", f"{MODEL}/fit", json=QUICK).headers["location"]
            if (version := call("GET", f"{place}?wait=90", 404).json())["status"] != 404:
                assert version["status"] == "ready", version
                ready.add(version["version"])

        def manage():
            number = random.choice([1, *ready])
            call("PUT", f"{MODEL}/active", 404, 409, json={"version": number})
            call("DELETE", f"{MODEL}/versions/{number - 1 or 99}", 404, 409)
            call("POST", "/predict?model=spam", 409, json={"rows": ROWS})

        def remake():
            bags = [{"name": y, "proportions": {y: 1}, "rows": ROWS} for y in "ab"]
            call("POST", "/models/brief/bags", json={"bags": bags})
            call("POST", "/models/brief/fit", 404, json=QUICK)
            call("DELETE", "/models/brief", 404)
            time.sleep(1)

        with meanwhile(append, append, replace, fit, fit, manage, remake, remake):
            eventually(lambda: len(ready) >= 3)
        assert apis[0].bags()[0]["row_count"] == 20 + 10 * len(set(keys))
        assert stored_rows(database) == 30 + 10 * len(set(keys))

        ok(apis[-1].predict(ROWS))
        ok(apis[0].http.delete(MODEL))
        for label in "xy":
            apis[0].put_bag(label, ROWS, {label: 1})
        apis[0].version(apis[0].request_fit(**QUICK), wait=90)
        time.sleep(2)  # the promise
        assert set(ok(apis[-1].predict(ROWS))["predictions"][0]["probabilities"]) == {"x", "y"}
        for server in servers:
            assert '"level":"ERROR"' not in server.log.read_text()
            assert "locked" not in server.log.read_text()
