"""Handwritten digits (E. Alpaydin and C. Kaynak), of which the zeros stand for improper content."""

import numpy as np
from sklearn.datasets import load_digits

from meanmap.core.arrays import Floats

# How many of each set's digits are improper, and how many are not.
SETS = {"flagged": (40, 0), "uploads": (24, 176), "new": (6, 24)}


def sets() -> dict[str, dict[str, Floats]]:
    """Return each set's digits, as 64 pixels from 0 to 16, by names that tell only in `new`."""
    pixels, digits = load_digits(return_X_y=True)
    random, found = np.random.default_rng(0), {}
    pools = [iter(random.permutation(pixels[mask])) for mask in (digits == 0, digits != 0)]
    for name, counts in SETS.items():
        kinds = random.permutation(np.repeat([0, 1], counts)).tolist()
        prefixes = ("improper-", "fine-") if name == "new" else ("", "")
        found[name] = {f"{prefixes[of]}{at:03}": next(pools[of]) for at, of in enumerate(kinds)}
    return found
