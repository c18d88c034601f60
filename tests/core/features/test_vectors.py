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


def clusters(labels, width, seed):
    means = np.random.default_rng(1).normal(size=(10, width))
    return means[labels] + 2 * np.random.default_rng(seed).normal(size=(len(labels), width))


def in_bags_of_8(rows, labels):
    shares = np.eye(labels.max() + 1)[labels].reshape(len(labels) // 8, 8, -1).mean(axis=1)
    proportions = {bag: dict(enumerate(own)) for bag, own in enumerate(shares)}
    bags = np.arange(len(labels)) // 8
    return MeanMapClassifier().fit(rows, bags=bags, proportions=proportions)


@pytest.mark.parametrize("form", [np.asarray, lambda matrix: pl.DataFrame({"v": matrix})])
def test_wide_rows_with_many_labels_are_learned_without_trees(form):
    labels = np.random.default_rng(2).integers(10, size=400)
    model = in_bags_of_8(form(clusters(labels, 224, seed=3)), labels)
    assert model.score(form(clusters(labels, 224, seed=4)), labels) > 0.95
    assert not any("trees" in candidate["name"] for candidate in model.report_["candidates"])


def test_a_vector_of_noise_does_not_drown_the_columns_beside_it():
    def draw(seed):
        random = np.random.default_rng(seed)
        a, b = random.normal(size=(2, 800))
        rows = pl.DataFrame({"a": a, "b": b, "v": random.normal(size=(800, 128))})
        return rows, (a * b > 0).astype(int)

    assert in_bags_of_8(*draw(5)).score(*draw(6)) > 0.85
