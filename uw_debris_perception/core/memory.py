"""Tunes the C allocator for a process that keeps allocating and freeing frame-sized buffers."""

import ctypes
from contextlib import suppress

# From glibc's malloc.h.
_TRIM_THRESHOLD = -1
_MMAP_THRESHOLD = -3


def configure_allocator(megabytes: int) -> None:
    """Retain `megabytes` of freed memory. Otherwise the kernel reclaims it, and each page of the next frame faults."""
    with suppress(AttributeError):  # Not glibc.
        mallopt = ctypes.CDLL(None).mallopt
        mallopt(_MMAP_THRESHOLD, 32 << 20)  # glibc's maximum.
        mallopt(_TRIM_THRESHOLD, megabytes << 20)
