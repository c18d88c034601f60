"""The key of a line: the cells that name its bag."""

import re
import unicodedata
from collections.abc import Sequence
from dataclasses import replace

from meanmap.core.aggregates.published.keys import texts
from meanmap.core.data.table import Table
from meanmap.core.data.vectors import holds_lists
from meanmap.core.errors import InputError, listed

_ZERO_FRACTION = re.compile(r"(?<![^/])(\d+)\.0{1,2}(?![^/])")  # but 1.000 may be a thousand
_FULL_STOP = re.compile(r"(?<=[^\W\d])\.(?![^/])")
_LEADING_ZEROS = re.compile(r"(?<![\d.])0+(?=\d)")


def split_keys(table: Table, names: Sequence[str], option: str) -> tuple[list[str], Table]:
    """Return each row's key, or "" where a part of it is blank, and the other columns."""
    columns = dict(having(table, names, option).columns)
    parts = [texts(columns.pop(name)) for name in names]
    if not columns:
        raise InputError("no_columns", f"There is no column beside {listed(names)}.")
    keys = ["/".join(key) if all(key) else "" for key in zip(*parts, strict=True)]
    return keys, replace(table, columns=columns, matrix=None)


def having(table: Table, names: Sequence[str], option: str) -> Table:
    """Return the table with these columns spelled so, or say which `option` names a wrong one."""
    table = table.respelled(names)
    if absent := [name for name in names if name not in table.columns]:
        detail = f"There is no column {listed(absent)}."
        raise InputError(
            "missing_column", f"{detail} Choose `{option}` from {listed(table.columns)}."
        )
    if lists := [name for name in names if holds_lists(table.columns[name])]:
        detail = f"Column {listed(lists)} holds lists, but `{option}` takes one value in each row."
        raise InputError("invalid_vector", detail)
    return table


def only(table: Table, names: Sequence[str]) -> Table:
    return replace(table, columns={name: table.columns[name] for name in names}, matrix=None)


def folded(key: str) -> str:
    """Return one spelling for `ASH`, `Ash` and `Ash.`, and for `1.0` and `1`."""
    key = unicodedata.normalize("NFKC", key).casefold()
    return _ZERO_FRACTION.sub(r"\1", _FULL_STOP.sub("", key))


def unpadded(key: str) -> str:
    """Return one spelling for `01001` and `1001` too."""
    return _LEADING_ZEROS.sub("", folded(key))
