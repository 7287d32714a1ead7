"""A DPDK port as a neighbour on the link, with tshark reading its frames."""
import contextlib
import os
import socket
import struct
import time

import pytest

import wire
from network import EAL, dpdk_config, inside
from programs import BUILD, eventually, run, spawn

AF_PACKET = "--vdev=net_af_packet0,iface=s0"
AF_XDP = "--vdev=net_af_xdp0,iface=s0"
BOND = "--vdev=net_bonding0,mode=1,member=net_af_packet0"


class Tap:
    """Sends frames from the client's end, and keeps those that arrive there."""

    def __init__(self, stack, namespace, folder):
        with inside(namespace):
            self.socket = stack.enter_context(socket.socket(socket.AF_PACKET, socket.SOCK_RAW,
                                                            socket.htons(3)))
        self.socket.bind(("c0", 0))
        self.socket.setsockopt(263, 8, 1)  # PACKET_AUXDATA, since the kernel takes VLAN tags off
        self.socket.setblocking(False)
        self.path = folder / "frames.pcap"
        self.path.write_bytes(struct.pack("<IHH8xII", 0xA1B2C3D4, 2, 4, 65535, 1))

    def read(self, display_filter, *fields):
        with self.path.open("ab") as capture, contextlib.suppress(BlockingIOError):
            while True:
                frame, [(_, _, extra)], _, address = self.socket.recvmsg(2048, 64)
                if address[2] != socket.PACKET_OUTGOING:
                    tag = struct.unpack("<16xH2x", extra)[0]
                    frame = frame[:12] + struct.pack(">HH", 0x8100, tag) * (tag > 0) + frame[12:]
                    capture.write(struct.pack("<8xII", len(frame), len(frame)) + frame)
        return run("tshark", "-nr", self.path, "-oip.check_checksum:TRUE",
                   "-oudp.check_checksum:TRUE", "-Y", display_filter, "-Tfields",
                   *(f"-e{each}" for each in fields or ["frame.number"])).stdout.split()


@pytest.fixture
def link(network, stack, folder, make):
    server, client = network.pair()

    def made(*eal, **settings):
        return make(dpdk_config(*eal, **settings), host="198.18.0.1", namespace=server,
                    listen=["198.18.0.1", "[fd00::1]"], client_namespace=client)
    return made, Tap(stack, client, folder)


def test_tshark_finds_every_kind_of_frame_well_formed(link):
    made, tap = link
    daemon = made(AF_PACKET).start()
    for address in ("198.18.0.1", "fd00::1"):
        daemon.peer(host=address).take()
        with inside(daemon.client_namespace):
            run("ping", "-c1", "-W5", "-s301", address)
    kinds = ["arp.isgratuitous", "arp.opcode == 2", "icmp.type == 0", "icmpv6.type == 129",
             "icmpv6.nd.na.flag.s == 0 && ipv6.dst == ff02::1", "icmpv6.nd.na.flag.s == 1",
             "ip.checksum.status == 1 && udp.checksum.status == 1",
             "ipv6 && udp.checksum.status == 1"]
    assert [kind for kind in kinds if not tap.read(kind)] == []
    assert tap.read("_ws.malformed || _ws.expert.severity >= warning") == []


def test_keeps_a_vlan_tag_and_announces_itself_on_its_vlan(link):
    made, tap = link
    daemon = made(AF_PACKET, dataplane="vlan = 7").start()
    addresses = socket.inet_aton("198.18.0.2") + socket.inet_aton("198.18.0.1")
    ip = struct.pack(">HHIBB", 0x4500, 60, 0, 64, 17)
    checksum = 0xFFFF - sum(struct.unpack(">9H", ip + addresses)) % 0xFFFF
    tap.socket.send(bytes.fromhex(daemon.status()["port"]["mac"].replace(":", "") + "020000000002"
                                  "81000009" "0800") + ip + struct.pack(">H", checksum) + addresses
                    + struct.pack(">4H", 40000, daemon.port, 40, 0) + wire.request())
    assert eventually(lambda: tap.read("udp.checksum.status == 1", "vlan.id", "eth.dst")) == \
        ["9", "02:00:00:00:00:02"]
    assert set(tap.read("arp.isgratuitous || icmpv6.type == 136", "vlan.id")) == {"7"}


