"""The commands that show, choose and move versions."""

import sys
from pathlib import Path
from typing import Annotated

from typer import Argument, BadParameter, Option

from meanmap.app import replies
from meanmap.app.cli import options, reports, terminal
from meanmap.app.client.errors import ServiceError
from meanmap.app.client.routes import Client

Chosen = Annotated[
    int | None, Argument(metavar="[VERSION]", min=1, help="By default, the active one.")
]


def report(
    model: options.Model,
    version: Chosen = None,
    json: options.Json = False,
    url: options.Url = None,
) -> None:
    """Show what a version says of itself: warnings, accuracy, features and thresholds."""
    with Client(url) as client:
        found = client.version(model, version or active_number(client, model))
    reports.show(found, json)
    if found["report"] and not json:
        reports.details(found["report"])


def versions(
    model: options.Model,
    bag: Annotated[str | None, Option(help="Only those fitted on this bag.")] = None,
    aggregate: Annotated[str | None, Option(help="Only those fitted on this aggregate.")] = None,
    json: options.Json = False,
    url: options.Url = None,
) -> None:
    """List a model's versions."""
    with Client(url) as client:
        found = client.versions(model, bag=bag, aggregate=aggregate)
    if json:
        terminal.as_json(found)
        return
    if not found:
        named = {"a bag": bag, "an aggregate": aggregate}
        used = [f"{kind} named {name!r}" for kind, name in named.items() if name is not None]
        terminal.say(f"None was fitted on {' and '.join(used)}." if used else "There are none.")
        return
    terminal.table(
        [
            "version",
            "status",
            "requested (UTC)",
            "estimated accuracy",
            "warnings",
            "measured accuracy",
        ],
        (
            [
                version["version"],
                "active" if version["active"] else version["status"],
                version["created_at"][:16].replace("T", " "),
                reports.accuracy(version),
                version["report"] and len(version["report"]["warnings"]),
                reports.accuracy(version, "measured_accuracy"),
            ]
            for version in found
        ),
    )


def activate(
    model: options.Model,
    version: options.Number,
    json: options.Json = False,
    url: options.Url = None,
) -> None:
    """Make a version the one that answers: promote it, or roll back to it."""
    with Client(url) as client:
        reports.show(client.activate(model, version), json)


def prune(
    model: options.Model,
    keep: Annotated[
        int | None, Option(min=0, help="How many of the newest ready versions stay.")
    ] = None,
    bags: Annotated[
        str | None, Option(metavar="PATTERN", help="The bags that may go, such as 'inbox/*'.")
    ] = None,
    older_than: Annotated[
        str | None, Option(metavar="AGE", help="Since a bag last changed: 12h, 30d or 4w.")
    ] = None,
    json: options.Json = False,
    url: options.Url = None,
) -> None:
    """Delete old versions, old bags or both. The active version stays, and goes on answering."""
    with Client(url) as client:
        if bags is not None and older_than is not None:
            pruned = client.prune_bags(model, bags, older_than, keep=keep)
            if not pruned["deleted_bags"] and not pruned["kept_bags"]:
                terminal.note(f"No bag matches {bags!r}.")
        elif keep is not None and bags is None and older_than is None:
            pruned = replies.Pruned(deleted=client.prune(model, keep))
        else:
            raise BadParameter("Give --keep, or --bags with --older-than, or all three.")
    if json:
        terminal.as_json(pruned)
        return
    if keep is not None:
        terminal.say(f"Deleted versions: {', '.join(map(str, pruned['deleted'])) or 'none'}.")
    if bags is not None:
        terminal.say(f"Deleted bags: {', '.join(pruned['deleted_bags']) or 'none'}.")
    if orphans := pruned.get("deleted_aggregates"):
        terminal.say(f"Deleted their aggregates: {', '.join(orphans)}.")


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
        version = version or active_number(client, model)
        data = client.export_version(model, version)
    if (output := output or Path(f"{model}-{version}.meanmap")) == Path("-"):
        sys.stdout.buffer.write(data)
    else:
        output.write_bytes(data)
        terminal.say(f"Saved version {version} of {model} as {output}.")


def import_(
    model: options.Model,
    file: Annotated[Path, Argument(metavar="FILE", help="From `export`. - is standard input.")],
    activate: options.Activate = True,
    json: options.Json = False,
    url: options.Url = None,
) -> None:
    """Add an exported version to a model, which may be new."""
    with Client(url) as client:
        data = sys.stdin.buffer.read() if file == Path("-") else file
        reports.show(client.import_version(model, data, activate=activate), json)


def active_number(client: Client, model: str) -> int:
    if (number := client.model(model)["active_version"]) is None:
        raise ServiceError("no_active_version", f"{model} has no active version. Fit it first.")
    return number
