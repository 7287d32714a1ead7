"""One rack for the whole run. Each test starts the daemon as it needs it, and tidies up."""
import contextlib
import pathlib
import shutil
import sys
import tempfile

import pytest

sys.path.insert(0, str(pathlib.Path(__file__).with_name("rig")))

from rack import CACHE, Rack  # noqa: E402


@pytest.fixture(scope="session")
def rack():
    with contextlib.ExitStack() as stack:
        folder = pathlib.Path(stack.enter_context(tempfile.TemporaryDirectory(prefix="snowgun-")))
        stack.callback(shutil.copytree, folder, CACHE / "logs", dirs_exist_ok=True,
                       ignore=lambda _, names: [each for each in names if ".log" not in each])
        made = Rack(stack, folder)
        made.deploy()
        yield made


@pytest.fixture
def server(rack):
    """If the test fails, pytest shows what the service logged."""
    log = rack.server.watch_log()
    yield rack.server
    print(log()[-8000:])


@pytest.fixture
def undo(server):
    with contextlib.ExitStack() as steps:
        yield steps.callback


@pytest.fixture
def machine(rack):
    return rack.machine


@pytest.fixture
def ids(rack):
    return rack.ids