@pytest.mark.parametrize("key", ["member", "slave"])
def test_serves_through_a_bond_however_its_members_are_named(link, key):
    daemon = link[0](AF_PACKET, f"--vdev=net_bonding0,mode=1,{key}=net_af_packet0").start()
    assert daemon.status()["port"]["driver"] == "net_bonding" and daemon.take() > 0


def test_an_idle_lacp_bond_keeps_sending_its_own_frames(link):
    made, tap = link
    made(AF_PACKET, "--vdev=net_bonding0,mode=4,member=net_af_packet0").start("/healthz")
    eventually(lambda: len(tap.read("lacp")) >= 2)


@pytest.mark.parametrize("change", ["set s0 down", "delete s0"])
@pytest.mark.parametrize("device", [AF_PACKET, AF_XDP], ids=["af_packet", "af_xdp"])
def test_a_core_sleeps_while_its_interface_is_down_or_gone(link, device, change):
    """Until it is cleared, an AF_PACKET socket's error ends every wait at once."""
    daemon = link[0](device).start()
    run("ip", "-n", daemon.namespace, "link", *change.split())
    assert 5 < daemon.sleeps_per_second() < 50


def test_one_queues_frames_do_not_wake_another_queues_core(link):
    cpus = sorted(os.sched_getaffinity(0))[:2]
    daemon = link[0](AF_PACKET + ",qpairs=2", dataplane=f"cores = {cpus}").start()
    peer = daemon.peer()

    def ask_on_one_flow():
        for _ in range(3000):
            peer.take()
            time.sleep(0.0003)
    assert daemon.sleeps_per_second(ask_on_one_flow) < 400  # naps of 4 ms make 250


@pytest.mark.parametrize("idle", ["sleep", "spin"])
@pytest.mark.parametrize("eal", [[AF_PACKET], [AF_PACKET, BOND], [AF_XDP]],
                         ids=["af_packet", "bond", "af_xdp"])
def test_answers_the_first_request_after_its_interface_was_down(link, eal, idle):
    """The client knows the MAC, so that no ARP reply can push a held frame out."""
    daemon = link[0](*eal, idle=idle).start()
    peer = daemon.peer()
    time.sleep(1)  # nor can an announcement
    run("ip", "-n", daemon.namespace, "link", "set", "s0", "down")
    time.sleep(1)
    run("ip", "-n", daemon.namespace, "link", "set", "s0", "up")
    for namespace, name in (daemon.namespace, "s0"), (daemon.client_namespace, "c0"):
        eventually(lambda: "state UP" in run("ip", "-n", namespace, "link", "show", name).stdout)
    run("ip", "-n", daemon.client_namespace, "neighbour", "replace", daemon.host, "dev", "c0",
        "lladdr", daemon.status()["port"]["mac"])
    assert peer.ask().status == "ok"


def test_the_link_shows_in_readiness_and_in_an_alert(stack, make, folder):
    memif = f"--vdev=net_memif0,socket={folder}/memif,socket-abstract=no,role="
    daemon = make(dpdk_config(memif + "server"), host="198.18.0.1").start("/healthz")
    assert daemon.get("/readyz") == (503, "the link is down\n")
    peer = spawn(stack, BUILD / "snowgun-bench", "--server", daemon.address, "--rate", 100,
                 "--duration", "1s", f"--eal={' '.join(EAL)} {memif}client")
    assert not daemon.wait().alerts()
    assert peer.wait(30) == 0
    eventually(lambda: daemon.alerts() == {"SnowgunLinkDown"})


@pytest.mark.parametrize("family", ["-4", "-6"])
def test_refuses_the_interface_of_the_default_route(link, family):
    daemon = link[0](AF_PACKET)
    run("ip", "-n", daemon.namespace, family, "route", "add", "default", "dev", "s0")
    assert "default route" in daemon.refusal(2)
