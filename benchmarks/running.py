"""What the benchmark commands share: arguments, a process for each core, and Markdown tables."""

import argparse
import sys
import time
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from pathlib import Path

import polars as pl
from joblib import Parallel, delayed, parallel_config
from tabulate import tabulate


@dataclass(frozen=True)
class Setup:
    data: Path
    quick: bool
    first_seed: int
    figures: Path
    mlserver: Path | None

    def seeds(self, count: int) -> range:
        return range(self.first_seed, self.first_seed + (1 if self.quick else count))


def main(description: str, experiments: dict[str, Callable[[Setup], None]]) -> None:
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("--data", type=Path, required=True, help="see docs/benchmarks/README.md")
    parser.add_argument("--quick", action="store_true", help="one seed, and fewer sets")
    parser.add_argument("--only", nargs="+", choices=experiments, default=list(experiments))
    parser.add_argument("--first-seed", type=int, default=0)
    parser.add_argument("--figures", type=Path, default=Path(), help="the folder for plots")
    parser.add_argument("--mlserver", type=Path, help="its program, in an environment of its own")
    arguments = vars(parser.parse_args())
    chosen, setup = arguments.pop("only"), Setup(**arguments)
    if not setup.data.is_dir():
        parser.error(f"{setup.data} is not a folder")
    for name in chosen:
        experiments[name](setup)


def run(measure: Callable[..., dict], cases: Iterable[tuple]) -> pl.DataFrame:
    """A row of results for each case. Each has one thread, so that times are CPU times."""
    cases, rows = list(cases), []
    with parallel_config("loky", inner_max_num_threads=1):
        for row in Parallel(-1, return_as="generator")(delayed(measure)(*case) for case in cases):
            rows.append(row)
            print(f"\r{len(rows)} of {len(cases)}", end="", file=sys.stderr, flush=True)
    print(file=sys.stderr)
    return pl.DataFrame(rows, infer_schema_length=None)


def timed(work: Callable, *arguments: object, **options: object) -> tuple[float, float]:
    """Wall seconds, and this process's CPU seconds."""
    wall, cpu = time.perf_counter(), time.process_time()
    work(*arguments, **options)
    return time.perf_counter() - wall, time.process_time() - cpu


def show(title: str, rows: Iterable[dict], decimals: int = 1) -> None:
    table = tabulate(list(rows), "keys", "github", floatfmt=f".{decimals}f", missingval="–")
    print(f"\n### {title}\n\n{table}", flush=True)


def by_set(results: pl.DataFrame) -> dict[str, pl.DataFrame]:
    return {name: group for (name,), group in results.group_by("set", maintain_order=True)}


def means_by_set(results: pl.DataFrame) -> list[dict]:
    """Each set's means, and then those of all the results. A missing value leaves no mean."""
    columns = pl.exclude("set")
    means = pl.when(columns.null_count() == 0).then(columns.mean())
    of_sets = results.group_by("set", maintain_order=True).agg(means)
    return [*of_sets.to_dicts(), {"set": "**mean**", **results.select(means).row(0, named=True)}]


def with_error(values: pl.Series, decimals: int = 1) -> str:
    """The mean and its standard error."""
    spread = "" if len(values) < 2 else f" ± {values.std() / len(values) ** 0.5:.{decimals}f}"
    return f"{values.mean():.{decimals}f}{spread}"
