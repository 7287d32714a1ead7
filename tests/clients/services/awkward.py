"""Takes ids where a Python library can hang: among green threads, and in a signal handler.

Its arguments are a server, a case, and the steps that come before that, in their order.
It prints the ids that it got, and "error" for each call that failed.
"""
import _thread
import importlib
import os
import signal
import sys
import time

DEADLINE = 2
server, case, *steps = sys.argv[1:]
for step in steps:
    if step == "gevent":
        importlib.import_module("gevent.monkey").patch_all()
    elif step == "eventlet":
        importlib.import_module("eventlet").monkey_patch()
    elif step == "import":
        snowgun = importlib.import_module("snowgun")
    elif step == "open":
        client = snowgun.Client(server, deadline=DEADLINE)
        client.next()


def show(value):
    os.write(1, f"{value}\n".encode())


def take(count, may_fail=()):
    """A block is more than is held, so each call waits."""
    for _ in range(count):
        began = time.monotonic()
        try:
            show(client.take_block(1000)[0])
        except may_fail:
            show("error")
        if time.monotonic() - began > DEADLINE / 2:
            show("slow")


def start(*arguments):
    """Gives a lock that is held until the thread ends."""
    def work():
        take(*arguments)
        running.release()
    running = _thread.allocate_lock()
    running.acquire()
    _thread.start_new_thread(work, ())
    time.sleep(0)
    return running


def threads():
    for running in [start(10) for _ in range(5)]:
        running.acquire()


def others_run():
    """For a server that is slow to answer."""
    running, turns = start(1), 0
    while running.locked():
        time.sleep(0.005)
        turns += 1
    assert turns > 5, turns


def forks(may_fail=()):
    for _ in range(5):
        # A green thread lives on in the child, with the call that it was making.
        waiting = start(1, may_fail) if may_fail else None
        child = os.fork()
        take(10)
        if waiting:
            waiting.acquire()
        if child == 0:
            time.sleep(0.05)
            os._exit(0)
        take(10)
        assert os.waitpid(child, 0)[1] == 0


def forks_during_a_call():
    forks(snowgun.Error)


def signals():
    handled = []

    def handle(*_):
        # Green libraries have errors of their own for a wait in their event loop.
        take(1, snowgun.Error if len(steps) == 2 else Exception)
        handled.append(True)
        if len(handled) < 200:
            signal.setitimer(signal.ITIMER_REAL, 0.001)
    signal.signal(signal.SIGALRM, handle)
    signal.setitimer(signal.ITIMER_REAL, 0.001)
    while len(handled) < 200:
        client.take(1)
        client.statistics()


globals()[case]()
client.close()
