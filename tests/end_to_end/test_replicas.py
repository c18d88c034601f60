"""Keys, a gateway, drift and the Open Inference Protocol, on two processes with one database.

Each has a port of its own, so that a test knows which one answers.
"""

import itertools
import json
import re
import time
from collections import defaultdict
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from datetime import datetime
from functools import cache
from pathlib import Path

import httpx
import pytest
from playwright.sync_api import expect, sync_playwright
from prometheus_client.parser import text_string_to_metric_families

from meanmap import Client
from tests.support import postgres, tensors
from tests.support.api import assert_problem, ok
from tests.support.data import mail_rows
from tests.support.processes import eventually, free_port, run, serving
from tests.support.programs import required
from tests.support.proxies import nginx
from tests.support.versions import version_file

pytestmark = pytest.mark.xdist_group("replicas")

PREFIX = "/ml/meanmap"
ALERTS = Path(__file__).parents[2] / "examples/alerts.yml"
ROWS = mail_rows(4, 0.5)
_numbers = itertools.count()


@cache
def fitted_file():
    return version_file(mail_rows(2000, 0.5))


def bearer(key):
    return {"Authorization": f"Bearer {key}"}


@dataclass
class Replicas:
    database_url: str
    one: httpx.Client  # both have an admin key for all models
    other: httpx.Client  # with a prefix, and with no line in its log for each request
    logs: list

    def key(self, role, *models):
        body = {"name": f"{role}-{next(_numbers)}", "role": role, "models": models or ["*"]}
        return ok(self.one.post("/keys", json=body))

    def install(self, model):
        ok(self.one.post(f"/models/{model}/import", content=fitted_file()))

    def log_lines(self):
        return [json.loads(line) for log in self.logs for line in log.read_text().splitlines()]


@contextmanager
def two_replicas(url):
    """They begin with no keys at all."""
    with ExitStack() as stack, ThreadPoolExecutor() as pool:

        def start(settings):
            return stack.enter_context(serving(url, "--no-worker", **settings))

        (one, first), (other, second) = pool.map(
            start, [{}, {"root_path": PREFIX, "log_level": "WARNING"}]
        )
        key = ok(one.http.post("/keys", json={"name": "boss", "role": "admin"}))["key"]
        eventually(lambda: other.http.get("/models").status_code == 401, seconds=2)
        for api in (one, other):
            api.http.headers.update(bearer(key))
        yield Replicas(url, one.http, other.http, [first.log, second.log])


@pytest.fixture(scope="module")
def started():
    """Returns an engine's replicas, which start when they are first needed."""
    running = {}

    def started(engine_name, find_url):
        if engine_name not in running:
            running[engine_name] = stack.enter_context(two_replicas(find_url()))
        return running[engine_name]

    with ExitStack() as stack:
        yield started


@pytest.fixture
def replicas(started, engine_name, request):
    return started(engine_name, lambda: request.getfixturevalue("database_url"))


def series(http, **sent):
    families = text_string_to_metric_families(http.get("/metrics", **sent).text)
    return [sample for family in families for sample in family.samples]


OPEN = {"/health/live", "/health/ready", "/health/workers", "/v2/health/live", "/v2/health/ready"}
V2 = {
    f"/v2/models/{{model}}{version}{action}"
    for version in ("", "/versions/{version}")
    for action in ("", "/ready", "/infer")
}
BY_ROLE = {
    "predict": {"/predict", "/proportions", "/v2", *V2},
    "feedback": {"/feedback", "/feedback/forget"},
    "metrics": {"/metrics"},
}
OF_NO_MODEL = {"/models", "/metrics", "/preview", "/preview/bags", "/v2"}
ONLY_READ = {"/predict", "/proportions", "/evaluate", "/preview", "/preview/bags", *V2}


def test_every_route_checks_the_key_s_role_and_models_and_logs_each_write(replicas):
    replicas.install("theirs")
    keys = [
        replicas.key(role, models) for role in ("admin", *BY_ROLE) for models in ("*", "ours-*")
    ]
    routes = [
        (method.upper(), template, operation)
        for template, operations in ok(replicas.one.get("/openapi.json"))["paths"].items()
        for method, operation in operations.items()
    ]
    assert len(routes) > 40

    def send(method, template, operation, model, headers):
        path = re.sub(r"{\w+}", "1", template.replace("{model}", model))
        places = {(one["name"], one["in"]) for one in operation.get("parameters", [])}
        query = {"model": model} if ("model", "query") in places else {}
        return replicas.other.request(method, path, params=query, headers=headers)

    writes = {}
    for method, template, operation in routes:
        route = method, template, operation
        for stranger in ({"Authorization": ""}, bearer("wrong")):
            status = send(*route, "theirs", stranger).status_code
            assert (status == 401) == (template not in OPEN), template
        has_model = any(one["name"] == "model" for one in operation.get("parameters", []))
        for key in keys if template not in OPEN else ():
            has_role = key["role"] == "admin" or template in BY_ROLE[key["role"]]
            is_limited = key["models"] != ["*"]
            is_allowed = has_role and (not is_limited or has_model or template in OF_NO_MODEL)
            reply = send(*route, "ours-1", bearer(key["key"]))
            assert reply.status_code not in (401, 500), (template, key["name"])
            assert (reply.status_code != 403) == is_allowed, (template, key["name"])
            if method != "GET" and template not in ONLY_READ:
                writes[reply.headers["x-request-id"]] = key["name"], "ours-1" if has_model else None
            if is_limited and has_model:
                real, absent = (
                    send(*route, name, bearer(key["key"])) for name in ("theirs", "absent")
                )
                assert (real.status_code, real.text) == (
                    403,
                    absent.text.replace("absent", "theirs"),
                )

    def logged():
        lines = (line for line in replicas.log_lines() if line.get("request_id") in writes)
        return {line["request_id"]: (line["key"], line["model"]) for line in lines}

    eventually(lambda: logged() == writes, seconds=5)
    assert not [key for key in keys if key["key"] in str(replicas.log_lines())]


