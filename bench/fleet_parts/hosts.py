"""A store and its daemons, each with a state directory that outlasts its restarts."""
import contextlib
import ctypes
import dataclasses
import http.client
import json
import os
import pathlib
import shutil
import signal
import socket
import subprocess
import tempfile
import time
from typing import Any, Callable, Iterator, Sequence

from fleet_parts.network import STORE_ADDRESS, STORE_PORT
from harness.servers import make_store, output_of

FIRST_PORT = 10000
STOP_SECONDS = 30
PR_SET_PDEATHSIG = 1
LIBC = ctypes.CDLL(None)


class Failed(Exception):
    """A row has no figure. The message says what happened instead."""


@dataclasses.dataclass(frozen=True)
class Settings:
    build: pathlib.Path
    lease: int  # in seconds, as is the next
    patience: float
    store: str = "etcd"


@dataclasses.dataclass(frozen=True)
class Shape:
    hosts: int
    streams: int
    counters: int  # the first of the streams; the rest are Snowflake streams
    max_tenants: int = 0
    codes: int = 0  # further streams

    def names(self) -> list[str]:
        return [f"stream{number}" for number in range(self.streams)]

    def code_names(self) -> list[str]:
        return [f"codes{number}" for number in range(self.codes)]

    def config(self) -> str:
        counter = f'kind = "counter"\nmax_tenants = {self.max_tenants}\n'
        # The default range leaves room for 64 hosts.
        snowflake = "workers_per_core = 1\n" if self.hosts > 64 else ""
        return "".join(f"[streams.{name}]\n{counter if number < self.counters else snowflake}"
                       for number, name in enumerate(self.names())) + "".join(
            f'[streams.{name}]\nkind = "code"\nkey_file = "key"\n' for name in self.code_names())


def page(port: int, path: str) -> str | None:
    """None unless it is answered promptly with 200."""
    with contextlib.closing(http.client.HTTPConnection("127.0.0.1", port, timeout=2)) as connection:
        with contextlib.suppress(OSError, http.client.HTTPException):
            connection.request("GET", path)
            response = connection.getresponse()
            return response.read().decode() if response.status == 200 else None
    return None


def wait_until(condition: Callable[[], object], deadline: float, pause: float = 0.02) -> bool:
    while not condition():
        if time.monotonic() >= deadline:
            return False
        time.sleep(pause)
    return True


class Program:
    """It can be started again after a stop, and dies with this process even if that is killed."""

    def __init__(self, command: Sequence[object], log: pathlib.Path) -> None:
        self.command, self.log = [str(word) for word in command], log
        # A proxy named in the environment would be out of reach.
        self.env = {"PATH": os.environ["PATH"]}
        self.process: subprocess.Popen[bytes] | None = None

    def start(self) -> None:
        with self.log.open("a") as log:
            self.process = subprocess.Popen(
                self.command, stdout=log, stderr=log, env=self.env, start_new_session=True,
                preexec_fn=lambda: LIBC.prctl(PR_SET_PDEATHSIG, signal.SIGKILL))

    def failure(self, what: str) -> Failed:
        return Failed(f"{self.log.stem} {what}: {self.log.read_text()[-500:].strip()}")

    def expect_alive(self) -> None:
        if self.process is not None and self.process.poll() is not None:
            raise self.failure(f"ended with status {self.process.returncode}")

    def stop(self) -> None:
        if self.process is not None:
            self.process.terminate()
            with contextlib.suppress(subprocess.TimeoutExpired):
                self.process.wait(STOP_SECONDS)
            if self.process.returncode != 0:
                raise self.failure("did not stop cleanly")
            self.process = None


def kill(programs: Sequence[Program]) -> None:
    """All get the signal before any is waited for."""
    processes = [each.process for each in programs if each.process is not None]
    for process in processes:
        process.kill()
    for process in processes:
        process.wait(STOP_SECONDS)


class Host(Program):
    """It serves ids over UDP, and its admin pages over TCP, on one port number."""

    def __init__(self, build: pathlib.Path, folder: pathlib.Path, number: int, config: str) -> None:
        self.port = FIRST_PORT + number
        self.config = path = folder / f"host{number}.toml"
        path.write_text(f'state_dir = "host{number}"\n{config}')
        super().__init__([build / "snowgund", f"--config={path}", f"--listen=127.0.0.1:{self.port}",
                          f"--admin=127.0.0.1:{self.port}"], path.with_suffix(".log"))

    def status(self) -> Any:
        if (text := page(self.port, "/status")) is None:
            raise self.failure("gave no status")
        return json.loads(text)

    def cpu_seconds(self) -> float:
        assert self.process
        return sum(int(path.read_text().split()[0]) for path in
                   pathlib.Path(f"/proc/{self.process.pid}/task").glob("*/schedstat")) / 1e9

    def serves(self) -> bool:
        self.expect_alive()
        return page(self.port, "/readyz") is not None


