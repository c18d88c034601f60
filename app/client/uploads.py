"""The client's methods that send rows to be stored, or to see how they would be."""

from collections.abc import Iterable, Mapping, Sequence
from contextlib import ExitStack
from typing import Any, Literal, Unpack

from meanmap.app import replies
from meanmap.app.client.arguments import (
    Reading,
    Stated,
    Unit,
    aggregate_path,
    bag_path,
    by_text,
    model_path,
    pairs,
)
from meanmap.app.client.calls import Call, Sent, Steps
from meanmap.app.client.drivers import Connection, operation
from meanmap.app.client.payloads import as_fields, payload_of


class Uploads(Connection):
    @operation
    def upload(
        self,
        model: str,
        bag: str,
        rows: Any,
        proportions: Stated | None = None,
        *,
        unit: Unit | None = None,
        rest: str | None = None,
        role: replies.Role | None = None,
        progress: Sent | None = None,
        **reading: Unpack[Reading],
    ) -> Steps[replies.Bag]:
        """Create or replace a bag. `progress` gets the bytes sent, and the bytes in all."""
        query = {"proportion": pairs(proportions), "unit": unit, "rest": rest, "role": role}
        call = Call("PUT", bag_path(model, bag), {**query, **reading}, progress=progress)
        return self._with_rows(call, rows)

    @operation
    def upload_labelled(
        self,
        model: str,
        bag: str,
        rows: Any,
        label_column: str,
        *,
        role: replies.Role | None = None,
        append: bool = False,
        progress: Sent | None = None,
        **reading: Unpack[Reading],
    ) -> Steps[replies.Bags]:
        """Split a labelled table into the pure bags `{bag}/{label}`, or `append` it to them."""
        method, query = "POST" if append else "PUT", {"label_column": label_column, "role": role}
        call = Call(
            method, bag_path(model, bag), {**query, **reading}, once=append, progress=progress
        )
        return self._with_rows(call, rows)

    @operation
    def feedback(
        self, model: str, rows: Any, label: object, **reading: Unpack[Reading]
    ) -> Steps[replies.Feedback]:
        """Tell the next fit these rows' true label. A row counts once, with its latest label."""
        query = {"model": model, "label": str(label), **reading}
        return self._with_rows(Call("POST", "/feedback", query), rows)

    @operation
    def forget(self, model: str, rows: Any, **reading: Unpack[Reading]) -> Steps[replies.Forgotten]:
        """Take these rows out of the feedback."""
        return self._with_rows(Call("POST", "/feedback/forget", {"model": model, **reading}), rows)

    @operation
    def append(
        self,
        model: str,
        bag: str,
        rows: Any,
        *,
        role: replies.Role | None = None,
        progress: Sent | None = None,
        **reading: Unpack[Reading],
    ) -> Steps[replies.Bag]:
        """Add rows to a bag, which keeps its proportions. Any `role` must be the bag's."""
        call = Call(
            "POST", bag_path(model, bag), {"role": role, **reading}, once=True, progress=progress
        )
        return self._with_rows(call, rows)

    @operation
    def upload_bags(self, model: str, bags: Iterable[Mapping[str, Any]]) -> Steps[replies.Bags]:
        """Many bags, all or none. Each has a `name`, `proportions`, `rows` and any `role`."""
        sent = [
            {name: value for name, value in bag.items() if name != "rows"}
            | {"proportions": by_text(bag.get("proportions")), **as_fields(bag["rows"])}
            for bag in bags
        ]
        return self._json(Call("POST", f"{model_path(model)}/bags", json={"bags": sent}))

    @operation
    def upload_tables(
        self,
        model: str,
        rows: Any,
        proportions: Any = None,
        *,
        bag_column: str | Sequence[str] | None = None,
        labels: Sequence[str] | None = None,
        unit: Unit | Literal["auto"] | None = None,
        rest: str | None = None,
        unmatched: Literal["skip"] | None = None,
        proportions_sheet: str | None = None,
        proportions_bag_column: str | Sequence[str] | None = None,
        label_column: str | None = None,
        value_column: str | None = None,
        total_column: str | None = None,
        where: str | Sequence[str] | None = None,
        group_columns: str | Sequence[str] | None = None,
        count_column: str | None = None,
        weight_column: str | None = None,
        covariate_columns: str | Sequence[str] | None = None,
        other_bags: replies.OtherBags | None = None,
        progress: Sent | None = None,
        **reading: Unpack[Reading],
    ) -> Steps[replies.Bags]:
        """Many bags, from a table of rows and a table of proportions that share `bag_column`.

        With `group_columns`, the results may stand in `rows`, and `proportions` is then left out.
        """
        fields = {"bag_column": bag_column, "labels": labels, "unit": unit, "rest": rest}
        fields |= {"unmatched": unmatched, "proportions_sheet": proportions_sheet}
        fields |= {"proportions_bag_column": proportions_bag_column, "where": where}
        fields |= {"label_column": label_column, "value_column": value_column}
        fields |= {"total_column": total_column, "other_bags": other_bags}
        fields |= {"group_columns": group_columns, "covariate_columns": covariate_columns}
        fields |= {"count_column": count_column, "weight_column": weight_column}
        tables = {"rows": rows} | ({} if proportions is None else {"proportions": proportions})
        with ExitStack() as files:
            call = Call(
                "POST",
                f"{model_path(model)}/bags",
                files={name: files.enter_context(payload_of(of)) for name, of in tables.items()},
                fields={**fields, **reading},
                progress=progress,
            )
            stored: replies.Bags = yield from self._json(call)
        return stored

    @operation
    def upload_aggregate(
        self,
        model: str,
        aggregate: str,
        table: Any,
        by: str | Sequence[str],
        *,
        labels: Sequence[object] | None = None,
        noise: float | None = None,
        bag: str | None = None,
        rest: object = None,
        unit: Unit | Literal["fraction"] | None = None,
        label_column: str | None = None,
        value_column: str | None = None,
        total_column: str | None = None,
        where: str | Sequence[str] | None = None,
        progress: Sent | None = None,
        **reading: Unpack[Reading],
    ) -> Steps[replies.Aggregate]:
        """Create or replace a table of label counts, `by` some columns of the model's rows."""
        names = labels if labels is None or isinstance(labels, str) else list(map(str, labels))
        query = {"by": by, "labels": names, "noise": noise, "bag": bag, "unit": unit}
        query |= {"rest": None if rest is None else str(rest), "total_column": total_column}
        query |= {"label_column": label_column, "value_column": value_column, "where": where}
        call = Call(
            "PUT", aggregate_path(model, aggregate), {**query, **reading}, progress=progress
        )
        if hasattr(table, "reset_index"):  # pandas leaves the keys of a `groupby` in the index
            table = table.reset_index(
                [key for key in table.index.names if key and key not in table]
            )
        return self._with_rows(call, table)

    @operation
    def preview(
        self,
        rows: Any,
        *,
        results: bool = False,
        count_column: str | None = None,
        weight_column: str | None = None,
        **reading: Unpack[Reading],
    ) -> Steps[replies.Preview]:
        """Return how the service reads these rows. Nothing is stored."""
        kinds = {"count_column": count_column, "weight_column": weight_column}
        query = {"results": results or None, **kinds, **reading}
        return self._with_rows(Call("POST", "/preview", query), rows)