def test_a_new_key_works_at_once_everywhere_and_a_revoked_one_ends_within_two_seconds(replicas):
    replicas.install("rotated")
    key = replicas.key("predict", "rotated")

    def status(http):
        sent = {"json": {"rows": ROWS}, "headers": bearer(key["key"])}
        return http.post("/predict?model=rotated", **sent).status_code

    assert status(replicas.other) == 200
    ok(replicas.one.delete(f"/keys/{key['name']}"))
    eventually(lambda: status(replicas.other) == 401, seconds=2)
    assert status(replicas.one) == 401


def test_a_limited_key_sees_only_its_models_in_lists_and_metrics(replicas):
    for model in ("mail-a", "MAIL-secret", "secret", "mail-b"):
        replicas.install(model)
        ok(replicas.one.post(f"/predict?model={model}", json={"rows": ROWS * 25}))
    eventually(lambda: ok(replicas.other.get("/models/secret/drift"))["row_count"])
    limited = {"headers": bearer(replicas.key("admin", "mail-*")["key"])}

    first = ok(replicas.other.get("/models?limit=1", **limited))
    last = ok(replicas.other.get(f"/models?limit=1&cursor={first['next_cursor']}", **limited))
    assert [model["name"] for model in first["items"] + last["items"]] == ["mail-a", "mail-b"]
    assert last["next_cursor"] is None

    assert "secret" in {sample.labels.get("model") for sample in series(replicas.one)}
    shown = {(one.labels.get("model"), one.name) for one in series(replicas.one, **limited)}
    assert {model for model, _ in shown} == {None, "mail-a", "mail-b"}
    assert {name for model, name in shown if not model} == {
        "meanmap_database_up",
        "meanmap_workers",
    }


@pytest.mark.engines("postgres")
def test_while_the_database_is_down_known_keys_predict_and_drift_is_kept(replicas, cluster):
    replicas.install("outage")
    key, name = replicas.key("predict", "outage")["key"], replicas.database_url.split("/")[-1]

    def predict(http, key, rows=ROWS):
        return http.post("/predict?model=outage", json={"rows": rows}, headers=bearer(key))

    ok(predict(replicas.other, key))
    postgres.execute(
        cluster.url("postgres"),
        f"ALTER DATABASE {name} ALLOW_CONNECTIONS false",
        f"SELECT pg_terminate_backend(pid) FROM pg_stat_activity WHERE datname = '{name}'",
    )
    try:
        ok(predict(replicas.other, key, ROWS * 50))
        time.sleep(1.2)  # for every thread in the background to meet the outage
        assert_problem(replicas.other.get("/keys"), 503, "database_unavailable")
        ok(predict(replicas.other, key, ROWS * 25))
        assert ok(replicas.other.get("/v2/models/outage", headers=bearer(key)))["versions"] == ["1"]
        assert_problem(predict(replicas.other, "wrong"), 401, "invalid_key")
    finally:
        postgres.execute(cluster.url("postgres"), f"ALTER DATABASE {name} ALLOW_CONNECTIONS true")
    eventually(lambda: ok(replicas.one.get("/models/outage/drift"))["row_count"] == 304)


def test_a_change_of_proportions_is_no_drift_and_a_change_of_unit_is(replicas):
    replicas.install("watched")

    def after(rows):
        """Have each process score half of the rows, and return what both then report."""
        began = time.time()
        for http, half in ((replicas.one, rows[::2]), (replicas.other, rows[1::2])):
            ok(http.post("/predict?model=watched", json={"rows": half}))

        def fresh():
            found = ok(replicas.one.get("/models/watched/drift"))
            is_new = (
                found["first_at"] and datetime.fromisoformat(found["first_at"]).timestamp() > began
            )
            return is_new and found["row_count"] == len(rows) and found

        found = eventually(fresh)
        assert found == ok(replicas.other.get("/models/watched/drift"))
        gauges = defaultdict(dict)
        for name, labels, value, *_ in series(replicas.other):
            if labels.get("model") == "watched" and labels.get("version") == "1":
                gauges[name][labels.get("label") or labels.get("column")] = value
        assert gauges["meanmap_drift_window_rows"] == {None: len(rows)}
        assert gauges["meanmap_drift_detected"] == {None: not found["is_mixture"]}
        assert gauges["meanmap_drift_label_proportion"] == found["proportions"]
        assert gauges["meanmap_drift_column_moved"] == {one["name"]: 1 for one in found["columns"]}
        return found

    found = after(mail_rows(1000, 0.9, seed=1))
    assert (found["is_mixture"], found["columns"]) == (True, [])
    assert found["proportions"]["spam"] == pytest.approx(0.9, abs=0.03)
    found = after([{**row, "links": 12 * row["links"]} for row in mail_rows(1000, 0.5, seed=2)])
    assert (found["is_mixture"], [one["name"] for one in found["columns"]]) == (False, ["links"])

    exported = {sample.name for sample in series(replicas.one)}
    assert set(re.findall(r"meanmap_\w+", ALERTS.read_text())) <= exported


