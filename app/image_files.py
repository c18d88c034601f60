"""Which files in a folder or an archive are images. The server and the client judge alike."""

import re
from pathlib import PurePosixPath

from meanmap.app import media_types

SIGNATURES = {
    media_types.JPEG: rb"\xff\xd8\xff",
    media_types.PNG: rb"\x89PNG",
    media_types.WEBP: rb"(?s)RIFF.{4}WEBP",
    media_types.GIF: rb"GIF8[79]a",
}
SIGNATURE_BYTES = 12

# Also those that cannot be read. They are refused, since a bag's proportions count them.
_SUFFIX = re.compile(
    r"\.(jpe?g|jpe|jfif|png|webp|gif|hei[cf]|avif|jxl|jp2|tiff?|bmp)", re.IGNORECASE
)
_SYSTEM = {"__macosx", "@eadir", "$recycle.bin", "thumbs.db", "ehthumbs.db", "desktop.ini"}


def is_hidden(path: str) -> bool:
    """Return whether a relative path is, or lies in, a hidden file or an operating system's own."""
    parts = set(re.split(r"[/\\]", path.lower())) - {".", ".."}
    return any(part.startswith(".") or part in _SYSTEM for part in parts)


def is_image(path: str, start: bytes) -> bool:
    """Return whether a file's name or its first bytes say that it is an image."""
    return bool(_SUFFIX.fullmatch(PurePosixPath(path).suffix) or media_type_of(start))


def media_type_of(start: bytes) -> str | None:
    return next((form for form, sign in SIGNATURES.items() if re.match(sign, start)), None)
