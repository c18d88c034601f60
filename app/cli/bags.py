"""`meanmap upload` and `meanmap set-proportions`."""

import os
from collections.abc import Sequence
from pathlib import Path
from typing import Annotated

from typer import Argument, BadParameter, Context, Option

from meanmap.app import replies
from meanmap.app.cli import options, tables, terminal
from meanmap.app.cli.sources import rows_in
from meanmap.app.client.arguments import Reading
from meanmap.app.client.payloads import media_type_of
from meanmap.app.client.routes import Client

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
    context: Context,
    model: options.Model,
    arguments: Annotated[
        list[str],
        Argument(
            metavar="BAG PATH...",
            help="A table; a message, or any mbox files, Maildirs and folders of messages, "
            "gzipped or not; or images, folders of them, or a zip. - is standard input. With "
            "--proportions or --group-column, only the table of rows.",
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
    proportions: tables.Proportions = None,
    bag_column: tables.BagColumn = None,
    label: tables.Label = None,
    value_column: tables.ValueColumn = None,
    total_column: tables.TotalColumn = None,
    where: tables.Where = None,
    group_column: tables.GroupColumn = None,
    count_column: tables.CountColumn = None,
    weight_column: tables.WeightColumn = None,
    covariate_column: tables.CovariateColumn = None,
    proportions_bag_column: tables.ProportionsBagColumn = None,
    skip_unmatched: tables.SkipUnmatched = False,
    proportions_sheet: tables.ProportionsSheet = None,
    other_bags: tables.OtherBags = None,
    form: options.Format = None,
    sheet: options.Sheet = None,
    decimal: options.Decimal = None,
    dates: options.Dates = None,
    charset: options.Charset = None,
    json: options.Json = False,
    url: options.Url = None,
) -> None:
    """Store rows, mail or images as a bag, or two tables as many bags.

    meanmap upload spam inbox ~/Maildir -p spam:10% --rest ham

    meanmap upload churn checks labelled.csv --label-column churned --role check

    meanmap upload votes voters.csv --proportions results.csv --bag-column precinct
    """
    stated = options.pairs(proportion, "spam:0.1")
    are_tables = bool(proportions or group_column)
    if are_tables and (len(arguments) != 1 or stated or role or append):
        flag = "--proportions" if proportions else "--group-column"
        raise BadParameter(f"{flag} takes one table, and no bag, -p, --role or --append.")
    layout = tables.layout(context)
    if not are_tables and layout:
        raise BadParameter("The options for two tables need --proportions.")
    name, paths = arguments[0], [Path(path) for path in arguments[0 if are_tables else 1 :]]
    is_path = Path(name) not in paths and os.path.lexists(name)
    if not paths or (is_path and media_type_of(Path(name))):
        raise BadParameter("Name the bag, and then where its rows are.")
    if append and (stated or rest or unit):
        raise BadParameter("A bag keeps its proportions when rows are added.")
    if not are_tables and label_column is not None and (stated or rest or unit):
        raise BadParameter("Give proportions or --label-column, not both.")

    if is_path:
        terminal.note(f"{name} is taken as the bag's name, and is not read.")
    reading = Reading(sheet=sheet, decimal=decimal, dates=dates, charset=charset)
    with Client(url) as client, rows_in(paths, form) as rows, terminal.uploading() as progress:
        if are_tables:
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
    if not are_tables and label_column is None:
        _show(one, json)
        return
    tables.tell(many)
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
        terminal.note(
            "The bag has no proportions, so a fit uses it only as --target, or with aggregates."
        )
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
