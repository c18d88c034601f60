"""Predictions under wrk."""

import io
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory
from threading import Event
from typing import Any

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
from tests.support.processes import MEANMAP

LINEAR = "/predict?model=linear"
ONE, THOUSAND, PARQUET = "1 row", "1,000 rows", "100,000 rows, Parquet"


def tables(setup: running.Setup) -> None:
    rows, labels = synthetic.rows_and_labels(100_000)
    rows, adult = rows.round(6), protocols.few(setup.data, "adult", setup.first_seed)
    with ExitStack() as started:
        model_file = Path(started.enter_context(TemporaryDirectory()), "model.joblib")
        joblib.dump(LogisticRegression().fit(rows, labels), model_file)
        plain = started.enter_context(peers.plain(model_file))
        mlserver = setup.mlserver and started.enter_context(
            peers.mlserver(setup.mlserver, model_file)
        )
        ours, _ = started.enter_context(servers.meanmap())
        install(ours, "linear", linear(rows, labels))
        install(ours, "adult", adult.problem.fit("auto"))

        people = [{"rows": [row]} for row in adult.test.rows.head(100).to_dicts()]
        loads = {
            (ONE, "an empty FastAPI route"): (plain, "/empty", [b""]),
            (ONE, "meanmap, the ensemble for adult"): (ours, "/predict?model=adult", people),
        }
        for work, batch in {ONE: rows[:1], THOUSAND: rows[:1000]}.items():
            loads[work, "meanmap"] = ours, LINEAR, [{"rows": batch.tolist()}]
            loads[work, "FastAPI and scikit-learn"] = plain, "/predict", [{"rows": batch.tolist()}]
            if mlserver:
                loads[work, "MLServer"] = mlserver, peers.MLSERVER_PATH, [peers.for_mlserver(batch)]
        rates = _in_turns(setup, {key: partial(drive, *load, 3) for key, load in loads.items()})

        # Last, since the process that it starts would count towards the others' memory.
        synthetic.frame(rows, "").write_parquet(file := io.BytesIO())
        with ours.client() as client:
            client.predict("linear", rows[:10_000])
        parquet = partial(drive, ours, LINEAR, [file.getvalue()], 5, 1, media_types.PARQUET)
        rates |= _in_turns(setup, {(PARQUET, "meanmap"): parquet})
    running.show("Requests", (_row(*key, rate, rates) for key, rate in sorted(rates.items())), 2)
    gain = (
        100 * rates[PARQUET, "meanmap"].per_cpu_second / rates[THOUSAND, "meanmap"].per_cpu_second
    )
    running.show("Rows a CPU-second", [{"Parquet, against JSON": gain}])


def latency(setup: running.Setup) -> None:
    rows, labels = synthetic.rows_and_labels(100_000)
    one, done = [{"rows": rows[:1].tolist()}], Event()
    with (
        servers.meanmap() as (server, env),
        servers.running([MEANMAP, "worker"], **env),
        server.client() as client,
        ThreadPoolExecutor() as pool,
        TemporaryDirectory() as folder,
    ):
        install(server, "linear", linear(rows, labels))
        synthetic.frame(rows, "").write_csv(batch := Path(folder, "batch.csv"))
        for bag, share in enumerate(synthetic.shares(bags := synthetic.four_bags(labels), labels)):
            client.upload("busy", bag, synthetic.frame(rows[bags == bag]), {1: share}, rest="0")
        idle = drive(server, LINEAR, one, 5, connections=1)

        def batches() -> None:
            while not done.is_set():
                client.predict_csv("linear", batch)

        *_, last = (client.fit("busy", wait=False)["version"] for _ in range(3))
        batching = pool.submit(batches)
        try:
            busy = drive(server, LINEAR, one, 10, connections=1)
        finally:
            done.set()
        assert client.version("busy", 1)["started_at"], "no fit began"
        assert not client.version("busy", last)["finished_at"], "the fits ended too soon"
        batching.result()
    p99 = {"idle": idle.p99_ms, "during a fit and batches of 100,000 rows": busy.p99_ms}
    running.show("One row's p99, in ms", [p99 | {"ratio": busy.p99_ms / idle.p99_ms}], 2)


def mail(setup: running.Setup) -> None:
    training, test = Corpus.mail(setup.data).split(setup.first_seed, by_date=False)
    in_inbox = fill_inbox(training.is_spam, 0.1, 0)
    with (
        servers.meanmap() as (server, env),
        servers.running([MEANMAP, "worker"], **env),
        server.client() as client,
    ):
        client.upload("spam", "trap", training.rows[~in_inbox], {"spam": 1})
        client.upload("spam", "inbox", training.rows[in_inbox], {"spam": 0.1}, rest="ham")
        began = time.perf_counter()
        client.fit("spam", target="inbox")
        fit_seconds, path = time.perf_counter() - began, "/predict?model=spam"
        mailbox = b"".join(ENVELOPE + raw + b"\n" for raw in test.rows)
        client.predict("spam", test.rows)  # starts the process for large batches
        loads = {
            "whole": partial(drive, server, path, [mailbox], 8, 1, media_types.MAILBOX),
            "singly": partial(drive, server, path, test.rows, 3, 4, media_types.MESSAGE),
        }
        whole, singly = (rate.per_cpu_second for rate in _in_turns(setup, loads).values())
    rates = {"in a mailbox": whole * len(test.rows), "singly": singly}
    running.show("Messages per CPU-second", [rates | {"seconds to fit": fit_seconds}], 0)


def _in_turns(setup: running.Setup, loads: dict[Any, Callable[[], Rate]]) -> dict[Any, Rate]:
    """A shared machine's speed drifts, so each load gets several turns among the others."""
    rounds = [{key: load() for key, load in loads.items()} for _ in setup.seeds(5)]
    return {key: Rate.median(rates[key] for rates in rounds) for key in loads}


def linear(rows: np.ndarray, labels: np.ndarray) -> MeanMapClassifier:
    bags = synthetic.four_bags(labels)
    classifier = MeanMapClassifier("mean_map", kernel="linear", regularization=1.0)
    return classifier.fit(rows, bags=bags, proportions=synthetic.stated(bags, labels))


def install(server: servers.Server, name: str, classifier: MeanMapClassifier) -> None:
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
        "peak MB": rate.peak_mb,
    }
