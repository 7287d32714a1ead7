"""Tells a forked child from its parent, at the cost of one read from memory."""
import contextlib
import itertools
import mmap
import os
import sys
import threading

_MADV_WIPEONFORK = 18


def _make_mark() -> memoryview:
    # Servers such as uWSGI fork from C, where Python's hooks do not run. Linux wipes this page.
    if sys.platform != "linux":
        return memoryview(bytearray(8)).cast("Q")
    page = mmap.mmap(-1, mmap.PAGESIZE, flags=mmap.MAP_PRIVATE)
    with contextlib.suppress(OSError):
        page.madvise(_MADV_WIPEONFORK)
    return memoryview(page).cast("Q")


# MARK[0] is this process's generation. It is 0 in a child that has not asked for one yet.
MARK = _make_mark()
_generations = itertools.count(1)
_locks: dict[int, threading.Lock] = {}

if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=lambda: MARK.__setitem__(0, 0))


def own_lock() -> threading.Lock:
    """A lock that no thread of the parent can have held."""
    return _locks.setdefault(os.getpid(), threading.Lock())


def generation() -> int:
    """Call it under own_lock()."""
    if MARK[0] == 0:
        MARK[0] = next(_generations)
    return MARK[0]
