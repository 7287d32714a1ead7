"""What a DPDK port says of itself, and what the daemon does when it fails or will not start."""
import os
import re
import time

import pytest

from network import AF_PACKET, AF_XDP, BOND, EAL, dpdk_config, inside
from programs import BUILD, eventually, run, snowgun, spawn

KERNEL_DRIVERS = pytest.mark.parametrize("device", [AF_PACKET, AF_XDP], ids=["af_packet", "af_xdp"])


def ip_link(namespace, words):
    run("ip", "-n", namespace, "link", *words.split())


def expect_exit(daemon, words):
    assert daemon.process.wait(20) == 1 and words in daemon.log()
    daemon.process = None


@pytest.fixture
def failing(link, folder):
    """A daemon, and a way to have its NIC's driver raise an event."""
    def started(*eal):
        daemon = link[0](*eal)
        daemon.env.update(LD_PRELOAD=str(BUILD / "tests/libfailing_nic.so"),
                          NIC_EVENT=str(folder / "event"))
        return daemon.start(), (folder / "event").write_text
    return started


def test_the_link_shows_in_readiness_and_in_an_alert(stack, make, folder):
    memif = f"--vdev=net_memif0,socket={folder}/memif,socket-abstract=no,role="
    daemon = make(dpdk_config(memif + "server"), host="198.18.0.1").start("/healthz")
    assert daemon.get("/readyz") == (503, "the link is down\n")
    peer = spawn(stack, BUILD / "snowgun-bench", "--server", daemon.address, "--rate", 100,
                 "--duration", "1s", f"--eal={' '.join(EAL)} {memif}client")
    assert not daemon.wait().alerts()
    assert peer.wait(30) == 0
    eventually(lambda: daemon.alerts() == {"SnowgunLinkDown"})


@KERNEL_DRIVERS
@pytest.mark.parametrize("end", ["s0", "c0"])
def test_a_kernel_interface_without_a_carrier_is_down(link, device, end):
    daemon = link[0](device).start()
    namespace = daemon.namespace if end == "s0" else daemon.client_namespace
    ip_link(namespace, f"set {end} down")
    eventually(lambda: daemon.alerts() == {"SnowgunLinkDown"})
    assert daemon.get("/readyz") == (503, "the link is down\n")
    ip_link(namespace, f"set {end} up")
    assert not daemon.wait().alerts()


def test_warns_of_an_interface_with_queues_that_no_core_reads_and_the_fix_works(network, make):
    server, client = network.pair(queues=3)
    daemon = make(dpdk_config(AF_XDP, dataplane='listen = "198.18.0.1"'), host="198.18.0.1",
                  namespace=server, client_namespace=client).start()
    [warning] = daemon.status()["port"]["warnings"]
    assert "reads 1 of its interface's 3 queues" in warning and daemon.logs(warning)
    daemon.stop()
    advice = re.search(r"warn +interface s0: receives on 3 .*\n +fix: (.*)",
                       daemon.operate("doctor").stdout)
    with inside(server):
        run("sh", "-c", advice[1])
    assert "receives on" not in daemon.operate("doctor").stdout
    run("ip", "netns", "exec", client, "ethtool", "-L", "c0", "tx", 1)
    assert daemon.start().status()["port"]["warnings"] == []


@KERNEL_DRIVERS
def test_ends_when_its_interface_is_deleted_and_says_so_at_the_next_start(link, device):
    daemon = link[0](device).start()
    ip_link(daemon.namespace, "delete s0")
    expect_exit(daemon, "has been removed")
    assert "there is no interface s0" in daemon.refusal(1)


def test_a_link_that_never_comes_up_pages_only_after_half_a_minute(link):
    daemon = link[0](AF_PACKET)
    ip_link(daemon.client_namespace, "set c0 down")
    # The kernel may take a second to pass that on.
    eventually(lambda: "NO-CARRIER" in run("ip", "-n", daemon.namespace, "link").stdout)
    started = time.monotonic()
    daemon.start("/healthz")
    eventually(lambda: daemon.alerts() == {"SnowgunLinkDown"}, 60, every=1)
    assert time.monotonic() - started > 30


