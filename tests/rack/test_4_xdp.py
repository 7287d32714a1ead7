"""The xdp driver under the unit, on interfaces through which the host has traffic of its own."""
import re
import socket
import sys
import time
import tomllib

import pytest

import manual
import wire
from lan import CLIENT_MAC, CLIENT_V4, CLIENT_V6
from machine import MEMBERS
from network import transfer
from programs import eventually, reference, run
from server import OFFICE_ADDRESS, PORT, V4, V6
from tap import Tap, udp_frame
from traffic import Traffic

ECHO_PORT = 7
RIGHTS = 1 << 12 | 1 << 13 | 1 << 14 | 1 << 39  # NET_ADMIN, NET_RAW, IPC_LOCK and BPF


@pytest.fixture(autouse=True)
def kernel_host(server, undo):
    """It has no drop-in, and runs an echo over TCP."""
    undo(server.use_drop_in, "vfio.conf")
    undo(server.run, "systemctl stop snowgund echo")
    server.stop()
    server.use_drop_in(None)
    server.run(f"systemd-run --unit echo systemd-socket-activate -l {ECHO_PORT} --inetd -a cat")


@pytest.fixture
def wire_up(server, machine, undo, request):
    """Gives the host's kernel the address of the service, on a NIC, a bridge or such a bond."""
    def on(kind, tag=None):
        nics = {"igb0": ["igb0"], "virtio": ["virtio"], "bridge": ["igb0"]}.get(kind, MEMBERS)
        undo(server.bind, *nics)
        server.unbind(*nics)
        names = [machine.interface(nic) for nic in nics]
        for nic, name in zip(nics, names):
            undo(machine.set_cable, nic, True)
            server.run(f"ip link set {name} down")
        top = names[0]
        if kind not in nics:
            if kind == "802.3ad":
                request.getfixturevalue("switch")
            top = "shared"
            undo(server.run, "ip link del shared")
            server.run("ip link add shared type "
                       + (kind if kind == "bridge" else f"bond mode {kind} miimon 100")
                       + "".join(f"; ip link set {name} master shared; ip link set {name} up"
                                 for name in names))
        server.run(f"ip link set {top} up")
        if tag:
            server.run(f"ip link add tagged link {top} up type vlan id {tag}")
            top = "tagged"
        server.run(f"ip address add {V4}/24 dev {top}; ip address add {V6}/64 dev {top} nodad")
        undo(server.stop)
        server.lan.forget_neighbours()
        return dict(zip(nics, names))
    return on


def configure(server, cores):
    server.use_drop_in("xdp.conf")
    server.edit_dataplane({"driver": "xdp", "listen": [V4, V6], "cores": cores,
                           "allow": ["0.0.0.0/0", "::/0"]})


def serve(server, cores):
    configure(server, cores)
    assert server.doctor(0) == []
    server.restart()
    server.wait_until_ready()
    eventually(lambda: {*links(server)} <= {"up", "standby"}, 60)


def links(server):
    return [nic["link"] for nic in server.status()["xdp"]["nics"]]


def connect_to_echo(address):
    def attempt():
        try:
            return socket.create_connection((address, ECHO_PORT), 120)
        except OSError:
            return None
    return eventually(attempt, 60)


def attached(server):
    return len(re.findall(r"prog/xdp", server.read("ip link")))


def expect_no_loss(server, ids, hosts=(V4, V6), during=lambda: None):
    """And that every request comes by XDP."""
    for host in hosts:
        with Traffic(ids, host) as traffic:
            traffic.wait_until_served()
            since, before = time.monotonic(), server.status()["xdp"]
            during()
            traffic.wait_for_requests(4 * Traffic.FLOWS)
        assert traffic.failures(since) == []
        eventually(lambda: server.status()["xdp"]["datagrams"] - before["datagrams"]
                   >= 4 * Traffic.FLOWS)
        assert server.status()["xdp"]["fallback_datagrams"] == before["fallback_datagrams"]


def test_the_guide_on_the_interface_of_the_default_route_and_etcd(server, ids):
    setup, install, restart = manual.sections("xdp.md")["Setting up"]
    assert manual.page("xdp.md").count("```sh") == 3
    with transfer(connect_to_echo(OFFICE_ADDRESS)) as goes_on:
        server.run(setup + install + setup + install)
        table = tomllib.loads(server.read("cat snowgun-xdp/dataplane.toml"))["dataplane"]
        server.edit_dataplane(table, keeping=["allow"])
        for _ in range(2):
            assert re.search(r"(?m)^xdp +\w+, mode copy, link up", server.read(restart))
            goes_on()
        expect_no_loss(server, ids, [OFFICE_ADDRESS])
    process = server.read(f"cat /proc/{server.unit('MainPID')}/status")
    assert re.search(r"Uid:\t(\d+)", process)[1] == server.read("id -u snowgun") != "0"
    assert f"CapEff:\t{RIGHTS:016x}" in process
    assert server.doctor(0) == [] and not server.alerts()

    server.use_drop_in(None)
    [(problem, fix)] = server.doctor(1)
    assert "lacks the drop-in xdp.conf" in problem
    server.run(fix)
    assert server.doctor(0) == []


