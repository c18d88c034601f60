"""multipart/form-data: named files and fields."""

import shutil
from contextlib import ExitStack
from dataclasses import dataclass, field
from pathlib import PurePosixPath

from python_multipart import create_form_parser
from python_multipart.multipart import Field, File

from meanmap.app import media_types
from meanmap.app.inputs.body import READABLE, Body
from meanmap.core.errors import InputError, quoted

MAX_PARTS = 1000
MAX_FIELD_BYTES = 2**16


@dataclass
class Form:
    files: dict[str, Body] = field(default_factory=dict)
    fields: dict[str, list[str]] = field(default_factory=dict)


def read(body: Body, limit: int, files: ExitStack) -> Form:
    """Return the form. Its files are unpacked, and last as long as `files`."""
    parts: list[Field | File] = []

    def keep(part: Field | File) -> None:
        if isinstance(part, File):
            files.callback(part.close)
        parts.append(part)
        if len(parts) > MAX_PARTS:
            raise ValueError

    form = Form()
    try:
        headers = {"Content-Type": body.content_type.encode("latin-1")}
        parser = create_form_parser(headers, keep, keep, {"MAX_FIELD_SIZE": MAX_FIELD_BYTES})
        shutil.copyfileobj(body.rewound(), parser, 2**20)
        parser.finalize()
        for part in parts:
            name = (part.field_name or b"").decode()
            if isinstance(part, Field):
                form.fields.setdefault(name, []).append((part.value or b"").decode())
            elif form.files.setdefault(name, sent := _body(part)) is not sent:
                raise InputError("invalid_request", f"The file {quoted(name)} appears twice.")
    except InputError:
        raise
    except ValueError:
        detail = "The body is not valid multipart/form-data, or a file came as a plain field."
        raise InputError("invalid_request", detail) from None
    for name, sent in form.files.items():
        form.files[name] = sent.unpacked(limit, files) if sent.is_packed else sent
    return form


def _body(part: File) -> Body:
    """Browsers and curl seldom know a table's type, so its name comes next, and then CSV."""
    body = Body(part.file_object, part.size, part.content_type or "")
    if body.media_type in READABLE or body.is_json:
        return body
    name = (part.file_name or b"").decode(errors="replace").lower().removesuffix(".gz")
    media_type = media_types.BY_SUFFIX.get(PurePosixPath(name).suffix, media_types.CSV)
    return Body(
        body.file,
        body.size,
        f"{media_type}; charset={body.charset}" if body.charset else media_type,
    )
