"""The Open Inference Protocol, through tritonclient and as plain JSON."""

import base64
import json

import numpy as np
import pytest
from tritonclient.http import InferRequestedOutput
from tritonclient.utils import InferenceServerException

from meanmap.app.inputs.body import BYTES_IN_MEMORY
from tests.support import mail
from tests.support.api import ok
from tests.support.data import mail_rows
from tests.support.tensors import assert_same_answers, by_column, client_at, tensor
from tests.support.versions import version_file

MATRIX = (np.random.default_rng(0).normal(size=(40, 3)) * 4 + np.arange(40)[:, None]).round()
ROWS = {
    "mixed": [
        {"day": f"2024-03-{at % 28 + 1:02}", **row, "zip": at % 3, "new": at < 25}
        for at, row in enumerate(mail_rows(40, 0.5))
    ],
    "arrays": MATRIX.tolist(),
    "named": [{"z": z, "id": at, "a": a, "m": m} for at, (z, a, m) in enumerate(MATRIX.tolist())],
    "vectors": [{"embedding": row} for row in MATRIX.tolist()],
    "texts": mail.texts(40, 0.5),
    "mail": mail.messages(40, 0.5),
}
KINDS = {"mixed": {"zip": "category"}, "named": {"id": "ignore"}}


@pytest.fixture(scope="module")
def http(shared_api):
    for model, rows in ROWS.items():
        file = version_file(rows, columns=KINDS.get(model, {}))
        ok(shared_api.http.post(f"/models/{model}/import", content=file))
    return shared_api.http


@pytest.fixture
def triton(http):
    with client_at(http.base_url) as client:
        yield client


def predicted(http, model, rows=None, **query):
    body = {"rows": rows or ROWS[model]}
    if model == "mail":
        body = {"messages": [base64.b64encode(raw).decode() for raw in ROWS["mail"]]}
    return ok(http.post("/predict", params={"model": model, **query}, json=body))


@pytest.mark.parametrize("binary", [True, False])
def test_every_kind_of_row_gets_the_answers_of_predict(http, triton, binary):
    with_ids = np.insert(MATRIX, 1, 7, axis=1)
    cases = [
        ("mixed", by_column(ROWS["mixed"], binary)),
        ("named", by_column(ROWS["named"], binary)),
        ("named", [tensor(name, MATRIX[:, [at]], binary) for at, name in enumerate("zam")]),
        ("named", [tensor("input-0", MATRIX, binary)]),
        ("named", [tensor("input-0", with_ids, binary)]),
        *(("arrays", [tensor("rows", MATRIX.astype(dtype), binary)]) for dtype in "defq"),
        ("vectors", [tensor("embedding", MATRIX.astype("f"), binary)]),
        ("vectors", [tensor("input-0", MATRIX, binary)]),
        ("texts", [tensor("text", ROWS["texts"], binary)]),
        ("texts", [tensor("input-0", np.array(ROWS["texts"])[:, None], binary)]),
        ("mail", [tensor("message", np.array(ROWS["mail"], object), binary)]),
    ]
    outputs = [InferRequestedOutput(name, binary) for name in ("probabilities", "label")]
    for model, inputs in cases:
        assert_same_answers(triton.infer(model, inputs, outputs=outputs), predicted(http, model))


def test_the_metadata_names_the_tensors_in_the_order_of_the_upload(triton):
    def inputs(model):
        return [tuple(one.values()) for one in triton.get_model_metadata(model)["inputs"]]

    assert triton.is_server_live()
    assert triton.get_server_metadata()["extensions"] == ["binary_tensor_data"]
    assert inputs("arrays") == [("rows", "FP64", [-1, 3])]
    assert inputs("named") == [(name, "FP64", [-1]) for name in "zam"]
    assert inputs("vectors") == [("embedding", "FP64", [-1, 3])]
    assert inputs("mail") == [("message", "BYTES", [-1])]
    assert [kind for _, kind, _ in inputs("mixed")[:4]] == ["BYTES", "FP64", "BYTES", "BYTES"]
    label, probabilities = triton.get_model_metadata("mail")["outputs"]
    assert label == {"name": "label", "datatype": "BYTES", "shape": [-1]}
    assert json.loads(probabilities["parameters"]["labels"]) == ["ham", "spam"]


def test_a_version_may_be_named(http, triton):
    for rows, activate in ((MATRIX, True), (MATRIX[::-1], False)):
        ok(http.post(f"/models/two/import?activate={activate}", content=version_file(rows)))
    assert triton.get_model_metadata("two", "2")["versions"] == ["1", "2"]
    assert [triton.is_model_ready("two", one) for one in ("", "2", "3", "x")] == [1, 1, 0, 0]
    for named, version in (("", 1), ("2", 2)):
        result = triton.infer("two", [tensor("rows", MATRIX)], named, request_id="mine")
        assert_same_answers(result, predicted(http, "two", ROWS["arrays"], version=version))
        assert result.get_response()["id"] == "mine"
    with pytest.raises(InferenceServerException, match="has no version 3"):
        triton.infer("two", [tensor("rows", MATRIX)], "3")


