"""Tables in which one column holds each row's label."""

from collections.abc import Iterable, Iterator, Sequence

import numpy as np

from meanmap.app.inputs.reading import Reading
from meanmap.app.inputs.results.keys import folded, split_keys
from meanmap.core.arrays import Ints
from meanmap.core.data import cells
from meanmap.core.data.table import Table
from meanmap.core.errors import InputError, concerning, quoted
from meanmap.core.evidence.proportions import check_name


class LabelColumn:
    """Takes the labels out of a file's tables, in the spelling that the model knows, if it does."""

    def __init__(self, name: str, known: Sequence[str], reading: Reading) -> None:
        self.labels: list[str] = []  # in the order in which the rows have shown them
        self._name, self._known, self._reading = name, known, reading
        self._spellings = {folded(label): label for label in reversed(known)}
        self._positions: dict[str, int] = {}  # in `labels`, by a cell's text

    def split(self, tables: Iterable[Table]) -> Iterator[tuple[Table, Ints]]:
        """Yield each table without the column, and the positions of its rows' labels."""
        for table in tables:
            if table.kind != "table":
                detail = "Only a table has a `label_column`. Send each label's rows by themselves."
                raise InputError("missing_column", detail)
            texts, rest = split_keys(table, [self._name], "label_column")
            for text, line in zip(texts, table.line_numbers.tolist(), strict=True):
                if text not in self._positions:
                    with concerning(f"Column {quoted(self._name)}, line {line}"):
                        self._positions[text] = self._position(self._label(text))
            yield rest, np.array([self._positions[text] for text in texts])

    def _label(self, text: str) -> str:
        if text in self._known:
            return text
        # `none` is as often a label, such as a degree of damage, as it is a missing value.
        if not cells.category(text) and folded(text) not in ("none", *self._spellings):
            found = f"{quoted(text)} marks a missing label." if text else "The label is empty."
            raise InputError("missing_label", f"{found} Fill it in, or remove the row.")
        if (label := self._spellings.setdefault(folded(text), check_name(text, "label"))) != text:
            self._reading.notes.add("matched_labels", f"Took {quoted(text)} for {quoted(label)}.")
        return label

    def _position(self, label: str) -> int:
        if label not in self.labels:
            if len(self.labels) == (limit := self._reading.limits.max_labels):
                detail = f"There are more labels than the limit of {limit:,}. Check `label_column`."
                raise InputError("too_many_labels", detail)
            self.labels.append(label)
        return self.labels.index(label)
