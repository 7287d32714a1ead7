"""An application in any of the four languages, steered through its standard input.

The programs are in tests/clients/drivers. Each takes the servers and then `option=value` words,
and answers every line with "ok" and its results, or with "error", the cause and the message.
"""
import os
import subprocess
import types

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


class Refused(Exception):
    """Its text starts with the cause."""


def list_of(servers):
    return ",".join(getattr(each, "address", each) for each in servers)


class Driver:
    def __init__(self, stack, language, servers, wrapper=(), env=None, **options):
        if language != "cpp":
            require_clients()
        self.seen = {}
        self._stream = options.get("stream", "default"), str(options.get("tenant", 0))
        self.process = spawn(
            stack, *wrapper, *COMMANDS[language], list_of(servers),
            *(f"{name}={value}" for name, value in options.items()), stdin=subprocess.PIPE,
            stdout=subprocess.PIPE, stderr=None, encoding="utf-8",
            env={**os.environ, "PYTHONPATH": str(CLIENTS / "site"), **(env or {})})
        self.answer()

    def answer(self):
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
