"""What an operator sees of a real server: metrics, logs, its memory, and how it stops."""

import gzip
import importlib.metadata
import json
import re
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from prometheus_client.parser import text_string_to_metric_families

from tests.support.api import CSV, MODEL, assert_problem, ok
from tests.support.data import mail_rows
from tests.support.processes import client_of, eventually, free_port, serving

ROOT = Path(__file__).parents[2]
LABEL = 'sp"am\\ {x}'


def test_metrics_add_up_across_processes_and_logs_hold_no_rows(tmp_path):
    with serving(f"sqlite:///{tmp_path}/a.db", "--processes", 2) as (api, server):
        api.put_bag("trap", mail_rows(50, 1), {LABEL: 1})
        api.put_bag("inbox", mail_rows(50, 0), {"ham": 1})
        api.version(api.request_fit(kernel="linear", regularization=1), wait=90)
        for _ in range(10):
            with client_of(api.http.base_url.port) as fresh:
                ok(
                    fresh.post(
                        "/predict?model=spam", json={"rows": [{"links": 9, "sender": "x"}] * 2}
                    )
                )
        refused = api.http.post(
            "/predict?model=spam",
            json={"rows": [{"links": "private", "sender": ""}]},
            headers={"X-Request-ID": "mine-1"},
        )
        api.http.get('/no/such%0A"route')

        families = text_string_to_metric_families(api.http.get("/metrics").text)
        samples = {
            (s.name, *sorted(s.labels.values())): s.value for f in families for s in f.samples
        }
        assert samples["meanmap_predictions_total", LABEL, "spam"] == 20
        assert samples["meanmap_requests_total", "/predict", "200", "POST"] == 10
        assert samples["meanmap_request_seconds_count", "/predict", "POST"] in (10, 11)
        assert samples["meanmap_requests_total", "/models/{model}/bags/{bag}", "201", "PUT"] == 2
        assert (samples["meanmap_workers",], samples["meanmap_queued_fits",]) == (1, 0)
        assert samples["meanmap_last_fit_seconds", "spam"] > 0

        eventually(lambda: "no/such" in server.log.read_text())
        lines = [json.loads(line) for line in server.log.read_text().splitlines()]
        [line] = [
            line for line in lines if line.get("request_id") == refused.headers["x-request-id"]
        ]
        assert (line["request_id"], line["path"], line["status"]) == ("mine-1", "/predict", 422)
        assert "private" not in server.log.read_text()
        [end] = [line for line in lines if line["message"] == "Fit ended"]
        assert (end["model"], end["version"], end["outcome"]) == ("spam", 1, "ready")


def test_a_gzip_bomb_takes_little_memory_and_sigterm_answers_those_who_wait(tmp_path):
    def peak_kilobytes():
        status = Path(f"/proc/{server.process.pid}/status").read_text()
        return int(status.partition("VmHWM:")[2].split()[0])

    url = f"sqlite:///{tmp_path}/a.db"
    with serving(url, "--no-worker", max_upload_bytes=300 * 2**20) as (api, server):
        api.upload(5)
        before, bomb = peak_kilobytes(), gzip.compress(bytes(2**23)) * 1000  # 8 GiB
        for method, path in (("PUT", f"{MODEL}/bags/bomb"), ("POST", "/predict?model=spam")):
            refused = api.http.request(
                method, path, content=bomb, headers={**CSV, "Content-Encoding": "gzip"}
            )
            assert_problem(refused, 413, "body_too_large")
        assert peak_kilobytes() - before < 80_000

        with ThreadPoolExecutor() as pool:
            waiting = pool.submit(api.version, api.request_fit(), wait=600)
            eventually(
                lambda: any(c.status == "ESTABLISHED" for c in server.process.net_connections())
            )
            ok(api.http.get(MODEL))
            server.process.terminate()
            assert waiting.result()["status"] == "queued"
        assert server.process.wait(30) == 0


def test_the_image_s_health_check_ignores_a_proxy(tmp_path):
    dockerfile = (ROOT / "Dockerfile").read_text().replace("\\\n", "")
    _, *arguments = json.loads(re.search(r"^HEALTHCHECK .* CMD (.*)", dockerfile, re.MULTILINE)[1])

    def check(port):
        command = [argument.replace(":8000", f":{port}") for argument in arguments]
        env = {"http_proxy": f"http://127.0.0.1:{free_port()}"}
        return subprocess.run([sys.executable, *command], env=env, capture_output=True).returncode

    with serving(f"sqlite:///{tmp_path}/a.db", "--no-worker", admin_keys="boss") as (api, _):
        assert check(api.http.base_url.port) == 0
    assert check(free_port()) == 1


def test_installing_meanmap_overwrites_no_other_distribution_of_xgboost():
    required = {re.match(r"[\w-]+", line)[0] for line in importlib.metadata.requires("meanmap")}
    assert {name for name in required if "xgboost" in name} == {"xgboost"}
