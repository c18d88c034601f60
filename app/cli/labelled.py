"""`meanmap feedback` and `meanmap evaluate`, which take rows whose labels are known."""

from contextlib import ExitStack
from pathlib import Path
from typing import Annotated, Any

from typer import BadParameter, Option

from meanmap.app import replies
from meanmap.app.cli import options, reports, terminal
from meanmap.app.cli.sources import STANDARD_INPUT, rows_in
from meanmap.app.client.arguments import Reading
from meanmap.app.client.routes import Client


def feedback(
    model: options.Model,
    paths: options.Paths = None,
    label: Annotated[list[str] | None, Option(help="The true label of every row.")] = None,
    forget: Annotated[bool, Option("--forget", help="Take the rows out of the feedback.")] = False,
    form: options.Format = None,
    sheet: options.Sheet = None,
    decimal: options.Decimal = None,
    dates: options.Dates = None,
    charset: options.Charset = None,
    json: options.Json = False,
    url: options.Url = None,
) -> None:
    """Give the next fit corrections. A row counts once, with its latest label.

    meanmap feedback spam --label spam missed.eml
    """
    # `label` is a list so that a second one, as `evaluate` takes, cannot silently win.
    if len(label or []) + forget != 1:
        raise BadParameter("Give one --label, or --forget.")
    reading = Reading(sheet=sheet, decimal=decimal, dates=dates, charset=charset)
    reply: replies.Feedback | replies.Forgotten
    with Client(url) as client, rows_in(paths or [STANDARD_INPUT], form) as rows:
        if label:
            reply = bag = client.feedback(model, rows, label[0], **reading)
            summary = (
                f"Added {bag['added']:,}, relabelled {bag['relabelled']:,}, and had "
                f"{bag['repeated']:,} already. {bag['name']} holds {bag['row_count']:,}."
            )
        else:
            reply = client.forget(model, rows, **reading)
            summary = f"Forgot {reply['forgotten']:,}."
    terminal.tell(*reply["notes"])
    if json:
        terminal.as_json(reply)
    else:
        terminal.say(summary)


def evaluate(
    model: options.Model,
    paths: options.Paths = None,
    label_column: Annotated[str | None, Option(help="The column of the true labels.")] = None,
    label: Annotated[
        list[str] | None,
        Option(help="The true label of every row. Or one for each path, in the same order."),
    ] = None,
    prior: options.Prior = None,
    rest: options.Rest = None,
    unit: options.Unit = None,
    version: options.Version = None,
    form: options.Format = None,
    sheet: options.Sheet = None,
    decimal: options.Decimal = None,
    dates: options.Dates = None,
    charset: options.Charset = None,
    json: options.Json = False,
    url: options.Url = None,
) -> None:
    """Measure a version on labelled rows, which are not stored.

    meanmap evaluate churn labelled.csv --label-column churned

    meanmap evaluate spam --label spam junk.mbox --label ham good.mbox
    """
    if (label_column is None) == (not label):
        raise BadParameter("Give either --label-column or --label.")
    paths, labels = paths or [STANDARD_INPUT], label or []
    chosen: dict[str, Any] = {"version": version, "prior": options.pairs(prior, "spam:0.3")}
    chosen |= {"rest": rest, "unit": unit, "label_column": label_column}
    chosen |= {"sheet": sheet, "decimal": decimal, "dates": dates, "charset": charset}
    with Client(url) as client, ExitStack() as files:
        if labels[1:]:
            by_label = _by_label(labels, paths)
            parts = {y: files.enter_context(rows_in(of, form)) for y, of in by_label.items()}
            found = client.evaluate(model, parts, **chosen)
        else:
            rows = files.enter_context(rows_in(paths, form))
            found = client.evaluate(model, rows, label=next(iter(labels), None), **chosen)
    terminal.tell(*found["notes"])
    if json:
        terminal.as_json(found)
    else:
        _show(found)


def _by_label(labels: list[str], paths: list[Path]) -> dict[str, list[Path]]:
    if len(labels) != len(paths):
        raise BadParameter("Give one --label for all the paths, or one before each.")
    return {y: [path for of, path in zip(labels, paths, strict=True) if of == y] for y in labels}


def _show(found: replies.Evaluation) -> None:
    accuracy, confusion = found["accuracy"], found["confusion"]
    figure = terminal.percent(accuracy["value"], (accuracy["low"], accuracy["high"]))
    terminal.say(
        f"Accuracy of version {found['version']} on {found['row_count']:,} rows: {figure}. "
        f"Log loss: {found['log_loss']:.3f}.\n"
    )
    terminal.table(
        ["true label", "recall", "precision", *(f"taken for {label}" for label in confusion)],
        (
            [
                label,
                *map(terminal.percent, (rates["recall"], rates["precision"])),
                *(f"{round(count, 1):,}" for count in confusion[label].values()),
            ]
            for label, rates in found["labels"].items()
        ),
    )
    # People flag the rarest label, or spam, however much of it they have labelled.
    sizes = {label: size for label, line in confusion.items() if (size := sum(line.values()))}
    rarest = "spam" if "spam" in confusion else min(sizes, key=sizes.__getitem__)
    terminal.say()
    reports.thresholds(rarest, found["thresholds"][rarest])
