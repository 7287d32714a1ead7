"""An application in any of the four languages, steered through its standard input.

The programs are in tests/clients/drivers. Each takes the servers and then `option=value` words,
and answers every line with "ok" and its results, or with "error", the cause and the message.
"""
import concurrent.futures
import os
import select
import subprocess
import time
import types

from application import Gateway
from network import inside
from programs import BUILD, BUILDS, ROOT, require_clients, spawn
from wire import EPOCH_MS

CLIENTS = BUILDS / "clients"
COMMANDS = {
    "cpp": [BUILD / "tests/client-driver"],
    "go": ["env", "GORACE=halt_on_error=1", "setarch", "-R", CLIENTS / "driver"],
    "java": ["java", "-XX:TieredStopAtLevel=1", "-XX:+UseSerialGC", "-cp",
             f"{CLIENTS}/classes:{CLIENTS}/packages/*", "Driver"],
    "python": ["/usr/bin/python3", ROOT / "tests/clients/drivers/python_driver.py"],
}
LONGEST_ANSWER = 90  # in seconds, so that a client that crawls or hangs fails its test


class Refused(Exception):
    """Its text starts with the cause."""


def list_of(servers):
    return ",".join(getattr(each, "address", each) for each in servers)


def at_once(scenario, cases):
    """Runs each case on a thread, for scenarios that mostly wait. Names every case that fails."""
    with concurrent.futures.ThreadPoolExecutor(len(cases)) as pool:
        runs = {case: pool.submit(scenario, case) for case in cases}
    if failed := {case: run.exception() for case, run in runs.items() if run.exception()}:
        raise AssertionError("\n".join(f"{case}: {error!r}" for case, error in failed.items())) \
            from next(iter(failed.values()))


class Driver:
    def __init__(self, stack, language, servers, wrapper=(), env=None, namespace=None, **options):
        if language != "cpp":
            require_clients()
        self.seen = {}
        self._stream = options.get("stream", "default"), str(options.get("tenant", 0))
        with inside(namespace):
            self.process = spawn(
                stack, *wrapper, *COMMANDS[language], list_of(servers),
                *(f"{name}={value}" for name, value in options.items()), stdin=subprocess.PIPE,
                stdout=subprocess.PIPE, stderr=None, encoding="utf-8",
                env={**os.environ, "PYTHONPATH": str(CLIENTS / "site"), **(env or {})})
        self.answer()

    def answer(self):
        assert select.select([self.process.stdout], [], [], LONGEST_ANSWER)[0], "it is still busy"
        outcome, _, rest = self.process.stdout.readline().rstrip("\n").partition(" ")
        if outcome == "error":
            raise Refused(rest)
        assert outcome == "ok", (outcome, rest)
        return rest.split()

    def tell(self, *words):
        print(*words, file=self.process.stdin, flush=True)

    def ask(self, *words):
        self.tell(*words)
        return self.answer()

    def _new(self, ids):
        """Whatever a test asks for, no id may come twice."""
        seen = self.seen.setdefault(self._stream, set())
        assert len(set(ids)) == len(ids) and seen.isdisjoint(ids), "an id came twice"
        seen.update(ids)
        return ids

    def use(self, stream, tenant=0):
        self.ask("stream", stream, tenant)
        self._stream = stream, str(tenant)
        return self

    def next(self, count=1, threads=1, gap_ms=0):
        """Each thread takes `count`, and their ids are listed thread by thread."""
        return self._new([int(each) for each in self.ask("next", count, threads, gap_ms)])

    def paced(self, count, per_second):
        """One thread takes them at that rate, and catches up after a wait."""
        return self._new([int(each.split("@")[0]) for each in self.ask("paced", count, per_second)])

    def next_after(self, other):
        return self._new([int(self.ask("after", other)[0])])[0]

    def warm_up(self):
        self.ask("warm")
        return self

    def take(self, count, how="take"):
        first, count, step = map(int, self.ask(how, count))
        return self._new(list(range(first, first + count * step, step)))

    def oldest(self, for_ms, meanwhile):
        """Takes default ids for that long. Gives the age in ms of the oldest, as its call began."""
        self.tell("oldest", for_ms)
        meanwhile()
        return int(self.answer()[0]) - EPOCH_MS

    def text(self, format="-", prefix="-"):
        return self._new(self.ask("text", format, prefix))[0]

    def set_servers(self, servers):
        self.ask("servers", list_of(servers))

    def statistics(self):
        ids, waits, failures, failovers, *servers = self.ask("statistics")
        return types.SimpleNamespace(
            ids=int(ids), waits=int(waits), failures=int(failures), failovers=int(failovers),
            healthy={name: state == "true" for name, state in (s.split("=") for s in servers)})

    def events(self):
        """All so far, as (kind, server)."""
        return [tuple(each.split("=")) for each in self.ask("events")]


class ThroughGateway:
    """An application that has a gateway of its own, with as much of Driver as that can offer."""

    def __init__(self, stack, build, daemons, namespace=None, deadline_ms=5000, prefetch=1,
                 key_file=None):
        self._namespace = namespace
        flags = [f"--timeout={deadline_ms}ms", *([] if prefetch else ["--no-prefetch"]),
                 *([f"--key-file={key_file}"] if key_file else [])]
        with inside(namespace):
            self._gateway = Gateway(stack, build, daemons, *flags, until="/healthz")

    def next(self, count=1):
        with inside(self._namespace):
            status, text = self._gateway.get(f"/ids?n={count}")
        if status == 503:
            time.sleep(0.1)  # for so long it takes a request to be of the same pipeline
            raise Refused(f"unavailable {text.strip()}")
        assert status == 200, text
        return [int(each) for each in text.split()]
