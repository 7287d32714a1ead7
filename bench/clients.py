#!/usr/bin/python3
"""The client libraries and the PostgreSQL extension, each beside a peer in the same run.

Run tools/test.sh first, which builds what this needs. Each program in bench/languages takes a
server, a stream, a count and a gap in ms. With a gap of 0 it prints, for that many rounds, the ns
of an id and of its peer's. Otherwise it makes that many calls. Last it prints how many waited.
"""
import argparse
import concurrent.futures
import contextlib
import os
import pathlib
import re
import statistics
import tempfile
import time
from typing import Callable, Iterator

from harness.databases import postgres, postgres_program
from harness.servers import (BUILD, CLIENT_CPU, SERVER_CPU, clean_up_on_signals, fetch, make_store,
                             output_of, running, unused_ports, wait_for)

SOURCES, CLIENTS = pathlib.Path(__file__).resolve().parent / "languages", BUILD / "clients"
GAPS_MS = [1, 10, 100, 700, 1200, 5000]
STARTS = 50
Commands = dict[str, list[object]]


def build(folder: str) -> Commands:
    output_of(["env", "GO111MODULE=off", f"GOPATH={CLIENTS}/gopath", "go", "build", "-o",
               f"{folder}/go", SOURCES / "go/main.go"])
    output_of(["javac", "-cp", f"{CLIENTS}/packages/*", "-d", folder, SOURCES / "Measure.java"])
    return {"C++": [BUILD / "bench/snowgun-client-waits"], "Go": [f"{folder}/go"],
            "Java": ["java", "-cp", f"{folder}:{CLIENTS}/packages/*", "Measure"],
            "Python": ["env", f"PYTHONPATH={CLIENTS}/site", "/usr/bin/python3",
                       SOURCES / "measure.py"]}


@contextlib.contextmanager
def daemon(folder: str) -> Iterator[str]:
    port, admin = unused_ports(2)
    config = pathlib.Path(folder, "snowgun.toml")
    config.write_text(f'state_dir = "{folder}/state"\n[dataplane]\ncores = [{SERVER_CPU}]\n'
                      '[streams.default]\n[streams.counter]\nkind = "counter"')
    make_store(config)
    with running([BUILD / "snowgund", "--config", config, "--listen", f"127.0.0.1:{port}",
                  "--admin", f"127.0.0.1:{admin}"]) as process:
        wait_for(lambda: fetch(admin, "/readyz"), process)
        yield f"127.0.0.1:{port}"


def show(title: str, pairs: list[tuple[float, float]], unit: str) -> None:
    ratios = [ours / peers for ours, peers in pairs]
    ours, peers = (statistics.median(each) for each in zip(*pairs))
    print(f"{title}: {statistics.median(ratios):.2f} ({min(ratios):.2f} to {max(ratios):.2f}); "
          f"{ours:,.0f} and {peers:,.0f} {unit}", flush=True)


def speed(commands: Commands, server: str, rounds: int) -> None:
    """The client's own threads share the one CPU, so that refills are counted."""
    for name in ("Go", "Java", "Python"):
        lines = output_of(["taskset", "-c", CLIENT_CPU, *commands[name], server, "default",
                           rounds + 2, 0]).splitlines()[2:-1]  # two rounds warm it up
        show(f"An id in {name}, to its peer",
             [(float(line.split()[0]), float(line.split()[1])) for line in lines], "ns")


def waits_after_the_first(command: list[object], server: str, stream: str, calls: int,
                          gap: int) -> int:
    return int(output_of([*command, server, stream, calls, gap])) - 1


