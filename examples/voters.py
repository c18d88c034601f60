"""Who voted yes, from a voter list and each region's result? The voters here are simulated.

It leaves voters.csv and results.csv in the current folder. See docs/examples.md.
"""

import numpy as np
import polars as pl

from meanmap import Client

REGIONS, VOTERS = 40, 4000

random = np.random.default_rng(0)
region = random.integers(REGIONS, size=VOTERS)
older, urban = random.normal(0, 9, REGIONS), random.beta(2, 2, REGIONS)  # regions differ
age = (random.normal(48, 14, VOTERS) + older[region]).clip(18, 95).round()
in_town = random.random(VOTERS) < urban[region]
voted_yes = (48 - age) / 7 + 2.5 * (in_town - 0.5) + random.logistic(size=VOTERS) > 0

voters = pl.DataFrame(
    {
        "region": [f"Region {n + 1}" for n in region],
        "age": age,
        "home": np.where(in_town, "town", "country"),
    }
)
voters.write_csv("voters.csv")
votes = voters.with_columns(yes=voted_yes, no=~voted_yes).group_by("region", maintain_order=True)
votes.agg(pl.sum("yes", "no"), total=pl.len()).write_csv("results.csv")

with Client() as client:
    client.upload_tables(
        "voters",
        "voters.csv",
        "results.csv",
        bag_column="region",
        labels=["yes", "no"],
        unit="count",
    )
    for warning in client.fit("voters", kernel="linear")["report"]["warnings"]:
        print(f"Warning {warning['code']}: {warning['message']}")
    predictions = client.predict("voters", "voters.csv")["predictions"]

accuracy = np.mean([row["label"] == "yes" for row in predictions] == voted_yes)
print(f"Accuracy, against the simulation's truth: {accuracy:.0%}")
