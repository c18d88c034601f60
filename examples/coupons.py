"""Which buyers did a coupon persuade? The shoppers here are simulated. See docs/examples.md."""

import numpy as np
import polars as pl

from meanmap import Client, coupon_proportions

random = np.random.default_rng(0)


def shoppers(count: int) -> tuple[pl.DataFrame, np.ndarray]:
    """What a shop knows of people, and what it cannot know: when they would buy."""
    visits, sale_share = random.poisson(4, count), random.beta(2, 4, count).round(2)
    leanings = np.array([0.6 * (visits - 6), 9 * (sale_share - 0.5), np.zeros(count)])
    kinds = np.array(["always", "persuaded", "never"])[
        (leanings + random.gumbel(size=(3, count))).argmax(axis=0)
    ]
    return pl.DataFrame({"visits": visits, "share bought on sale": sale_share}), kinds


people, kinds = shoppers(6000)
has_coupon = random.random(len(people)) < 0.5  # at random, which all of this rests on
bought = (kinds == "always") | ((kinds == "persuaded") & has_coupon)

# From here on only `people`, `has_coupon` and `bought` are used, as a real shop would have them.
rates = {"rate_without": bought[~has_coupon].mean(), "rate_with": bought[has_coupon].mean()}
proportions = coupon_proportions(**rates)
print("{rate_without:.0%} bought without a coupon, and {rate_with:.0%} with one.".format(**rates))
print(f"So {proportions['with']['persuaded']:.0%} of the buyers with a coupon were persuaded.")

with Client() as client:
    client.upload("coupons", "without", people.filter(bought & ~has_coupon), proportions["without"])
    client.upload("coupons", "with", people.filter(bought & has_coupon), proportions["with"])
    client.fit("coupons", target="with", kernel="linear")

    people, kinds = shoppers(4000)
    buyers = kinds != "never"
    predictions = client.predict("coupons", people.filter(buyers))["predictions"]

accuracy = np.mean([row["label"] for row in predictions] == kinds[buyers])
print(f"Accuracy on new buyers, against the simulation's truth: {accuracy:.0%}")