def waits(commands: Commands, server: str) -> None:
    def count(name: str, stream: str, gap: int) -> str:
        calls = (1500 if gap < 100 else 15_000) // gap + 1
        waited = waits_after_the_first(commands[name], server, stream, calls, gap)
        return f"{waited} of {calls - 1}"
    cases = [(name, stream) for name in commands for stream in ("default", "counter")]
    results = {(*case, gap): count(*case, gap) for case in cases for gap in GAPS_MS if gap < 100}
    # The slow ones hardly use the machine once they have started, so they run together.
    with concurrent.futures.ThreadPoolExecutor(64) as pool:
        slow = {}
        for key in [(*case, gap) for case in cases for gap in GAPS_MS if gap >= 100]:
            slow[key] = pool.submit(count, *key)
            time.sleep(0.4)
        results |= {key: each.result() for key, each in slow.items()}
    print(f"Calls after the first that waited, at gaps of {GAPS_MS} ms")
    for name, stream in cases:
        print(f"  {name}, {stream}:", "; ".join(results[name, stream, gap] for gap in GAPS_MS))


def starts(commands: Commands, server: str) -> None:
    """A new client holds one value of a counter, so one late refill is enough to make it wait."""
    print(f"Of {STARTS} new processes that take 100 counter values 1 ms apart, those that waited")
    for name, command in commands.items():
        waited = [waits_after_the_first(command, server, "counter", 100, 1) for _ in range(STARTS)]
        print(f"  {name}: {sum(map(bool, waited))}, for at most {max(waited)} calls", flush=True)


def inserts(folder: str, server: str, rounds: int) -> None:
    output_of(["meson", "install", "-C", BUILD, "--no-rebuild", "--destdir", f"{folder}/root"])
    os.chmod(folder, 0o755)
    [library] = pathlib.Path(folder).glob("root/**/libsnowgun.so.0")
    os.environ["LD_LIBRARY_PATH"] = str(library.parent)
    defaults = ["snowgun_next('default')", "nextval('s')"]
    with postgres(f"extension_destdir={folder}/root", f"snowgun.servers={server}", "fsync=off",
                  "autovacuum=off", "max_wal_size=8GB") as database:
        database.sql("CREATE EXTENSION snowgun; CREATE SEQUENCE s")

        def race(title: str, rate: Callable[[], float]) -> None:
            pairs = []
            for turn in range(rounds):
                rates = {}
                for default in defaults[::1 if turn % 2 else -1]:
                    database.sql("DROP TABLE IF EXISTS t; CREATE TABLE t (id bigint PRIMARY KEY "
                                 f"DEFAULT {default}, n int); CHECKPOINT")
                    rates[default] = rate()
                pairs.append((rates[defaults[0]], rates[defaults[1]]))
            show(f"{title}, to nextval", pairs, "rows/s")

        def in_bulk() -> float:
            timed = database.sql("\\timing\nINSERT INTO t (n) SELECT generate_series(1, 200000)")
            return 200_000e3 / float(re.findall(r"Time: ([\d.]+)", timed)[0])

        def one_by_one() -> float:
            report = output_of([postgres_program("pgbench"), "-nf-", "-Mprepared", "-t20000",
                                "-h127.0.0.1", f"-p{database.port}", "-Upostgres", "postgres"],
                               "INSERT INTO t (n) VALUES (1)")
            return float(re.findall(r"tps = ([\d.]+)", report)[0])
        os.sched_setaffinity(0, {CLIENT_CPU})
        os.sched_setaffinity(database.pid, {CLIENT_CPU})
        race("Inserts in bulk", in_bulk)
        race("Inserts of one row each", one_by_one)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", choices=["speed", "waits", "inserts"])
    parser.add_argument("--rounds", type=int, default=9)
    arguments = parser.parse_args()
    clean_up_on_signals()
    with tempfile.TemporaryDirectory(prefix="snowgun-") as folder, daemon(folder) as server:
        commands = build(folder)
        if arguments.only in (None, "speed"):
            speed(commands, server, arguments.rounds)
        if arguments.only in (None, "waits"):
            waits(commands, server)
            starts(commands, server)
        if arguments.only in (None, "inserts"):
            inserts(folder, server, arguments.rounds)


if __name__ == "__main__":
    main()
