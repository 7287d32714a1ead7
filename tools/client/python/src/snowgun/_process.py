"""What can befall a process: a fork, the restoring of a snapshot, and a signal."""
import itertools
import mmap
import os
import sys
import threading
import time
from typing import Callable, TypeVar

from ._types import Error

T = TypeVar("T")

_MADV_WIPEONFORK = 18
# A shorter sleep fits in what `snowgun advance` waits beyond the default max_age.
_LEAST_JUMP = 0.1
_MOST_TRIES = 4


class Lock:
    """A signal handler may interrupt its holder. It then gets an error, and no deadlock."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._inside: set[int] = set()

    def is_held_here(self) -> bool:
        return threading.get_ident() in self._inside

    def run(self, work: Callable[..., T], *arguments: object) -> T:
        # As a context manager it could be left locked, by a handler that raises.
        thread = threading.get_ident()
        if thread in self._inside:
            raise Error("unavailable", "a signal handler has interrupted a call of this client")
        try:
            self._inside.add(thread)
            with self._lock:
                return work(*arguments)
        finally:
            self._inside.discard(thread)


class _MarkByPid:
    """Where there is no page that a fork wipes. It costs a call to the system."""

    _pid = _value = 0

    def __getitem__(self, _: int) -> int:
        return self._value if self._pid == os.getpid() else 0

    def __setitem__(self, _: int, value: int) -> None:
        self._value, self._pid = value, os.getpid()


# MARK[0] is this process's generation. It is 0 in a child that has not asked for one yet.
MARK: memoryview | _MarkByPid = _MarkByPid()
if sys.platform == "linux":
    _page = mmap.mmap(-1, mmap.PAGESIZE, flags=mmap.MAP_PRIVATE)
    MARK = memoryview(_page).cast("Q")
_generations = itertools.count(1)
_locks: dict[int, Lock] = {}

if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=lambda: MARK.__setitem__(0, 0))


def watch_for_forks() -> None:
    """Servers such as uWSGI fork from C, where Python's hooks do not run. Linux wipes the mark."""
    if sys.platform == "linux":
        try:
            _page.madvise(_MADV_WIPEONFORK)
        except OSError as error:
            raise OSError(
                error.errno,
                "ids cannot be kept from a forked child without MADV_WIPEONFORK; "
                "use Linux 4.14 or later, or take ids through the gateway",
            ) from error


def own_lock() -> Lock:
    """A lock that no thread of the parent can have held."""
    return _locks.setdefault(os.getpid(), Lock())


def generation() -> int:
    """Call it under own_lock()."""
    if MARK[0] == 0:
        MARK[0] = next(_generations)
    return MARK[0]


def wall_offset() -> float:
    """How far the wall clock is from the monotonic one.

    That jumps when a machine wakes, or a snapshot is restored. Held ids may then be of any age, and
    another copy of the process may hold them too.
    """
    for _ in range(_MOST_TRIES):
        before = time.monotonic()
        offset = time.time() - before
        # A thread that is paused between the two readings must not take that for a jump.
        if time.monotonic() - before < _LEAST_JUMP / 4:
            break
    return offset


def is_jump(offset: float, later_offset: float) -> bool:
    return abs(later_offset - offset) > _LEAST_JUMP
