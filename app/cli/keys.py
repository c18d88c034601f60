"""`meanmap keys`, `meanmap create-key` and `meanmap revoke-key`."""

from typing import Annotated

from typer import Argument, BadParameter, Option

from meanmap.app.cli import options, terminal
from meanmap.app.client.routes import Client
from meanmap.app.replies import KeyRole

Name = Annotated[str, Argument(metavar="NAME", help="What the log calls the key.")]


def keys(json: options.Json = False, url: options.Url = None) -> None:
    """List the keys, but for those from the server's environment."""
    with Client(url) as client:
        found = client.keys()
    if json:
        terminal.as_json(found)
    elif not found:
        terminal.say("There are no stored keys. `meanmap create-key` makes one.")
    else:
        terminal.table(
            ["key", "role", "models", "made"],
            (
                [key["name"], key["role"], ", ".join(key["models"]), key["created_at"][:10]]
                for key in found
            ),
        )


def create_key(
    name: Name,
    role: Annotated[KeyRole, Option(help="What it may do.")],
    model: Annotated[
        list[str] | None,
        Option(help="A model that it may use, or a pattern with *. May repeat. By default, all."),
    ] = None,
    json: options.Json = False,
    url: options.Url = None,
) -> None:
    """Make a key and print it, this once. From the first key on, every caller needs one."""
    if "" in (models := options.names(model)):
        raise BadParameter("--model needs a name or a pattern.")
    with Client(url) as client:
        made = client.create_key(name, role, models or None)
    if json:
        terminal.as_json(made)
    else:
        terminal.note(f"Keep this key, since it is not shown again. The log calls it {name!r}.")
        terminal.say(made["key"])


def revoke_key(name: Name, url: options.Url = None) -> None:
    """Revoke a key. Every process refuses it within 2 seconds."""
    with Client(url) as client:
        client.revoke_key(name)
    terminal.say(f"Revoked key {name!r}.")
