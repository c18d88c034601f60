"""The commands, and how they end."""

import gc
import sys
from importlib.metadata import version
from typing import Annotated, Any, NoReturn

import typer

from meanmap.app.cli import (
    aggregates,
    answers,
    bags,
    crosstabs,
    drift,
    fits,
    keys,
    labelled,
    models,
    samples,
    service,
    terminal,
    versions,
)
from meanmap.app.client.errors import ServiceError
from meanmap.app.startup import StartupError

REFUSED, UNREACHABLE, NOT_ALLOWED = 1, 3, 4  # exit codes; 2 is a mistake in the arguments

cli = typer.Typer(
    help="Learn a classifier from bags of rows and their label proportions.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
)
_PANELS: dict[str, list[Any]] = {
    "Learn": [
        bags.upload,
        aggregates.upload_aggregate,
        bags.set_proportions,
        labelled.feedback,
        fits.fit,
        fits.cancel,
        versions.report,
        samples.sample,
    ],
    "Ask": [
        answers.predict,
        answers.proportions,
        labelled.evaluate,
        crosstabs.crosstab,
        drift.drift,
    ],
    "Manage": [models.models, models.delete, versions.versions, versions.activate, versions.prune],
    "Move": [versions.export, versions.import_],
    "Keys": [keys.keys, keys.create_key, keys.revoke_key],
    "Run the service": [service.serve, service.worker, service.migrate],
}
for panel, commands in _PANELS.items():
    for command in commands:
        cli.command(command.__name__.rstrip("_").replace("_", "-"), rich_help_panel=panel)(command)


@cli.callback(invoke_without_command=True)
def _before_any_command(
    context: typer.Context,
    release: Annotated[bool, typer.Option("--version", help="Print the release's number.")] = False,
) -> None:
    if release and context.invoked_subcommand:
        raise typer.BadParameter("A model's --version goes after the command.")
    if release:
        print(version("meanmap"))
        raise typer.Exit


gc.set_threshold(20_000)  # speeds up imports and parsing; every process of the service loads this


def main() -> None:
    try:
        cli()
    except StartupError as error:
        _fail(str(error), REFUSED)
    except OSError as error:
        _fail(f"{error.filename}: {error.strerror}." if error.filename else str(error), REFUSED)
    except ServiceError as error:
        if error.status in (401, 403):
            _fail(f"{error.detail} Commands take their key from MEANMAP_KEY.", NOT_ALLOWED)
        away = error.code in ("unreachable", "timeout") or error.status in (429, 502, 503, 504)
        _fail(terminal.with_flags(error.detail), UNREACHABLE if away else REFUSED)


def _fail(message: str, code: int) -> NoReturn:
    terminal.note(f"meanmap: {message}")
    sys.exit(code)
