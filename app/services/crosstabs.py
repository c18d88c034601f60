"""Finds the cross-tabulations that a version's fit estimated."""

from collections.abc import Sequence

from meanmap.app.services import versions
from meanmap.app.services.backend import Backend
from meanmap.core.model.crosstab import Crosstab, find_crosstab
from meanmap.core.model.file.archive import load_crosstabs


def get(backend: Backend, name: str, number: int, by: Sequence[str]) -> Crosstab:
    return find_crosstab(load_crosstabs(versions.export(backend, name, number)), by)
