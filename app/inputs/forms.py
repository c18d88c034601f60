"""multipart/form-data: named files and fields."""

from contextlib import ExitStack
from dataclasses import dataclass, field
from pathlib import PurePosixPath

from python_multipart import parse_form
from python_multipart.multipart import Field, File

from meanmap.app import media_types
from meanmap.app.inputs.body import READERS, Body
from meanmap.core.errors import InputError, quoted

MOST_PARTS = 1000


@dataclass
class Form:
    files: dict[str, Body] = field(default_factory=dict)
    fields: dict[str, list[str]] = field(default_factory=dict)


def read(body: Body, limit: int, files: ExitStack) -> Form:
    """Its files are unpacked, and last as long as `files`."""
    parts: list[Field | File] = []

    def keep(part: Field | File) -> None:
        if isinstance(part, File):
            files.callback(part.close)
        parts.append(part)
        if len(parts) > MOST_PARTS:
            raise ValueError

    form = Form()
    try:
        parse_form(
            {"Content-Type": body.content_type.encode("latin-1")}, body.rewound(), keep, keep
        )
        for part in parts:
            name = (part.field_name or b"").decode()
            if isinstance(part, Field):
                form.fields.setdefault(name, []).append((part.value or b"").decode())
            elif form.files.setdefault(name, sent := _body(part)) is not sent:
                raise InputError("invalid_request", f"The file {quoted(name)} appears twice.")
    except InputError:
        raise
    except ValueError:
        raise InputError("invalid_request", "The body is not valid multipart/form-data.") from None
    for name, sent in form.files.items():
        form.files[name] = sent.unpacked(limit, files) if sent.is_packed else sent
    return form


def _body(part: File) -> Body:
    """Browsers and curl seldom know a table's type, so its name comes next, and then CSV."""
    body = Body(part.file_object, part.size, part.content_type or "")
    if body.media_type in READERS or body.is_json:
        return body
    name = (part.file_name or b"").decode(errors="replace").lower().removesuffix(".gz")
    media_type = media_types.BY_SUFFIX.get(PurePosixPath(name).suffix, media_types.CSV)
    return Body(
        body.file,
        body.size,
        f"{media_type}; charset={body.charset}" if body.charset else media_type,
    )
