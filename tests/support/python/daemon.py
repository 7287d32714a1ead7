"""A snowgund under test, with its own ports, state and, if asked, its own wall clock."""
import contextlib
import glob
import json
import os
import pathlib
import re
import shutil
import signal
import subprocess
import tempfile

import wire
from network import inside
from programs import BUILD, eventually, fetch, free_port, run, snowgun

EVERYONE = 'allow = ["0.0.0.0/0", "::/0"]'


def open_to_everyone(config):
    """Unless it says who may ask."""
    if re.search(r"^(allow|key_files) =", config, re.M):
        return config
    if "[dataplane]" in config:
        return config.replace("[dataplane]", f"[dataplane]\n{EVERYONE}", 1)
    return f"{config}\n[dataplane]\n{EVERYONE}"


class Daemon:
    def __init__(self, folder, config, build, host="127.0.0.1", listen=None, clock=None,
                 namespace=None, client_namespace=None, wrapper=(), env=None, program=None,
                 init=True):
        """`init` says whether its operator runs `store init` before its first start."""
        self.folder, self.build, self.host = folder, build, host
        self.port, self.admin = free_port(), f"127.0.0.1:{free_port()}"
        self.address = f"[{host}]:{self.port}" if ":" in host else f"{host}:{self.port}"
        self.listen = [f"{each}:{self.port}" for each in listen] if listen else [self.address]
        self.state, self.config = folder / "state", folder / "snowgun.toml"
        self.namespace, self.client_namespace = namespace, client_namespace
        self.memory = pathlib.Path(tempfile.mkdtemp(prefix="snowgun-test-", dir="/dev/shm"))
        self.memory.chmod(0o1777)
        self.wrapper = list(wrapper)
        self.env = {**build.env, "RUNTIME_DIRECTORY": str(self.memory), **(env or {})}
        self.program, self.process, self.init = program, None, init
        self.configure(config)
        if clock is not None:
            self.set_clock(clock)
            self.env.update(
                LD_PRELOAD=glob.glob("/usr/lib/*/faketime/libfaketimeMT.so.1")[0],
                FAKETIME_TIMESTAMP_FILE=str(folder / "clock"), FAKETIME_NO_CACHE="1",
                FAKETIME_DONT_FAKE_MONOTONIC="1", FAKETIME_FORCE_MONOTONIC_FIX="0",
                NO_FAKE_STAT="1")  # a real clock does not move the birth times of files

    def configure(self, config):
        is_reachable = not all(each.startswith(("127.", "[::1]")) for each in self.listen)
        if is_reachable or re.search(r'^listen = \[?"(?!127\.)', config, re.M):
            config = open_to_everyone(config)
        self.config.write_text(f'state_dir = "{self.state}"\n{config}\n')

    def set_clock(self, seconds):
        """Sets this process's wall clock that far from the machine's."""
        (self.folder / "clock.new").write_text(f"{seconds:+f}\n")
        (self.folder / "clock.new").rename(self.folder / "clock")

    def command(self):
        listen = [word for each in self.listen for word in ("--listen", each)]
        program = [self.program] if self.program else self.build.command("snowgund")
        return [*self.wrapper, *program, "--config", self.config, "--admin", self.admin, *listen]

    def launch(self):
        if self.init:
            self.init = False
            self.operate("store", "init")
        with open(self.folder / "log", "a") as log, inside(self.namespace):
            self.process = subprocess.Popen(self.command(), stderr=log,
                                            env={**os.environ, **self.env})
        return self

    def start(self, until="/readyz"):
        self.launch()
        return self.wait(until)

    def wait(self, until="/readyz"):
        def up():
            assert self.process.poll() is None, self.log()
            return self.get(until)[0] == 200
        eventually(up, 30)
        return self

    def refusal(self, status):
        """What it says when it refuses to start."""
        with inside(self.namespace):
            return run(*self.command(), status=status, env=self.env).stderr

    def stop(self, how=signal.SIGTERM):
        self.process.send_signal(how)
        status = self.process.wait(20)
        self.process = None
        assert status == (-how if how == signal.SIGKILL else 0), \
            self.log() + self.build.take_reports()

    def kill(self):
        self.stop(signal.SIGKILL)

    def lose_power(self):
        """Kills it, and empties the memory that would have outlasted it."""
        self.kill()
        for each in self.memory.iterdir():
            shutil.rmtree(each)

    def restart(self, config, until="/readyz"):
        self.stop()
        self.configure(config)
        return self.start(until)

    def close(self):
        print(self.log()[-4000:])
        try:
            if self.process:
                self.process.send_signal(signal.SIGCONT)
                self.stop()
        finally:
            if self.process:
                self.process.kill()
            shutil.rmtree(self.memory, ignore_errors=True)

    def log(self):
        return (self.folder / "log").read_text() if (self.folder / "log").exists() else ""

    def logs(self, words):
        """Waits for them, since a thread of its own writes the log."""
        return eventually(lambda: words in self.log())

    def get(self, path):
        with inside(self.namespace):
            return fetch(f"http://{self.admin}{path}")

    def status(self):
        return json.loads(self.get("/status")[1])

    def stream(self, name):
        [stream] = [each for each in self.status()["streams"] if each["name"] == name]
        return stream

    def granted(self, name):
        return sum(lane["ids"] for lane in self.stream(name)["cores"])

    def alerts(self):
        return {alert["name"] for alert in self.status()["alerts"]}

    def drops(self):
        cores = [core["drops"] for core in self.status()["cores"]]
        return {reason: sum(core[reason] for core in cores) for reason in cores[0]}

    def peer(self, timeout=5, host=None):
        with inside(self.client_namespace):
            return wire.Peer(host or self.host, self.port, timeout)

    def take(self, *arguments, **fields):
        return self.peer().take(*arguments, **fields).value

    def answers(self, status, **fields):
        eventually(lambda: self.peer().ask(**fields).status == status)

    def operate(self, *arguments, **options):
        with inside(self.namespace):
            return snowgun(*arguments, "--config", self.config, **options)

    def cluster(self):
        return self.operate("store", "init").stdout.strip()

    def recover(self, *flags):
        """With the operator's word that every host which is not running is dead."""
        said = self.operate("store", "recover", *flags).stdout
        self.operate("store", "accounted", "--force")
        return said

    def streams(self):
        lines = self.operate("streams", "--json").stdout.splitlines()
        return {each["name"]: each for each in map(json.loads, lines)}

    def ids(self, *arguments, **options):
        with inside(self.client_namespace):
            return snowgun("get", "--server", self.address, *arguments, **options).stdout.split()

    def peak_memory(self):
        status = pathlib.Path(f"/proc/{self.process.pid}/status").read_text()
        return int(status.split("VmHWM:")[1].split()[0]) << 10

    def threads(self):
        """Their names, by number. One that ends meanwhile is left out."""
        names = {}
        for task in pathlib.Path(f"/proc/{self.process.pid}/task").iterdir():
            with contextlib.suppress(FileNotFoundError, ProcessLookupError):
                names[int(task.name)] = (task / "comm").read_text().strip()
        return names

    def scheduling(self, thread, field):
        """A line of what the kernel says of the thread with that name."""
        [number] = [number for number, name in self.threads().items() if name == thread]
        status = pathlib.Path(f"/proc/{number}/status").read_text()
        return status.split(f"\n{field}:")[1].split()[0]

    def sleeps(self, thread):
        """The thread "clock" sleeps once for each sample, ten times a second."""
        return int(self.scheduling(thread, "voluntary_ctxt_switches"))

    def sleeps_per_clock_sample(self, meanwhile=lambda: None):
        """Of its quietest core, over 20 samples. Both follow timers, whatever the machine."""
        cores = [name for name in self.threads().values() if name.startswith("poll-")]
        before = {name: self.sleeps(name) for name in [*cores, "clock"]}

        def since(name):
            return self.sleeps(name) - before[name]

        def is_over():
            meanwhile()
            return since("clock") >= 20
        eventually(is_over)
        return min(map(since, cores)) / since("clock")

    def wait_for_renewals(self, count):
        """One that was already under way does not count."""
        wanted = self.status()["store"]["renewals"] + count + 1
        eventually(lambda: self.status()["store"]["renewals"] >= wanted)

    def bench(self, *arguments, **options):
        with inside(self.client_namespace):
            result = run(BUILD / "snowgun-bench", "--server", self.address, "--json", "--duration",
                         "300ms", *arguments, **options)
        return json.loads(result.stdout)
