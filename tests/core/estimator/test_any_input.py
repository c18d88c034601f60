"""Whatever the cells, bags that tell the labels apart give probabilities."""

import json

import numpy as np
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose

from meanmap import MeanMapClassifier

COLUMNS = [
    st.floats(-1e150, 1e150),
    st.integers(0, 2),
    st.sampled_from(["a", "b", ""]),
    st.sampled_from(["win a big prize now", "see you at lunch then", "win lunch", "!!!"]),
    st.dates().map(str),
]
SHARES = [
    [[0.5, 0.5], [1, 0]],
    [[1e-9, 1], [1, 0]],
    [[0.1, 0.9], [0.5, 0.5], [0, 1]],
    [[0.2, 0.3, 0.5], [1, 0, 0], [0.5, 0.5, 0], [0, 1, 0]],
]
OPTIONS = [
    {"kernel": "linear"},
    {"kernel": "rbf", "target": 0},
    {"method": "mean_map"},
    {"penalty": "l1", "kernel": "linear"},
    {"entropy": "quadratic", "kernel": "linear"},
]


@settings(max_examples=25)
@given(st.data(), st.sampled_from(SHARES), st.sampled_from(OPTIONS))
def test_probabilities_lie_on_the_simplex(data, shares, options):
    cells = data.draw(st.lists(st.sampled_from(COLUMNS), min_size=1, max_size=3))
    row = st.tuples(*(cell | st.none() for cell in cells))
    rows = data.draw(st.lists(row, min_size=len(shares), max_size=16))
    proportions = {
        bag: {y: p for y, p in enumerate(given) if p} for bag, given in enumerate(shares)
    }
    classifier = MeanMapClassifier(**options).fit(
        rows, bags=np.arange(len(rows)) % len(shares), proportions=proportions
    )
    json.dumps(classifier.report_, allow_nan=False)
    new = data.draw(st.lists(row, min_size=1, max_size=3))
    for answer in (classifier.predict_proba(new), classifier.predict_proportions(new)):
        assert answer.min() >= 0
        assert_allclose(answer.sum(axis=-1), 1)
