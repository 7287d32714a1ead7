"""Programs that DPDK's pcap driver feeds from memory, and a race between them on the same CPUs."""
import contextlib
import dataclasses
import json
import os
import pathlib
import re
import resource
import shutil
import signal
import subprocess
import tempfile
import time
from typing import Callable, Iterator, Sequence

from harness import packets
from harness.servers import (CLIENT_CPU, EAL, EVERYONE, SERVER_CPU, Result, Unavailable, fetch,
                             free_port, make_store, running, wait_for)
from harness.workloads import FRAMES, Workload

SETTLING_S = 0.2

# Gives the frames that a running program has turned round so far.
Meter = Callable[[], int]


@dataclasses.dataclass(frozen=True)
class Build:
    """A directory that holds the programs, and any further keys for its [dataplane] table."""
    directory: pathlib.Path
    keys: str = ""


@contextlib.contextmanager
def captured(workload: Workload) -> Iterator[pathlib.Path]:
    with tempfile.TemporaryDirectory(prefix="snowgun-") as name:
        packets.write_capture(pathlib.Path(name, "requests"), workload.frames())
        yield pathlib.Path(name)


@contextlib.contextmanager
def started(build: Build, workload: Workload, folder: pathlib.Path, device: str,
            cpus: Sequence[int]) -> Iterator[Callable[[], Result]]:
    """A daemon on the pcap device. It gives a function that reads its /status."""
    for key in range(max(workload.clients, 1)):
        packets.write_key(folder / f"{key}.key", key)
    head = (f'state_dir = "state"\n[dataplane]\ndriver = "dpdk"\ncores = {list(cpus)}\n'
            f'{build.keys}\neal = "{EAL} --vdev=net_pcap0,{device}"\n')
    config, rest = folder / "config", workload.config(len(cpus))
    config.write_text(head + rest)
    make_store(config, build.directory)
    command = [build.directory / "snowgund", "--config", config]
    # A list may cost time for each frame, so a build gets this one only if it insists on a list.
    check = subprocess.run([*map(str, command), "--check"], capture_output=True, check=False)
    if check.returncode != 0 and b"allow = " in check.stderr:
        config.write_text(f"{head}{EVERYONE}\n{rest}")
    admin = free_port()
    with running([*command, f"--admin=127.0.0.1:{admin}"]) as process:
        wait_for(lambda: fetch(admin, "/readyz"), process)
        yield lambda: dict(json.loads(fetch(admin, "/status")))


def check_replies(build: Build, workload: Workload) -> str:
    """Plays the frames once, and raises RuntimeError if a reply is wrong. Names the vector code."""
    with captured(workload) as folder:
        device = f"rx_pcap={folder}/requests,tx_pcap={folder}/replies"
        with started(build, workload, folder, device, [SERVER_CPU]) as status:
            deadline = time.monotonic() + 10
            while status()["cores"][0]["datagrams"] < FRAMES and time.monotonic() < deadline:
                time.sleep(0.01)
            last = status()
        # The port also announces its addresses, to a group's MAC.
        sent = packets.read_capture(folder / "replies")
        workload.check([frame for frame in sent if not frame[0] & 1],
                       bytes.fromhex(last["port"]["mac"].replace(":", "")))
        return str(last.get("vectors", "no"))


@contextlib.contextmanager
def daemon(build: Build, workload: Workload,
           cpus: Sequence[int] = (SERVER_CPU,)) -> Iterator[Meter]:
    """Only frames whose requests were granted count, since a refusal may cost less."""
    with captured(workload) as folder:
        device = f"rx_pcap={folder}/requests," * len(cpus) + "infinite_rx=1"
        with started(build, workload, folder, device, cpus) as status:
            yield lambda: sum(int(lane["replies"]["ok"]) for stream in status()["streams"]
                              for lane in stream["cores"]) // workload.counted()


def can_pack_testpmd() -> bool:
    limit = resource.getrlimit(resource.RLIMIT_MEMLOCK)[0]
    return limit == resource.RLIM_INFINITY or limit >= 8 << 20


def ask_testpmd(process: subprocess.Popen[str]) -> int:
    assert process.stdin and process.stdout
    with contextlib.suppress(BrokenPipeError):
        os.write(process.stdin.fileno(), b"show port stats 0\n")
    for line in process.stdout:
        if found := re.search(r"TX-packets:\s*(\d+)", line):
            return int(found[1])
    raise Unavailable(f"dpdk-testpmd has ended: {process.communicate()[1].strip()}")


@contextlib.contextmanager
def testpmd(workload: Workload, packed: bool) -> Iterator[Meter]:
    """DPDK's own forwarder, which only swaps each frame's addresses and ports.

    Without huge pages its buffers lie one to a page, and compete for the same few places in the
    cache. `packed` lays them end to end, as the daemon does with its own. That locks their
    memory, so there are only as many as fit in the usual limit; few of them are ever in use.
    """
    layout = (["--total-num-mbufs=1535", "--mp-alloc=anon", "--no-iova-contig"] if packed
              else ["--total-num-mbufs=8191"])
    if shutil.which("dpdk-testpmd") is None:
        raise Unavailable("dpdk-testpmd is not installed; it is in Debian's package dpdk-dev")
    with captured(workload) as folder, running(
            ["stdbuf", "-oL", "dpdk-testpmd", f"--lcores=0@{CLIENT_CPU},1@{SERVER_CPU}",
             *EAL.split(), f"--vdev=net_pcap0,rx_pcap={folder}/requests,infinite_rx=1", "--",
             "--interactive", "--auto-start", "--forward-mode=5tswap", "--no-flush-rx",
             "--no-mlockall", *layout],
            stop=signal.SIGKILL, stdin=subprocess.PIPE) as process:
        ask_testpmd(process)
        yield lambda: ask_testpmd(process)


def race(meters: Sequence[Meter], seconds: float) -> list[float]:
    """Each program's frames a second, over the same stretch of time."""
    def read() -> list[tuple[int, float]]:
        return [(meter(), time.monotonic()) for meter in meters]
    time.sleep(SETTLING_S)
    before = read()
    time.sleep(seconds)
    rates = [(count - earlier) / (now - then)
             for (count, now), (earlier, then) in zip(read(), before)]
    if not all(rates):
        raise RuntimeError("a program answered no frame; give it longer with --seconds")
    return rates
