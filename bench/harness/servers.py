"""Starts what is measured: the server on one CPU, the generator on another."""
import contextlib
import ctypes
import dataclasses
import json
import os
import pathlib
import random
import shutil
import signal
import socket
import subprocess
import sys
import tempfile
import time
import urllib.request
from typing import Any, Callable, Iterator, Sequence

BUILD = pathlib.Path(__file__).resolve().parents[2] / os.environ.get("SNOWGUN_BUILD", "build")
CLIENT_CPU, SERVER_CPU = min(os.sched_getaffinity(0)), max(os.sched_getaffinity(0))
EAL = "--no-pci --no-huge -m 256 --no-shconf --no-telemetry --log-level=error"

EVERYONE = 'allow = ["0.0.0.0/0", "::/0"]'

Result = dict[str, Any]


class Unavailable(Exception):
    """This machine, or this user, cannot run the case."""


@dataclasses.dataclass
class Target:
    """A running server: the command that loads it, and how to read its datagrams and busy time."""
    command: list[str]
    work: Callable[[], tuple[float, float]] | None = None
    address: str = ""
    admin: int = 0
    process: subprocess.Popen[str] | None = None


def clean_up_on_signals() -> None:
    """What we start spins, so it must not outlive us."""
    for each in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
        signal.signal(each, lambda *_: sys.exit("interrupted"))


def output_of(command: Sequence[object], given: str = "") -> str:
    done = subprocess.run([str(word) for word in command], input=given, capture_output=True,
                          text=True)
    if done.returncode != 0:
        raise RuntimeError(f"{' '.join(map(str, command))} failed:\n{done.stdout}{done.stderr}")
    return done.stdout


def make_store(config: pathlib.Path | str, build: pathlib.Path = BUILD) -> None:
    output_of([build / "snowgun", "store", "init", "--config", config])


def unused_ports(count: int) -> list[int]:
    """Below those that the kernel gives to clients, which could take one during a restart."""
    ports: list[int] = []
    while len(ports) < count:
        port = random.randrange(24000, 32000)
        with contextlib.suppress(OSError), socket.create_server(("127.0.0.1", port)):
            ports = list({*ports, port})
    return ports


def free_port() -> int:
    return unused_ports(1)[0]


@contextlib.contextmanager
def running(command: Sequence[object], stop: signal.Signals = signal.SIGTERM,
            **options: Any) -> Iterator[subprocess.Popen[str]]:
    if shutil.which(str(command[0])) is None:
        raise Unavailable(f"{command[0]} is not installed")
    with subprocess.Popen([str(word) for word in command], text=True, stdout=subprocess.PIPE,
                          stderr=subprocess.PIPE, **options) as process:
        try:
            yield process
        finally:
            process.send_signal(stop)


def wait_for(probe: Callable[[], object], process: subprocess.Popen[str]) -> None:
    """Until `probe` stops raising."""
    for _ in range(1000):
        with contextlib.suppress(OSError, RuntimeError):
            probe()
            return
        if process.poll() is not None:
            raise Unavailable(process.communicate()[1].strip())
        time.sleep(0.02)
    raise RuntimeError(f"{process.args!r} did not come up")


def fetch(port: int, path: str) -> str:
    opener = urllib.request.build_opener(urllib.request.ProxyHandler({}))
    with opener.open(f"http://127.0.0.1:{port}{path}", timeout=10) as response:
        return str(response.read().decode())


def generator(address: str, *flags: str) -> list[str]:
    return [str(BUILD / "snowgun-bench"), "--json", f"--cpu={CLIENT_CPU}", f"--server={address}",
            *flags]


