"""A simulated trial, in which 12% of 5,000 shoppers bought, and 30% of 5,000 with a coupon."""

import numpy as np
import polars as pl

# How many of each file's buyers would always have bought, and how many were persuaded.
BUYERS = {"without": (600, 0), "with": (600, 900), "new": (400, 600)}


def files() -> dict[str, bytes]:
    random, found = np.random.default_rng(0), {}
    for name, (always, persuaded) in BUYERS.items():
        is_persuaded = random.permutation(np.arange(always + persuaded) < persuaded)
        buyers = pl.DataFrame(
            {
                "visits": random.poisson(6 - 2.5 * is_persuaded),
                "share_bought_on_sale": random.beta(2 + 2 * is_persuaded, 4).round(2),
            }
        )
        if name == "new":
            buyers = buyers.with_columns(truth=np.where(is_persuaded, "persuaded", "always"))
        found[f"{name}.csv"] = buyers.write_csv().encode()
    return found
