"""An exported version, as a request's body."""

import zipfile
import zlib
from contextlib import suppress

from meanmap.app.inputs.body import Body
from meanmap.app.inputs.envelopes import check_json
from meanmap.app.settings import Limits
from meanmap.core.fitted import model_format

_DAMAGE = (zipfile.BadZipFile, zlib.error, EOFError, KeyError, OSError, RuntimeError, ValueError)


def read(body: Body, limits: Limits) -> model_format.Saved:
    """Return the version, unless it is damaged or its JSON is too large to parse."""
    # Loading names the damage.
    with suppress(*_DAMAGE), zipfile.ZipFile(body.rewound()) as archive:
        for name in (model_format.MODEL, model_format.ORIGIN):
            with archive.open(name) as part:
                check_json(part, archive.getinfo(name).file_size, limits)
    return model_format.load_untrusted(body.rewound().read(), limits.max_cache_bytes)
