"""Bonds of two igb ports. For LACP, the guest's own kernel plays the switch."""
import re
import time

import pytest

import manual
from machine import MEMBERS, NICS
from programs import eventually
from server import V4, V6, eal_for
from tap import Tap
from traffic import Traffic

[LACP] = [eal for eal in manual.eal_lines() if "mode=4" in eal[-1]]
ACTIVE_BACKUP = [*eal_for(*MEMBERS), "--vdev=net_bonding0,mode=1" + "".join(
    f",member={NICS[nic].address}" for nic in MEMBERS)]


@pytest.fixture(autouse=True)
def members(server, machine, undo):
    server.bind(*MEMBERS)
    for nic in MEMBERS:
        undo(machine.set_cable, nic, True)


def expect_no_loss(ids):
    for host in (V4, V6):
        with Traffic(ids, host) as traffic:
            traffic.wait_for_requests(6 * Traffic.FLOWS)
        assert traffic.failures() == []


def recovery_time(traffic, event, start, end):
    """To the last request that failed, plus the longest wait for a reply after that."""
    exchanges = [each for each in traffic.exchanges(start) if each.sent_at < end]
    failed = [each.sent_at for each in exchanges if each.status != "ok"]
    last = max(failed, default=start)
    seconds = last - start + max(each.waited for each in exchanges if each.sent_at > last)
    print(f"{event}: {len(failed)} of {len(exchanges)} failed; recovered within {seconds:.2f} s")
    return seconds


def expect_recovery(server, ids, number, set_cable, healthy):
    """From the loss of a member, and from its return."""
    with Traffic(ids) as traffic:
        traffic.wait_until_served()
        pulled_at = time.monotonic()
        set_cable(False)
        eventually(lambda: server.members()[number] == "down")
        traffic.wait_until_served()
        status = server.status()
        assert status["ready"] and server.members()[number] == "down"
        assert [(each["name"], each["severity"]) for each in status["alerts"]] == \
            [("SnowgunBondMemberDown", "warning")]
        assert f'nic_member_up{{member="{NICS[MEMBERS[number]].address}"}} 0' in \
            server.get("/metrics")[1]
        plugged_at = time.monotonic()
        set_cable(True)
        eventually(lambda: sorted(server.members()) == healthy and not server.alerts(), 40)
        traffic.wait_until_served()
    assert recovery_time(traffic, f"member {number} pulled", pulled_at, plugged_at) < 3
    assert recovery_time(traffic, f"member {number} back", plugged_at, time.monotonic()) < 3


def test_lacp_loses_nothing_and_outlives_either_link(server, machine, switch, ids):
    server.serve(LACP)
    eventually(lambda: server.members() == ["up", "up"])
    port = server.status()["port"]
    assert (port["speed_mbps"], port["spread"]) == (2000, "udp_ports")
    assert port["offloads"] == ["rx_checksums", "tx_checksums_ipv4", "tx_checksums_ipv6"]
    assert len(re.findall(r"member +0000:3b:00.\d, net_e1000_igb, link up at 1000 Mb/s",
                          server.read("snowgun status"))) == 2

    def sent_to_members():
        return [int(server.read(f"cat /sys/class/net/{name}/statistics/tx_packets"))
                for name in map(machine.interface, ("switch0", "switch1"))]
    before = sent_to_members()
    expect_no_loss(ids)
    assert all(now - then > 40 for now, then in zip(sent_to_members(), before))
    assert all(lane["ids"] > 0 for lane in server.status()["streams"][0]["cores"])

    for number, nic in enumerate(MEMBERS):
        def set_cable(plugged):
            machine.set_cable(nic, plugged)
            machine.set_cable(f"switch{number}", plugged)
        expect_recovery(server, ids, number, set_cable, ["up", "up"])


def test_lacp_is_not_ready_without_a_partner_and_announces_itself_once_it_has_one(
        server, switch, undo, stack, folder, ids):
    """With IPv4 alone, where only ARP needs multicast. Its core spins, as by default."""
    server.run("ip link set channel down")
    tap = Tap(stack, None, folder, "service")
    server.configure(LACP, listen=V4, cores=[2], idle="spin")
    undo(server.stop)
    server.restart()
    eventually(lambda: server.members() == ["no_partner"] * 2)
    assert not server.alerts()
    eventually(lambda: "SnowgunLinkDown" in server.alerts(), 40)
    assert server.get("/readyz") == (503, "the link has no LACP partner\n")
    server.run("ip link set channel up")
    server.wait_until_ready()
    eventually(lambda: tap.read(f"arp.isgratuitous && arp.src.proto_ipv4 == {V4}"))
    assert ids.take() > 0


@pytest.mark.parametrize("more", ["", ",primary=" + NICS["igb1"].address], ids=["plain", "primary"])
def test_active_backup_loses_nothing_and_outlives_either_link(rack, server, machine, ids, more):
    """The bridge does not see a cable pulled, so only an announcement tells it of a failover."""
    server.serve([*ACTIVE_BACKUP[:-1], ACTIVE_BACKUP[-1] + more])
    eventually(lambda: sorted(server.members()) == ["standby", "up"])
    expect_no_loss(ids)
    for _ in range(1 if more else 2):
        active = server.members().index("up")
        expect_recovery(server, ids, active, lambda up: machine.set_cable(MEMBERS[active], up),
                        ["standby", "up"])
        rack.lan.forget_neighbours()
        assert ids.take(V6) > 0


def test_a_bond_serves_without_a_card_and_takes_it_when_it_comes(server, ids):
    server.serve(ACTIVE_BACKUP)
    log = server.watch_log()
    with Traffic(ids) as traffic:
        server.unbind("igb1")
        eventually(lambda: server.members() == ["up", "absent"], 60)
        traffic.wait_until_served()
        server.bind("igb1")
        eventually(lambda: sorted(server.members()) == ["standby", "up"], 60)
        traffic.wait_until_served()
    assert "0000:3b:00.1 has been removed" in log() and "0000:3b:00.1 can now join" in log()
