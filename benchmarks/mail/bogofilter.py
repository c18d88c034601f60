"""bogofilter, told that the trap is spam and the inbox ham: what an administrator can do today."""

import subprocess
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np


def scores(spam: np.ndarray, ham: np.ndarray, test: np.ndarray) -> np.ndarray:
    with TemporaryDirectory() as name:
        folder = Path(name)
        _run(folder, "-s", spam)
        _run(folder, "-n", ham)
        return np.array([float(line.split()[-1]) for line in _run(folder, "-TT", test)])


def _run(folder: Path, mode: str, messages: np.ndarray) -> list[str]:
    paths = [folder / f"{number}.eml" for number in range(len(messages))]
    for path, message in zip(paths, messages, strict=True):
        path.write_bytes(message)
    command = ["bogofilter", "--no-config-file", "-d", folder, "-e", mode, "-b"]
    listing = "".join(f"{path}\n" for path in paths)
    done = subprocess.run(command, input=listing, capture_output=True, text=True, check=True)
    return done.stdout.splitlines()
