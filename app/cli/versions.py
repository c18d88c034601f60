"""The commands that make, show and move versions."""

import sys
from pathlib import Path
from typing import Annotated, Literal

from typer import Argument, Option

from meanmap.app.cli import options, reports, terminal
from meanmap.app.client import replies
from meanmap.app.client.errors import ServiceError
from meanmap.app.client.routes import Client

PAPER = "For the paper's estimator"

Activate = Annotated[bool, Option(help="Whether the version answers from now on.")]
Chosen = Annotated[
    int | None, Argument(metavar="[VERSION]", min=1, help="By default, the active one.")
]


def fit(
    model: options.Model,
    target: Annotated[
        list[str] | None, Option(help="A bag that resembles the rows to be predicted. May repeat.")
    ] = None,
    method: Annotated[Literal["auto", "mean_map"], Option(help="How to learn.")] = "auto",
    kernel: Annotated[
        Literal["auto", "linear", "rbf", "laplacian"], Option(help="By default, validation picks.")
    ] = "auto",
    column: Annotated[
        list[str] | None,
        Option(metavar="NAME:KIND", help="number, category, text, date or ignore. May repeat."),
    ] = None,
    seed: Annotated[int, Option(help="The same seed gives the same model.")] = 0,
    activate: Activate = True,
    wait: Annotated[bool, Option(help="Whether to wait for the fit to end.")] = True,
    regularization: Annotated[float | None, Option(rich_help_panel=PAPER)] = None,
    penalty: Annotated[Literal["l2", "l1"], Option(rich_help_panel=PAPER)] = "l2",
    entropy: Annotated[
        Literal["shannon", "unnormalized", "quadratic"], Option(rich_help_panel=PAPER)
    ] = "shannon",
    weighting: Annotated[Literal["optimal", "uniform"], Option(rich_help_panel=PAPER)] = "optimal",
    label_order: Annotated[
        list[str] | None, Option(help="Once for each label, in order.", rich_help_panel=PAPER)
    ] = None,
    json: options.Json = False,
    url: options.Url = None,
) -> None:
    """Fit a model's bags, which makes a new version."""
    with Client(url) as client:
        version = client.fit(
            model,
            wait=False,
            target=target[0] if target and not target[1:] else target,
            method=method,
            kernel=kernel,
            columns=options.pairs(column, "zip:category") or {},
            seed=seed,
            activate=activate,
            regularization=regularization,
            penalty=penalty,
            entropy=entropy,
            weighting=weighting,
            label_order=label_order,
        )
        if wait:
            version = _awaited(client, version)
    _show(version, json)


def report(
    model: options.Model,
    version: Chosen = None,
    json: options.Json = False,
    url: options.Url = None,
) -> None:
    """Show what a version says of itself: warnings, accuracy, features and thresholds."""
    with Client(url) as client:
        found = client.version(model, version or _active(client, model))
    _show(found, json)
    if found["report"] and not json:
        reports.details(found["report"])


def versions(
    model: options.Model,
    bag: Annotated[str | None, Option(help="Only those fitted on this bag.")] = None,
    json: options.Json = False,
    url: options.Url = None,
) -> None:
    """List a model's versions."""
    with Client(url) as client:
        found = client.versions(model, bag=bag)
    if json:
        terminal.as_json(found)
        return
    terminal.table(
        ["version", "status", "requested (UTC)", "estimated accuracy", "warnings"],
        (
            [
                version["version"],
                "active" if version["active"] else version["status"],
                version["created_at"][:16].replace("T", " "),
                reports.accuracy(version),
                version["report"] and len(version["report"]["warnings"]),
            ]
            for version in found
        ),
    )


def activate(
    model: options.Model,
    version: Annotated[int, Argument(metavar="VERSION", min=1, help="Its number.")],
    json: options.Json = False,
    url: options.Url = None,
) -> None:
    """Make a version the one that answers: promote it, or roll back to it."""
    with Client(url) as client:
        _show(client.activate(model, version), json)


def prune(
    model: options.Model,
    keep: Annotated[int, Option(min=0, help="How many of the newest ready versions stay.")],
    json: options.Json = False,
    url: options.Url = None,
) -> None:
    """Delete old versions. The active one always stays."""
    with Client(url) as client:
        deleted = client.prune(model, keep)
    if json:
        terminal.as_json({"deleted": deleted})
    else:
        terminal.say(f"Deleted: {', '.join(map(str, deleted)) or 'none'}.")


def export(
    model: options.Model,
    version: Chosen = None,
    output: Annotated[
        Path | None,
        Option("--output", "-o", help="By default MODEL-VERSION.meanmap. - is standard output."),
    ] = None,
    url: options.Url = None,
) -> None:
    """Save a version as one file."""
    with Client(url) as client:
        version = version or _active(client, model)
        data = client.export_version(model, version)
    if (output := output or Path(f"{model}-{version}.meanmap")) == Path("-"):
        sys.stdout.buffer.write(data)
    else:
        output.write_bytes(data)
        terminal.say(f"Saved version {version} of {model} as {output}.")


def import_(
    model: options.Model,
    file: Annotated[Path, Argument(metavar="FILE", help="From `export`. - is standard input.")],
    activate: Activate = True,
    json: options.Json = False,
    url: options.Url = None,
) -> None:
    """Add an exported version to a model, which may be new."""
    with Client(url) as client:
        data = sys.stdin.buffer.read() if file == Path("-") else file
        _show(client.import_version(model, data, activate=activate), json)


def _awaited(client: Client, version: replies.Version) -> replies.Version:
    try:
        with terminal.bar("queued") as progress:
            return client.wait(version["model"], version["version"], progress=progress)
    except KeyboardInterrupt:
        terminal.note(f"Version {version['version']} is still being fitted, on the server.")
        raise


def _active(client: Client, model: str) -> int:
    if (number := client.model(model)["active_version"]) is None:
        raise ServiceError("no_active_version", f"{model} has no active version. Fit it first.")
    return number


def _show(version: replies.Version, json: bool) -> None:
    (terminal.as_json if json else reports.summary)(version)
