"""Network namespaces joined by veth pairs. No traffic leaves them."""
import contextlib
import ctypes
import itertools
import os
import threading

from programs import eventually, run

CLONE_NEWNET = 0x40000000
EAL = ["--no-pci", "--no-huge", "-m", "256", "--no-shconf", "--no-telemetry"]
AF_PACKET = "--vdev=net_af_packet0,iface=s0"
AF_XDP = "--vdev=net_af_xdp0,iface=s0"
BOND = "--vdev=net_bonding0,mode=1,member=net_af_packet0"
_NUMBERS = itertools.count()


def _enter(handle):
    if ctypes.CDLL(None, use_errno=True).setns(handle.fileno(), CLONE_NEWNET) != 0:
        raise OSError(ctypes.get_errno(), "setns")


@contextlib.contextmanager
def inside(namespace):
    """Sockets and processes that this thread makes meanwhile belong to the namespace."""
    if namespace is None:
        yield
        return
    with open("/proc/thread-self/ns/net") as home, open(f"/run/netns/{namespace}") as away:
        _enter(away)
        try:
            yield
        finally:
            _enter(home)


class Network:
    def __init__(self, stack):
        self.stack = stack

    def namespace(self):
        name = f"snowgun-test-{os.getpid()}-{next(_NUMBERS)}"
        run("ip", "netns", "add", name)
        self.stack.callback(run, "ip", "netns", "delete", name)
        run("ip", "-n", name, "link", "set", "lo", "up")
        return name

    def pair(self, queues=1):
        """A server's namespace with a bare s0, and a client's with addresses on c0."""
        server, client = self.namespace(), self.namespace()
        sizes = ["numtxqueues", queues, "numrxqueues", queues]
        run("ip", "link", "add", "s0", "netns", server, *sizes, "type", "veth",
            "peer", "name", "c0", "netns", client, *sizes)
        run("ip", "-n", server, "link", "set", "s0", "addrgenmode", "none")
        run("ip", "-n", server, "link", "set", "s0", "up")
        run("ip", "-n", client, "address", "add", "198.18.0.2/24", "dev", "c0")
        run("ip", "-n", client, "address", "add", "fd00::2/64", "dev", "c0", "nodad")
        run("ip", "-n", client, "link", "set", "c0", "up")
        with inside(client):
            run("ethtool", "-K", "c0", "tx", "off")
        return server, client

    def shared_pair(self, queues=1):
        """The same, but the server's kernel has addresses on s0."""
        server, client = self.pair(queues)
        run("ip", "-n", server, "address", "add", "198.18.0.1/24", "dev", "s0")
        run("ip", "-n", server, "address", "add", "fd00::1/64", "dev", "s0", "nodad")
        return server, client


@contextlib.contextmanager
def transfer(link):
    """Sends to an echo over that TCP connection, and checks every byte. Gives a call that waits."""
    done, rounds = threading.Event(), []

    def carry():
        rounds.append(False)
        while not done.wait(0.001):
            sent = os.urandom(30000)
            link.sendall(sent)
            rounds.insert(0, echoed.read(len(sent)) == sent)
        rounds.pop()  # the connection has lasted

    def goes_on():
        wanted = len(rounds) + 20
        eventually(lambda: len(rounds) > wanted, link.gettimeout())
    thread = threading.Thread(target=carry)
    with link, link.makefile("rb") as echoed:
        thread.start()
        try:
            yield goes_on
        finally:
            done.set()
            thread.join()
    assert all(rounds)


def xdp_config(dataplane="", streams='[streams.default]\nworkers = "0-63"'):
    return f'[dataplane]\ndriver = "xdp"\n{dataplane}\n{streams}'


def dpdk_config(*eal, idle="sleep", dataplane="", streams='[streams.default]\nworkers = "0-63"'):
    return f'[dataplane]\ndriver = "dpdk"\nidle = "{idle}"\neal = {[*EAL, *eal]}\n{dataplane}\n' \
           f'{streams}'
