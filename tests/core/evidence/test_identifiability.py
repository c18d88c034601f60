import pytest

from meanmap import InputError
from meanmap.core.evidence.bags import Bags
from meanmap.core.evidence.identifiability import identifiability_problems
from meanmap.core.evidence.proportions import LabelProportions
from meanmap.core.options import FitOptions

TRAP = {"spam": 1.0}
INBOX = {"spam": 0.1, "ham": 0.9}


def bags_of(proportions, **options):
    stated = {name: given and LabelProportions(given) for name, given in proportions.items()}
    return Bags.of(stated, dict.fromkeys(proportions, 10), FitOptions(**options))


def found(proportions, **options):
    problems = identifiability_problems(bags_of(proportions, **options), FitOptions(**options))
    return {error.code: error.detail for error in problems}


def test_bags_may_name_different_labels():
    bags = bags_of({"trap": TRAP, "inbox": INBOX})
    assert (list(bags.names), bags.labels) == (["inbox", "trap"], ["ham", "spam"])
    assert bags.proportions.tolist() == [[0.9, 0.1], [0, 1]]


def test_a_bag_without_proportions_is_used_only_as_a_target_and_has_the_widest_bounds():
    assert list(bags_of({"trap": TRAP, "new": None}).names) == ["trap"]
    bags = bags_of({"inbox": INBOX, "new": None}, target="new")
    assert (bags.lower.tolist(), bags.upper.tolist()) == (
        [[0.9, 0.1], [0, 0]],
        [[0.9, 0.1], [1, 1]],
    )


def test_nearly_equal_bags_can_still_be_fitted():
    assert not found({"a": {"x": 0.5, "y": 0.5}, "b": {"x": 0.499, "y": 0.501}})


@pytest.mark.parametrize(
    ("proportions", "options", "code", "mention"),
    [
        ({"a": None}, {}, "no_proportions", "No bag"),
        ({"a": TRAP, "b": {"spam": 1, "ham": 0}}, {}, "one_label", "'a' and 'b'"),
        ({"a": INBOX}, {}, "labels_indistinguishable", "'ham' and 'spam'"),
        ({"a": INBOX, "b": INBOX}, {}, "labels_indistinguishable", "bags 'a' and 'b'"),
        ({"a": TRAP, "b": {**INBOX, "news": 0}}, {}, "labels_indistinguishable", "'news' is 0"),
        (
            {"a": {"x": 1}, "b": {"y": 0.5, "z": 0.5}, "c": {"x": 0.6, "y": 0.2, "z": 0.2}},
            {},
            "labels_indistinguishable",
            "The labels 'y' and 'z' cannot",
        ),
        ({"a": TRAP, "b": INBOX}, {"target": "a"}, "target_lacks_label", "'a', holds no 'ham'"),
        ({"a": TRAP, "b": INBOX}, {"label_order": ["ham"]}, "invalid_options", "each of"),
        ({"a": INBOX}, {"label_order": ["ham", "spam"]}, "labels_indistinguishable", "the same"),
    ],
)
def test_a_problem_names_its_cause(proportions, options, code, mention):
    assert mention in found(proportions, **options)[code]


def test_an_unknown_target_lists_the_bags():
    with pytest.raises(InputError, match=r"no bag 'inbx'.*'inbox' and 'trap'"):
        found({"trap": TRAP, "inbox": INBOX}, target="inbx")
