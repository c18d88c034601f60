"""The commands, and how they end."""

import gc
import sys
from typing import Any, NoReturn

import typer

from meanmap.app.cli import answers, bags, models, service, terminal, versions
from meanmap.app.client.errors import ServiceError
from meanmap.app.errors import StartupError

REFUSED, UNREACHABLE, NOT_ALLOWED = 1, 3, 4  # exit codes; 2 is a mistake in the arguments

cli = typer.Typer(
    help="Learn a classifier from bags of rows and their label proportions.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
)
_PANELS: dict[str, list[Any]] = {
    "Learn": [bags.upload, versions.fit, versions.report],
    "Ask": [answers.predict, answers.proportions],
    "Manage": [models.models, models.delete, versions.versions, versions.activate, versions.prune],
    "Move": [versions.export, versions.import_],
    "Run the service": [service.serve, service.worker, service.migrate],
}
for panel, commands in _PANELS.items():
    for command in commands:
        cli.command(command.__name__.rstrip("_"), rich_help_panel=panel)(command)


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
            _fail(f"{error.detail} Here, set MEANMAP_KEY.", NOT_ALLOWED)
        away = error.code == "unreachable" or error.status in (429, 502, 503, 504)
        _fail(error.detail, UNREACHABLE if away else REFUSED)


def _fail(message: str, code: int) -> NoReturn:
    terminal.note(f"meanmap: {message}")
    sys.exit(code)
