"""Learn a classifier from bags of rows and their label proportions.

The names exported here are the whole public Python interface.
"""

from importlib import import_module
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from meanmap.core.errors import InputError
    from meanmap.core.estimator import MeanMapClassifier

__all__ = ["InputError", "MeanMapClassifier"]

# Imported on first use, so that the command line starts without the numerics.
_HOMES = {"InputError": "meanmap.core.errors", "MeanMapClassifier": "meanmap.core.estimator"}


def __getattr__(name: str) -> object:
    if name not in _HOMES:
        raise AttributeError(f"module 'meanmap' has no attribute {name!r}")
    return getattr(import_module(_HOMES[name]), name)
