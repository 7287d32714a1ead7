"""Running programs, and waiting for things."""
import contextlib
import itertools
import os
import pathlib
import signal
import socket
import subprocess
import time
import urllib.error
import urllib.request

import pytest

ROOT = pathlib.Path(__file__).resolve().parents[3]
BUILDS = ROOT / "build"  # it also holds the sanitized builds, the clients and earlier releases
BUILD = ROOT / os.environ.get("SNOWGUN_BUILD", BUILDS)

# Below the kernel's own choices, and apart from those of the other pytest workers.
_WORKER = int(os.environ.get("PYTEST_XDIST_WORKER", "gw0")[2:])
_PORTS = itertools.count(10000 + _WORKER * 2000 + os.getpid() % 10 * 100)
_FLAGS = pathlib.Path("/proc/cpuinfo").read_text().split()
# The widths of vector code that this processor can run.
VECTORS = ["portable", *(name for name, flag in [("avx2", "avx2"), ("avx512", "avx512f")]
                         if flag in _FLAGS)]


def free_port():
    for port in _PORTS:
        with socket.socket() as tcp, socket.socket(type=socket.SOCK_DGRAM) as udp:
            try:
                tcp.bind(("127.0.0.1", port))
                udp.bind(("127.0.0.1", port))
                return port
            except OSError:
                continue


def run(*command, status=0, timeout=60, env=None, **options):
    """Runs to the end, and expects that exit status, unless it is None."""
    options.setdefault("text", not isinstance(options.get("input"), bytes))
    result = subprocess.run([str(word) for word in command], capture_output=True, timeout=timeout,
                            env={**os.environ, **(env or {})}, **options)
    assert status in (None, result.returncode), (command, result.stdout[-3000:],
                                                 result.stderr[-3000:])
    return result


def snowgun(*arguments, **options):
    return run(BUILD / "snowgun", *arguments, **options)


def make_key(path, number=1):
    snowgun("keygen", "--number", number, "--out", path)
    return path


def spawn(stack, *command, **options):
    """Starts a program that ends when the test does."""
    options.setdefault("stdout", subprocess.DEVNULL)
    options.setdefault("stderr", subprocess.DEVNULL)
    process = stack.enter_context(subprocess.Popen([str(word) for word in command], **options))
    stack.callback(process.kill)
    return process


def has_running_thread(process):
    try:
        return any(each.read_text().rpartition(") ")[2][0] not in "TtZ"
                   for each in pathlib.Path(f"/proc/{process.pid}/task").glob("*/stat"))
    except OSError:  # one has just ended
        return True


@contextlib.contextmanager
def frozen(process):
    process.send_signal(signal.SIGSTOP)
    try:
        # Only one thread gets the signal. The others run on until that one is scheduled.
        limit = time.monotonic() + 1
        while has_running_thread(process) and time.monotonic() < limit:
            time.sleep(0.001)
        yield
    finally:
        process.send_signal(signal.SIGCONT)


def kill_members(processes, members):
    """Kills these, or else all, and takes them out of `processes`."""
    for member in members or list(processes):
        process = processes.pop(member)
        process.kill()
        process.wait()


def eventually(condition, seconds=20, every=0.02):
    deadline = time.monotonic() + seconds
    while not (result := condition()):
        assert time.monotonic() < deadline, f"still false after {seconds} s"
        time.sleep(every)
    return result


def fetch(url, **options):
    """The status and the body; the status is 0 if nothing answers."""
    opener = urllib.request.build_opener(urllib.request.ProxyHandler({}))
    try:
        with opener.open(urllib.request.Request(url, **options), timeout=10) as response:
            return response.status, response.read().decode()
    except urllib.error.HTTPError as error:
        return error.code, error.read().decode()
    except OSError as error:
        return 0, str(error)


def require_clients():
    """The whole of tools/test.sh builds them, so there a test without them fails."""
    if BUILD != BUILDS and not (BUILDS / "clients/node/node_modules").exists():
        pytest.skip("needs the Go, Java, Python and JavaScript clients: run tests/clients/build.sh")


def reference(name):
    """A file of the reference material that may lie beside the repository."""
    path = ROOT.parent / "shared" / name
    if not path.exists():
        pytest.skip(f"the reference file {name} is not beside the repository")
    return path
