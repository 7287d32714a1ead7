"""The server as deploy.md and dpdk.md leave it, and the other settings that the manual shows."""
import re

import pytest

import manual
import wire
from machine import NICS
from programs import eventually
from server import CONFIG, V4, eal_for


def test_every_block_of_the_deployment_has_run_and_printed_what_it_says(rack):
    pages = manual.page("deploy.md") + manual.page("dpdk.md")
    assert len(rack.printed) == pages.count("```sh")
    printed = "\n".join(rack.printed.values())
    assert printed.count("is healthy") == 3 and len(re.findall(r"(?m)^ready$", printed)) == 3
    assert "FAIL" not in printed
    assert re.search(r"port +0000:3b:00.0, net_e1000_igb, link up at 1000 Mb/s", printed)


def test_it_runs_unprivileged_on_the_isolated_cores_of_the_nics_node(server):
    status = server.read(f"cat /proc/{server.unit('MainPID')}/status")
    assert re.search(r"Uid:\t(\d+)", status)[1] == server.read("id -u snowgun") != "0"
    assert "CapEff:\t0000000000000000" in status
    assert [core["cpu"] for core in server.status()["cores"]] == [2, 3]
    assert server.read("cat /sys/devices/system/cpu/isolated") == "2-3"
    warnings = re.findall(r"(?m)^warn +(.*?):", server.read(f"snowgun doctor --config {CONFIG}"))
    assert warnings == ["TSC"]


def test_it_may_open_only_its_own_nic_until_the_doctors_fix_adds_another(server, undo):
    def is_open(nic):
        group = f"$(basename $(readlink /sys/bus/pci/devices/{NICS[nic].address}/iommu_group))"
        return server.read(f"stat -c %G /dev/vfio/{group}") == "snowgun"

    undo(server.unbind, "e1000e")
    undo(server.machine.write, CONFIG, server.read(f"cat {CONFIG}") + "\n")
    server.set_driver("vfio-pci", [NICS["e1000e"].address])
    assert is_open("igb0") and not is_open("e1000e")
    server.configure(eal_for("e1000e"), cores=[2])
    [fix] = [fix for problem, fix in server.doctor(1) if "may not open" in problem]
    server.run(f"chgrp root /dev/vfio/[0-9]*; {fix}")
    assert is_open("igb0") and is_open("e1000e")


def test_both_spinning_cores_serve_each_from_its_own_range(server, ids):
    workers = {wire.worker(ids.take()) for _ in range(40)}
    lanes = server.status()["streams"][0]["cores"]
    ranges = [range(int(first), int(last) + 1)
              for first, last in (lane["workers"].split("-") for lane in lanes)]
    assert all(lane["ids"] > 0 for lane in lanes) and not {*ranges[0]} & {*ranges[1]}
    assert workers & {*ranges[0]} and workers & {*ranges[1]}
    assert workers <= {*ranges[0], *ranges[1]}


@pytest.mark.parametrize("eal", manual.eal_lines(), ids=lambda eal: eal[-1][:20])
def test_every_eal_line_works_under_the_unit(server, machine, undo, ids, eal):
    """With the manual's one queue for a core, and the doctor's package and drop-in."""
    kind = re.search(r"net_([a-z_]+)0|$", " ".join(eal))[1]
    if kind in ("af_xdp", "af_packet"):
        server.run(f"ip link set {machine.interface('spare')} name eth1; ip link set eth1 up")
        server.run("ethtool -L eth1 combined 1")
        undo(server.run, "ip link set eth1 down")
        undo(server.use_drop_in, "vfio.conf")
        server.use_drop_in(None)
    if kind == "bonding":
        server.bind("igb1")
    server.configure(eal, cores=[2], listen=V4)
    for _, fix in server.doctor(None):
        server.run(fix)
    undo(server.stop)
    server.restart()
    port = server.status()["port"]
    assert port["driver"] == "net_" + (kind or "e1000_igb")
    if kind == "bonding":  # the next tests give it a switch
        assert [each["name"] for each in port["members"]] == [NICS["igb0"].address,
                                                              NICS["igb1"].address]
    elif kind != "memif":
        eventually(lambda: server.status()["ready"])
        assert ids.take() > 0
