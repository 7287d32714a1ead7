"""One rack for the whole run. Each test starts the daemon as it needs it, and tidies up."""
import contextlib
import pathlib
import shutil
import sys
import tempfile

import pytest

sys.path.insert(0, str(pathlib.Path(__file__).with_name("rig")))

from machine import MEMBERS  # noqa: E402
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


@pytest.fixture
def switch(rack, server, machine, undo):
    """Its 802.3ad bond is cabled to the members, and bridged to the clients."""
    ports = [machine.interface(name) for name in ("switch0", "switch1", "uplink")]
    for number, nic in enumerate(MEMBERS):
        rack.lan.plug(nic, f"cable{number}")
        undo(rack.lan.plug, nic, "service")
        undo(machine.set_cable, f"switch{number}", True)
    undo(server.run, f"ip link del switch; ip link del channel; ip link set {ports[2]} down")
    server.run(f"""ip link add channel type bond mode 802.3ad miimon 100 xmit_hash_policy layer3+4
        ip link set {ports[0]} master channel; ip link set {ports[1]} master channel
        ip link add switch type bridge mcast_snooping 0
        for name in channel switch {ports[2]}; do ip link set $name addrgenmode none; done
        ip link set channel master switch up; ip link set {ports[2]} master switch up
        ip link set switch arp off up""")
