"""A server with 2 GiB of address space and the default limits, and bodies that would exhaust it."""

import re
import resource
from concurrent.futures import ThreadPoolExecutor, wait
from pathlib import Path

import pytest

from meanmap import MeanMapClassifier
from meanmap.app.media_types import CSV, JSON
from tests.support.api import MODEL, assert_problem, ok
from tests.support.oversized import BODIES, MIB, packed, with_parts
from tests.support.processes import client_of, serving

pytestmark = pytest.mark.xdist_group("oversized")

CAP = 2048 * MIB


@pytest.fixture(scope="module")
def model_file(tmp_path_factory):
    classifier = MeanMapClassifier(kernel="linear", regularization=1.0).fit(
        ["win now", "lunch soon"] * 9, bags=[0, 1] * 9, proportions={0: {"a": 1}, 1: {"b": 1}}
    )
    classifier.save(path := tmp_path_factory.mktemp("model") / "a")
    return path.read_bytes()


@pytest.fixture(scope="module")
def capped(tmp_path_factory, model_file):
    url = f"sqlite:///{tmp_path_factory.mktemp('capped')}/a.db"
    with serving(url, "--no-worker", max_helper_bytes=CAP // 2) as (api, server):
        server.process.rlimit(resource.RLIMIT_AS, (CAP, CAP))
        ok(api.http.post(f"{MODEL}/import", content=model_file))
        yield api, server


def while_alive(api, method, path, **request):
    with ThreadPoolExecutor() as threads, client_of(api.http.base_url.port) as other:
        reply = threads.submit(other.request, method, path, **request)
        while not reply.done():
            ok(api.http.get("/health/live"))
            wait([reply], 0.1)
        return reply.result()


def peak_bytes(process):
    status = Path(f"/proc/{process.pid}/status").read_text()
    return 1024 * int(re.search(r"VmHWM:\s*(\d+)", status)[1])


@pytest.mark.parametrize("name", BODIES)
def test_it_is_refused_in_little_memory(capped, name):
    (api, server), (media_type, code, make) = capped, BODIES[name]
    request = {"content": make(), "headers": {"Content-Type": media_type}}
    assert len(request["content"]) < MIB
    assert_problem(while_alive(api, "PUT", f"{MODEL}/bags/a", **request), 413, code)
    reply = while_alive(api, "POST", "/predict?model=spam", **request)
    assert (reply.status_code, "memory than" in reply.text) == (413, False)
    assert max(map(peak_bytes, server.family())) < 500 * MIB


def test_so_is_a_file_in_a_form_or_in_an_exported_version(capped, model_file):
    api, _ = capped
    files = {"rows": b"bag,a\n1,2", "proportions": ("a.json", BODIES["JSON arrays"][2]())}
    assert_problem(while_alive(api, "POST", f"{MODEL}/bags", files=files), 413, "too_many_rows")
    file = with_parts(model_file, model=b"[%s1]" % (b"[1]," * 20 * MIB))
    assert_problem(while_alive(api, "POST", f"{MODEL}/import", content=file), 413, "too_many_rows")
    options = packed(b'{"label_order":[', b"1,", 15, b"1]}")
    reply = while_alive(
        api, "POST", f"{MODEL}/fit", content=options, headers={"Content-Type": JSON}
    )
    assert_problem(reply, 413, "body_too_large")


def test_a_helper_that_runs_out_of_memory_ends_alone(tmp_path):
    with serving(f"sqlite:///{tmp_path}/a.db", "--no-worker", max_helper_bytes=MIB) as (api, _):
        request = {"content": packed(b"a\n", b"xy\n", 3), "headers": {"Content-Type": CSV}}
        assert_problem(api.http.put(f"{MODEL}/bags/a", **request), 413, "out_of_memory")
        assert api.put_bag("a", [[1]])["row_count"] == 1
