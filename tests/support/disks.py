"""A small file system of the test's own, which can really be full."""

import os
import subprocess
import tempfile
from contextlib import contextmanager, suppress
from pathlib import Path

import pytest

AS_ROOT = [] if os.geteuid() == 0 else ["sudo", "--non-interactive"]


@contextmanager
def small_disk(megabytes):
    with tempfile.TemporaryDirectory() as folder:
        mount = ["mount", "-t", "tmpfs", "-o", f"size={megabytes}m", "tmpfs", folder]
        try:
            subprocess.run([*AS_ROOT, *mount], check=True, capture_output=True)
        except (OSError, subprocess.CalledProcessError):
            pytest.skip("This user may not mount a tmpfs.")
        try:
            yield Path(folder)
        finally:
            subprocess.run([*AS_ROOT, "umount", "--lazy", folder], check=True)


@contextmanager
def filled(disk):
    with (disk / "filler").open("wb", buffering=0) as file, suppress(OSError):
        while True:
            file.write(bytes(2**20))
    try:
        yield
    finally:
        (disk / "filler").unlink()
