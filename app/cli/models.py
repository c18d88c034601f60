"""`meanmap models` and `meanmap delete`."""

from typing import Annotated

from typer import Argument, BadParameter, Option, confirm

from meanmap.app.cli import options, terminal
from meanmap.app.cli.aggregates import show_aggregates
from meanmap.app.cli.bags import show_bags
from meanmap.app.client.routes import Client


def models(
    model: Annotated[
        str | None, Argument(metavar="[MODEL]", help="Also show its bags and aggregates.")
    ] = None,
    json: options.Json = False,
    url: options.Url = None,
) -> None:
    """List the models, or one model's bags and aggregates, and whether they can be fitted."""
    with Client(url) as client:
        found = client.models() if model is None else [client.model(model)]
        bags = [] if model is None else client.bags(model)
        aggregates = [] if model is None else client.aggregates(model)
    if json:
        terminal.as_json(
            found if model is None else {**found[0], "bags": bags, "aggregates": aggregates}
        )
        return
    if not found:
        terminal.say("There are no models that you may use. `meanmap upload` makes one.")
        return
    terminal.table(
        ["model", "rows", "labels", "active version", "can be fitted"],
        (
            [
                each["name"],
                each["row_kind"],
                terminal.names(each["labels"]),
                each["active_version"],
                "yes" if each["fittable"] else "no",
            ]
            for each in found
        ),
    )
    if model is not None:
        terminal.say()
        show_bags(bags)
        if aggregates:
            terminal.say()
            show_aggregates(aggregates)
        for problem in found[0]["problems"]:
            terminal.say(f"\n{terminal.with_flags(problem['detail'])}")


def delete(
    model: options.Model,
    bag: Annotated[str | None, Option(help="Only this bag.")] = None,
    aggregate: Annotated[str | None, Option(help="Only this aggregate.")] = None,
    version: Annotated[int | None, Option(min=1, help="Only this version.")] = None,
    yes: Annotated[bool, Option("--yes", "-y", help="Do not ask.")] = False,
    url: options.Url = None,
) -> None:
    """Erase a model, or one of its bags, aggregates or versions."""
    named = {"bag": bag, "aggregate": aggregate, "version": version}
    parts = [f"{kind} {name!r} of " for kind, name in named.items() if name is not None]
    if parts[1:]:
        raise BadParameter("Give only one of --bag, --aggregate and --version.")
    part = "".join(parts)
    if not yes:
        confirm(f"Erase {part}model {model!r}?", abort=True, err=True)
    with Client(url) as client:
        if bag is not None:
            client.delete_bag(model, bag)
        elif aggregate is not None:
            client.delete_aggregate(model, aggregate)
        elif version is not None:
            client.delete_version(model, version)
        else:
            client.delete_model(model)
    terminal.say(f"Erased {part}model {model!r}.")
