"""Programs from the system that some tests drive."""

import os
import shutil

import pytest


def required(name, package=None):
    path = shutil.which(name, path=os.environ["PATH"] + ":/usr/sbin")
    return path or pytest.skip(f"{name} is not installed. On Debian, install {package or name}.")