@pytest.mark.parametrize("eal", [[AF_PACKET], [AF_PACKET, BOND]], ids=["port", "member"])
@pytest.mark.parametrize("event, words", [
    ("reset", "has been reset"), ("removal", "has been removed"),
    ("not_recovered", "has failed to recover")])
def test_ends_when_its_nic_is_lost_and_serves_when_started_again(failing, eal, event, words):
    daemon, raise_event = failing(*eal)
    before = daemon.take()
    raise_event(event)
    expect_exit(daemon, "net_af_packet0 " + words)
    ip_link(daemon.namespace, "set s0 up")
    assert daemon.start().take() > before


def test_is_not_ready_while_its_nic_recovers_and_announces_itself_after(failing, link):
    daemon, raise_event = failing(AF_PACKET)
    eventually(lambda: len(link[1].read("arp.isgratuitous")) == 3)
    raise_event("recovering")
    eventually(lambda: daemon.get("/readyz") == (503, "the link is recovering from an error\n"))
    assert daemon.alerts() == {"SnowgunLinkDown"}
    raise_event("recovered")
    assert daemon.wait().take() > 0
    eventually(lambda: len(link[1].read("arp.isgratuitous")) == 6)


def test_an_lacp_bond_without_a_partner_is_not_ready_and_does_not_announce_itself(link):
    made, tap = link
    daemon = made(AF_PACKET, BOND.replace("mode=1", "mode=4")).start("/healthz")
    eventually(lambda: len(tap.read("lacp")) >= 2)
    assert daemon.get("/readyz") == (503, "the link has no LACP partner\n")
    assert tap.read("arp") == []


def test_status_shows_the_port_and_a_dead_member(link):
    daemon = link[0](AF_PACKET, "--vdev=net_af_packet1,iface=s1", BOND + ",member=net_af_packet1")
    for words in ("add s1 up type veth peer name c1", "set c1 up"):
        ip_link(daemon.namespace, words)
    daemon.start()
    eventually(lambda: daemon.status()["port"]["members"][1]["link"] == "standby")
    ip_link(daemon.namespace, "set c1 down")
    eventually(lambda: daemon.alerts() == {"SnowgunBondMemberDown"})
    with inside(daemon.namespace):
        shown = re.sub(" +", " ", snowgun("status", "--admin", daemon.admin).stdout)
    assert all(line in shown for line in (
        "state ready\n", "port net_bonding0, net_bonding, link up, MAC ", "queues 1\n",
        "offloads none\n", "bond active-backup\n",
        "member net_af_packet0, net_af_packet, link up\n",
        "member net_af_packet1, net_af_packet, link down\n"))
    assert 'snowgun_nic_member_up{member="net_af_packet1"} 0' in daemon.get("/metrics")[1]


def test_a_bond_starts_without_a_member_and_ends_to_take_it_when_it_comes(link):
    daemon = link[0](AF_PACKET, "--vdev=net_af_packet1,iface=s1", BOND + ",member=net_af_packet1")
    assert [each["link"] for each in daemon.start().status()["port"]["members"]] == ["up", "absent"]
    assert daemon.take() > 0
    ip_link(daemon.namespace, "add s1 type veth peer name c1")
    expect_exit(daemon, "net_af_packet1 can now join the bond")


def test_a_bond_takes_a_member_that_came_just_after_dpdk_looked(stack, link, folder):
    daemon = link[0](AF_PACKET, "--vdev=net_af_packet1,iface=s1", BOND + ",member=net_af_packet1")
    os.mkfifo(folder / "pause")
    daemon.env.update(LD_PRELOAD=str(BUILD / "tests/libfailing_nic.so"),
                      AFTER_PROBE=str(folder / "pause"))
    spawn(stack, "sh", "-c", 'exec 3>"$0"; ip -n "$1" link add s1 type veth peer name c1',
          folder / "pause", daemon.namespace)
    assert "net_af_packet1 can now join the bond" in daemon.refusal(1)