@contextlib.contextmanager
def veth_pair() -> Iterator[str]:
    """s0 is in one new namespace, and c0 in another, whose name it gives."""
    if os.geteuid() != 0:
        raise Unavailable("it needs root")
    server, client = (f"snowgun-bench-{os.getpid()}-{end}" for end in "sc")
    with contextlib.ExitStack() as stack, open("/proc/thread-self/ns/net") as home:
        for name in (server, client):
            output_of(["ip", "netns", "add", name])
            stack.callback(output_of, ["ip", "netns", "delete", name])
        for line in (f"link add s0 netns {server} type veth peer name c0 netns {client}",
                     f"-n {server} link set s0 up", f"-n {server} link set lo up",
                     f"-n {client} address add 198.18.0.2/24 dev c0", f"-n {client} link set c0 up",
                     f"netns exec {client} ethtool -K c0 tx off"):
            output_of(["ip", *line.split()])
        # This thread moves in too, so that the daemon starts there and its admin port is in reach.
        enter = ctypes.CDLL(None).setns
        with open(f"/run/netns/{server}") as away:
            if enter(away.fileno(), 0) != 0:
                raise Unavailable("a network namespace cannot be entered")
        try:
            yield client
        finally:
            enter(home.fileno(), 0)


def wiring(driver: str, folder: str, stack: contextlib.ExitStack) -> tuple[str, list[str]]:
    """The server's [dataplane] keys, and the command that reaches it."""
    if driver in ("af_xdp", "af_packet"):
        client = stack.enter_context(veth_pair())
        return (f'driver = "dpdk"\nlisten = "198.18.0.1"\n{EVERYONE}\n'
                f'eal = "{EAL} --vdev=net_{driver}0,iface=s0"',
                ["ip", "netns", "exec", client, *generator("198.18.0.1")])
    if driver in ("xdp", "veth_socket"):
        client = stack.enter_context(veth_pair())
        output_of("ip address add 198.18.0.1/24 dev s0".split())
        return (f'driver = "{driver.removeprefix("veth_")}"\nlisten = "198.18.0.1"\n{EVERYONE}',
                ["ip", "netns", "exec", client, *generator("198.18.0.1")])
    if driver == "memif":
        eal = f"{EAL} --vdev=net_memif0,socket={folder}/memif,socket-abstract=no,role="
        return (f'driver = "dpdk"\nlisten = "198.18.0.1"\n{EVERYONE}\neal = "{eal}server"',
                generator("198.18.0.1", f"--eal={eal}client"))
    address = f"127.0.0.1:{free_port()}"
    return f'driver = "{driver}"\nlisten = "{address}"', generator(address)


@contextlib.contextmanager
def configured(driver: str, extra: str,
               idle: str = "spin") -> Iterator[tuple[pathlib.Path, list[str]]]:
    with tempfile.TemporaryDirectory(prefix="snowgun-") as folder, contextlib.ExitStack() as stack:
        dataplane, command = wiring(driver, folder, stack)
        if "key_files" in extra:
            output_of([BUILD / "snowgun", "keygen", "--out", f"{folder}/key"])
            command.append(f"--key-file={folder}/key")
        config = pathlib.Path(folder) / "snowgun.toml"
        config.write_text(f'state_dir = "state"\n[dataplane]\ncores = [{SERVER_CPU}]\n'
                          f'idle = "{idle}"\n{dataplane}\n{extra}\n')
        make_store(config)
        yield config, command


def stream(workers_per_core: int = 64, name: str = "default") -> str:
    return f'[streams.{name}]\nworkers = "0-1023"\nworkers_per_core = {workers_per_core}\n'


@contextlib.contextmanager
def daemon(driver: str, extra: str = stream(), idle: str = "spin") -> Iterator[Target]:
    admin = free_port()

    def work() -> tuple[float, float]:
        core = json.loads(fetch(admin, "/status"))["cores"][0]
        return core["datagrams"], core["busy_s"]

    with configured(driver, extra, idle) as (config, command), running(
            [BUILD / "snowgund", "--config", config, f"--admin=127.0.0.1:{admin}"]) as process:
        wait_for(work, process)
        address = next(word[9:] for word in command if word.startswith("--server="))
        yield Target(command, work, address, admin, process)


@contextlib.contextmanager
def echo(driver: str) -> Iterator[Target]:
    with configured(driver, stream()) as (config, command), running(
            [BUILD / "snowgun-echo", "--config", config]) as process:
        output = process.stdout
        if output is None or not output.readline():
            raise Unavailable(process.communicate()[1].strip())

        def work() -> tuple[float, float]:
            process.send_signal(signal.SIGHUP)
            totals = json.loads(output.readline() if output else "")
            return totals["datagrams"], totals["busy_s"]

        yield Target([*command, "--echo"], work)
