"""The options for tables of rows and results, which `upload` and `crosstab` share."""

from pathlib import Path
from typing import Annotated, Any

from typer import Context, Option

from meanmap.app import replies
from meanmap.app.cli import terminal

_FIELDS = {  # of the form, by the name of a command's parameter
    "label": "labels",
    "group_column": "group_columns",
    "covariate_column": "covariate_columns",
} | {
    name: name
    for names in (
        ("bag_column", "proportions_bag_column", "value_column", "total_column", "where"),
        ("count_column", "weight_column", "proportions_sheet", "other_bags"),
    )
    for name in names
}


def option(text: str, *names: str) -> Any:
    return Option(*names, help=text, rich_help_panel="Tables of rows and results")


Proportions = Annotated[Path | None, option("A table with the results of each bag.")]
BagColumn = Annotated[
    list[str] | None, option("Names the bag in both; `bag` by default. May repeat.")
]
Label = Annotated[list[str] | None, option("A label to use. May repeat.")]
ValueColumn = Annotated[str | None, option("In long form, the column of the counts.")]
TotalColumn = Annotated[str | None, option("What the counts are out of.")]
Where = Annotated[list[str] | None, option("COLUMN:VALUE, to keep only those lines. May repeat.")]
GroupColumn = Annotated[
    list[str] | None,
    option("A column that counts one group. May repeat. The results may be in the same table."),
]
CountColumn = Annotated[str | None, option("How many people each row stands for.")]
WeightColumn = Annotated[str | None, option("The rows' survey weights.")]
CovariateColumn = Annotated[
    list[str] | None, option("Of the rows' other columns, one to keep. May repeat.")
]
ProportionsBagColumn = Annotated[list[str] | None, option("If the results name the bag otherwise.")]
SkipUnmatched = Annotated[bool, option("Skip bags without rows or results.", "--skip-unmatched")]
ProportionsSheet = Annotated[str | None, option("If they are in a workbook.")]
OtherBags = Annotated[
    replies.OtherBags | None,
    option("If the model has bags that the tables lack. `upload` keeps them; `crosstab` stops."),
]


def layout(context: Context) -> dict[str, Any]:
    """Return those of these options that were given, as arguments of `upload_tables`."""
    given = {field: context.params[name] for name, field in _FIELDS.items()}
    given["unmatched"] = context.params["skip_unmatched"] and "skip"
    return {field: value for field, value in given.items() if value}


def tell(stored: replies.Bags) -> None:
    """Print the notes on an upload, and the bags that it skipped."""
    terminal.tell(*stored["notes"])
    if skipped := stored["skipped"]:
        shown, left = skipped[: terminal.MAX_ROWS], skipped[terminal.MAX_ROWS :]
        more = f" and {len(left):,} more" * bool(left)
        terminal.note(f"Skipped these bags: {', '.join(shown)}{more}.")
