from dataclasses import replace

import numpy as np
import pytest

from meanmap import InputError
from meanmap.core.data.column_stats import column_stats, merged
from meanmap.core.data.frames import as_table
from meanmap.core.data.schema import Schema
from meanmap.core.features.tabular import TabularEncoder

WORDS = [(True, False), ("true", "FALSE"), ("Yes", "no"), (1, 0), ("1.0", "0.0")]
LETTERS = [("t", "f"), ("Y", "N")]


def table(cells):
    return as_table([{"x": cell} for cell in cells])


def fitted(cells, **stated):
    rows = table([*cells] * 2)
    return TabularEncoder.fit(rows, Schema.infer(column_stats(rows), stated, "table"))


def encoded(encoder, cells):
    return encoder(table(cells)).tolist()


@pytest.mark.parametrize("at_fit", [*WORDS[:3], *LETTERS, ("yes", "no", "don't know")])
def test_a_category_takes_every_spelling_of_true_and_false(at_fit):
    encoder = fitted(at_fit)
    true, false = encoded(encoder, at_fit[:2])
    assert true != false
    for pair in WORDS + LETTERS:
        assert encoded(encoder, pair) == [true, false]


@pytest.mark.parametrize("at_fit", [[1, 0], [1, 0, 0, 0, 0, 0, 0, None], [0]])
def test_a_number_that_was_only_0_or_1_takes_the_words(at_fit):
    encoder = fitted(at_fit)
    for pair in WORDS:
        assert encoded(encoder, [*pair, None, 0.5]) == encoded(encoder, [1, 0, None, 0.5])


@pytest.mark.parametrize(
    ("at_fit", "cell"), [([0, 1, 2], True), ([0, 0.5, 1], "no"), ([0, 1], "F")]
)
def test_other_numbers_refuse_the_words_and_all_refuse_letters(at_fit, cell):
    with pytest.raises(InputError, match="takes finite numbers"):
        encoded(fitted(at_fit), [cell])


@pytest.mark.parametrize("at_fit", ["MF", "ACGT", "tfn", ["NO", "SE"], ["0", "1", "2+"]])
def test_codes_are_not_taken_for_true_and_false(at_fit):
    encoder = fitted(at_fit)
    assert np.array_equal(np.sum(encoded(encoder, at_fit), axis=0), np.ones(len(at_fit)))
    assert not np.any(encoded(encoder, [True, False]))


@pytest.mark.parametrize("numbers", [2, 10, 200])
def test_bags_may_spell_them_differently(numbers):
    bags = [[1, 0] * numbers, ["true", "False", None], ["yes"] * 4]
    stats = merged(
        merged(*(column_stats(table(bag)) for bag in bags[:2])), column_stats(table(bags[2]))
    )
    assert (Schema.infer(stats, {}, "table").kinds, stats["x"].is_boolean) == (
        {"x": "category"},
        True,
    )
    encoder = fitted([cell for bag in bags for cell in bag])
    assert encoded(encoder, [1, "yes", "true", 0, "False"]) == [[0, 0, 1]] * 3 + [[0, 1, 0]] * 2


def test_they_may_be_stated_to_be_numbers():
    assert encoded(fitted([True, "no", 1, 0], x="number"), [1, "false"]) == [[1], [-1]]


def test_stored_levels_gain_the_other_spellings_and_keep_their_own():
    stored = replace(fitted("ab"), levels={"x": ["no", "yes"]})
    assert encoded(stored, [1, False]) == [[0, 1], [1, 0]]
    stored = replace(fitted("abcd"), levels={"x": ["0", "1", "false", "true"]})
    assert encoded(stored, [0, 1, False, True]) == np.eye(4).tolist()
