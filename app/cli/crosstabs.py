"""`meanmap crosstab`: from a file or two of counts to how each group divides among the labels."""

import math
from pathlib import Path
from typing import Annotated

from typer import Argument, BadParameter, Context, Option

from meanmap.app import replies
from meanmap.app.cli import fits, options, tables, terminal
from meanmap.app.cli.sources import rows_in
from meanmap.app.cli.versions import active_number
from meanmap.app.client.arguments import Reading
from meanmap.app.client.routes import Client

# A report's other warnings are about the classifier, and a table has its own.
MISREAD_COLUMNS = ("weight_used_as_feature", "identifier_column")


def crosstab(
    context: Context,
    model: options.Model,
    path: Annotated[
        Path | None,
        Argument(
            metavar="[PATH]",
            help="The counts or the survey. Without it, a version's table is printed.",
            show_default=False,
        ),
    ] = None,
    by: Annotated[
        list[str] | None,
        Option(help="A column that makes the groups, unless there is only one. May repeat."),
    ] = None,
    per_bag: Annotated[bool, Option("--per-bag", help="Print a table for each bag.")] = False,
    version: options.Version = None,
    rest: options.Rest = None,
    unit: Annotated[
        options.UnitName | None, Option(help="By default counts, unless evidently shares.")
    ] = None,
    proportions: tables.Proportions = None,
    bag_column: tables.BagColumn = None,
    label: tables.Label = None,
    label_column: Annotated[
        str | None, tables.option("In long form, the column of the labels.")
    ] = None,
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
    """Estimate how each group divides among the labels, and print the table as CSV.

    meanmap crosstab vote wards.csv --bag-column ward --group-column white,black --label yes,no

    meanmap crosstab vote groups.csv --proportions votes.csv --count-column n --label yes,no
    """
    by = options.names(by)
    layout = tables.layout(context)
    if path is None and (layout or proportions or label_column or rest or unit):
        raise BadParameter("Name the file of counts after the model.")
    if path and version:
        raise BadParameter("A file makes a new version, so it takes no --version.")
    if path and not proportions and not group_column:
        raise BadParameter("Give the results with --proportions, or name each --group-column.")
    layout.setdefault("other_bags", "error")
    if covariate_column and not group_column:  # the groups' columns must be kept too
        if not by:
            raise BadParameter("Beside --covariate-column, name the groups' column with --by.")
        layout["covariate_columns"] = [*options.names(covariate_column), *by]

    with Client(url) as client:
        if path:
            with rows_in([path], form) as rows, terminal.uploading() as progress:
                stored = client.upload_tables(
                    model,
                    rows,
                    proportions,
                    unit=unit or "auto",
                    rest=rest,
                    label_column=label_column,
                    progress=progress,
                    **layout,
                    **Reading(sheet=sheet, decimal=decimal, dates=dates, charset=charset),
                )
            tables.tell(stored)
            by = by or (["group"] if group_column else _only_column(client.model(model)))
            version = _fitted(client, url, model, by, stored)
        version = version or active_number(client, model)
        if json:
            terminal.as_json(table := client.crosstab(model, version, by, per_bag=per_bag))
            warnings = table["warnings"]
        else:
            warnings = []
            terminal.as_csv(
                client.crosstab_csv(model, version, by, per_bag=per_bag, on_warning=warnings.append)
            )
    terminal.warn(warnings)


def _only_column(model: replies.Model) -> list[str]:
    names = [name for name in model["columns"] if name not in model["declared_kinds"]]
    if len(names) != 1:
        raise BadParameter(f"Choose the groups' column with --by, from: {', '.join(names)}.")
    return names


def _fitted(
    client: Client, url: str | None, model: str, by: list[str], stored: replies.Bags
) -> int:
    """Fit the model with this table, say which bags are in it, and return the version's number."""
    version = client.fit(model, wait=False, crosstabs=[by])
    uploaded = {bag["name"] for bag in stored["items"]}
    if others := set(version["bags"]) - uploaded:
        terminal.note(
            f"The fit also uses {len(others):,} of the model's bags that are not in this file, "
            f"such as {min(others)}."
        )
    version = fits.awaited(client, url, version, math.inf)
    number, warnings = version["version"], (version["report"] or {})["warnings"]
    terminal.note(f"Fitted version {number} of {model} on {len(version['bags']):,} bags.")
    terminal.warn(warning for warning in warnings if warning["code"] in MISREAD_COLUMNS)
    return number
