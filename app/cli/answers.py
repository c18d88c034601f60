"""`meanmap predict` and `meanmap proportions`."""

from typing import Annotated, Literal

from typer import Option

from meanmap.app import media_types
from meanmap.app.cli import options, terminal
from meanmap.app.cli.sources import STANDARD_INPUT, rows_in
from meanmap.app.client.arguments import Predicting
from meanmap.app.client.routes import Client


def predict(
    model: options.Model,
    paths: options.Paths = None,
    id_column: Annotated[
        str | None, Option(help="A column or mail header to repeat. Images get their names.")
    ] = None,
    lines: Annotated[bool, Option("--lines", help="Add each row's line in its file.")] = False,
    explain: Annotated[bool, Option("--explain", help="Add what weighed most.")] = False,
    unfamiliar: Annotated[
        bool, Option("--unfamiliar", help="Add whether the model knows nothing in the row.")
    ] = False,
    prior: options.Prior = None,
    proportion: Annotated[
        list[str] | None,
        Option(
            "--proportion",
            "-p",
            metavar="LABEL:SHARE",
            help="The known result of these rows, to which their probabilities are scaled.",
        ),
    ] = None,
    rest: options.Rest = None,
    unit: options.Unit = None,
    adapt: Annotated[bool, Option("--adapt", help="Estimate the prior from these rows.")] = False,
    version: options.Version = None,
    form: options.Format = None,
    sheet: options.Sheet = None,
    decimal: options.Decimal = None,
    dates: options.Dates = None,
    charset: options.Charset = None,
    json: options.Json = False,
    url: options.Url = None,
) -> None:
    """Print each row's label and probabilities, as CSV."""
    stated, known = options.pairs(prior, "spam:0.3"), options.pairs(proportion, "yes:0.42")
    chosen = Predicting(version=version, adapt=adapt, explain=explain, id_column=id_column)
    chosen |= {"rest": rest, "unit": unit, "sheet": sheet, "decimal": decimal, "dates": dates}
    chosen |= {"charset": charset, "lines": lines or None, "unfamiliar": unfamiliar or None}
    with Client(url) as client, rows_in(paths or [STANDARD_INPUT], form) as rows:
        if rows.media_type == media_types.ZIP:
            chosen["id_column"] = id_column or "name"
        if json:
            reply = client.predict(model, rows, prior=stated, proportions=known, **chosen)
            terminal.tell(*reply.get("notes", []))
            terminal.as_json(reply)
            return
        text = client.predict_csv(
            model, rows, prior=stated, proportions=known, on_note=terminal.tell, **chosen
        )
    terminal.as_csv(text)


def proportions(
    model: options.Model,
    paths: options.Paths = None,
    confidence: Annotated[float, Option(help="Of the intervals.")] = 0.95,
    method: Annotated[
        Literal["auto", "mean_map"], Option(help="mean_map is the paper's equation (15).")
    ] = "auto",
    version: options.Version = None,
    form: options.Format = None,
    sheet: options.Sheet = None,
    decimal: options.Decimal = None,
    dates: options.Dates = None,
    charset: options.Charset = None,
    json: options.Json = False,
    url: options.Url = None,
) -> None:
    """Estimate the label proportions of a set of rows."""
    with Client(url) as client, rows_in(paths or [STANDARD_INPUT], form) as rows:
        estimate = client.proportions(
            model,
            rows,
            version=version,
            method=method,
            confidence=confidence,
            sheet=sheet,
            decimal=decimal,
            dates=dates,
            charset=charset,
        )
    terminal.tell(*estimate["notes"])
    if json:
        terminal.as_json(estimate)
        return
    terminal.table(
        ["label", f"share of {estimate['row_count']:,} rows", f"{100 * confidence:g}% interval"],
        (
            [label, f"{estimate['proportions'][label]:.1%}", f"{low:.1%} to {high:.1%}"]
            for label, (low, high) in estimate["intervals"].items()
        ),
    )
    terminal.warn(estimate["warnings"])
