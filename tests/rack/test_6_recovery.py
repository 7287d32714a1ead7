"""What befalls a server, under load. No test tells the daemon anything after the fault."""
import signal
import time

import pytest

from machine import NICS
from neighbours import ADDRESSES
from programs import eventually
from server import eal_for
from traffic import Traffic


@pytest.fixture
def traffic(server, ids):
    """The other servers are asked too, since they share the counter and the pool of workers."""
    server.serve()
    with Traffic(ids) as own, Traffic(ids, ADDRESSES["b"]):
        own.wait_until_served()
        yield own


def expect_later_ids(traffic, before):
    """Than all of those that had come by then."""
    values = traffic.values["default"]
    assert min(values[before:]) > max(values[:before])


def test_a_pulled_cable(server, machine, undo, traffic):
    undo(machine.set_cable, "igb0", True)
    machine.set_cable("igb0", False)
    eventually(lambda: server.alerts() == {"SnowgunLinkDown"}, 5)
    assert server.get("/readyz") == (503, "the link is down\n")
    machine.set_cable("igb0", True)
    traffic.wait_until_served(10)
    assert not server.alerts() and server.unit("NRestarts") == "0"


def test_a_frozen_poll_thread(server, traffic):
    log = server.watch_log()
    server.run(f"""cd /proc/{server.unit('MainPID')}/task
        thread=$(dirname $(grep -lx poll-1 */comm))
        cd /sys/fs/cgroup/system.slice/snowgund.service; mkdir ice; echo threaded >ice/cgroup.type
        echo $thread >ice/cgroup.threads; echo 1 >ice/cgroup.freeze""")
    eventually(lambda: server.get("/readyz") == (503, "core 1 has stalled\n"), 5)
    traffic.wait_until_served()
    assert "Watchdog timeout" in log() and server.unit("NRestarts") == "1"


def test_a_nic_that_is_bound_a_minute_late(server, ids):
    server.unbind("e1000e")
    server.configure(eal_for("e1000e"))
    server.run("systemctl restart snowgund", 1)
    time.sleep(60)  # how late it is: systemd must not give up meanwhile
    assert int(server.unit("NRestarts")) > 5
    server.bind("e1000e")
    server.wait_until_ready(30)
    server.lan.forget_neighbours()
    assert ids.take() > 0


def test_a_card_that_is_taken_out_and_put_back(server, machine, ids):
    nic = NICS["virtio"]
    server.bind("virtio")
    server.serve(eal_for("virtio"), cores=[2])
    log = server.watch_log()
    machine.monitor("device_del", id="virtio")
    eventually(lambda: f"{nic.address}: there is no such device" in log(), 60)
    assert f"{nic.address} has been removed" in log()
    machine.add_card("virtio")
    eventually(lambda: f"{nic.address}: bound to virtio-pci" in log(), 60)
    server.bind("virtio")
    server.wait_until_ready()
    assert ids.take() > 0


def test_a_reboot(server, machine, traffic):
    machine.reboot()
    before = len(traffic.values["default"])
    traffic.wait_until_served(180)
    expect_later_ids(traffic, before)
    stopping = server.read("journalctl -b -1 -o cat _PID=1 | grep -E '^Stop.*(etcd|snowgund)'")
    assert stopping.rindex("Stopped snowgund") < stopping.rindex("Stopping etcd")
    assert "is firing" not in server.read("journalctl -b -u snowgund -o cat")


def test_a_power_cut(server, machine, traffic):
    server.run("sync")  # the operator's files, not the daemon's: it writes on meanwhile
    renewals = server.status()["store"]["renewals"]
    eventually(lambda: server.status()["store"]["renewals"] > renewals + 1, 90, every=1)
    machine.cut_power()
    traffic.wait_for_requests(Traffic.FLOWS)  # for the last replies
    before = len(traffic.values["default"])
    machine.power_on()
    traffic.wait_until_served(180)
    expect_later_ids(traffic, before)


def test_a_boot_with_the_clock_an_hour_behind(rack, server, machine, undo, traffic):
    """Nothing waits for the right time, and the time source is away until the daemon is up."""
    undo(server.run, "systemctl enable chrony-wait")
    server.run("systemctl disable chrony-wait; sync")
    machine.cut_power()
    undo(rack.lan.time_server.send_signal, signal.SIGCONT)
    rack.lan.time_server.send_signal(signal.SIGSTOP)
    traffic.wait_for_requests(Traffic.FLOWS)  # for the last replies
    before = len(traffic.values["default"])
    machine.power_on(clock_offset=-3600)
    eventually(lambda: "clock_fault" in server.status().get("reason", ""), 180)
    since = time.monotonic()
    eventually(lambda: "clock_fault" in {each.status for each in traffic.exchanges(since)})
    assert "SnowgunClockStepped" in server.alerts() and len(traffic.values["default"]) == before
    rack.lan.time_server.send_signal(signal.SIGCONT)
    traffic.wait_until_served(120)
    expect_later_ids(traffic, before)
