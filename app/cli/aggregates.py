"""`meanmap upload-aggregate`."""

from collections.abc import Sequence
from pathlib import Path
from typing import Annotated, Literal

from typer import Argument, Option

from meanmap.app import replies
from meanmap.app.cli import options, tables, terminal
from meanmap.app.cli.sources import rows_in
from meanmap.app.client.arguments import Reading
from meanmap.app.client.routes import Client


def upload_aggregate(
    model: options.Model,
    name: Annotated[str, Argument(metavar="AGGREGATE", help="Its name.", show_default=False)],
    path: Annotated[Path, Argument(metavar="PATH", help="Its table. - is standard input.")],
    by: Annotated[list[str], Option(help="A key column, which the rows have too. May repeat.")],
    noise: Annotated[
        float, Option(min=0, help="The standard deviation that was added to each count.")
    ] = 0,
    bag: Annotated[str | None, Option(help="If the table counts only this bag's rows.")] = None,
    rest: options.Rest = None,
    unit: Annotated[
        Literal["count", "percent", "fraction"] | None,
        Option(help="By default counts, unless the figures are evidently shares."),
    ] = None,
    label: tables.Label = None,
    label_column: Annotated[str | None, tables.option("In long form, that of the labels.")] = None,
    value_column: tables.ValueColumn = None,
    total_column: tables.TotalColumn = None,
    where: tables.Where = None,
    form: options.Format = None,
    sheet: options.Sheet = None,
    decimal: options.Decimal = None,
    dates: options.Dates = None,
    charset: options.Charset = None,
    json: options.Json = False,
    url: options.Url = None,
) -> None:
    """Store a table of label counts, by some columns of the rows that the model has.

    meanmap upload-aggregate ads by-device report.csv --by device --label yes --rest no --noise 17
    """
    with Client(url) as client, rows_in([path], form) as table, terminal.uploading() as progress:
        stored = client.upload_aggregate(
            model,
            name,
            table,
            by,
            labels=label,
            noise=noise,
            bag=bag,
            rest=rest,
            unit=unit,
            label_column=label_column,
            value_column=value_column,
            total_column=total_column,
            where=where,
            progress=progress,
            **Reading(sheet=sheet, decimal=decimal, dates=dates, charset=charset),
        )
    terminal.tell(*stored["notes"])
    if json:
        terminal.as_json(stored)
    else:
        show_aggregates([stored])


def show_aggregates(aggregates: Sequence[replies.Aggregate]) -> None:
    terminal.table(
        ["aggregate", "by", "labels", "cells", "noise", "bag"],
        (
            [
                aggregate["name"],
                ", ".join(aggregate["by"]),
                ", ".join(aggregate["labels"]),
                f"{aggregate['cell_count']:,}",
                f"{aggregate['noise']:g}",
                aggregate["bag"],
            ]
            for aggregate in aggregates[: terminal.MAX_ROWS]
        ),
    )
    if aggregates[terminal.MAX_ROWS :]:
        terminal.say(f"… {len(aggregates):,} aggregates in all, which --json lists.")