def test_a_large_packed_request_is_answered_by_a_helper(triton):
    rows = np.tile(MATRIX, (BYTES_IN_MEMORY // MATRIX.nbytes + 1, 1))
    few = triton.infer("arrays", [tensor("rows", MATRIX)])
    many = triton.infer("arrays", [tensor("rows", rows)], request_compression_algorithm="gzip")
    assert many.as_numpy("probabilities").shape == (len(rows), 2)
    assert (many.as_numpy("label")[-40:] == few.as_numpy("label")).all()


def test_plain_json_may_be_nested_and_have_gaps_and_other_servers_parameters(http):
    data = [[1, None, 3], [None, None, None]]
    rows = {"name": "x", "shape": [2, 3], "datatype": "FP32", "data": data}
    body = {"inputs": [rows], "outputs": [{"name": "label"}], "parameters": {"content_type": "np"}}
    reply = ok(http.post("/v2/models/arrays/infer", json=body))
    expected = predicted(http, "arrays", data)
    assert json.loads(reply.pop("parameters")["notes"]) == expected["notes"]
    labels = [row["label"] for row in expected["predictions"]]
    assert reply == {
        "model_name": "arrays",
        "model_version": "1",
        "outputs": [{"name": "label", "datatype": "BYTES", "shape": [2], "data": labels}],
    }


def one(name="rows", shape=(1, 3), datatype="FP64", data=(1, 2, 3), size=None):
    rest = {"data": data} if size is None else {"parameters": {"binary_data_size": size}}
    return {"name": name, "shape": shape, "datatype": datatype, **rest}


@pytest.mark.parametrize(
    ("model", "inputs", "binary", "code"),
    [
        ("arrays", [], b"", "invalid_request"),
        ("arrays", [one(datatype="FP128")], b"", "invalid_request"),
        ("arrays", [one(shape=[1, 1, 3])], b"", "invalid_request"),
        ("arrays", [one(shape=[0, 3], data=[])], b"", "no_rows"),
        ("arrays", [one(shape=[2, 3])], b"", "invalid_tensor"),
        ("arrays", [one(shape=[2, 3], data=[[1, 2], [3, 4, 5, 6]])], b"", "invalid_tensor"),
        ("arrays", [one(data=[1, "2", 3])], b"", "invalid_tensor"),
        ("arrays", [one(datatype="UINT8", data=[1, 2, 256])], b"", "invalid_tensor"),
        ("arrays", [one(data=None)], b"", "invalid_tensor"),
        ("arrays", [one(data=[1, 2, float("inf")])], b"", "not_a_number"),
        ("arrays", [one(shape=[3])], b"", "wrong_row_length"),
        ("arrays", [one(), one()], b"", "duplicate_column"),
        ("arrays", [one(size=24)], bytes(23), "invalid_tensor"),
        ("arrays", [one(size=24)], bytes(25), "invalid_tensor"),
        ("arrays", [one(size=16)], bytes(16), "invalid_tensor"),
        ("named", [one("z", [3]), one("a", [1], data=[1])], b"", "ragged_rows"),
        ("named", [one("z", [3]), one("a", [3])], b"", "missing_column"),
        ("named", [one("z"), one("a"), one("m")], b"", "invalid_rows"),
        ("texts", [one("text", [1], "BYTES", size=5)], b"\x09\0\0\0a", "invalid_tensor"),
        ("texts", [one("text", [2], "BYTES", size=5)], b"\x01\0\0\0a", "invalid_tensor"),
        ("texts", [one("text", [1], "BYTES", size=5)], b"\x01\0\0\0\xff", "invalid_tensor"),
        ("mail", [one()], b"", "wrong_row_kind"),
    ],
)
def test_a_bad_request_gets_the_protocol_s_error(http, model, inputs, binary, code):
    head = json.dumps({"inputs": inputs}).encode()
    headers = {"Inference-Header-Content-Length": str(len(head))} if binary else {}
    refused = http.post(f"/v2/models/{model}/infer", content=head + binary, headers=headers)
    assert (refused.status_code, refused.headers["content-type"]) == (400, "application/json")
    assert (refused.json().keys(), refused.json()["code"]) == ({"error", "code"}, code)


def test_errors_before_the_route_have_that_form_too(http):
    for path, headers, status in (
        ("/v2/models/absent", {}, 404),
        ("/v2/models/arrays/config", {}, 404),
        ("/v2", {"Via": "a proxy"}, 403),
    ):
        refused = http.get(path, headers=headers)
        assert (refused.status_code, type(refused.json()["error"])) == (status, str)
