"""Says what to install when an optional part of meanmap is needed and absent."""

from functools import cache
from importlib.util import find_spec

from meanmap.core.errors import InputError


@cache
def require_embeddings() -> None:
    """Raise an error unless the extra is installed. This imports none of it, which takes long."""
    if not all(map(find_spec, ("PIL", "torch", "transformers"))):
        detail = "Images and `embedding` need the extra meanmap[embeddings] to be installed."
        raise InputError("missing_extra", detail)


def require_dask() -> None:
    if not find_spec("distributed"):
        detail = "MEANMAP_DASK_SCHEDULER needs the extra meanmap[dask] to be installed."
        raise InputError("missing_extra", detail)
