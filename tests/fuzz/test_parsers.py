"""No body gets a 5xx from a real server.

With FUZZ_SECONDS=600, each test goes on for that long, from one seed to the next.
"""

import asyncio
import os
import time
from contextlib import suppress
from itertools import count

import httpx
import pytest
from hypothesis import given, seed, settings
from hypothesis import strategies as st

from meanmap import MeanMapClassifier
from meanmap.app.spamd.protocol import Refused, Request
from meanmap.app.spamd.verdict import Verdict
from tests.fuzz import bodies
from tests.support import mail
from tests.support.api import CSV, MODEL, ok
from tests.support.data import mail_rows
from tests.support.processes import serving

pytestmark = pytest.mark.xdist_group("fuzz")

SECONDS = float(os.environ.get("FUZZ_SECONDS", 0))


@pytest.fixture(scope="module")
def http(tmp_path_factory):
    folder = tmp_path_factory.mktemp("fuzz")
    with serving(f"sqlite:///{folder}/a.db", "--no-worker", log_level="WARNING") as (api, _):
        for name, rows in (("table", mail_rows), ("mail", mail.messages)):
            MeanMapClassifier(kernel="linear", regularization=1.0).fit(
                rows(20, 1) + rows(20, 0),
                bags=[0] * 20 + [1] * 20,
                proportions={0: {"spam": 1}, 1: {"ham": 1}},
            ).save(folder / name)
            ok(api.http.post(f"/models/{name}/import", content=(folder / name).read_bytes()))
        yield api.http


def fuzz(inputs, check):
    deadline, tried = time.monotonic() + SECONDS, count()
    for number in count():

        @seed(number)
        @settings(max_examples=500 if SECONDS else 40, derandomize=False)
        @given(inputs)
        def run(drawn):
            next(tried)
            check(drawn)

        run()
        if time.monotonic() > deadline:
            print(f"{next(tried):,} inputs")
            return


def assert_no_fault(reply):
    """No input here is large, so a helper that ran out of memory has crashed."""
    assert reply.status_code < 500, reply.text
    assert "out_of_memory" not in reply.text


@pytest.mark.parametrize("parser", bodies.FILES)
def test_a_file_is_read_or_refused(http, parser):
    media_type, contents = bodies.FILES[parser]
    model = "mail" if parser in ("message", "mailbox") else "table"
    routes = [
        ("POST", "/preview"),
        ("PUT", f"{MODEL}/bags/a"),
        ("POST", f"/predict?model={model}&lines=true&id_column=sender"),
        ("PUT", "/models/split/bags/a?label_column=sender"),
        ("POST", f"/feedback?model={model}&label=spam"),
        ("POST", f"/evaluate?model={model}&label=spam"),
    ]

    def check(drawn):
        (method, path), content = drawn
        headers = {"Content-Type": media_type}
        assert_no_fault(http.request(method, path, content=content, headers=headers))

    fuzz(st.tuples(st.sampled_from(routes), contents), check)


def test_two_tables_are_read_or_refused(http):
    def check(form):
        files, fields = form
        assert_no_fault(reply := http.post("/models/tables/bags", files=files, data=fields))
        for bag in reply.json().get("items", []):
            assert sum(bag["proportions"].values()) == pytest.approx(1)
            assert min(bag["proportions"].values()) >= 0

    fuzz(bodies.two_tables(), check)


def test_an_aggregate_is_read_or_refused(http):
    ok(http.put("/models/counted/bags/a", json={"rows": [{"a": "x", "b": "y"}]}))
    cell = st.sampled_from(["", "x", "All", "Total", "0", "1", "7", "-2", "0.5", "<5", "5%", "a b"])
    long = {"label_column": "c", "value_column": "d"}
    choices = [{"labels": "c,d"}, {"labels": "c", "rest": "r"}, long, long | {"labels": "x"}, {}]
    extras = [{}, {"noise": 2}, {"total_column": "d"}, {"total_column": "b"}, {"unit": "percent"}]

    def check(drawn):
        lines, by, choice, extra = drawn
        content = "".join(",".join(line) + "\n" for line in ["abcd", *lines])
        sent = {"content": content, "params": {"by": by, **choice, **extra}, "headers": CSV}
        assert_no_fault(http.put("/models/counted/aggregates/a", **sent))

    lines = st.lists(st.tuples(cell, cell, cell, cell), min_size=1, max_size=5)
    fuzz(st.tuples(lines, *map(st.sampled_from, (["a", "a,b"], choices, extras))), check)


def test_a_damaged_form_is_read_or_refused(http):
    files = {"rows": b"bag,a\n1,2", "proportions": b"bag,b\n1,1"}
    headers = {"Content-Type": "multipart/form-data; boundary=b"}
    form = httpx.Request("POST", "/", files=files, data={"rest": "c"}, headers=headers).read()
    ok(http.post("/models/form/bags", content=form, headers=headers))
    fuzz(
        bodies.damaged(st.just(form)),
        lambda body: assert_no_fault(http.post("/models/form/bags", content=body, headers=headers)),
    )


def test_a_spamd_request_is_answered_or_refused():
    async def answer(data):
        stream = asyncio.StreamReader()
        stream.feed_data(data)
        stream.feed_eof()
        with suppress(Refused):
            request = await Request.read(stream, 10_000)
            assert request.reply(Verdict(0.9, 0.5, "m")).startswith(b"SPAMD/1.1 0 EX_OK\r\n")

    def request(verb, message):
        return b"%s SPAMC/1.5\r\nContent-length: %d\r\n\r\n%s" % (verb, len(message), message)

    verbs = st.sampled_from([b"HEADERS", b"PROCESS", b"CHECK", b"REPORT", b"TELL"])
    fuzz(
        bodies.damaged(st.builds(request, verbs, bodies.messages)),
        lambda data: asyncio.run(answer(data)),
    )
