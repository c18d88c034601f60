"""A simulated referendum: each precinct's people by age, and its result."""

import numpy as np
import polars as pl

PRECINCTS, GROUPS, LABELS = 120, ["young", "middle", "old"], ["yes", "no", "abstained"]
CHANCES = [[0.42, 0.13, 0.45], [0.35, 0.35, 0.30], [0.20, 0.62, 0.18]]


def files() -> dict[str, bytes]:
    random = np.random.default_rng(0)
    people = random.multinomial(900, random.dirichlet([3, 5, 3], PRECINCTS))
    local = random.gamma(60 * np.broadcast_to(CHANCES, (PRECINCTS, 3, 3)))  # precincts differ
    ballots = random.multinomial(people, local / local.sum(axis=2, keepdims=True))
    published = np.hstack([people, ballots.sum(axis=1)[:, :2]])
    precincts = pl.DataFrame(published, [*GROUPS, *LABELS[:2]]).with_row_index("precinct", 1)
    shares = (ballots.sum(axis=0) / people.sum(axis=0)[:, None]).round(3)
    truth = pl.DataFrame({"group": GROUPS, **dict(zip(LABELS, shares.T, strict=True))})
    tables = {
        "precincts": precincts,
        "people": _long(precincts, GROUPS, "age", "people"),
        "votes": _long(precincts, LABELS[:2], "answer", "votes"),
        "truth": truth,
    }
    return {f"{name}.csv": table.write_csv().encode() for name, table in tables.items()}


def _long(wide: pl.DataFrame, columns: list[str], key: str, value: str) -> pl.DataFrame:
    long = wide.unpivot(columns, index="precinct", variable_name=key, value_name=value)
    return long.sort("precinct", key)
