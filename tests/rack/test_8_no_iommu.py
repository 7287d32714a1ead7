"""The manual's last step again, without an IOMMU. No later test needs the guest."""
import re

import manual
from programs import eventually
from server import DROP_INS


def test_a_machine_without_an_iommu(server, machine, ids):
    setup, install, reboot, hand_over = manual.sections("dpdk.md")["Setting up"]
    server.configure()
    steps = server.read(f"""rm -r {DROP_INS} snowgun-setup; {setup.strip()} --no-iommu
        echo 'GRUB_CMDLINE_LINUX="$GRUB_CMDLINE_LINUX intel_iommu=off"' >/etc/default/grub.d/z.cfg
        {install}""")
    driver = re.search(r"driverctl set-override \S+ (\S+)", steps)[1]
    machine.reboot(reboot)
    assert server.read("ls /sys/kernel/iommu_groups") == ""
    eventually(lambda: server.unit("NRestarts") != "0", 120)
    assert "--no-iommu" in server.doctor(1)[0][1]
    assert "ready" in server.read(hand_over.replace("vfio-pci", driver)).splitlines()
    server.lan.forget_neighbours()
    assert ids.take() > 0

    server.use_drop_in("vfio.conf")
    [(problem, fix)] = server.doctor(1)
    log = server.watch_log()
    assert "lacks the drop-in no_iommu.conf" in problem
    server.run("systemctl restart snowgund", 1)
    eventually(lambda: f"fix: {fix}" in log())
