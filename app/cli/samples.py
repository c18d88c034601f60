"""The command that writes the manual's files. It loads the numerics only when run."""

from importlib import import_module
from pathlib import Path
from typing import Annotated, Literal

from typer import Argument, BadParameter

Name = Literal["tumours", "spam", "voters", "aggregates", "images", "vectors", "coupons"]


def sample(
    name: Annotated[Name, Argument(help="Which files.")],
    folder: Annotated[Path | None, Argument(help="By default, a new one of that name.")] = None,
) -> None:
    """Write the files with which to follow the quickstart or a guide. It needs no service."""
    folder = folder or Path(name)
    if folder.exists() and any(folder.iterdir()):
        raise BadParameter(f"The folder {folder} is not empty. Name another.")
    files: dict[str, bytes] = import_module(f"meanmap.app.samples.{name}").files()
    for path, content in files.items():
        (folder / path).parent.mkdir(parents=True, exist_ok=True)
        (folder / path).write_bytes(content)
    print(f"Wrote to {folder}: {', '.join(dict.fromkeys(Path(path).parts[0] for path in files))}")
