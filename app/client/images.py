"""Gathers image files and folders of them into one zip archive."""

import os
import zipfile
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import IO

from meanmap.app import image_files
from meanmap.app.client import sniffing
from meanmap.app.client.errors import ServiceError
from meanmap.app.client.mailboxes import Gathered


def gather(paths: Sequence[Path], archive: IO[bytes]) -> Gathered:
    """Write the images at these paths, each once, named from the folder that holds them all."""
    folders = (path if path.is_dir() else path.parent for path in paths)
    root = os.path.commonpath(list(map(os.path.abspath, folders)))
    gathered, seen = Gathered(), set[str]()
    with zipfile.ZipFile(archive, "w") as zipped:  # stored, since images are packed already
        for path in (file for given in paths for file in _files(given, seen)):
            name = os.fsencode(os.path.relpath(path, root)).decode(errors="replace")
            if image_files.is_hidden(name):
                gathered.skipped.append((path, "hidden, or the system's own"))
            elif not image_files.is_image(name, sniffing.start_of(path) if path.is_file() else b""):
                gathered.skipped.append((path, "not an image"))
            elif not path.is_file():
                raise ServiceError("invalid_image", f"{path} leads to no file. Mend or remove it.")
            else:
                zipped.writestr(zipfile.ZipInfo(name), path.read_bytes())
                gathered.images += 1
    return gathered


def _files(path: Path, seen: set[str]) -> Iterator[Path]:
    """Yield the files in sorted order, and a hidden folder as one. Links may form a loop."""
    if (real := os.path.realpath(path)) in seen:
        return
    seen.add(real)
    if not path.is_dir():
        yield path
        return
    for entry in sorted(path.iterdir()):
        yield from [entry] if image_files.is_hidden(entry.name) else _files(entry, seen)
