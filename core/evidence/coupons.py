"""The proportions of two bags of buyers, from how many people bought."""

from meanmap.core.errors import InputError


def coupon_proportions(*, rate_without: float, rate_with: float) -> dict[str, dict[str, float]]:
    """Return the proportions of the bags `without` and `with` a coupon, which hold only buyers.

    The rates are the shares of all people in each group who bought. They are not proportions: every
    buyer without a coupon is `always`, and of those with one, rate_without / rate_with are.

    This assumes that coupons were handed out at random, that none put anyone off buying, and that
    one person's coupon did not sway another.
    """
    if not 0 < rate_without < rate_with <= 1:
        raise InputError(
            "invalid_proportions",
            f"The purchase rates are {rate_without:g} without and {rate_with:g} with a coupon. "
            "They must be fractions above 0, and the second higher, or else nobody was persuaded.",
        )
    always = rate_without / rate_with
    return {
        "without": {"always": 1.0, "persuaded": 0.0},
        "with": {"always": always, "persuaded": 1 - always},
    }
