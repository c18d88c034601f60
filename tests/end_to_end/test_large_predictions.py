"""`meanmap predict` with files that are beyond a server's limits."""

import gzip
import os
import subprocess
from contextlib import suppress
from pathlib import Path

import polars as pl
import pytest

from meanmap import MeanMapClassifier
from tests.support.api import CSV, MODEL, QUICK, assert_problem, ok
from tests.support.data import as_csv, mail_rows
from tests.support.processes import MEANMAP, eventually, serving

pytestmark = pytest.mark.xdist_group("large_predictions")

ROWS = mail_rows(100, 0.5)
SMALL = as_csv(ROWS)
LARGE = SMALL + SMALL.partition("\n")[2] * 1999  # five batches, in a helper process


@pytest.fixture(scope="module")
def served(tmp_path_factory):
    folder = tmp_path_factory.mktemp("large")
    stated = {0: {"spam": 1}, 1: {"ham": 1}}
    classifier = MeanMapClassifier(**QUICK).fit(ROWS, bags=[0] * 50 + [1] * 50, proportions=stated)
    classifier.save(folder / "version")
    limits = {"max_prediction_bytes": 10_000, "max_prediction_rows": 150, "max_stream_bytes": 10**7}
    with serving(f"sqlite:///{folder}/a.db", "--no-worker", **limits) as (api, server):
        ok(api.http.post(f"{MODEL}/import", content=(folder / "version").read_bytes()))
        yield api, server


@pytest.fixture
def predict(served, tmp_path):
    def predict(*arguments, status=0, given=""):
        env = {**os.environ, "MEANMAP_URL": str(served[0].http.base_url)}
        command = [MEANMAP, "predict", "spam", *arguments]
        done = subprocess.run(
            command, cwd=tmp_path, env=env, input=given.encode(), capture_output=True, timeout=120
        )
        assert done.returncode == status, done.stderr
        return done.stdout.decode(), done.stderr.decode()

    return predict


def test_a_large_file_gets_the_answers_of_a_small_one(served, predict):
    accept = {**CSV, "Accept": "text/csv"}
    small = served[0].http.post("/predict?model=spam", content=SMALL, headers=accept).text
    header, rows = small.replace("\r\n", "\n").split("\n", 1)
    printed, told = predict(given=LARGE)
    assert (printed == f"{header}\n{rows * 2000}", told) == (True, "")


def test_several_tables_go_into_one_file(predict, tmp_path):
    (tmp_path / "a.csv.gz").write_bytes(gzip.compress(f"Title\n\n{SMALL}many,known\n".encode()))
    pl.DataFrame(ROWS * 2).write_parquet(tmp_path / "b.parquet")
    pl.DataFrame(ROWS * 2).write_ndjson(tmp_path / "c.ndjson")
    arguments = "a.csv.gz", "b.parquet", "c.ndjson", "--lines", "--keep-going", "-o"
    printed, told = predict(*arguments, "out.parquet")
    assert (printed, told.splitlines()[-1]) == ("", "Bad rows, marked in `error`: 1 of 501.")
    table = pl.read_parquet(tmp_path / "out.parquet")
    assert table["line"].to_list() == [*range(4, 105), *range(1, 201), *range(1, 201)]
    assert table["p_spam"].drop_nulls().to_list() == pytest.approx([*table["p_spam"][:100]] * 5)
    predict(*arguments, "out.csv")
    assert pl.read_csv(tmp_path / "out.csv").equals(table)


def test_a_failure_leaves_the_output_as_it_was(predict, tmp_path):
    (tmp_path / "out.csv").write_text("before")
    _, told = predict("-o", "out.csv", given=f"{LARGE}many,known\n", status=1)
    assert "line 200002 holds 'many'" in told
    assert [(path.name, path.read_text()) for path in tmp_path.iterdir()] == [("out.csv", "before")]
    assert "replace the rows" in predict("out.csv", "-o", "out.csv", status=2)[1]


def test_what_needs_all_the_rows_keeps_the_limits(served, predict):
    assert "--adapt needs all the rows" in predict("--adapt", given=LARGE, status=1)[1]
    many = as_csv(ROWS * 2)
    told = predict("-p", "spam:0.5", "--rest", "ham", given=many, status=1)[1]
    assert "--proportion needs all the rows" in told
    reply = served[0].http.post("/predict?model=spam&stream=true", content=LARGE * 5, headers=CSV)
    assert_problem(reply, 413, "body_too_large", "10,000,000")


def test_the_server_lets_go_when_the_caller_leaves(served):
    api, server = served

    def spooled():
        """Return the sizes of the large files that the server holds open, and that have no name."""
        folders = (Path(f"/proc/{process.pid}/fd") for process in server.family())
        sizes = []
        for link in (link for folder in folders for link in folder.iterdir()):
            with suppress(FileNotFoundError):
                if (found := link.stat()).st_size > len(LARGE) and not found.st_nlink:
                    sizes.append(found.st_size)
        return sizes

    route = "/predict?model=spam&stream=true"
    with api.http.stream("POST", route, content=LARGE * 3, headers=CSV) as reply:
        lines = reply.iter_lines()
        assert next(lines) == '{"version": 1}'
        assert 3 * len(LARGE) in spooled()
    eventually(lambda: not spooled(), seconds=20)
