"""How did each age group vote, going by precincts' totals alone? The voters here are simulated.

It leaves precincts.csv in the current folder. See docs/crosstabs.md.
"""

import numpy as np
import polars as pl

from meanmap import Client

PRECINCTS, GROUPS, LABELS = 120, ["young", "middle", "old"], ["yes", "no", "abstained"]
CHANCES = [[0.42, 0.13, 0.45], [0.35, 0.35, 0.30], [0.20, 0.62, 0.18]]

random = np.random.default_rng(0)
people = random.multinomial(900, random.dirichlet([3, 5, 3], PRECINCTS))
local = random.gamma(60 * np.broadcast_to(CHANCES, (PRECINCTS, 3, 3)))  # precincts differ
ballots = random.multinomial(people, local / local.sum(axis=2, keepdims=True))

# An office publishes how many people of each group a precinct has, and its result.
published = np.hstack([people, ballots.sum(axis=1)[:, :2]])
pl.DataFrame(published, [*GROUPS, "yes", "no"]).with_row_index("precinct", 1).write_csv(
    "precincts.csv"
)

with Client() as client:
    client.upload_tables(
        "voters",
        "precincts.csv",
        bag_column="precinct",
        group_columns=GROUPS,
        labels=["yes", "no"],
        rest="abstained",
    )
    version = client.fit("voters", crosstabs=[["group"]])
    table = client.crosstab("voters", version["version"])

truth = ballots.sum(axis=0) / people.sum(axis=0)[:, None]
print("group   label      estimate  95% interval  bounds       truth")
for cell in table["cells"]:
    group, label = cell["group"]["group"], cell["label"]
    spans = "  ".join("{:4.0%} to {:4.0%}".format(*cell[name]) for name in ("interval", "bounds"))
    actual = truth[GROUPS.index(group), LABELS.index(label)]
    print(f"{group:7} {label:10} {cell['proportion']:8.0%}  {spans}  {actual:4.0%}")
for warning in table["warnings"]:
    print(f"Warning {warning['code']}: {warning['message']}")
