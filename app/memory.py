"""How much memory a process of the service may count on."""

import ctypes
import os
import resource
from contextlib import suppress
from functools import cache
from pathlib import Path

import psutil

CONTAINER_LIMITS = ("/sys/fs/cgroup/memory.max", "/sys/fs/cgroup/memory/memory.limit_in_bytes")
M_ARENA_MAX = -8  # from glibc's malloc.h


@cache
def usable_memory() -> int:
    """Return the least of the machine's memory, its container's, and what `ulimit` allows."""
    limits = [resource.getrlimit(kind)[0] for kind in (resource.RLIMIT_AS, resource.RLIMIT_DATA)]
    for path in CONTAINER_LIMITS:
        with suppress(OSError, ValueError):  # no container, or the word "max"
            limits.append(int(Path(path).read_text()))
    return min([psutil.virtual_memory().total, *(limit for limit in limits if limit > 0)])


def limit_malloc_arenas() -> None:
    """Keep glibc, here and in child processes, from reserving 64 MB for each thread."""
    count = os.environ.setdefault("MALLOC_ARENA_MAX", "2")
    with suppress(AttributeError):  # another C library
        ctypes.CDLL(None).mallopt(M_ARENA_MAX, int(count))


def limit_growth(size: int) -> None:
    """Have allocations fail once this process has grown by `size` bytes. Only Linux enforces it."""
    if used := getattr(psutil.Process().memory_info(), "data", 0):
        with suppress(ValueError):  # the operator's own limit is lower
            _, hard = resource.getrlimit(resource.RLIMIT_DATA)
            resource.setrlimit(resource.RLIMIT_DATA, (used + size, hard))