@contextmanager
def gateway(replicas, strips):
    """Yields the URL of the second replica behind nginx, which serves nothing else."""
    port, upstream = free_port(), f"http://127.0.0.1:{replicas.other.base_url.port}"
    rewrite = f"rewrite ^{PREFIX}/?(.*) /$1 break;" if strips else ""
    location = f"location {PREFIX} {{ {rewrite} proxy_pass {upstream}; }}"
    with nginx(f"server {{ listen 127.0.0.1:{port}; {location} }}", port):
        yield f"http://127.0.0.1:{port}{PREFIX}"


@pytest.mark.parametrize("strips", [True, False])
def test_both_clients_and_every_link_keep_the_prefix(replicas, strips):
    key, model = replicas.key("admin", "gated-*")["key"], f"gated-{strips}"
    with (
        gateway(replicas, strips) as url,
        Client(url, key) as client,
        httpx.Client(base_url=url, headers=bearer(key), trust_env=False) as http,
        tensors.client_at(url) as triton,
    ):
        client.upload(model, "trap/é 1", ROWS[:2], {"spam": 1})
        client.upload(model, "inbox", ROWS[2:], {"ham": 1})
        assert client.bag(model, "trap/é 1")["row_count"] == 2
        for number, route, content in ((1, "fit", b""), (2, "import", fitted_file())):
            location = http.post(f"/models/{model}/{route}", content=content).headers["location"]
            assert ok(http.get(http.base_url.join(location)))["version"] == number
        assert_problem(http.get("/models/gated-x/y"), 404, "no_such_route", f"{PREFIX}/docs")
        for page in (url, f"{url}/", f"{url}/docs"):
            links = re.findall(r'(?:src|href)="([^"#]+)"', http.get(page).text)
            assert len(links) > 2
            assert all(http.get(http.base_url.join(link)).is_success for link in links)

        assert triton.is_server_ready()
        assert not triton.is_model_ready(model, "1", bearer(key))
        result = triton.infer(model, tensors.by_column(ROWS), headers=bearer(key))
        tensors.assert_same_answers(result, client.predict(model, ROWS))


@pytest.mark.engines("sqlite")
def test_the_reference_and_the_console_ask_for_nothing_outside_the_prefix(replicas):
    replicas.install("shown")
    key = replicas.key("admin", "shown")["key"]
    with sync_playwright() as playwright, gateway(replicas, strips=True) as url:
        page = playwright.chromium.launch(executable_path=required("chromium")).new_page()
        expect.set_options(timeout=60_000)
        asked, faults = [], []
        page.on("request", lambda request: asked.append(request.url))
        page.on("pageerror", lambda error: faults.append(error))
        page.goto(url)  # without the last slash
        expect(page.get_by_role("dialog")).to_be_visible()
        page.keyboard.type(key + "\n")
        expect(page.get_by_role("main")).to_contain_text("shown")

        page.goto(f"{url}/docs")
        page.get_by_text("/health/live", exact=True).click()
        for button in ("Try it out", "Execute"):
            page.get_by_text(button, exact=True).click()
        expect(page.locator(".live-responses-table")).to_contain_text('"ok"')
    assert f"{url}/health/live" in asked
    assert not [one for one in asked if not one.startswith((url, "data:"))] + faults


@pytest.mark.engines("sqlite")
def test_the_commands_for_keys_and_drift(replicas):
    boss = replicas.key("admin")["key"]

    def meanmap(*arguments, key=boss):
        return run("", *arguments, url=replicas.one.base_url, key=key)

    replicas.install("typed")
    ok(
        replicas.one.post(
            "/predict?model=typed", json={"rows": [{"links": None, "sender": "x"}] * 200}
        )
    )
    key = meanmap("create-key", "typist", "--role", "admin", "--model", "typed,t-*").stdout.strip()
    assert re.search(r"typist +admin +typed, t-\*", meanmap("keys").stdout)
    eventually(lambda: ok(replicas.one.get("/models/typed/drift"))["row_count"])
    assert re.search(
        r"200 rows.*Drift: .* links: ", meanmap("drift", "typed", key=key).stdout, re.S
    )
    assert meanmap("revoke-key", "typist").returncode == 0
    assert meanmap("drift", "typed", key=key).returncode == 4
