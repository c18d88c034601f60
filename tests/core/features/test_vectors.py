import json

import numpy as np
import pandas as pd
import polars as pl
import pytest

from meanmap import InputError, MeanMapClassifier

RANDOM = np.random.default_rng(0)
LABELS = np.repeat([0, 1, 0, 1], [80, 20, 20, 80])
VECTORS = (RANDOM.normal(size=(200, 16)) + LABELS[:, None]).astype(np.float32).astype(float)
EVIDENCE = {
    "bags": np.arange(200) // 100,
    "proportions": {0: {0: 0.8, 1: 0.2}, 1: {0: 0.2, 1: 0.8}},
}
FORMS = {
    "objects": lambda lists: [{"v": cell} for cell in lists],
    "pandas": lambda lists: pd.DataFrame({"v": list(map(np.array, lists))}),
    "list": lambda lists: pl.DataFrame({"v": lists}),
    "array": lambda lists: pl.DataFrame({"v": lists}, {"v": pl.Array(pl.Float32, 16)}),
    "arrow": lambda lists: pl.DataFrame({"v": lists}).to_arrow(),
    "JSON in CSV": lambda lists: [{"v": json.dumps(cell)} for cell in lists],
    "NumPy in CSV": lambda lists: [{"v": f"[{' '.join(map(str, cell))}\n]"} for cell in lists],
}


def fitted(rows, **options):
    return MeanMapClassifier("mean_map", kernel="linear", **options).fit(rows, **EVIDENCE)


@pytest.fixture(scope="module")
def model():
    return fitted(FORMS["objects"](VECTORS.tolist()))


@pytest.mark.parametrize("form", FORMS)
def test_a_vector_is_worth_its_numbers_as_columns(form):
    found = fitted(rows := FORMS[form](VECTORS.tolist()))
    expected = fitted(pl.DataFrame(VECTORS, [f"{at:02}" for at in range(16)]))
    assert found.report_["columns"] == {"v": "vector"}
    np.testing.assert_allclose(
        found.predict_proba(rows),
        expected.predict_proba(pl.DataFrame(VECTORS, [f"{at:02}" for at in range(16)])),
        atol=0.03,
    )


def test_it_is_saved_and_explained_as_one_column(model, tmp_path):
    model.save(tmp_path / "model")
    loaded, rows = MeanMapClassifier.load(tmp_path / "model"), [{"v": VECTORS[0].tolist()}]
    assert (loaded.predict_proba(rows) == model.predict_proba(rows)).all()
    assert [reason["feature"] for reason in loaded.explain(rows)[0]] == ["v"]


def test_a_missing_vector_is_a_guess_and_a_missing_number_is_not(model):
    rows = [{"v": None}, {"v": []}, {"v": [None, *[2] * 15]}]
    assert model.is_unfamiliar(rows).tolist() == [True, True, False]
    assert model.predict_proba(rows)[:, 1] == pytest.approx([0.5, 0.5, 1], abs=0.1)


@pytest.mark.parametrize(
    ("cell", "message"),
    [
        ([1.0] * 15, "lists of 16 numbers, but row 2 has 15"),
        ([float("inf")] * 16, "Row 2 has an infinite"),
        (["1"] * 16, "Row 2 has .* in column 'v'"),
        ([[1.0]] * 16, "Row 2 has .* in column 'v'"),
        ("[1 2 ... 15 16]", "Row 2 has .* in column 'v'"),
        (3, "Row 2 has '3' in column 'v'"),
    ],
)
def test_a_bad_vector_is_named(model, cell, message):
    with pytest.raises(InputError, match=message):
        model.predict([{"v": [0] * 16}, {"v": cell}])


def test_a_fit_refuses_two_lengths_or_another_kind():
    rows = FORMS["objects"](VECTORS.tolist())
    with pytest.raises(InputError, match="cannot be a number"):
        fitted(rows, columns={"v": "number"})
    with pytest.raises(InputError, match="lists of 2 numbers, but some have 16"):
        fitted([*rows[1:], {"v": [1, 2]}])


def test_short_lists_in_text_stay_categories():
    rows = [{"v": f"[{label}, 5]"} for label in LABELS]
    assert fitted(rows).report_["columns"] == {"v": "category"}
