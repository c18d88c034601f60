"""Arrays on disk, in a file that has no name and so goes with its process, however that ends."""

import mmap
import weakref
from collections.abc import Callable
from functools import partial
from tempfile import TemporaryFile, gettempdir
from threading import Lock
from typing import IO

import numpy as np

from meanmap.core.errors import InputError
from meanmap.core.executors.executor import Arrays

ALIGNMENT = 64

Layout = dict[str, tuple[int, str, tuple[int, ...]]]  # each array's offset, type and shape


class Scratch:
    def __init__(self, max_bytes: float = np.inf) -> None:
        self._max_bytes, self._lock = max_bytes, Lock()
        self._file: IO[bytes] | None = None  # until there is something to write

    def write(self, arrays: Arrays) -> Callable[[], Arrays]:
        """Store the arrays, and return the function that reads them."""
        layout: Layout = {}
        try:
            with self._lock:
                file = self._opened()
                for name, array in arrays.items():
                    layout[name] = file.tell(), array.dtype.str, array.shape
                    if file.tell() + array.nbytes > self._max_bytes:
                        raise _too_large(f"over {self._max_bytes:,} bytes", "MAX_SCRATCH_BYTES")
                    file.write(np.ascontiguousarray(array).reshape(-1).view(np.uint8).data)
                    file.write(bytes(ALIGNMENT - file.tell() % ALIGNMENT))
                file.flush()
                return partial(self._read, layout, file.tell())
        except OSError as error:
            raise _too_large(f"more than {gettempdir()} could take ({error.strerror})") from None

    def _opened(self) -> IO[bytes]:
        if self._file is None:
            self._file = TemporaryFile()  # noqa: SIM115
            weakref.finalize(self, self._file.raw.close)
        return self._file

    def _read(self, layout: Layout, end: int) -> Arrays:
        """Return views of the file, which count as memory only for as long as they are held."""
        first = min(offset for offset, _, _ in layout.values())
        first -= first % mmap.ALLOCATIONGRANULARITY
        view = mmap.mmap(
            self._opened().fileno(), end - first, access=mmap.ACCESS_READ, offset=first
        )
        return {
            name: np.ndarray(shape, dtype, view, offset - first)
            for name, (offset, dtype, shape) in layout.items()
        }


def _too_large(needed: str, setting: str = "") -> InputError:
    advice = f"raise MEANMAP_{setting}" if setting else "set TMPDIR to a folder with more room"
    detail = f"The fit's scratch file needed {needed}. Use fewer rows or columns, or {advice}."
    return InputError("out_of_disk", detail)
