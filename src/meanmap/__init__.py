"""Learn a classifier from bags of rows and their label proportions.

The names exported here are the whole public Python interface.
"""

from importlib import import_module
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from meanmap.app.client.errors import ServiceError
    from meanmap.app.client.routes import AsyncClient, Client
    from meanmap.core.errors import InputError
    from meanmap.core.estimator.classifier import MeanMapClassifier
    from meanmap.core.evidence.coupons import coupon_proportions

__all__ = [
    "AsyncClient",
    "Client",
    "InputError",
    "MeanMapClassifier",
    "ServiceError",
    "coupon_proportions",
]

# Imported on first use, so that the client and the command line start without the numerics.
_HOMES = {
    "AsyncClient": "meanmap.app.client.routes",
    "Client": "meanmap.app.client.routes",
    "InputError": "meanmap.core.errors",
    "MeanMapClassifier": "meanmap.core.estimator.classifier",
    "ServiceError": "meanmap.app.client.errors",
    "coupon_proportions": "meanmap.core.evidence.coupons",
}


def __getattr__(name: str) -> object:
    if name not in _HOMES:
        raise AttributeError(f"module 'meanmap' has no attribute {name!r}")
    return getattr(import_module(_HOMES[name]), name)
