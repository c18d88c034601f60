"""Writes the fixtures of a new format, once for each database.

    python -m tests.formats.make NUMBER
    python -m tests.formats.make NUMBER-postgres

Old folders are never rewritten. They are what a release stored.
"""

import base64
import gzip
import json
import sqlite3
import sys
from contextlib import closing
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import polars as pl

from meanmap import Client, MeanMapClassifier
from meanmap.app.services.key_cache import digest
from meanmap.app.store import keys
from meanmap.app.store.database import Database
from tests.support import mail, postgres
from tests.support.api import QUICK
from tests.support.data import counts_by, mail_rows
from tests.support.processes import eventually, serving


def table(size, share, seed):
    texts, days = mail.texts(size, 0, seed), np.random.default_rng(seed).integers(1, 29, size)
    return [
        {
            **row,
            "links": row["links"] if day > 2 else None,
            "note": text,
            "day": f"2026-02-{day:02}",
        }
        for row, text, day in zip(mail_rows(size, share, seed), texts, days, strict=True)
    ]


def messages(size, share, seed):
    head = "Content-Type: text/html; charset=utf-8\nMessage-ID: <A1@mx.b.example>\n"
    extras = ["<a href='http://shop.example/x'>無料です £5!!!</a>", "<p>Café, www.b.example 12"]
    rows = mail.messages(size, share, seed, head)
    return [raw + extras[number >= size * share].encode() for number, raw in enumerate(rows)]


def vectors(size, share, seed):
    noise = np.random.default_rng(seed).normal(size=(size, 8)).round(3)
    return [{"v": (own + (at < size * share)).tolist()} for at, own in enumerate(noise)]


MODELS = {
    "table": (table, [{}, {"method": "mean_map", "kernel": "laplacian"}]),
    "texts": (mail.texts, [{"entropy": "quadratic"}]),
    "mail": (messages, [{}]),
    "vectors": (vectors, [{}]),
    "counted": (mail_rows, [{}]),
    "corrected": (mail_rows, [{}]),
}
FEEDBACK = [{"links": 9, "sender": "known"}]


def large_model(path):
    """A network with a category's effects. It is imported, since its rows are too many to keep."""
    random, count = np.random.default_rng(0), 60_000
    (a, b), place = random.normal(size=(2, count)), random.integers(400, size=count)
    rows = pl.DataFrame({"a": a, "b": b, "place": [f"p{at}" for at in place]})
    is_spam, bags = 4 * a * b + 3 * np.sin(place) > 0, np.arange(count) // 8
    shares = np.bincount(bags, is_spam) / 8
    stated = {bag: {"spam": share, "ham": 1 - share} for bag, share in enumerate(shares)}
    model = MeanMapClassifier().fit(rows, bags=bags, proportions=stated)
    assert "network" in model.report_["chosen"]
    model.save(path)
    return path


def exported(client, model, version, new, folder):
    """Writes the version's file, and returns how it answers."""
    (folder / f"{model}-{version}.meanmap").write_bytes(client.export_version(model, version))
    body = (
        {"messages": [base64.b64encode(raw).decode() for raw in new]}
        if model == "mail"
        else {"rows": new}
    )
    answers = client.predict(model, new)["predictions"]
    return (
        {"model": model, "version": version, "body": body}
        | {"spam": [row["probabilities"]["spam"] for row in answers]}
        | {"interval": client.proportions(model, new)["intervals"]["spam"]}
    )


def add_keys(url):
    """Each one's secret is its name, so that the fixtures need keep none."""
    with closing(Database(url)) as database, database.writing() as session:
        keys.add(session, "operator", digest(b"operator"), "admin", ["*"])
        keys.add(session, "filter", digest(b"filter"), "predict", ["co*"])
        keys.revoke(keys.add(session, "former", digest(b"former"), "admin", ["*"]))


def fill(url, folder):
    expected = []
    with serving(url) as (api, _), Client(str(api.http.base_url)) as client:
        for model, (rows, fits) in MODELS.items():
            bags = [
                {
                    "name": name,
                    "proportions": {"spam": share},
                    "rest": "ham",
                    "rows": rows(40, share, seed),
                }
                for seed, (name, share) in enumerate([("trap", 1), ("inbox", 0.2)])
            ]
            client.upload_bags(model, bags)
            if model == "counted":
                report = counts_by(bags[1]["rows"], 8, "sender")
                options = {"labels": ["spam", "ham"], "noise": 0.5, "bag": "inbox"}
                client.upload_aggregate(model, "report", report, "sender", **options)
            if model == "corrected":
                client.set_proportions(model, "inbox", {"spam": "5..50%"}, rest="ham")
                client.upload(model, "checks", rows(10, 1, 3), {"spam": 1}, role="check")
                client.feedback(model, FEEDBACK, "ham")
            for options in fits:
                version = client.fit(model, target="inbox", **options)["version"]
                expected.append(exported(client, model, version, rows(4, 0.5, 9), folder))
        version = client.import_version("large", large_model(folder / "large-1.meanmap"))["version"]
        new = [{"a": 1, "b": b, "place": f"p{b}"} for b in (-1, 0, 1)]
        expected.append(exported(client, "large", version, new, folder))
        client.predict("large", new * 50)
        eventually(lambda: client.drift("large")["row_count"])
    with serving(url, "--no-worker") as (api, _):  # model `spam` is left with a fit in the queue
        api.upload(20)
        api.request_fit(**QUICK)
    add_keys(url)
    (folder / "expected.json").write_text(json.dumps(expected, indent=1) + "\n")


def on_sqlite(folder):
    with TemporaryDirectory() as scratch:
        fill(f"sqlite:///{scratch}/a.db", folder)
        with closing(sqlite3.connect(f"{scratch}/a.db")) as connection:
            connection.execute("VACUUM INTO ?", [f"{scratch}/copy.db"])
        (folder / "sqlite.db.gz").write_bytes(gzip.compress(Path(scratch, "copy.db").read_bytes()))


def on_postgres(folder):
    with postgres.Cluster.running(postgres.find_binaries()) as cluster:
        fill(url := cluster.create("meanmap"), folder)
        cluster.dump(url, folder / "postgres.dump")


if __name__ == "__main__":
    (folder := Path(__file__).with_name(sys.argv[1])).mkdir()
    (on_postgres if folder.name.endswith("-postgres") else on_sqlite)(folder)
