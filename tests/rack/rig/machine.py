"""An emulated server: its cards, its power and cables, and a root shell on it.

The shell is QEMU's guest agent, on a serial line, so it works whatever happens to the network.
"""
import base64
import collections
import datetime
import itertools
import json
import socket
import subprocess
import time

from programs import eventually, run, spawn

Result = collections.namedtuple("Result", "status output")
Nic = collections.namedtuple("Nic", "model address mac")

# Without what is slow to emulate.
CPU = "max,la57=off,smap=off,pku=off,erms=off,fsrm=off,svm=off"
MODERN_VIRTIO = "virtio-net-pci,disable-legacy=on"
# QEMU 10.0 can lose a CPU's write to a mapped register while another CPU maps or unmaps a card.
# That would hang a virtio queue, so those that are not under test are told of work by port I/O.
ON_BOARD = ",bus=pcie.0,modern-pio-notify=on"
# A bond in 802.3ad mode takes only ports that state their speed.
SWITCH_PORT = MODERN_VIRTIO + ",speed=1000,duplex=full"
# Each has a tap of its name. igb0 and igb1 are one card, at the addresses that the manual uses.
NICS = {name: Nic(model, address, f"52:54:00:00:00:{number:02x}")
        for number, (name, model, address) in enumerate([
            ("management", MODERN_VIRTIO, "0000:00:10.0"),
            ("igb0", "igb,multifunction=on,x-pcie-ari-nextfn-1=on", "0000:3b:00.0"),
            ("igb1", "igb", "0000:3b:00.1"),
            ("virtio", MODERN_VIRTIO + ",iommu_platform=on,mq=on", "0000:3c:00.0"),
            ("e1000e", "e1000e", "0000:3d:00.0"),
            ("spare", "igb", "0000:3e:00.0"),
            ("switch0", SWITCH_PORT, "0000:00:11.0"),
            ("switch1", SWITCH_PORT, "0000:00:12.0"),
            ("uplink", SWITCH_PORT, "0000:00:13.0")], start=1)}
MEMBERS = ("igb0", "igb1")  # of every bond


def has_queues(name):
    """Whether its tap has several."""
    return "mq=on" in NICS[name].model


def _card(name):
    model, address, mac = NICS[name]
    _, bus, slot = address.split(":")
    return f"{model},id={name},netdev={name}-tap,mac={mac},romfile=,addr={slot}" \
        + (ON_BOARD if bus == "00" else f",bus=slot{bus}")


def _hardware():
    """Two NUMA nodes of two CPUs. The slots are on the second, each in its own IOMMU group."""
    words = ["-machine", "q35,kernel-irqchip=split,sata=off,smbus=off,i8042=off",
             "-accel", "tcg", "-cpu", CPU, "-smp", "4,sockets=2",
             # With more, registers go above 4 GiB, where QEMU 10.0 loses a virtual function's.
             "-m", "2560M",
             # eim allows x2APIC. The older APIC has mapped registers, and so can hang a boot.
             "-device", "intel-iommu,intremap=on,eim=on,caching-mode=on",
             "-global", "ICH9-LPC.acpi-pci-hotplug-with-bridge-support=off"]
    for node, cpus in enumerate(["0-1", "2-3"]):
        words += ["-object", f"memory-backend-ram,id=memory{node},size=1280M",
                  "-numa", f"node,cpus={cpus},memdev=memory{node}"]
    words += ["-device", "pxb-pcie,id=riser,bus_nr=0x3a,numa_node=1"]
    for bus in range(0x3b, 0x3f):
        words += ["-device", f"pcie-root-port,id=slot{bus:x},bus=riser,chassis={bus}"]
    for name in NICS:
        # Without the header, the emulated card must finish its own checksums.
        words += ["-netdev", f"tap,id={name}-tap,ifname={name},script=no,vnet_hdr=off"
                  + ",queues=2" * has_queues(name),
                  "-device", _card(name)]
    return words


