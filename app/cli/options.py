"""Arguments and options that several commands share."""

from collections.abc import Sequence
from pathlib import Path
from typing import Annotated, Literal

from typer import Argument, BadParameter, Option

READING, CONNECTION = "Reading files", "Connection"

Model = Annotated[str, Argument(metavar="MODEL", help="The model's name.", show_default=False)]
Version = Annotated[int | None, Option(min=1, help="By default, the active version.")]
Number = Annotated[int, Argument(metavar="VERSION", min=1, help="Its number.")]
Activate = Annotated[bool, Option(help="Whether the version answers from now on.")]
Json = Annotated[bool, Option("--json", help="Print the service's reply as JSON.")]
Rest = Annotated[str | None, Option(metavar="LABEL", help="The label that takes what is left.")]
Prior = Annotated[
    list[str] | None, Option(metavar="LABEL:SHARE", help="Replaces the version's prior.")
]
Paths = Annotated[
    list[Path] | None,
    Argument(metavar="[PATH]...", help="A table, mail or images. By default, standard input."),
]
UnitName = Literal["percent", "count"]
Unit = Annotated[UnitName | None, Option(help="If not fractions.")]
Format = Annotated[
    Literal["csv", "tsv", "json", "jsonl", "parquet", "xlsx", "eml", "mbox", "zip"] | None,
    Option(
        "--format",
        help="By default, a file's ending says. For standard input, its start does.",
        rich_help_panel=READING,
    ),
]
Sheet = Annotated[str | None, Option(help="Of a workbook with several.", rich_help_panel=READING)]
Decimal = Annotated[
    Literal["point", "comma"] | None,
    Option(help="The decimal mark, if the file does not show it.", rich_help_panel=READING),
]
Dates = Annotated[
    Literal["dmy", "mdy"] | None,
    Option(help="The order in 01/02/2024, if the file does not show it.", rich_help_panel=READING),
]
Charset = Annotated[
    str | None,
    Option(help="A CSV file's encoding, if it is not recognised.", rich_help_panel=READING),
]
Url = Annotated[
    str | None,
    Option(
        envvar="MEANMAP_URL",
        help="By default http://127.0.0.1:8000. A key is read from MEANMAP_KEY.",
        rich_help_panel=CONNECTION,
    ),
]


def names(texts: Sequence[str] | None) -> list[str]:
    """Return the names in an option that may repeat, and may list several with commas."""
    return [name.strip() for text in texts or [] for name in text.split(",")]


def pairs(texts: Sequence[str] | None, example: str) -> dict[str, str] | None:
    """`name:value`, split at the last colon."""
    found: dict[str, str] = {}
    for text in texts or []:
        name, colon, value = text.rpartition(":")
        if not colon or name in found:
            raise BadParameter(f"Cannot use {text!r}. Give each name once, as in {example}.")
        found[name] = value
    return found or None
