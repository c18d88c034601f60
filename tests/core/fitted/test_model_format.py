import io
import json
import zipfile
from contextlib import suppress
from functools import cache

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal

from meanmap import InputError, MeanMapClassifier
from meanmap.core.fitted import model_format
from tests.support.data import mail_rows

ROWS = [{**row, "$array": row["sender"]} for row in mail_rows(100, 0.6)]
ROWS[0]["links"] = None


@cache
def fitted(method="auto", kernel="auto"):
    proportions = {"a": {"$array": 1}, "b": {"$array": 0.2, "ham": 0.8}}
    classifier = MeanMapClassifier(method, kernel=kernel, columns={"links": "number"})
    return classifier.fit(ROWS, bags=["a"] * 50 + ["b"] * 50, proportions=proportions)


def entries():
    with zipfile.ZipFile(io.BytesIO(model_format.dump(fitted()._saved))) as archive:
        return {name: archive.read(name) for name in archive.namelist()}


def zipped(entries):
    with zipfile.ZipFile(file := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in entries.items():
            archive.writestr(name, content)
    return file.getvalue()


def npy(array):
    np.save(file := io.BytesIO(), array)
    return file.getvalue()


@pytest.mark.parametrize("kernel", ["linear", "laplacian", "auto"])
@pytest.mark.parametrize("method", ["auto", "mean_map"])
def test_a_model_answers_the_same_after_a_round_trip(method, kernel, tmp_path):
    (classifier := fitted(method, kernel)).save(tmp_path / "a")
    loaded = MeanMapClassifier.load(tmp_path / "a")
    assert_array_equal(loaded.predict_proba(ROWS), classifier.predict_proba(ROWS))
    assert loaded.estimate_proportions(ROWS) == classifier.estimate_proportions(ROWS)
    assert (loaded.get_params(), loaded.report_) == (classifier.get_params(), classifier.report_)


def test_a_later_format_is_refused():
    manifest = json.loads((files := entries())["model.json"]) | {"format": model_format.FORMAT + 1}
    with pytest.raises(InputError, match="Upgrade meanmap"):
        MeanMapClassifier.load(zipped(files | {"model.json": json.dumps(manifest)}))


def test_a_pickle_is_never_run(tmp_path):
    class Trap:
        def __reduce__(self):
            return (tmp_path / "sprung").touch, ()

    with pytest.raises(InputError, match="damaged"):
        MeanMapClassifier.load(zipped(entries() | {"0.npy": npy(np.array([Trap()]))}))
    assert not (tmp_path / "sprung").exists()


def test_a_file_that_is_cut_altered_or_swells_is_refused():
    whole = zipped(entries())
    for data in (b"", whole[:-30], whole[:60] + b"????" + whole[64:]):
        with pytest.raises(InputError, match="damaged"):
            MeanMapClassifier.load(data)
    with pytest.raises(InputError, match="unpacks to more"):
        model_format.load_untrusted(zipped(entries() | {"x": bytes(10**7)}), 10**7)


DAMAGE = [
    lambda array: array[:-1],
    lambda array: array[..., None],
    lambda array: array + 10**6,
    lambda array: -array,
    lambda array: array * np.nan,
    lambda array: array.astype(str),
    np.zeros_like,
]


@settings(max_examples=120)
@given(st.integers(0, 99), st.sampled_from(DAMAGE))
def test_a_file_with_a_wrong_array_is_refused_or_still_answers(number, damage):
    name = f"{number % (len(files := entries()) - 2)}.npy"
    files[name] = npy(damage(np.load(io.BytesIO(files[name]))))
    with suppress(InputError):
        probabilities = MeanMapClassifier.load(zipped(files)).predict_proba(ROWS)
        assert_allclose(probabilities.sum(axis=1), 1)