class Etcd(Program):
    url = f"http://{STORE_ADDRESS}:{STORE_PORT}"

    def __init__(self, folder: pathlib.Path) -> None:
        super().__init__(["etcd", f"--data-dir={folder}/etcd",
                          f"--advertise-client-urls={self.url}",
                          f"--listen-client-urls=http://0.0.0.0:{STORE_PORT}"], folder / "etcd.log")

    def answers(self) -> bool:
        return page(STORE_PORT, "/health") is not None


class ZooKeeper(Program):
    url = f"{STORE_ADDRESS}:{STORE_PORT}"

    def __init__(self, folder: pathlib.Path) -> None:
        (folder / "zoo.cfg").write_text(f"dataDir={folder}/zookeeper\nclientPort={STORE_PORT}\n"
                                        "tickTime=2000\nadmin.enableServer=false\n")
        super().__init__(["java", "-cp", "/usr/share/java/zookeeper.jar",
                          "org.apache.zookeeper.server.ZooKeeperServerMain", folder / "zoo.cfg"],
                         folder / "zookeeper.log")

    def answers(self) -> bool:
        with contextlib.suppress(OSError), \
                socket.create_connection(("127.0.0.1", STORE_PORT), 1) as link:
            link.sendall(b"srvr")
            return "Mode: " in link.makefile().read()
        return False


class Fleet:
    def __init__(self, settings: Settings, shape: Shape, folder: pathlib.Path,
                 memory: pathlib.Path) -> None:
        self.settings, self.shape, self.folder, self.memory = settings, shape, folder, memory
        self.store: Etcd | ZooKeeper = \
            Etcd(folder) if settings.store == "etcd" else ZooKeeper(folder)
        output_of([settings.build / "snowgun", "keygen", "--out", folder / "key"])
        config = (f'[dataplane]\nidle = "sleep"\n[store]\n{settings.store} = ["{self.store.url}"]\n'
                  f'lease = "{settings.lease}s"\n{shape.config()}')
        self.hosts = [Host(settings.build, folder, number, config) for number in range(shape.hosts)]
        for host in self.hosts:
            host.env["RUNTIME_DIRECTORY"] = str(memory)

    def deadline(self) -> float:
        return time.monotonic() + self.settings.patience

    def await_store(self) -> None:
        if not wait_until(self.store.answers, self.deadline()):
            raise self.store.failure("did not come up")

    def start_in_turn(self) -> None:
        """So that a build whose hosts collide when they start together can be measured too."""
        self.store.start()
        self.await_store()
        make_store(self.hosts[0].config, self.settings.build)
        began = time.monotonic()
        for count, host in enumerate(self.hosts):
            host.start()
            if not wait_until(host.serves, self.deadline()):
                raise Failed(f"started in turn, {count} of {len(self.hosts)} at "
                             f"{time.monotonic() - began:.0f} s")
        self.expect_serving()

    def await_serving(self) -> int:
        """Returns how many serve, once all do together or patience has run out."""
        deadline = self.deadline()
        while True:
            self.store.expect_alive()
            waiting = [host for host in self.hosts if not host.serves()]
            if not waiting or time.monotonic() >= deadline:
                return len(self.hosts) - len(waiting)
            # One at a time, so that the asking takes little from the hosts.
            for host in waiting:
                if not wait_until(host.serves, deadline, pause=0.1):
                    break

    def expect_serving(self) -> None:
        began = time.monotonic()
        if (count := self.await_serving()) < len(self.hosts):
            raise Failed(f"{count} of {len(self.hosts)} at {time.monotonic() - began:.0f} s")

    def cut_power(self) -> None:
        kill([*self.hosts, self.store])
        for each in self.memory.iterdir():
            shutil.rmtree(each)

    def restore_power(self) -> None:
        for program in (self.store, *self.hosts):
            program.start()


@contextlib.contextmanager
def serving(settings: Settings, shape: Shape) -> Iterator[Fleet]:
    with tempfile.TemporaryDirectory(prefix="snowgun-fleet-") as folder, \
            tempfile.TemporaryDirectory(prefix="snowgun-fleet-", dir="/dev/shm") as memory:
        fleet = Fleet(settings, shape, pathlib.Path(folder), pathlib.Path(memory))
        try:
            fleet.start_in_turn()
            yield fleet
        finally:
            fleet.cut_power()
