"""`meanmap upload` and `meanmap set-proportions`."""

import os
from collections.abc import Sequence
from pathlib import Path
from typing import Annotated, Any

from typer import Argument, BadParameter, Option

from meanmap.app import replies
from meanmap.app.cli import options, terminal
from meanmap.app.cli.sources import rows_in
from meanmap.app.client.payloads import media_type_of
from meanmap.app.client.routes import Client, Reading

TWO_TABLES = "Two tables"

Proportion = Annotated[
    list[str] | None,
    Option(
        "--proportion",
        "-p",
        metavar="LABEL:SHARE",
        help="Such as spam:0.1 or spam:10%, or a range: spam:0..1 if it is unknown.",
    ),
]
Role = Annotated[
    replies.Role | None,
    Option(help="Feedback teaches the boundary, and a check only measures. Each has one label."),
]


def upload(
    model: options.Model,
    arguments: Annotated[
        list[str],
        Argument(
            metavar="BAG PATH...",
            help="A table, a message, or any mbox files, Maildirs and folders of messages, "
            "gzipped or not. - is standard input. With --proportions, only the table of rows.",
            show_default=False,
        ),
    ],
    proportion: Proportion = None,
    rest: options.Rest = None,
    unit: options.Unit = None,
    role: Role = None,
    label_column: Annotated[
        str | None,
        Option(help="Splits the rows into BAG/LABEL. With two tables, that of the long form."),
    ] = None,
    append: Annotated[bool, Option("--append", help="Add to the bag; do not replace it.")] = False,
    proportions: Annotated[
        Path | None,
        Option(help="A table with the results of each bag.", rich_help_panel=TWO_TABLES),
    ] = None,
    bag_column: Annotated[
        list[str] | None,
        Option(
            help="Names the bag in both; `bag` by default. May repeat.", rich_help_panel=TWO_TABLES
        ),
    ] = None,
    label: Annotated[
        list[str] | None,
        Option(help="A label to use. May repeat.", rich_help_panel=TWO_TABLES),
    ] = None,
    value_column: Annotated[
        str | None,
        Option(help="In long form, the column of the counts.", rich_help_panel=TWO_TABLES),
    ] = None,
    total_column: Annotated[
        str | None, Option(help="What the counts are out of.", rich_help_panel=TWO_TABLES)
    ] = None,
    where: Annotated[
        list[str] | None,
        Option(
            help="COLUMN:VALUE, to keep only those lines. May repeat.", rich_help_panel=TWO_TABLES
        ),
    ] = None,
    proportions_bag_column: Annotated[
        list[str] | None,
        Option(help="If the results name the bag otherwise.", rich_help_panel=TWO_TABLES),
    ] = None,
    skip_unmatched: Annotated[
        bool,
        Option(
            "--skip-unmatched",
            help="Skip bags without rows or results.",
            rich_help_panel=TWO_TABLES,
        ),
    ] = False,
    proportions_sheet: Annotated[
        str | None, Option(help="If they are in a workbook.", rich_help_panel=TWO_TABLES)
    ] = None,
    form: options.Format = None,
    sheet: options.Sheet = None,
    decimal: options.Decimal = None,
    dates: options.Dates = None,
    charset: options.Charset = None,
    json: options.Json = False,
    url: options.Url = None,
) -> None:
    """Store rows or mail as a bag, or two tables as many bags.

    meanmap upload spam inbox ~/Maildir -p spam:10% --rest ham

    meanmap upload churn checks labelled.csv --label-column churned --role check

    meanmap upload votes voters.csv --proportions results.csv --bag-column precinct
    """
    stated = options.pairs(proportion, "spam:0.1")
    if proportions and (len(arguments) != 1 or stated or role or append):
        raise BadParameter("--proportions takes one table, and no bag, -p, --role or --append.")
    layout: dict[str, Any] = {
        "bag_column": bag_column,
        "proportions_bag_column": proportions_bag_column,
        "labels": label,
        "value_column": value_column,
        "total_column": total_column,
        "where": where,
        "unmatched": "skip" if skip_unmatched else None,
        "proportions_sheet": proportions_sheet,
    }
    if not proportions and any(layout.values()):
        raise BadParameter("The options for two tables need --proportions.")
    name, paths = arguments[0], [Path(path) for path in arguments[0 if proportions else 1 :]]
    is_path = Path(name) not in paths and os.path.lexists(name)
    if not paths or (is_path and media_type_of(Path(name))):
        raise BadParameter("Name the bag, and then where its rows are.")
    if append and (stated or rest or unit):
        raise BadParameter("A bag keeps its proportions when rows are added.")
    if not proportions and label_column is not None and (stated or rest or unit):
        raise BadParameter("Give proportions or --label-column, not both.")

    if is_path:
        terminal.note(f"{name} is taken as the bag's name, and is not read.")
    reading = Reading(sheet=sheet, decimal=decimal, dates=dates, charset=charset)
    with Client(url) as client, rows_in(paths, form) as rows, terminal.bar("uploading") as show:

        def progress(sent: int, size: int) -> None:
            show(sent / size, "uploading" if sent < size else "the service is reading it")

        if proportions:
            many = client.upload_tables(
                model,
                rows,
                proportions,
                unit=unit,
                rest=rest,
                label_column=label_column,
                progress=progress,
                **layout,
                **reading,
            )
        elif label_column is not None:
            many = client.upload_labelled(
                model,
                name,
                rows,
                label_column,
                role=role,
                append=append,
                progress=progress,
                **reading,
            )
        elif append:
            one = client.append(model, name, rows, role=role, progress=progress, **reading)
        else:
            one = client.upload(
                model,
                name,
                rows,
                stated,
                unit=unit,
                rest=rest,
                role=role,
                progress=progress,
                **reading,
            )
    if not proportions and label_column is None:
        _show(one, json)
        return
    terminal.tell(*many["notes"])
    if skipped := many["skipped"]:
        more = f" and {len(skipped) - terminal.MAX_ROWS:,} more" * (
            len(skipped) > terminal.MAX_ROWS
        )
        terminal.note(f"Skipped these bags: {', '.join(skipped[: terminal.MAX_ROWS])}{more}.")
    if json:
        terminal.as_json(many)
    else:
        show_bags(many["items"])


