"""A DPDK port as a neighbour on the link, with tshark reading its frames."""
import os
import time

import pytest

import wire
from network import AF_PACKET, AF_XDP, BOND, inside
from programs import eventually, run
from tap import udp_frame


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
    tap.socket.send(udp_frame([daemon.status()["port"]["mac"], "02:00:00:00:00:02"], "198.18.0.2",
                              daemon.host, daemon.port, wire.request(), vlan=9, checksum=0))
    assert eventually(lambda: tap.read("udp.checksum.status == 1", "vlan.id", "eth.dst")) == \
        ["9", "02:00:00:00:00:02"]
    assert set(tap.read("arp.isgratuitous || icmpv6.type == 136", "vlan.id")) == {"7"}


@pytest.mark.parametrize("key", ["member", "slave"])
def test_serves_through_a_bond_however_its_members_are_named(link, key):
    daemon = link[0](AF_PACKET, f"--vdev=net_bonding0,mode=1,{key}=net_af_packet0").start()
    assert daemon.status()["port"]["driver"] == "net_bonding" and daemon.take() > 0


def test_a_bond_can_be_named_in_two_words_and_before_its_member(link):
    assert link[0](*BOND.split("=", 1), AF_PACKET).start().take() > 0


def test_a_port_that_another_driver_owns_is_not_counted(link):
    daemon = link[0]("--vdev=net_failsafe0,dev(net_af_packet0,iface=s0)").start()
    assert daemon.status()["port"]["driver"] == "net_failsafe"


def test_an_idle_lacp_bond_keeps_sending_its_own_frames(link):
    made, tap = link
    made(AF_PACKET, "--vdev=net_bonding0,mode=4,member=net_af_packet0").start("/healthz")
    eventually(lambda: len(tap.read("lacp")) >= 2)


@pytest.mark.parametrize("device", [AF_PACKET, AF_XDP], ids=["af_packet", "af_xdp"])
def test_a_core_sleeps_while_its_interface_is_down(link, device):
    """Until it is cleared, an AF_PACKET socket's error ends every wait at once."""
    daemon = link[0](device).start()
    run("ip", "-n", daemon.namespace, "link", "set", "s0", "down")
    assert 0.5 < daemon.sleeps_per_clock_sample() < 5


def test_one_queues_frames_do_not_wake_another_queues_core(link):
    cpus = sorted(os.sched_getaffinity(0))[:2]
    daemon = link[0](AF_PACKET + ",qpairs=2", dataplane=f"cores = {cpus}").start()
    peer = daemon.peer()

    def ask_on_one_flow():
        for _ in range(300):
            peer.take()
            time.sleep(0.0003)  # the pace, which lets a core fall asleep between them
    assert daemon.sleeps_per_clock_sample(ask_on_one_flow) < 40  # naps of 4 ms make 25


@pytest.mark.parametrize("idle", ["sleep", "spin"])
@pytest.mark.parametrize("eal", [[AF_PACKET], [AF_PACKET, BOND], [AF_XDP]],
                         ids=["af_packet", "bond", "af_xdp"])
def test_answers_the_first_request_after_its_interface_was_down(link, eal, idle):
    """The client knows the MAC, so that no ARP reply can push a held frame out."""
    daemon = link[0](*eal, idle=idle).start()
    peer = daemon.peer()
    eventually(lambda: len(link[1].read("arp.isgratuitous")) >= 3)  # nor can an announcement
    run("ip", "-n", daemon.namespace, "link", "set", "s0", "down")
    eventually(lambda: "SnowgunLinkDown" in daemon.alerts())
    run("ip", "-n", daemon.namespace, "link", "set", "s0", "up")
    for namespace, name in (daemon.namespace, "s0"), (daemon.client_namespace, "c0"):
        eventually(lambda: "state UP" in run("ip", "-n", namespace, "link", "show", name).stdout)
    run("ip", "-n", daemon.client_namespace, "neighbour", "replace", daemon.host, "dev", "c0",
        "lladdr", daemon.status()["port"]["mac"])
    assert peer.ask().status == "ok"


@pytest.mark.parametrize("family", ["-4", "-6"])
def test_refuses_the_interface_of_the_default_route(link, family):
    daemon = link[0](AF_PACKET)
    run("ip", "-n", daemon.namespace, family, "route", "add", "default", "dev", "s0")
    assert "default route" in daemon.refusal(2)
