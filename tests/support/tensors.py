"""tritonclient's HTTP client, with its defaults."""

import numpy as np
import tritonclient.http as triton
from tritonclient.utils import np_to_triton_dtype


def client_at(url):
    return triton.InferenceServerClient(str(url).removeprefix("http://").rstrip("/"))


def tensor(name, values, binary=True):
    array = values if isinstance(values, np.ndarray) else np.array(values)
    array = array.astype(object) if array.dtype.kind == "U" else array
    made = triton.InferInput(name, list(array.shape), np_to_triton_dtype(array.dtype))
    return made.set_data_from_numpy(array, binary_data=binary)


def by_column(rows, binary=True):
    return [tensor(name, [row[name] for row in rows], binary) for name in rows[0]]


def assert_same_answers(result, predicted):
    """Compare an inference's result with the reply of `/predict`."""
    expected = predicted["predictions"]
    labels = [one.decode() if isinstance(one, bytes) else one for one in result.as_numpy("label")]
    assert labels == [row["label"] for row in expected]
    probabilities = [list(row["probabilities"].values()) for row in expected]
    np.testing.assert_allclose(result.as_numpy("probabilities"), probabilities, atol=1e-6)
    assert result.get_response()["model_version"] == str(predicted["version"])
