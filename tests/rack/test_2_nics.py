"""Each NIC on VFIO, under the unit."""
import re
import sys
import time

import pytest

import wire
from lan import CLIENT_MAC, CLIENT_V4, CLIENT_V6
from programs import eventually, reference, run
from server import PORT, V4, V6, eal_for
from siphash import signed
from tap import Tap, udp_frame

EACH_NIC = pytest.mark.parametrize("nic", ["igb0", "virtio", "e1000e"])
CHECKSUMS = ["rx_checksums", "tx_checksums_ipv4", "tx_checksums_ipv6"]
VIRTUAL_FUNCTION = "0000:3e:10.0"


@pytest.fixture
def tap(stack, folder, rack):
    return Tap(stack, None, folder, "service")


def send(tap, server, source, destination, **fields):
    tap.socket.send(udp_frame([server.status()["port"]["mac"], CLIENT_MAC], source, destination,
                              PORT, wire.request(), **fields))


def expect_tags_kept(tap, server, ids, vlan):
    for source, destination in (CLIENT_V4, V4), (CLIENT_V6, V6):
        send(tap, server, source, destination, vlan=vlan)
    replies = f"vlan.id == {vlan} && udp.checksum.status == 1 && (ipv6 || ip.checksum.status == 1)"
    eventually(lambda: len(tap.read(replies)) == 2)
    for payload in tap.read(replies, "udp.payload"):
        ids.add_reply("default", wire.parse_reply(bytes.fromhex(payload)))


@EACH_NIC
def test_conforms_in_both_families(server, nic):
    server.bind(nic)
    server.serve(eal_for(nic))
    assert server.status()["port"]["spread"] == \
        {"igb0": "udp_ports", "virtio": "device", "e1000e": "none"}[nic]
    server.run("chronyc waitsync 60 0.0002 0 1")
    eventually(lambda: abs(server.status()["clock"]["offset_s"]) < 0.0002, 60)
    for address in (V4, f"[{V6}]"):
        result = run(sys.executable, reference("conformance.py"), f"{address}:{PORT}", status=None)
        assert result.returncode == 0, result.stdout


@pytest.mark.parametrize("nic, offloads", [("igb0", CHECKSUMS), ("virtio", ["vlan_filter"]),
                                           ("e1000e", CHECKSUMS[:2])])
def test_keeps_tags_and_gets_checksums_right(server, tap, ids, nic, offloads):
    server.bind(nic)
    server.serve(eal_for(nic), vlan=7)
    assert [each for each in server.status()["port"]["offloads"] if each != "fast_free"] == offloads
    expect_tags_kept(tap, server, ids, 7)
    if "vlan_filter" not in offloads:
        expect_tags_kept(tap, server, ids, 9)
    assert set(tap.read("arp.isgratuitous", "vlan.id")) == {"7"}

    for host in (V4, V6):
        for size in range(1, 33):
            for reply in wire.Peer(host, PORT).exchange(*(wire.request() for _ in range(size))):
                ids.add_reply("default", reply)
    untagged = "!vlan && udp.checksum.status == 1 && (ipv6 || ip.checksum.status == 1)"
    assert len(tap.read(untagged)) == len(tap.read("!vlan && udp")) == 64

    for source, destination, checksum in (CLIENT_V6, V6, 0), (CLIENT_V6, V6, 1), (CLIENT_V4, V4, 1):
        send(tap, server, source, destination, checksum=checksum)
    eventually(lambda: sum(core["drops"]["checksum"] for core in server.status()["cores"]) == 3)


@EACH_NIC
def test_answers_only_signed_requests(rack, server, ids, folder, nic):
    key = folder / "key"
    rack.snowgun("keygen", "--out", key)
    server.run(f"echo {key.read_text().strip()} | install -o snowgun -m 600 /dev/stdin /etc/key")
    server.bind(nic)
    server.serve(eal_for(nic), key_files=["/etc/key"], cores=[2])
    for host in (V4, V6):
        link, request = wire.Peer(host, PORT).socket, wire.request(9)
        link.send(wire.request())
        link.send(signed(request, key))
        reply = link.recv(2048)
        assert reply == signed(reply[:32], key) and reply[8:16] == request[8:16]
        ids.add_reply("default", wire.parse_reply(reply[:32]))
    taken = rack.snowgun("get", "--server", V4, "--key-file", key, "-n", 5000).stdout.split()
    ids.add("default", taken)
    assert len(taken) == 5000 and server.status()["cores"][0]["drops"]["trailer"] == 2


def test_warns_of_a_core_that_can_get_no_traffic(server, ids):
    log = server.watch_log()
    server.bind("e1000e")
    server.serve(eal_for("e1000e"))
    for _ in range(30):
        ids.take()
    assert [lane["ids"] for lane in server.status()["streams"][0]["cores"]] == [150, 0]
    assert "has no RSS on UDP" in log()
    assert re.search(r"warning +port 0000:3d:00.0 has no RSS", server.read("snowgun status"))


def test_a_link_that_comes_up_late_pages_nobody(server, machine, undo, ids):
    log = server.watch_log()
    server.configure()
    server.stop()
    undo(machine.set_cable, "igb0", True)
    machine.set_cable("igb0", False)
    server.restart()
    time.sleep(3)  # how late the link is
    assert server.get("/readyz") == (503, "the link is down\n")
    machine.set_cable("igb0", True)
    server.wait_until_ready()
    assert ids.take() > 0 and "is firing" not in log()


def test_a_virtual_function_gets_its_vlan_or_says_that_it_did_not(server, machine, undo, tap, ids):
    """It cannot be told of a reset: QEMU raises no mailbox interrupt on the vector DPDK uses."""
    parent, device = machine.interface("spare"), "/sys/bus/pci/devices/" + VIRTUAL_FUNCTION
    functions = f"/sys/class/net/{parent}/device/sriov_"
    undo(server.run, f"echo 0 >{functions}numvfs; ip link set {parent} down")
    undo(server.stop)
    server.open_to_the_service(VIRTUAL_FUNCTION)
    server.run(f"""echo 0 >{functions}drivers_autoprobe; echo 1 >{functions}numvfs
        ip link set {parent} up vf 0 mac 52:54:00:00:01:00
        echo vfio-pci >{device}/driver_override; echo 1 >{functions}drivers_autoprobe
        echo {VIRTUAL_FUNCTION} >/sys/bus/pci/drivers_probe; udevadm settle""")
    server.serve(["--in-memory", "-a", VIRTUAL_FUNCTION], cores=[2], vlan=7)
    assert server.status()["port"]["driver"] == "net_e1000_igb_vf"
    expect_tags_kept(tap, server, ids, 7)

    server.stop()
    server.run(f"ip link set {parent} down")  # now nobody answers what it asks for
    server.restart()
    assert "refused to add dataplane.vlan" in server.status()["port"]["warnings"][0]
