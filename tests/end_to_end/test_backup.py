"""The commands of the deployment guide for backup and restore, on a service that is busy."""

import os
import re
import subprocess
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from pathlib import Path
from threading import Event

import sqlalchemy as sa

from meanmap.app.store import aggregate_cells, chunks
from meanmap.app.store.database import Database
from meanmap.app.store.tables import AggregateCells, Bag, Chunk
from tests.support.api import MODEL, QUICK, ok
from tests.support.data import counts_by, mail_rows
from tests.support.processes import eventually, serving
from tests.support.programs import required

PAGE = (Path(__file__).parents[2] / "docs/guides/deployment.md").read_text()
ROWS = mail_rows(10, 1, seed=3)


def run_documented(title, folder, url):
    [commands] = re.findall(rf"```sh\n(# {title}\b.*?)```", PAGE, re.DOTALL)
    env = {**os.environ, "MEANMAP_DATABASE_URL": url}
    subprocess.run(["sh", "-ec", commands], cwd=folder, env=env, check=True, timeout=60)


def test_a_backup_made_amid_writes_and_a_fit_restores_whole(
    engine_name, database_url, database, request, tmp_path
):
    name = {"sqlite": "SQLite", "postgres": "Postgres"}[engine_name]
    if engine_name == "sqlite":
        required("sqlite3")
        with database.engine.begin() as connection:  # too much to copy between two writes
            connection.exec_driver_sql("CREATE TABLE ballast AS SELECT zeroblob(300000000)")
        database.close()
    confirmed, done = [], Event()

    def keep_appending():
        while not done.is_set():
            confirmed.append(ok(api.http.post(f"{MODEL}/bags/trap", json={"rows": ROWS})))

    with serving(database_url) as (api, server), ThreadPoolExecutor(1) as pool:
        api.upload(400)
        api.version(api.request_fit(**QUICK), wait=90)
        answers = ok(api.predict(ROWS))
        running = api.request_fit(kernel="rbf", regularization=1, activate=False)
        eventually(lambda: api.version(running)["progress"] > 0)
        for process in server.fits():
            process.suspend()

        aggregate = ok(api.put_aggregate("report", counts_by(ROWS, 10, "sender")))
        appending = pool.submit(keep_appending)
        try:
            before = eventually(lambda: confirmed[-1:])[0]["row_count"]
            run_documented(f"Back up {name}", tmp_path, database_url)
        finally:
            done.set()
        appending.result()
        ok(api.http.delete(MODEL))
    # The server was killed, so on SQLite its write-ahead log is still there, with the deletion.

    url = database_url if engine_name == "sqlite" else request.getfixturevalue("cluster").create()
    run_documented(f"Restore {name}", tmp_path, url)
    with serving(url, worker_timeout=3) as (api, _):
        assert ok(api.predict(ROWS)) == answers
        assert ok(api.http.get(f"{MODEL}/aggregates/report")) | {"notes": []} == aggregate
        assert api.version(running)["status"] != "failed"
        assert api.version(running, wait=90)["status"] == "ready"
        assert ok(api.http.post(f"{MODEL}/bags/trap", json={"rows": ROWS}))["row_count"] > before
    with closing(Database(url)) as restored, restored.reading() as session:
        stored = sum(len(chunks.unpack(data)) for data in session.scalars(sa.select(Chunk.data)))
        assert stored == session.scalar(sa.select(sa.func.sum(Bag.row_count)))
        assert (
            aggregate_cells.unpack(session.scalar(sa.select(AggregateCells.data))).lower.sum() == 10
        )
