"""A ZooKeeper, a small disk, systemd; and a daemon on each driver, for tests that all must pass."""
import pytest

from ensemble import Ensemble
from network import dpdk_config, xdp_config
from programs import run
from watchdog import Systemd


@pytest.fixture
def zookeeper(stack, folder):
    return Ensemble(stack, folder).start()


@pytest.fixture(params=["etcd", "zookeeper"])
def shared(request):
    return request.getfixturevalue(request.param)


@pytest.fixture
def systemd(stack, folder):
    return Systemd(stack, folder)


@pytest.fixture
def disk(root, stack, folder):
    disk = folder / "disk"
    disk.mkdir()
    run("mount", "-t", "tmpfs", "-o", "size=256k", "tmpfs", disk)
    stack.callback(run, "umount", disk)
    return disk


@pytest.fixture(params=["io_uring", "socket", "xdp", "af_xdp", "af_packet"])
def on_driver(request, build):
    """Starts a daemon on the driver, with further keys for [dataplane] and further streams."""
    def started(dataplane="", streams=""):
        streams += '\n[streams.default]\nworkers = "0-63"'
        if request.param in ("io_uring", "socket"):
            return request.getfixturevalue("serve")(
                f'[dataplane]\ndriver = "{request.param}"\n{dataplane}\n{streams}')
        network = request.getfixturevalue("network")
        if request.param == "xdp":
            (server, client), config = network.shared_pair(), xdp_config(dataplane, streams)
        else:
            server, client = network.pair()
            config = dpdk_config(f"--vdev=net_{request.param}0,iface=s0", dataplane=dataplane,
                                 streams=streams)
        return request.getfixturevalue("serve")(
            config, host="198.18.0.1", listen=["198.18.0.1", "[fd00::1]"], namespace=server,
            client_namespace=client)
    return started
