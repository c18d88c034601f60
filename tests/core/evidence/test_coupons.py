import pytest

from meanmap import InputError, coupon_proportions


def test_rates_become_proportions():
    assert coupon_proportions(rate_without=0.02, rate_with=0.08) == {
        "without": {"always": 1, "persuaded": 0},
        "with": {"always": 0.25, "persuaded": 0.75},
    }


@pytest.mark.parametrize(("without", "with_"), [(0.08, 0.02), (0.1, 0.1), (0, 0.1), (2, 8)])
def test_rates_that_show_no_persuasion_are_refused(without, with_):
    with pytest.raises(InputError, match="purchase rates"):
        coupon_proportions(rate_without=without, rate_with=with_)