def set_proportions(
    model: options.Model,
    bag: Annotated[str, Argument(metavar="BAG", help="The bag's name.", show_default=False)],
    proportion: Proportion = None,
    rest: options.Rest = None,
    unit: options.Unit = None,
    role: Role = None,
    json: options.Json = False,
    url: options.Url = None,
) -> None:
    """Change a bag's proportions or its role, and keep its rows."""
    stated = options.pairs(proportion, "spam:0.1")
    with Client(url) as client:
        if stated:
            _show(client.set_proportions(model, bag, stated, unit=unit, rest=rest, role=role), json)
        elif role and not rest and not unit:
            _show(client.set_role(model, bag, role), json)
        else:
            raise BadParameter("Give the proportions with -p, or only a --role.")


def _show(bag: replies.Bag, json: bool) -> None:
    terminal.tell(*bag.get("notes", []))
    if bag["proportions"] is None:
        terminal.note("The bag has no proportions, so a fit can use it only as its --target.")
    if json:
        terminal.as_json(bag)
    else:
        show_bags([bag])


def show_bags(bags: Sequence[replies.Bag]) -> None:
    terminal.table(
        ["bag", "rows", "proportions", "role"],
        (
            [
                bag["name"],
                f"{bag['row_count']:,}",
                terminal.shares(bag["proportions"]),
                bag.get("role"),
            ]
            for bag in bags[: terminal.MAX_ROWS]
        ),
    )
    if bags[terminal.MAX_ROWS :]:
        terminal.say(f"… {len(bags):,} bags in all, of {sum(b['row_count'] for b in bags):,} rows.")
