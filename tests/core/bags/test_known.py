import pytest

from meanmap import InputError
from meanmap.core.bags.known import Bags, obstacles
from meanmap.core.options import FitOptions

TRAP = {"spam": 1.0}
INBOX = {"spam": 0.1, "ham": 0.9}


def found(proportions, **options):
    options = FitOptions(**options)
    bags = Bags.gather(proportions, dict.fromkeys(proportions, 10), options.targets)
    return {error.code: error.detail for error in obstacles(bags, options)}


def test_bags_may_name_different_labels():
    bags = Bags.gather({"trap": TRAP, "inbox": INBOX}, {"trap": 1, "inbox": 2})
    assert (bags.names, bags.labels) == (("inbox", "trap"), ("ham", "spam"))
    assert bags.proportions.tolist() == [[0.9, 0.1], [0, 1]]


def test_a_bag_without_proportions_is_used_only_as_a_target():
    proportions, sizes = {"trap": TRAP, "new": None}, {"trap": 1, "new": 1}
    assert Bags.gather(proportions, sizes).names == ("trap",)
    assert Bags.gather(proportions, sizes, ["new"]).names == ("new", "trap")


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
def test_an_obstacle_names_its_cause(proportions, options, code, mention):
    assert mention in found(proportions, **options)[code]


def test_an_unknown_target_lists_the_bags():
    with pytest.raises(InputError, match=r"no bag 'inbx'.*'inbox' and 'trap'"):
        found({"trap": TRAP, "inbox": INBOX}, target="inbx")
