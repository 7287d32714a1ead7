"""The rack's two networks, in a namespace with no route out. The tests run inside it.

`office` joins the servers, their time source and the tests. `service` joins the tests to the NICs
that DPDK takes. Two more bridges are cables, for the NICs that a test plugs into them.
"""
import pathlib
import sys

from machine import NICS, has_queues
from network import Network, inside
from programs import run, spawn

TIME_SOURCE = "10.0.0.1"
CLIENT_V4, CLIENT_V6 = "10.1.0.1", "fd00:1::1"
CLIENT_MAC = "02:00:00:00:01:01"
PLAIN_WIRING = {"management": "office", "switch0": "cable0", "switch1": "cable1"}


def ip(*lines):
    run("ip", "-batch", "-", input="\n".join(lines) + "\n")


class Lan:
    def __init__(self, stack):
        self.stack, self.network = stack, Network(stack)
        self.namespace = self.network.namespace()
        stack.enter_context(inside(self.namespace))
        for bridge in ("office", "service", "cable0", "cable1"):
            ip(f"link add {bridge} type bridge mcast_snooping 0",
               f"link set {bridge} addrgenmode none")
        ip(f"link set service address {CLIENT_MAC}", "link set office address 02:00:00:00:00:01",
           f"address add {TIME_SOURCE}/24 dev office", f"address add {CLIENT_V4}/24 dev service",
           f"address add {CLIENT_V6}/64 dev service nodad",
           *(f"link set {bridge} up" for bridge in ("office", "service", "cable0", "cable1")))
        run("ethtool", "-K", "service", "tx", "off")
        for name in NICS:
            ip(f"tuntap add {name} mode tap" + " multi_queue" * has_queues(name),
               f"link set {name} addrgenmode none", f"link set {name} up")
            self.plug(name, PLAIN_WIRING.get(name, "service"))
        self.time_server = spawn(stack, sys.executable,
                                 pathlib.Path(__file__).with_name("time_server.py"), TIME_SOURCE)

    def plug(self, nic, bridge):
        ip(f"link set {nic} master {bridge}")
        if bridge.startswith("cable"):  # it passes LACP on, and learns nothing
            ip(f"link set {nic} type bridge_slave group_fwd_mask 4 learning off")

    def forget_neighbours(self):
        ip("neighbour flush dev service")

    def add_host(self, address):
        """Returns a namespace with that address in the office."""
        host, port = self.network.namespace(), "host" + address.rsplit(".", 1)[1]
        ip(f"link add {port} master office up type veth peer name eth0 netns {host}")
        with inside(host):
            ip(f"address add {address}/24 dev eth0", "link set eth0 up")
            run("ethtool", "-K", "eth0", "tx", "off")
        return host
