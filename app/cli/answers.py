"""`meanmap predict` and `meanmap proportions`."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Annotated, Literal

from typer import BadParameter, Option

from meanmap.app import media_types
from meanmap.app.cli import options, prediction_files, terminal
from meanmap.app.cli.sources import STANDARD_INPUT, by_request, rows_in
from meanmap.app.client.arguments import Predicting
from meanmap.app.client.errors import ServiceError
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
    keep_going: Annotated[
        bool, Option("--keep-going", help="Give a bad row an error in place of its answer.")
    ] = False,
    output: Annotated[
        Path | None,
        Option("--output", "-o", help="A .csv or .parquet file. By default, standard output."),
    ] = None,
    version: options.Version = None,
    form: options.Format = None,
    sheet: options.Sheet = None,
    decimal: options.Decimal = None,
    dates: options.Dates = None,
    charset: options.Charset = None,
    json: options.Json = False,
    url: options.Url = None,
) -> None:
    """Print each row's label and probabilities, as CSV. A file may be of any size."""
    stated, known = options.pairs(prior, "spam:0.3"), options.pairs(proportion, "yes:0.42")
    chosen = Predicting(version=version, adapt=adapt, explain=explain, id_column=id_column)
    chosen |= {"rest": rest, "unit": unit, "sheet": sheet, "decimal": decimal, "dates": dates}
    chosen |= {"charset": charset, "lines": lines or None, "unfamiliar": unfamiliar or None}
    output, paths = None if output == Path("-") else output, paths or [STANDARD_INPUT]
    requests, written_as = by_request(paths, form), prediction_files.form_of(output, json)
    if requests[1:] and (adapt or known or json):
        raise BadParameter("--adapt, --proportion and --json take one table at a time.")
    if output and output.exists() and any(p.exists() and output.samefile(p) for p in paths):
        raise BadParameter("--output would replace the rows. Name another file.")
    row_count = error_count = 0
    with (
        Client(url) as client,
        prediction_files.drafts(output, written_as, len(requests)) as drafts,
    ):
        for sources, draft in zip(requests, drafts, strict=True):
            subject = f"{sources[0]}: " if requests[1:] else ""
            with (
                _concerning(subject),
                rows_in(sources, form) as rows,
                draft.open("wb") as file,
                terminal.predicting() as (sent, answered),
            ):
                if rows.media_type == media_types.ZIP:
                    chosen["id_column"] = id_column or "name"
                if rows.media_type == media_types.MAILBOX and not id_column:
                    terminal.note("To name each message, add --id-column Subject or Message-ID.")
                summary = client.predict_into(
                    model,
                    rows,
                    file,
                    form=written_as,
                    keep_going=keep_going,
                    prior=stated,
                    proportions=known,
                    progress=sent,
                    on_batch=answered,
                    **chosen,
                )
            chosen["version"] = summary["version"]  # even if another is activated meanwhile
            for note in summary["notes"]:
                terminal.note(subject + terminal.with_flags(note["message"]))
            row_count += summary["row_count"]
            error_count += summary["error_count"]
    if keep_going:
        terminal.note(f"Bad rows, marked in `error`: {error_count:,} of {row_count:,}.")


@contextmanager
def _concerning(subject: str) -> Iterator[None]:
    try:
        yield
    except ServiceError as error:
        raise ServiceError(error.code, subject + error.detail, error.status) from None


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
