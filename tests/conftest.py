"""Fixtures for every test. Whatever a test starts or makes is gone when it ends."""
import contextlib
import functools
import os
import pathlib
import tempfile

import pytest

from daemon import Daemon
from etcd import Etcd
from network import Network
from programs import BUILDS
from relay import Relay
from sanitizers import Build
from teams import Teams


def pytest_addoption(parser):
    parser.addoption("--no-skips", action="store_true", help="fail where a test would skip")


def lack(request, reason):
    (pytest.fail if request.config.getoption("--no-skips") else pytest.skip)(reason)


@pytest.fixture
def root(request):
    if os.geteuid() != 0:
        lack(request, "needs root")


@pytest.fixture
def build(request):
    """Plain, unless the test is marked. It outlasts every program, so it hears of leaks too."""
    with tempfile.TemporaryDirectory(prefix="snowgun-") as reports:
        chosen = Build(getattr(request, "param", "plain"), pathlib.Path(reports))
        yield chosen
        if text := chosen.take_reports():
            pytest.fail(text, pytrace=False)


@pytest.fixture
def stack(build):
    with contextlib.ExitStack() as cleanups:
        yield cleanups


@pytest.fixture
def folder(stack):
    """Unlike tmp_path, short enough for the path of a Unix socket."""
    return pathlib.Path(stack.enter_context(tempfile.TemporaryDirectory(prefix="snowgun-")))


@pytest.fixture
def make(stack, folder, build):
    """Makes a daemon with a directory of its own, without starting it."""
    def made(config="", **options):
        daemon = Daemon(pathlib.Path(tempfile.mkdtemp(dir=folder)), config, build, **options)
        stack.callback(daemon.close)
        return daemon
    return made


def maker_of(request, make, program):
    if not program.exists():
        lack(request, "needs an earlier release: run tests/release/build_released.sh")
    return functools.partial(make, program=program, init=False)


@pytest.fixture
def released(request, make):
    """Like `make`, for the first release's real daemon."""
    return maker_of(request, make, BUILDS / "released/snowgund")


@pytest.fixture
def previous(request, make):
    """The same for the last release's."""
    return maker_of(request, make, BUILDS / "previous/snowgund")


@pytest.fixture
def serve(make):
    return lambda config="", **options: make(config, **options).start()


@pytest.fixture
def pair(serve):
    """Two daemons with file stores, and workers apart."""
    return [serve(f'[streams.default]\nworkers = "{workers}"') for workers in ("64-127", "0-63")]


@pytest.fixture
def teams(folder):
    return Teams(folder)


@pytest.fixture
def network(root, stack):
    return Network(stack)


@pytest.fixture
def etcd(stack, folder):
    return Etcd(stack, folder).start()


@pytest.fixture
def other_etcd(stack, folder):
    (folder / "other").mkdir()
    return Etcd(stack, folder / "other").start()


@pytest.fixture
def relay(stack, etcd):
    return Relay(stack, etcd.urls[0])