@pytest.mark.parametrize("kind", ["virtio", "igb0", "active-backup", "802.3ad"])
def test_it_shares_the_link_through_a_reload_a_pulled_cable_and_a_kill(server, machine, wire_up,
                                                                       ids, kind):
    """With one core, so each NIC has more queues than there are cores."""
    nics = wire_up(kind)
    healthy = ["standby", "up"] if kind == "active-backup" else ["up"] * len(nics)
    with transfer(connect_to_echo(V4)) as goes_on:
        serve(server, [2])
        eventually(lambda: sorted(links(server)) == healthy, 60)
        report = server.status()["xdp"]
        assert [(nic["name"], nic["mode"], nic["queues"] > 1) for nic in report["nics"]] == \
            [(name, "copy", True) for name in nics.values()]
        assert report["warnings"] == [] and attached(server) == len(nics)
        goes_on()
        log = server.watch_log()
        expect_no_loss(server, ids, during=lambda: server.run("systemctl reload snowgund"))
        assert "Reloaded" in log()

        for number, nic in enumerate(nics):
            cable = [nic, f"switch{number}"] if kind == "802.3ad" else [nic]
            for end in cable:
                machine.set_cable(end, False)
            eventually(lambda: links(server)[number] == "down", 60)
            if len(nics) > 1:
                expect_no_loss(server, ids, [V4])
                goes_on()
            for end in cable:
                machine.set_cable(end, True)
            # LACP takes a member back only some seconds after its link.
            eventually(lambda: sorted(links(server)) == healthy, 60)
            goes_on()
        expect_no_loss(server, ids)

        server.run("systemctl kill --signal KILL snowgund; systemctl stop snowgund")
        assert attached(server) == 0
        goes_on()
        server.restart()
        server.wait_until_ready()
        expect_no_loss(server, ids, [V4])
        goes_on()


@pytest.mark.parametrize("kind", ["virtio", "igb0"])
def test_two_cores_conform_in_both_families(server, wire_up, ids, kind):
    wire_up(kind)
    if kind == "igb0":
        configure(server, [2, 3])
        [fix] = [fix for problem, fix in server.doctor(0, "warn") if "addresses alone" in problem]
        server.run(fix)
    serve(server, [2, 3])
    assert server.status()["xdp"]["warnings"] == []
    expect_no_loss(server, ids)
    assert all(lane["ids"] > 0 for lane in server.status()["streams"][0]["cores"])
    server.run("chronyc waitsync 60 0.0002 0 1")
    eventually(lambda: abs(server.status()["clock"]["offset_s"]) < 0.0002, 60)
    for address in (V4, f"[{V6}]"):
        result = run(sys.executable, reference("conformance.py"), f"{address}:{PORT}", status=None)
        assert result.returncode == 0, result.stdout


def test_a_failover_by_hand_leaves_the_switch_on_the_active_member(server, wire_up, ids):
    """The old member keeps its link, so a late reply on it could mislead the switch."""
    names = list(wire_up("active-backup").values())
    serve(server, [2])
    with transfer(connect_to_echo(V4)) as goes_on, Traffic(ids) as traffic:
        for _ in range(2):
            traffic.wait_until_served()
            backup = links(server).index("standby")
            server.run(f"ip link set shared type bond active_slave {names[backup]}")
            eventually(lambda: links(server)[backup] == "up")
            goes_on()
            expect_no_loss(server, ids, [V4])


@pytest.mark.parametrize("kind", ["virtio", "igb0", "active-backup", "bridge"])
def test_on_a_vlan_replies_keep_their_tag(server, wire_up, stack, folder, ids, kind):
    wire_up(kind, tag=7)
    serve(server, [2])
    assert server.status()["xdp"]["warnings"] == []
    tap, mac = Tap(stack, None, folder, "service"), server.read("cat /sys/class/net/tagged/address")
    for source, destination in (CLIENT_V4, V4), (CLIENT_V6, V6):
        tap.socket.send(udp_frame([mac, CLIENT_MAC], source, destination, PORT, wire.request(),
                                  vlan=7))
    replies = f"vlan.id == 7 && eth.src == {mac} && udp.checksum.status == 1 && !icmp && !icmpv6"
    eventually(lambda: len(tap.read(replies)) == 2)
    for payload in tap.read(replies, "udp.payload"):
        ids.add_reply("default", wire.parse_reply(bytes.fromhex(payload)))
    eventually(lambda: server.status()["xdp"]["datagrams"] == 2)
    assert server.status()["xdp"]["fallback_datagrams"] == 0
