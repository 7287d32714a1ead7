"""Stops one thread of a daemon, as a debugger would."""
import contextlib
import ctypes
import os


@contextlib.contextmanager
def frozen_thread(daemon, name):
    [thread] = [number for number, each in daemon.threads().items() if each == name]
    ptrace, seize, interrupt, detach = ctypes.CDLL(None).ptrace, 0x4206, 0x4207, 17
    assert ptrace(seize, thread, None, None) == ptrace(interrupt, thread, None, None) == 0
    os.waitpid(thread, 0x40000000)  # __WALL
    try:
        yield
    finally:
        ptrace(detach, thread, None, None)
