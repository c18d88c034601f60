"""Images, alone, in an archive or in JSON. An image stays the bytes that it was."""

import io
from collections.abc import Iterable, Iterator
from typing import IO

import numpy as np

from meanmap.app.inputs import envelopes
from meanmap.app.inputs.formats import archives
from meanmap.app.inputs.reading import Reading, in_parts
from meanmap.core.data import images
from meanmap.core.data.cells import Column
from meanmap.core.data.table import FILE_NAME, IMAGE, Table
from meanmap.core.errors import InputError


def read_one(file: IO[bytes], reading: Reading) -> Iterator[Table]:
    reading.check_image(file.seek(0, io.SEEK_END), "The image")
    file.seek(0)
    return _tables([(None, file.read())], reading)


def read_archive(file: IO[bytes], reading: Reading) -> Iterator[Table]:
    return _tables(archives.images_in(file, reading), reading)


def from_base64(texts: object, reading: Reading) -> Iterator[Table]:
    if not isinstance(texts, list):
        raise InputError("invalid_image", "`images` must be a list of files in base64.")
    if not texts:
        raise InputError("no_rows", "There are no rows. Send at least one.")
    reading.check_rows(len(texts))
    return from_bytes(envelopes.from_base64(texts, "Image", "invalid_image"), reading)


def from_bytes(files: Iterable[bytes], reading: Reading) -> Iterator[Table]:
    return _tables(((None, data) for data in files), reading)


def _tables(files: Iterable[tuple[str | None, bytes]], reading: Reading) -> Iterator[Table]:
    # A prediction is about to decode them anyway, but stops at the first that is damaged.
    is_decoded_later = reading.purpose == "prediction" and not reading.keeps_going
    check = images.check_header if is_decoded_later else images.decode
    count = 0
    for part in in_parts(files, lambda file: len(file[1])):
        for number, (name, data) in enumerate(part, count + 1):
            reading.check_image(len(data), subject := images.called(name, number))
            try:
                check(data, subject, reading.limits.max_image_pixels)
            except InputError as error:
                if error.code == "missing_extra":
                    raise
                reading.reject(number, error)
        names, contents = zip(*part, strict=True)
        columns: dict[str, Column] = {IMAGE: contents}
        if reading.keeps_file_names:
            columns[FILE_NAME] = names
        yield Table(columns, len(part), "image", lines=np.arange(len(part)) + count + 1)
        count += len(part)
