import io
import json
import zipfile
from dataclasses import make_dataclass
from functools import cache

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from meanmap import InputError, MeanMapClassifier
from meanmap.core.model.file import archive, schema
from tests.support.data import mail_rows

ROWS = [{**row, "$array": row["sender"], "$type": row["sender"]} for row in mail_rows(100, 0.6)]
ROWS[0]["links"] = None


@cache
def fitted(method="auto", kernel="auto"):
    proportions = {"a": {"$array": 1}, "b": {"$array": 0.2, "ham": 0.8}}
    classifier = MeanMapClassifier(method, kernel=kernel, columns={"links": "number"})
    return classifier.fit(ROWS, bags=["a"] * 50 + ["b"] * 50, proportions=proportions)


def entries():
    with zipfile.ZipFile(io.BytesIO(archive.dump(fitted()._artifact))) as file:
        return {name: file.read(name) for name in file.namelist()}


def zipped(entries):
    with zipfile.ZipFile(file := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as out:
        for name, content in entries.items():
            out.writestr(name, content)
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
    manifest = json.loads((files := entries())["model.json"]) | {"format": schema.FORMAT + 1}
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
        archive.load_untrusted(zipped(entries() | {"x": bytes(10**7)}), 10**7)


DAMAGE = {
    "short": lambda array: array[:-1],
    "deeper": lambda array: array[..., None],
    "huge": lambda array: array + 10**6,
    "negated": lambda array: -array,
    "zeros": np.zeros_like,
    "NaN": lambda array: array * np.nan,
    "text": lambda array: array.astype(str),
}


@pytest.mark.parametrize("damage", DAMAGE)
def test_a_file_with_a_wrong_array_is_refused_or_else_answers_every_row(damage):
    files, loaded = entries(), []
    for name in (name for name in files if name.endswith(".npy")):
        data = zipped(files | {name: npy(DAMAGE[damage](np.load(io.BytesIO(files[name]))))})
        try:
            loaded.append(MeanMapClassifier.load(data))
        except InputError as error:
            assert error.code == "invalid_model_file"  # noqa: PT017
    for classifier in loaded:
        assert_allclose(classifier.predict_proba(ROWS).sum(axis=1), 1)
    if damage in ("NaN", "text"):
        assert not loaded
    elif damage in ("negated", "zeros"):  # other weights are still a model
        assert len(loaded) > len(files) / 2


def test_a_field_can_be_renamed_without_changing_the_file(monkeypatch):
    renamed = make_dataclass("Renamed", ["renamed_interval"])
    monkeypatch.setitem(schema.RECORDS, "likelihood_quantifier", (renamed, "interval"))
    assert schema.from_record("likelihood_quantifier", {"interval": 1}).renamed_interval == 1


@pytest.mark.parametrize(
    ("key", "value"), [("entropy", "cubic"), ("labels", [1, 2]), ("encoder", 7)]
)
def test_a_value_of_the_wrong_type_is_refused(key, value):
    document = json.loads((files := entries())["model.json"])
    document["model"][key] = value
    with pytest.raises(InputError, match="damaged"):
        MeanMapClassifier.load(zipped(files | {"model.json": json.dumps(document)}))
