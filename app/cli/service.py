"""The commands that run the service. They import it only when run, so that `--help` is quick."""

from typing import Annotated

from typer import BadParameter, Option

SPAMD = "The spamd listener"


def serve(
    host: Annotated[str, Option(help="The address to listen on.")] = "127.0.0.1",
    port: Annotated[int, Option(min=1, max=65535, help="The port to listen on.")] = 8000,
    processes: Annotated[int, Option(min=1, help="How many processes answer HTTP.")] = 1,
    no_worker: Annotated[bool, Option("--no-worker", help="Leave fits to `worker`.")] = False,
    demo: Annotated[bool, Option("--demo", help="Also load and fit an example.")] = False,
    no_auth: Annotated[
        bool, Option("--no-auth", help="With no keys, let anyone in on a host beyond loopback.")
    ] = False,
    spamd_port: Annotated[
        int | None, Option(min=1, max=65535, help="Also speak spamd.", rich_help_panel=SPAMD)
    ] = None,
    spamd_model: Annotated[
        str | None, Option(help="Whose active version answers.", rich_help_panel=SPAMD)
    ] = None,
    spamd_host: Annotated[
        str, Option(help="The protocol has no authentication.", rich_help_panel=SPAMD)
    ] = "127.0.0.1",
    spamd_label: Annotated[
        str, Option(help="The label that means spam.", rich_help_panel=SPAMD)
    ] = "spam",
    spamd_threshold: Annotated[
        float, Option(help="The probability from which mail is spam.", rich_help_panel=SPAMD)
    ] = 0.5,
    spamd_allow_tell: Annotated[
        bool,
        Option(
            "--spamd-allow-tell",
            envvar="MEANMAP_SPAMD_ALLOW_TELL",
            help="Take feedback, as from `spamc -L`, from anyone who reaches the listener.",
            rich_help_panel=SPAMD,
        ),
    ] = False,
) -> None:
    """Migrate the database, serve the API and the console, and run one worker.

    Settings are MEANMAP_* environment variables, such as MEANMAP_DATABASE_URL.
    """
    if (spamd_port is None) != (spamd_model is None):
        raise BadParameter("--spamd-port and --spamd-model go together.")
    if not 0 < spamd_threshold < 1:
        raise BadParameter("--spamd-threshold is a probability, between 0 and 1.")
    from meanmap.app import launch
    from meanmap.app.settings import Spamd

    spamd = None
    if spamd_port is not None and spamd_model is not None:
        spamd = Spamd(
            spamd_host, spamd_port, spamd_model, spamd_label, spamd_threshold, spamd_allow_tell
        )
    launch.serve(host, port, processes, worker=not no_worker, demo=demo, open_=no_auth, spamd=spamd)


def worker() -> None:
    """Run a further worker, on any machine that reaches the database."""
    from meanmap.app import launch

    launch.work()


def migrate() -> None:
    """Bring the database's schema up to date."""
    from meanmap.app import launch

    launch.migrate()
    print("The schema is up to date.")
