"""How much memory a process of the service may count on."""

import ctypes
import os
import resource
from contextlib import suppress
from functools import cache
from pathlib import Path

import psutil

CONTAINER_LIMITS = ("/sys/fs/cgroup/memory.max", "/sys/fs/cgroup/memory/memory.limit_in_bytes")
# By their environment variables: the number of each in glibc's malloc.h, and our default.
MALLOC_SETTINGS = {
    "MALLOC_ARENA_MAX": (-8, 2),  # each thread would reserve 64 MB, which `ulimit -v` counts
    # Or each batch's buffers are unmapped and faulted in again, which takes a third of its time.
    # These are the values to which glibc itself raises them, once it has freed a large block.
    "MALLOC_MMAP_THRESHOLD_": (-3, 32 * 2**20),
    "MALLOC_TRIM_THRESHOLD_": (-1, 64 * 2**20),
}


@cache
def usable_memory() -> int:
    """Return the least of the machine's memory, its container's, and what `ulimit` allows."""
    limits = [resource.getrlimit(kind)[0] for kind in (resource.RLIMIT_AS, resource.RLIMIT_DATA)]
    for path in CONTAINER_LIMITS:
        with suppress(OSError, ValueError):  # no container, or the word "max"
            limits.append(int(Path(path).read_text()))
    return min([psutil.virtual_memory().total, *(limit for limit in limits if limit > 0)])


def tune_malloc() -> None:
    """Set up glibc's allocator, here and in child processes. The environment's own values win."""
    for name, (parameter, default) in MALLOC_SETTINGS.items():
        if name not in os.environ:
            os.environ[name] = str(default)
            with suppress(AttributeError):  # another C library
                ctypes.CDLL(None).mallopt(parameter, default)


def limit_growth(size: int) -> None:
    """Have allocations fail once this process has grown by `size` bytes. Only Linux enforces it."""
    if used := getattr(psutil.Process().memory_info(), "data", 0):
        with suppress(ValueError):  # the operator's own limit is lower
            _, hard = resource.getrlimit(resource.RLIMIT_DATA)
            resource.setrlimit(resource.RLIMIT_DATA, (used + size, hard))
