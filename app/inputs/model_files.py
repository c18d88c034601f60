"""An exported version, as a request's body."""

import zipfile
import zlib
from contextlib import suppress

from meanmap.app.inputs.body import Body
from meanmap.app.inputs.envelopes import check_json
from meanmap.app.settings import Limits
from meanmap.core.model.file import archive

_DAMAGE = (zipfile.BadZipFile, zlib.error, EOFError, KeyError, OSError, RuntimeError, ValueError)


def read(body: Body, limits: Limits) -> archive.ModelArtifact:
    """Return the version, unless it is damaged or its JSON is too large to parse."""
    # Loading names the damage.
    with suppress(*_DAMAGE), zipfile.ZipFile(body.rewound()) as zipped:
        for name in (archive.MODEL, archive.ORIGIN):
            with zipped.open(name) as part:
                check_json(part, zipped.getinfo(name).file_size, limits)
    return archive.load_untrusted(body.rewound().read(), limits.max_cache_bytes)
