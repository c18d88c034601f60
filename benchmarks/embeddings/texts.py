"""Short messages with and without an embedding beside their words."""

import numpy as np
import polars as pl
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.linear_model import LogisticRegression

from benchmarks import running
from benchmarks.data import Labelled, Task, deal
from meanmap.core.data.frames import as_table
from meanmap.core.features.pretrained import choice

MODEL = "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2"
ROWS, TEST_ROWS = 500, 1000


def short_texts(setup: running.Setup) -> None:
    rows = Labelled.read(setup.data / "text" / "sms.csv.gz")
    cases = [(rows, bags, seed) for bags in ("trap", "bags of 16") for seed in setup.seeds(8)]
    results = running.run(_measure, cases)
    table = [
        {"bags": name} | {one.name: running.with_error(one) for one in group.drop("set")}
        for name, group in running.by_set(results).items()
    ]
    running.show(f"{ROWS} text messages: errors in %", table)


def _measure(rows: Labelled, name: str, seed: int) -> dict:
    size = ROWS + TEST_ROWS
    training, test = rows.split(np.random.default_rng([seed, size]), TEST_ROWS / size, size)
    is_trap = name == "trap"  # which takes half of the spam
    bags = deal(training.labels, [[0, 0.5], [1, 0.5]]) if is_trap else np.arange(ROWS) // 16
    task = Task.of(training, bags, test, seed, target_last=is_trap)
    words, both = (
        task.error(task.problem.fit("auto", embedding=model).predict(test.rows))
        for model in (None, MODEL)
    )
    errors = {"words": words, "with the embedding": both, "gain": words - both}
    return {"set": name, **errors, "with labels": task.error(_with_labels(training, test))}


def _with_labels(training: Labelled, test: Labelled) -> np.ndarray:
    texts = pl.concat([training.rows, test.rows])["text"].to_list()
    vectors = choice.for_fit(MODEL).embed(as_table(texts), ["text"]).vectors["text"]
    words = TfidfVectorizer().fit(texts[:ROWS]).transform(texts).toarray()
    features = np.hstack([words, np.nan_to_num(vectors)])
    return LogisticRegression(C=100).fit(features[:ROWS], training.labels).predict(features[ROWS:])
