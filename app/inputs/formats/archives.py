"""The images in a zip archive, in its order. Sizes are checked before any is unpacked."""

import zipfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import IO

from meanmap.app import image_files
from meanmap.app.inputs.reading import Reading
from meanmap.core.errors import InputError, listed, quoted

_ENCRYPTED, _UTF8_NAME = 0x1, 0x800  # flags
# Python unpacks the other methods without a bound, or not at all.
_METHODS = (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED)
_WORKBOOK = "xl/workbook.xml"
_DOCUMENTS = {"[Content_Types].xml", "mimetype"}  # whose own pictures are nobody's rows


def is_workbook(file: IO[bytes]) -> bool:
    with _opened(file) as archive:
        return _WORKBOOK in archive.namelist()


def images_in(file: IO[bytes], reading: Reading) -> Iterator[tuple[str, bytes]]:
    """Yield each image's name and bytes, and note the other files."""
    with _opened(file) as archive:
        entries = _images(archive, reading)
        reading.check_rows(len(entries))
        reading.check_bytes(sum(entry.file_size for entry in entries))
        for entry in entries:
            reading.check_image(entry.file_size, f"File {quoted(_name(entry))}")
        for entry in entries:
            yield _name(entry), _read(archive, entry, entry.file_size + 1)


def _images(archive: zipfile.ZipFile, reading: Reading) -> list[zipfile.ZipInfo]:
    if _DOCUMENTS.intersection(archive.namelist()):
        raise _invalid(
            "This is a document, and no archive of images. Save a table as .xlsx or CSV."
        )
    images, hidden, others = [], [], []
    for entry in archive.infolist():
        if (name := _name(entry)).endswith(("/", "\\")):
            continue
        if image_files.is_hidden(name):
            hidden.append(name)
        elif image_files.is_image(name, _read(archive, entry, image_files.SIGNATURE_BYTES)):
            images.append(entry)
        else:
            others.append(name)
    if not images:
        found = f", only {listed(others + hidden)}" if others or hidden else ""
        advice = "Send a table or a mailbox by itself, plain or gzipped."
        raise InputError("no_rows", f"The archive holds no images{found}. {advice}")
    for names, reason in ((others, "not images"), (hidden, "hidden or system files")):
        if names:
            reading.notes.add("skipped_files", f"Skipped as {reason}: {listed(names)}.")
    return images


def _name(entry: zipfile.ZipInfo) -> str:
    """Return the entry's name. macOS writes it in UTF-8 without saying so."""
    if not entry.flag_bits & _UTF8_NAME:
        with suppress(UnicodeError):
            return entry.filename.encode("cp437").decode()
    return entry.filename


def _read(archive: zipfile.ZipFile, entry: zipfile.ZipInfo, size: int) -> bytes:
    subject = f"File {quoted(_name(entry))}"
    if entry.flag_bits & _ENCRYPTED:
        raise _invalid(f"{subject} has a password. Make the archive again without one.")
    if entry.compress_type not in _METHODS:
        raise _invalid(
            f"{subject} is packed by a rare method. Make the archive again with Deflate."
        )
    with _unless_damaged(f"{subject} is damaged in the archive."), archive.open(entry) as stream:
        return stream.read(size)


def _opened(file: IO[bytes]) -> zipfile.ZipFile:
    with _unless_damaged("The body is not a whole zip archive."):
        return zipfile.ZipFile(file)


@contextmanager
def _unless_damaged(detail: str) -> Iterator[None]:
    try:
        yield
    except MemoryError:
        raise
    except Exception:  # a damaged archive can raise nearly anything
        raise _invalid(f"{detail} Make it again.") from None


def _invalid(detail: str) -> InputError:
    return InputError("invalid_archive", detail)
