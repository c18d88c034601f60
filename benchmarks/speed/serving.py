"""Predictions under wrk."""

import io
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from tempfile import TemporaryDirectory
from threading import Event

import joblib
import numpy as np
from sklearn.linear_model import LogisticRegression

from benchmarks import running
from benchmarks.accuracy import protocols
from benchmarks.mail.corpus import Corpus, fill_inbox
from benchmarks.speed import peers, servers, synthetic
from benchmarks.speed.load import Rate, drive
from meanmap import MeanMapClassifier
from meanmap.app import media_types
from meanmap.app.client.mailboxes import ENVELOPE

LINEAR = "/predict?model=linear"


def tables(setup: running.Setup) -> None:
    seconds, results = 2 if setup.quick else 5, {}
    rows, labels = synthetic.rows_and_labels(100_000)
    rows = rows.round(6)
    batches = {"1 row": rows[:1], "1,000 rows": rows[:1000]}
    with TemporaryDirectory() as folder:
        model_file = Path(folder, "model.joblib")
        joblib.dump(LogisticRegression().fit(rows, labels), model_file)
        if setup.mlserver:
            with peers.mlserver(setup.mlserver, model_file) as server:
                for name, batch in batches.items():
                    results[name, "MLServer"] = drive(
                        server, peers.MLSERVER_PATH, [peers.for_mlserver(batch)], seconds
                    )
        uvicorn = [sys.executable, "-m", "uvicorn", "--factory", f"{peers.__name__}:plain_app"]
        command = [*uvicorn, "--no-access-log", "--port", port := servers.free_port()]
        with servers.running(
            command, port, "/docs", MODEL_FILE=model_file, OPENBLAS_NUM_THREADS=1
        ) as server:
            results["1 row", "an empty FastAPI route"] = drive(server, "/empty", [b""], seconds)
            for name, batch in batches.items():
                results[name, "FastAPI and scikit-learn"] = drive(
                    server, "/predict", [{"rows": batch.tolist()}], seconds
                )

    adult = protocols.few(setup.data, "adult", setup.first_seed)
    with servers.meanmap() as (server, _):
        _install(server, "linear", _linear(rows, labels))
        _install(server, "adult", adult.problem.fit("auto"))
        for name, batch in batches.items():
            results[name, "meanmap"] = drive(server, LINEAR, [{"rows": batch.tolist()}], seconds)
        people = [{"rows": [row]} for row in adult.test.rows.head(100).to_dicts()]
        results["1 row", "meanmap, the blend for adult"] = drive(
            server, "/predict?model=adult", people, seconds
        )
        synthetic.frame(rows, "").write_parquet(file := io.BytesIO())
        with server.client() as client:  # starts the process for large batches
            client.predict("linear", rows[:10_000])
        results["100,000 rows, Parquet", "meanmap"] = drive(
            server, LINEAR, [file.getvalue()], seconds, 1, media_types.PARQUET
        )
    running.show(
        "Requests", (_row(*key, rate, results) for key, rate in sorted(results.items())), 2
    )


def latency(setup: running.Setup) -> None:
    rows, labels = synthetic.rows_and_labels(100_000)
    one, done = [{"rows": rows[:1].tolist()}], Event()
    with (
        servers.meanmap() as (server, env),
        servers.running([servers.MEANMAP, "worker"], **env),
        server.client() as client,
        ThreadPoolExecutor() as pool,
        TemporaryDirectory() as folder,
    ):
        _install(server, "linear", _linear(rows, labels))
        synthetic.frame(rows, "").write_csv(batch := Path(folder, "batch.csv"))
        for bag, share in enumerate(synthetic.shares(bags := synthetic.four_bags(labels), labels)):
            client.upload("busy", bag, synthetic.frame(rows[bags == bag]), {1: share}, rest="0")
        idle = drive(server, LINEAR, one, 5, connections=1)

        def batches() -> None:
            while not done.is_set():
                client.predict_csv("linear", batch)

        client.fit("busy", wait=False)
        batching = pool.submit(batches)
        busy = drive(server, LINEAR, one, 10, connections=1)
        assert client.version("busy", 1)["status"] == "running"
        done.set()
        batching.result()
    p99 = {"idle": idle.p99_ms, "during a fit and batches of 100,000 rows": busy.p99_ms}
    running.show("One row's p99, in ms", [p99 | {"ratio": busy.p99_ms / idle.p99_ms}], 2)


def mail(setup: running.Setup) -> None:
    training, test = Corpus.mail(setup.data).split(setup.first_seed, by_date=False)
    in_inbox = fill_inbox(training.is_spam, 0.1, 0)
    with (
        servers.meanmap() as (server, env),
        servers.running([servers.MEANMAP, "worker"], **env),
        server.client() as client,
    ):
        client.upload("spam", "trap", training.rows[~in_inbox], {"spam": 1})
        client.upload("spam", "inbox", training.rows[in_inbox], {"spam": 0.1}, rest="ham")
        began = time.perf_counter()
        client.fit("spam", target="inbox")
        fit_seconds, path = time.perf_counter() - began, "/predict?model=spam"
        mailbox = b"".join(ENVELOPE + raw + b"\n" for raw in test.rows)
        client.predict("spam", test.rows)  # starts the process for large batches
        whole = drive(server, path, [mailbox], 10, 1, media_types.MAILBOX)
        singly = drive(server, path, test.rows, 5, 4, media_types.MESSAGE)
    rates = {"in a mailbox": whole.per_cpu_second * len(test.rows), "singly": singly.per_cpu_second}
    running.show("Messages per CPU-second", [rates | {"seconds to fit": fit_seconds}], 0)


def _linear(rows: np.ndarray, labels: np.ndarray) -> MeanMapClassifier:
    bags = synthetic.four_bags(labels)
    classifier = MeanMapClassifier("mean_map", kernel="linear", regularization=1.0)
    return classifier.fit(rows, bags=bags, proportions=synthetic.stated(bags, labels))


def _install(server: servers.Server, name: str, classifier: MeanMapClassifier) -> None:
    with TemporaryDirectory() as folder, server.client() as client:
        classifier.save(file := Path(folder, "model"))
        client.import_version(name, file)


def _row(work: str, who: str, rate: Rate, results: dict[tuple[str, str], Rate]) -> dict:
    peer = results.get((work, "MLServer"))
    return {
        "work": work,
        "server": who,
        "per second": rate.per_second,
        "per CPU-second": rate.per_cpu_second,
        "× MLServer, wall": peer and rate.per_second / peer.per_second,
        "× MLServer, CPU": peer and rate.per_cpu_second / peer.per_cpu_second,
    }
