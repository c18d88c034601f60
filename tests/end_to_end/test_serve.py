"""`meanmap serve` as its users run it."""

import json
import os
import platform
import re
import shlex
import sys
from pathlib import Path

import numpy as np
import pytest

from meanmap import Client, MeanMapClassifier
from meanmap.app import media_types
from tests.support import files
from tests.support.api import assert_problem, ok
from tests.support.data import mail_rows
from tests.support.processes import all_gone, eventually, run, serving

README = Path(__file__).parents[2] / "README.md"
ROWS = mail_rows(200, 0.5, seed=3)


def answers(api):
    return [
        ok(api.http.post(f"/{route}?model=spam", json={"rows": ROWS}))
        for route in ("predict", "proportions")
    ]


@pytest.mark.engines("postgres")  # the demo, below, is on SQLite
def test_upload_fit_and_predict_and_the_same_after_a_restart(empty_url):
    with serving(empty_url) as (api, server):
        api.upload()
        assert (
            api.version(api.request_fit(target="inbox", kernel="linear"), wait=90)["status"]
            == "ready"
        )
        before = answers(api)
        assert ok(api.http.get("/health/workers"))["workers"] == 1
        family = server.family()
        server.process.terminate()
        assert server.process.wait(30) == 0
        eventually(lambda: all_gone(family))
        lines = [json.loads(line) for line in server.log.read_text().splitlines()]
        assert {line["level"] for line in lines} == {"INFO"}

    labels = [row["label"] for row in before[0]["predictions"]]
    assert labels[:100].count("spam") + labels[100:].count("ham") > 180
    with serving(empty_url, "--no-worker", "--processes", 2) as (
        api,
        server,
    ):
        assert answers(api) == before
        assert_problem(api.http.get("/health/workers"), 503, "no_worker")
        family = server.family()
        server.process.kill()
        eventually(lambda: all_gone(family))


@pytest.mark.skipif(sys.platform != "linux", reason="SCHED_IDLE is Linux's")
def test_idle_priority_is_for_helpers_and_not_for_the_api(tmp_path):
    with serving(f"sqlite:///{tmp_path}/a.db", "--no-worker", idle_priority=True) as (api, server):
        sent = {"content": files.parquet(ROWS), "headers": {"Content-Type": media_types.PARQUET}}
        ok(api.http.post("/preview", **sent, timeout=None))
        assert [os.sched_getscheduler(helper.pid) for helper in server.fits()] == [os.SCHED_IDLE]
        assert os.sched_getscheduler(server.process.pid) == os.SCHED_OTHER


@pytest.mark.skipif(platform.libc_ver()[0] != "glibc", reason="The settings are glibc's")
def test_a_batch_reuses_the_memory_of_the_one_before(tmp_path):
    rows = np.random.default_rng(0).normal(size=(1000, 50))
    bags = {"bags": (rows[:, 0] > 0).astype(int), "proportions": {0: {"a": 1}, 1: {"b": 1}}}
    model = MeanMapClassifier("mean_map", kernel="linear", regularization=1).fit(rows, **bags)
    model.save(file := tmp_path / "model")
    with serving(f"sqlite:///{tmp_path}/a.db", "--no-worker") as (api, server):
        with Client(str(api.http.base_url)) as client:
            client.import_version("m", file)

        def page_faults():
            ok(api.http.post("/predict?model=m", json={"rows": rows.tolist()}))
            return int(Path(f"/proc/{server.process.pid}/stat").read_text().split()[9])

        assert np.median(np.diff([page_faults() for _ in range(30)])) < 50


def test_the_demo_prints_the_request_that_the_readme_shows(tmp_path):
    with serving(f"sqlite:///{tmp_path}/demo.db", "--demo") as (api, server):
        printed = eventually(lambda: re.search(r"curl .*\n", server.log.read_text()))[0]
        _, url, *_, body = shlex.split(printed)
        assert (
            ok(api.http.post(url, json=json.loads(body)))["predictions"][0]["label"] == "malignant"
        )
        assert body in README.read_text()

        family = server.family()
        server.process.kill()
        eventually(lambda: all_gone(family))


@pytest.mark.parametrize(
    ("url", "arguments", "settings", "message"),
    [
        ("sqlite:///{}/a.db", ["serve", "--host", "0.0.0.0"], {}, "--no-auth"),
        ("sqlite:///{}/a.db", ["worker"], {}, "meanmap migrate"),
        ("sqlite:///{}/a.db", ["migrate"], {"worker_timeout": "x"}, "MEANMAP_WORKER_TIMEOUT"),
        ("sqlite:///{}/absent/a.db", ["migrate"], {}, "does not exist"),
        ("mysql://user:secret@127.0.0.1/a", ["migrate"], {}, "MEANMAP_DATABASE_URL must be"),
    ],
)
def test_a_command_that_cannot_start_says_why(tmp_path, url, arguments, settings, message):
    result = run(url.format(tmp_path), *arguments, **settings)
    assert result.returncode == 1
    assert message in result.stderr
    assert not re.search("Traceback|secret", result.stderr)
