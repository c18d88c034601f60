"""Who converts, going by noisy reports alone? The clicks here are simulated.

An advertiser has its own log of clicks, and a browser reports conversions only in tables, with
noise added to each count. See docs/aggregates.md.
"""

from itertools import combinations

import numpy as np
import polars as pl

from meanmap import Client

CLICKS, NOISE = 60_000, 17
DEVICES, AGES = ["phone", "tablet", "desktop"], ["18-24", "25-44", "45-64", "65+"]

random = np.random.default_rng(0)
campaign, device = random.integers(20, size=CLICKS), random.integers(3, size=CLICKS)
age = random.integers(18, 80, CLICKS)
appeal = random.normal(-2, 0.7, (20, 3))  # of each campaign, on each device
chances = 1 / (1 + np.exp(-appeal[campaign, device] - 0.02 * (45 - age)))
clicks = pl.DataFrame(
    {"campaign": [f"c{code}" for code in campaign], "device": np.take(DEVICES, device), "age": age}
)
# Only the browser sees this.
hidden = clicks.with_columns(
    age=np.take(AGES, np.searchsorted([25, 45, 65], age, "right")),
    converted=random.random(CLICKS) < chances,
)

with Client() as client:
    client.upload("conversions", "clicks", clicks)
    for by in combinations(clicks.columns, 2):
        report = hidden.group_by(by).agg(pl.sum("converted")).sort(by)
        report = report.with_columns(report["converted"] + random.normal(0, NOISE, len(report)))
        name = "-and-".join(by)
        client.upload_aggregate(
            "conversions", name, report, by, labels=["converted"], rest="left", noise=NOISE
        )
    version = client.fit("conversions")
    answers = client.predict("conversions", clicks[:8])["predictions"]

print("campaign  device   age  estimate  truth")
for click, answer, chance in zip(clicks.iter_rows(), answers, chances, strict=False):
    estimate = answer["probabilities"]["converted"]
    print("{:9} {:8} {:3}".format(*click), f"{estimate:9.0%} {chance:6.0%}")
for warning in version["report"]["warnings"]:
    print(f"Warning {warning['code']}: {warning['message']}")
