"""How soon the command answers."""

import subprocess

import numpy as np

from benchmarks import running
from tests.support.processes import MEANMAP


def help_text(setup: running.Setup) -> None:
    command = [MEANMAP, "--help"]
    seconds = [running.timed(subprocess.check_output, command)[0] for _ in setup.seeds(5)]
    running.show("meanmap --help", [{"seconds": np.median(seconds)}], 2)
