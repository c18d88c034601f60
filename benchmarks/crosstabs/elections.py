"""New Zealand's districts, whose tables are published, and elections simulated from them."""

from collections.abc import Iterator

import numpy as np
import polars as pl
from scipy.special import softmax

from benchmarks import running
from benchmarks.crosstabs.tables import Margins, measure, of_people
from benchmarks.running import Setup

YEARS = (2002, 2008, 2014, 2020)
# The share of the stations' real variety that is kept; the standard deviations of a station's
# effect, and of a group's within it; the share of its groups' effects that all in it take on; and
# the share of its own effect that a group keeps.
WORLDS = {
    "as assumed": (1, 0, 0, 0, 1),
    "stations differ": (1, 0.3, 0.3, 0, 1),
    "stations are alike in make-up": (0.5, 0.15, 0.3, 0.1, 1),
    "people follow their neighbours": (1, 0.1, 0.1, 1, 1),
    "only place matters": (1, 0.1, 0.1, 1, 0),
}
STATIONS, VOTERS = 50, 600


def districts(setup: Setup) -> None:
    results = running.run(_district, _read(setup, 6 if setup.quick else 1))
    for title, some in ("All", results), ("Every sixth", results.filter("sixth")):
        means = running.means_by_set(some.drop("sixth"))
        running.show(f"{title}: {len(some)} districts", means, decimals=2)
    print(f"\nThe slowest district took {results['CPU-s'].max():.1f} CPU-seconds.")


def simulated(setup: Setup) -> None:
    real = list(_read(setup, 36 if setup.quick else 9))
    cases = [
        (world, margins, truth, setup.first_seed + seed)
        for world in WORLDS
        for seed, (*_, margins, truth) in enumerate(real)
    ]
    running.show("Simulated elections", running.means_by_set(running.run(_simulated, cases))[:-1])


def _district(year: int, position: int, margins: Margins, truth: np.ndarray) -> dict:
    return {"set": str(year), "sixth": position % 6 == 0, **measure(margins, truth)}


def _simulated(world: str, real: Margins, table: np.ndarray, seed: int) -> dict:
    variety, of_station, of_group, context, kept = WORLDS[world]
    random = np.random.default_rng(seed)
    sizes = real.groups.sum(axis=1)
    drawn, mean = random.choice(len(sizes), STATIONS, p=sizes / sizes.sum()), real.groups.sum(0)
    deviations = variety * (real.groups[drawn] / sizes[drawn, None] - mean / mean.sum())
    voters = (VOTERS * random.lognormal(0, 0.4, STATIONS)).astype(int)
    groups, logits = random.multinomial(voters, mean / mean.sum() + deviations), np.log(table + 0.5)
    shared = context * deviations @ logits + random.normal(0, of_station, (STATIONS, len(table.T)))
    logits = kept * logits + (1 - kept) * mean @ logits / mean.sum()
    logits = logits + shared[:, None] + random.normal(0, of_group, (STATIONS, *table.shape))
    return {"set": world, **of_people(random.multinomial(groups, softmax(logits, axis=2)))}


def _read(setup: Setup, step: int) -> Iterator[tuple[int, int, Margins, np.ndarray]]:
    for year in YEARS:
        groups, votes, truth = (
            pl.read_csv(setup.data / "elections" / f"NZ_{year}-{name}.csv.gz").partition_by(
                "district", as_dict=True
            )
            for name in ("groups", "votes", "truth")
        )
        for position, district in list(enumerate(groups))[::step]:
            margins = Margins(
                _matrix(groups[district], "station", "party"),
                _matrix(votes[district], "station", "candidate"),
            )
            yield year, position, margins, _matrix(truth[district], "party", "candidate")


def _matrix(counts: pl.DataFrame, lines: str, columns: str) -> np.ndarray:
    wide = counts.pivot(columns, index=lines, values="count", sort_columns=True)
    return wide.sort(lines).drop(lines).fill_null(0).to_numpy()
