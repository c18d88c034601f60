"""`meanmap fit` and `meanmap cancel`."""

import math
import time
from typing import Annotated, Any, Literal

from typer import BadParameter, Context, Option

from meanmap.app import replies
from meanmap.app.cli import options, reports, terminal
from meanmap.app.client.errors import ServiceError
from meanmap.app.client.routes import Client

PAPER = "For the paper's estimator"
QUEUE_PATIENCE = 5  # seconds, in which a worker that is just starting appears


def fit(
    context: Context,
    model: options.Model,
    target: Annotated[
        list[str] | None,
        Option(help="A bag that resembles the rows to be predicted, or 'inbox/*'. May repeat."),
    ] = None,
    like: Annotated[
        str | None,
        Option(metavar="VERSION", help="A number or `active`: its options are the defaults."),
    ] = None,
    method: Annotated[Literal["auto", "mean_map"], Option(help="How to learn.")] = "auto",
    kernel: Annotated[
        Literal["auto", "linear", "rbf", "laplacian"], Option(help="By default, validation picks.")
    ] = "auto",
    column: Annotated[
        list[str] | None,
        Option(
            metavar="NAME:KIND",
            help="number, category, text, date, vector, count, weight or ignore. May repeat.",
        ),
    ] = None,
    crosstab: Annotated[
        list[str] | None,
        Option(metavar="COLUMNS", help="Cross-tabulate by these, as race,education. May repeat."),
    ] = None,
    embedding: Annotated[
        str | None,
        Option(metavar="MODEL", help="A pretrained one, for texts. Images have a default."),
    ] = None,
    seed: Annotated[int, Option(help="The same seed gives the same model.")] = 0,
    activate: options.Activate = True,
    strict: Annotated[
        bool,
        Option(help="Fail, and do not activate, on a new warning or if worse on the checks."),
    ] = False,
    wait: Annotated[bool, Option(help="Whether to wait for the fit to end.")] = True,
    timeout: Annotated[float | None, Option(min=0, help="Seconds to wait at most.")] = None,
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
    chosen: dict[str, Any] = {
        "target": target[0] if target and not target[1:] else target,
        "method": method,
        "kernel": kernel,
        "column": options.pairs(column, "zip:category") or {},
        "crosstab": [options.names([columns]) for columns in crosstab or []],
        "embedding": embedding,
        "seed": seed,
        "activate": activate,
        "strict": strict,
        "regularization": regularization,
        "penalty": penalty,
        "entropy": entropy,
        "weighting": weighting,
        "label_order": label_order,
        "like": like and _version_named(like),
    }
    # A default that was sent would override what `like` hands down.
    given = {
        f"{name}s" if name in ("column", "crosstab") else name: value
        for name, value in chosen.items()
        if getattr(context.get_parameter_source(name), "name", "") != "DEFAULT"
    }
    with Client(url) as client:
        version = client.fit(model, wait=False, **given)
        if wait:
            version = awaited(client, url, version, math.inf if timeout is None else timeout)
    reports.show(version, json)
    if wait and version["options"]["strict"] and activate and not version["active"]:
        held_back = version.get("held_back")
        why = held_back["detail"] if held_back else "Another version was chosen meanwhile."
        raise ServiceError("not_activated", f"Version {version['version']} stays inactive. {why}")


def cancel(
    model: options.Model,
    version: options.Number,
    json: options.Json = False,
    url: options.Url = None,
) -> None:
    """Stop a version's fit."""
    with Client(url) as client:
        reports.show(client.cancel(model, version), json)


def _version_named(text: str) -> int | str:
    if text != "active" and not text.isdecimal():
        raise BadParameter("--like takes a version's number, or the word active.")
    return text if text == "active" else int(text)


def awaited(
    client: Client, url: str | None, version: replies.Version, timeout: float
) -> replies.Version:
    model, number = version["model"], version["version"]
    doubt_at = time.monotonic() + QUEUE_PATIENCE

    def progress(done: float, stage: str) -> None:
        nonlocal doubt_at
        show(done, stage)
        if stage == "queued" and time.monotonic() > doubt_at:
            doubt_at = math.inf
            _warn_if_no_worker(url)

    try:
        with terminal.bar("queued") as show:
            return client.wait(model, number, progress=progress, timeout=timeout)
    except KeyboardInterrupt:
        terminal.note(f"The fit goes on. `meanmap cancel {model} {number}` stops it.")
        raise


def _warn_if_no_worker(url: str | None) -> None:
    try:
        with Client(url, retries=0) as client:
            client.health("workers")
    except ServiceError as error:
        terminal.note(error.detail)