def test_a_bond_awaits_a_member_that_went_just_before_dpdk_looked(stack, link, folder):
    daemon = link[0](AF_PACKET, "--vdev=net_af_packet1,iface=s1", BOND + ",member=net_af_packet1")
    ip_link(daemon.namespace, "add s1 type veth peer name c1")
    os.mkfifo(folder / "pause")
    daemon.env.update(LD_PRELOAD=str(BUILD / "tests/libfailing_nic.so"),
                      BEFORE_PROBE=str(folder / "pause"))
    spawn(stack, "sh", "-c", 'exec 3>"$0"; ip -n "$1" link delete s1',
          folder / "pause", daemon.namespace)
    assert daemon.start().status()["port"]["members"][1]["link"] == "absent"
    ip_link(daemon.namespace, "add s1 type veth peer name c1")
    expect_exit(daemon, "net_af_packet1 can now join the bond")


@pytest.mark.parametrize("eal, status, words", [
    ([], 2, "DPDK found no port"),
    (["-a", "ffff:ff:1f.7"], 1, "NIC ffff:ff:1f.7: there is no such device"),
    (["--vdev=net_af_packet0,iface=late", "--vdev=crypto_null0"], 1, "there is no interface late"),
    (["-a", "ffff:ff:1f.4", "--vdev=net_bonding0,mode=4,member=ffff:ff:1f.4_1"], 1,
     "NIC ffff:ff:1f.4: there is no such device"),
    ([AF_PACKET, "--vdev=net_null0"], 2, "found 2 ports"),
    ([AF_PACKET, BOND + ",member=net_af_packet9"], 2, 'member "net_af_packet9" is not named'),
    ([AF_PACKET, BOND + ",primary=net_af_packet9"], 2, 'primary "net_af_packet9" is not named'),
    ([AF_PACKET, BOND, BOND.replace("bonding0", "bonding1")], 2, "names 2 bonds"),
    ([AF_PACKET, "--vdev=net_bonding0,mode=1"], 2, "the bond has no member"),
    ([AF_PACKET, BOND.replace("mode=1", "mode=lacp")], 2, "needs one mode"),
    ([AF_PACKET, BOND + ",miimon=100"], 2, "DPDK refused the bond's arguments"),
    ([AF_PACKET, "--vdev=net_null0", BOND + ",primary=net_null0"], 2, "not among its members"),
    ([AF_XDP, BOND.replace("af_packet", "af_xdp")], 2, "cannot change its MAC"),
], ids=lambda value: value[:16] if isinstance(value, str) else "")
def test_only_what_can_never_work_is_a_wrong_configuration(link, eal, status, words):
    """systemd tries again after any other failure."""
    assert words in link[0](*eal).refusal(status)


@pytest.mark.parametrize("eal, words", [
    (["--vdev=net_af_packet0"], 'has no "iface="'),
    ([AF_PACKET, BOND + ",member=net_af_packet0"], "twice")])
def test_settings_that_can_work_nowhere_are_not_tried_again(link, eal, words):
    assert words in link[0](*eal).refusal(2)


def test_a_nic_on_uio_that_lacks_its_rights_is_no_wrong_configuration(link, folder):
    """Recent DPDK reports that as it does a wrong argument, which stands in for it here."""
    nic = folder / "devices/ffff:ff:1f.7"
    nic.mkdir(parents=True)
    (nic / "driver").symlink_to("uio_pci_generic")
    daemon = link[0]("-a", nic.name, "--iova-mode=neither")
    daemon.wrapper = ["unshare", "--mount", "sh", "-ec",
                      'mount --bind "$0" /sys/bus/pci/devices; exec "$@"', nic.parent]
    assert "DPDK refused its arguments" in daemon.refusal(2)
    daemon.wrapper += ["setpriv", "--inh-caps=-all", "--bounding-set=-all"]
    assert "examples/no_iommu.conf" in daemon.refusal(1)


@KERNEL_DRIVERS
def test_names_the_drop_in_that_a_kernel_interface_needs(link, device):
    daemon = link[0](device)
    daemon.wrapper = ["setpriv", "--inh-caps=-all", "--bounding-set=-all"]
    assert re.search(r"net_(af_\w+)0: .* may not open its socket.*examples/\1.conf",
                     daemon.refusal(1))