class Machine:
    def __init__(self, stack, folder, disk, packages):
        self.stack, self.folder, self.packages = stack, folder, packages
        self.process = None
        self._serials = itertools.count(time.time_ns() // 1000 % 10**12)
        run("qemu-img", "create", "-f", "qcow2", "-F", "raw", "-b", disk, folder / "disk")

    def power_on(self, clock_offset=0):
        clock = datetime.datetime.fromtimestamp(time.time() + clock_offset, datetime.timezone.utc)
        with open(self.folder / "qemu.log", "a") as log:
            self.process = spawn(
                self.stack, "qemu-system-x86_64", "-nodefaults", "-no-reboot", "-display", "none",
                *_hardware(), "-rtc", f"base={clock:%Y-%m-%dT%H:%M:%S}",
                "-drive", f"file={self.folder}/disk,if=none,id=disk",
                "-device", "virtio-blk-pci,drive=disk,bootindex=0" + ON_BOARD,
                "-fsdev", f"local,id=packages,path={self.packages},security_model=none,readonly=on",
                "-device", "virtio-9p-pci,fsdev=packages,mount_tag=packages" + ON_BOARD,
                "-chardev", f"file,id=console,path={self.folder}/console.log,append=on",
                "-serial", "chardev:console",
                "-qmp", f"unix:{self.folder}/monitor,server,nowait",
                "-chardev", f"socket,id=agent,path={self.folder}/agent,server=on,wait=off",
                "-device", "virtio-serial" + ON_BOARD,
                "-device", "virtserialport,chardev=agent,name=org.qemu.guest_agent.0",
                stderr=subprocess.STDOUT, stdout=log)
        eventually(self._has_booted, 300)

    def cut_power(self):
        """What the guest has not written to its disk is lost."""
        self.process.kill()
        self.process.wait()

    def reboot(self, command="reboot"):
        """QEMU ends instead and is started anew, since a guest's timers can hang after a reset."""
        self._start(command)
        assert self.process.wait(300) == 0
        self.power_on()

    def set_cable(self, nic, plugged):
        self.monitor("set_link", name=nic, up=plugged)

    def add_card(self, nic):
        assert self.monitor("human-monitor-command",
                            **{"command-line": "device_add " + _card(nic)}) == ""

    def monitor(self, command, **arguments):
        with self._connect("monitor", 60) as line:
            self._call(line, "qmp_capabilities", {})
            return self._call(line, command, arguments)

    def run(self, script, status=0, seconds=600):
        """Runs a script as root, to its first failure. Expects that status, unless it is None."""
        process, since = self._start(script), time.monotonic()
        done = eventually(lambda: self._outcome(process, since), seconds)
        result = Result(done.get("exitcode", -1),
                        base64.b64decode(done.get("out-data", "")).decode(errors="replace"))
        assert status in (None, result.status), f"{script}\n{result.output[-6000:]}"
        return result

    def read(self, script):
        return self.run(script).output.strip()

    def write(self, path, text):
        self.run(f"base64 -d <<<{base64.b64encode(text.encode()).decode()} >{path}")

    def interface(self, nic):
        """Its name while the kernel has it."""
        device = f"/sys/bus/pci/devices/{NICS[nic].address}"
        return self.read(f"shopt -s nullglob; basename {device}/{{,virtio*/}}net/*")

    def _start(self, script):
        return self._agent("guest-exec", {
            "path": "/bin/bash", "arg": ["-ec", f"exec 2>&1 </dev/null; cd /root\n{script}"],
            "env": ["PATH=/usr/sbin:/usr/bin", "HOME=/root", "DEBIAN_FRONTEND=noninteractive"],
            "capture-output": True})["pid"]

    def _outcome(self, process, since):
        time.sleep(min(0.1 + (time.monotonic() - since) / 10, 1))  # asking slows the guest
        state = self._agent("guest-exec-status", {"pid": process})
        return state if state["exited"] else None

    def _has_booted(self):
        assert self.process.poll() is None, (self.folder / "qemu.log").read_text()
        try:
            return self._agent("guest-ping", {}, 3) == {}
        except OSError:
            return False

    def _agent(self, command, arguments, seconds=120):
        with self._connect("agent", seconds) as line:
            return self._call(line, command, arguments)

    def _connect(self, name, seconds):
        with socket.socket(socket.AF_UNIX) as link:
            link.settimeout(seconds)
            link.connect(str(self.folder / name))
            return link.makefile("rw")

    def _call(self, line, command, arguments):
        """Passes over events, and over late answers to calls that were given up."""
        serial = next(self._serials)
        print(json.dumps({"execute": command, "arguments": arguments, "id": serial}), file=line,
              flush=True)
        for text in line:
            if f'"id": {serial}' in text:
                answer = json.loads(text)
                assert "error" not in answer, answer
                return answer["return"]
        raise ConnectionError("QEMU has ended")
