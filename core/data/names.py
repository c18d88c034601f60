"""The names of columns, in which case and spacing do not matter."""

from collections import Counter
from collections.abc import Collection, Sequence

from meanmap.core.data.cells import spelled_plainly
from meanmap.core.errors import InputError, listed


def check_distinct(names: Sequence[str]) -> None:
    if len(set(names)) < len(names):
        repeated = sorted(name for name, count in Counter(names).items() if count > 1)
        raise InputError(
            "duplicate_column", f"Column {listed(repeated)} appears twice. Rename or drop one."
        )


def respellings(names: Collection[str], wanted: Collection[str]) -> dict[str, str]:
    """Return which of `names` stands for which of `wanted`, where only case or spacing differs."""
    if not (absent := sorted(set(wanted) - set(names))):
        return {}
    spare: dict[str, list[str]] = {}
    for name in set(names) - set(wanted):
        spare.setdefault(_plain(name), []).append(name)
    return {found[0]: name for name in absent if len(found := spare.get(_plain(name), [])) == 1}


def found_among(names: Collection[str], wanted: Collection[str]) -> set[str]:
    """Return those of `names` that are `wanted`, whatever their case or spacing."""
    return {*wanted, *respellings(names, wanted)} & set(names)


def _plain(name: str) -> str:
    return "".join(spelled_plainly(name).casefold().replace("_", " ").replace("-", " ").split())
