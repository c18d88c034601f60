"""Fits in this process beside scikit-learn's, and large ones through HTTP and the worker."""

from collections.abc import Callable
from contextlib import ExitStack
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import polars as pl
from sklearn.kernel_approximation import Nystroem
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline

from benchmarks import running
from benchmarks.mail.corpus import Corpus, fill_inbox
from benchmarks.speed import servers, synthetic
from meanmap import Client, MeanMapClassifier
from meanmap.app.client.mailboxes import ENVELOPE
from meanmap.core.fit.plans import MEAN_MAP_TOLERANCE
from tests.support import postgres
from tests.support.processes import MEANMAP

TEST = synthetic.rows_and_labels(20_000, seed=1)


def in_process(setup: running.Setup) -> None:
    results = []
    for count, ours, theirs in [
        (
            1_000_000,
            MeanMapClassifier("mean_map", kernel="linear", regularization=0.5),
            LogisticRegression(C=1, tol=MEAN_MAP_TOLERANCE),  # the same objective and tolerance
        ),
        (
            200_000,
            MeanMapClassifier(),
            make_pipeline(Nystroem(n_components=500, random_state=0), LogisticRegression()),
        ),
    ]:
        rows, labels = synthetic.rows_and_labels(count // (10 if setup.quick else 1))
        bags = synthetic.four_bags(labels)
        stated = synthetic.stated(bags, labels)
        rounds = [
            [
                running.timed(theirs.fit, rows, labels),
                running.timed(ours.fit, rows, bags=bags, proportions=stated),
            ]
            for _ in setup.seeds(5)
        ]
        times = np.median(rounds, axis=0)
        for who, model, (wall, cpu) in zip(
            ("scikit-learn", ours.method), (theirs, ours), times, strict=True
        ):
            results.append(
                {"rows": len(rows), "fit": who, "seconds": wall, "CPU seconds": cpu}
                | {"×, wall": wall / times[0][0], "×, CPU": cpu / times[0][1]}
                | {"error %": 100 * (1 - model.score(*TEST))}
            )
    running.show("Fits in one process; scikit-learn has the labels", results, 2)


def through_the_service(setup: running.Setup) -> None:
    rows, labels = synthetic.rows_and_labels(100_000 if setup.quick else 1_000_000)
    tenth, small = len(rows) // 10, np.arange(len(rows)) // 16
    cases = {
        f"{tenth:,} rows in 4 bags": _tables(
            rows[:tenth], labels[:tenth], synthetic.four_bags(labels[:tenth])
        ),
        f"{len(rows):,} rows in 4 bags": _tables(rows, labels, synthetic.four_bags(labels)),
        f"{len(rows):,} rows in bags of 16": _tables(rows, labels, small),
        f"{tenth:,} messages": _mail(setup.data, tenth),
    }
    results = []
    for name, upload in cases.items():
        with (
            servers.meanmap() as (api, env),
            servers.running([MEANMAP, "worker"], **env) as worker,
            api.client() as client,
            TemporaryDirectory() as folder,
        ):
            send = upload(client, Path(folder))
            with api.peak_memory() as of_api, worker.peak_memory() as of_worker:
                uploading, _ = running.timed(send)
                fitting, _ = running.timed(client.fit, "m")
            results.append(
                {
                    "work": name,
                    "upload, s": uploading,
                    "fit, s": fitting,
                    "worker's CPU s": worker.cpu_seconds(),
                }
                | {"API's peak MB": of_api[0], "worker's peak MB": of_worker[0]}
                | {"error %": None if "messages" in name else _error(client)}
            )
    running.show("Through HTTP and the worker", results)


def large_csv(setup: running.Setup) -> None:
    text = synthetic.frame(synthetic.rows_and_labels(100_000)[0]).write_csv(float_precision=6)
    header, _, lines = text.partition("\n")
    with servers.meanmap() as (api, _), api.client() as client, TemporaryDirectory() as folder:
        with (path := Path(folder, "rows.csv")).open("w") as file:
            file.write(header + "\n")
            while file.tell() < (1e8 if setup.quick else 1e9):
                file.write(lines)
        with api.peak_memory() as peak:
            seconds, _ = running.timed(client.upload, "m", "a", path)
        result = {"MB": path.stat().st_size / 1e6, "seconds": seconds, "API's peak MB": peak[0]}
    running.show("A CSV upload", [result], 0)


def two_workers(setup: running.Setup) -> None:
    rows, labels = synthetic.rows_and_labels(1000)
    rates, count = {}, 4 if setup.quick else 16
    with (
        postgres.Cluster.running(postgres.find_binaries()) as cluster,
        servers.meanmap(cluster.create("m"), MEANMAP_FIT_THREADS=1) as (api, env),
        api.client() as client,
        ExitStack() as workers,
    ):
        _tables(rows, labels, synthetic.four_bags(labels))(client, Path(cluster.folder))()

        def fit(count: int) -> None:
            for version in [client.fit("m", wait=False) for _ in range(count)]:
                client.wait("m", version["version"])

        for number in (1, 2):
            workers.enter_context(servers.running([MEANMAP, "worker"], **env))
            fit(2 * number - 1)  # until the new worker has warmed up
            rates[f"{number} worker(s)"] = 60 * count / running.timed(fit, count)[0]
    running.show("Fits a minute on Postgres: auto, 1,000 rows, a thread each", [rates])


def _tables(rows: np.ndarray, labels: np.ndarray, bags: np.ndarray) -> Callable:
    def prepare(client: Client, folder: Path) -> Callable:
        synthetic.frame(rows).with_columns(bag=bags).write_parquet(path := folder / "rows.parquet")
        shares = pl.DataFrame({"1": synthetic.shares(bags, labels)}).with_row_index("bag")
        return lambda: client.upload_tables("m", path, shares, rest="0")

    return prepare


def _mail(data: Path, count: int) -> Callable:
    """The corpus again and again, each copy with made-up words, as real mail has its own."""

    def prepare(client: Client, folder: Path) -> Callable:
        random, corpus = np.random.default_rng(0), Corpus.mail(data)
        corpus = corpus[random.integers(len(corpus.rows), size=count)]
        in_inbox = fill_inbox(corpus.is_spam, 0.1, 0)
        with (folder / "False.mbox").open("wb") as trap, (folder / "True.mbox").open("wb") as inbox:
            for raw, bag in zip(corpus.rows, in_inbox.tolist(), strict=True):
                words = b" ".join(random.integers(97, 123, (20, 5), np.uint8).view("S5")[:, 0])
                (trap, inbox)[bag].write(ENVELOPE + raw + words + b"\n\n")
        return lambda: [
            client.upload("m", bag, folder / f"{bag}.mbox", {"spam": share}, rest="ham")
            for bag, share in ((False, 1), (True, 0.1))
        ]

    return prepare


def _error(client: Client) -> float:
    predictions = client.predict("m", synthetic.frame(TEST[0]))["predictions"]
    return 100 * float(np.mean([int(row["label"]) for row in predictions] != TEST[1]))
