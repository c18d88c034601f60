"""The `meanmap` command. Each subcommand imports what it needs, so that `--help` is quick."""

import sys
from typing import Annotated

import typer
from pydantic import ValidationError

from meanmap.app.errors import StartupError
from meanmap.app.settings import Settings

cli = typer.Typer(
    help="Learn a classifier from bags of rows and their label proportions. "
    "Settings are MEANMAP_* environment variables, such as MEANMAP_DATABASE_URL.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
)


@cli.command()
def serve(
    host: Annotated[str, typer.Option(help="The address to listen on.")] = "127.0.0.1",
    port: Annotated[int, typer.Option(min=1, max=65535, help="The port to listen on.")] = 8000,
    processes: Annotated[int, typer.Option(min=1, help="How many processes answer HTTP.")] = 1,
    no_worker: Annotated[
        bool, typer.Option("--no-worker", help="Leave fits to `meanmap worker`.")
    ] = False,
    demo: Annotated[bool, typer.Option("--demo", help="Also load and fit an example.")] = False,
    no_auth: Annotated[
        bool, typer.Option("--no-auth", help="Let anyone in, on a host other than loopback.")
    ] = False,
) -> None:
    """Migrate the database, serve the API, and run one worker."""
    from meanmap.app import launch

    launch.serve(_settings(), host, port, processes, not no_worker, demo, no_auth)


@cli.command()
def worker() -> None:
    """Run a further worker, on any machine that reaches the database."""
    from meanmap.app import launch

    launch.work(_settings())


@cli.command()
def migrate() -> None:
    """Bring the database's schema up to date."""
    from meanmap.app import launch

    launch.migrate(_settings())
    print("The schema is up to date.")


def main() -> None:
    try:
        cli()
    except StartupError as error:
        sys.exit(f"meanmap: {error}")


def _settings() -> Settings:
    try:
        return Settings()
    except ValidationError as error:
        first = error.errors()[0]
        raise StartupError(f"MEANMAP_{str(first['loc'][0]).upper()}: {first['msg']}.") from None
