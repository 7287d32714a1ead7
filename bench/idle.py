#!/usr/bin/python3
"""Measures what a sleeping daemon costs on each driver, beside an idle Redis.

The last column is the median round trip after 50 ms of quiet, as a multiple of the same server's
when it is kept awake. The DPDK drivers need root.
"""
import argparse
import pathlib
import statistics
import sys
import time
from functools import partial

from harness import peers, servers
from harness.cases import TRIP, Server, load
from harness.report import table
from harness.servers import Target, Unavailable, clean_up_on_signals

BASELINE = "redis"
SERVERS: dict[str, Server] = {
    BASELINE: peers.redis,
    **{driver: partial(servers.daemon, driver, idle="sleep")
       for driver in ("io_uring", "socket", "xdp", "af_xdp", "af_packet")}}


def scheduled(target: Target) -> tuple[int, int]:
    """The nanoseconds for which its threads have run, and how often they were given a CPU."""
    assert target.process
    threads = [path.read_text().split() for path in
               pathlib.Path(f"/proc/{target.process.pid}/task").glob("*/schedstat")]
    return sum(int(each[0]) for each in threads), sum(int(each[2]) for each in threads)


def measure(server: Server, seconds: float) -> tuple[float, float, float]:
    """Its share of a CPU, its wake-ups a second, and what a sleep adds to a round trip."""
    with server() as target:
        [awake] = load(target, TRIP, 0.5)
        [woken] = load(target, "--rate=20", seconds)
        before, start = scheduled(target), time.monotonic()
        time.sleep(seconds)
        ran_ns, wakes = (now - then for now, then in zip(scheduled(target), before))
        took = time.monotonic() - start
    return ran_ns / 1e9 / took, wakes / took, woken["p50_us"] / awake["p50_us"]


def main() -> None:
    clean_up_on_signals()
    parser = argparse.ArgumentParser(description=__doc__, epilog="Example: bench/idle.py")
    parser.add_argument("--rounds", type=int, default=5, help="runs of each server (default: 5)")
    parser.add_argument("--seconds", type=float, default=2, help="of each run (default: 2)")
    arguments = parser.parse_args()
    if arguments.rounds < 1 or arguments.seconds < 0.5:
        parser.error("--rounds must be at least 1, and --seconds at least 0.5")
    runs: dict[str, list[tuple[float, float, float]]] = {name: [] for name in SERVERS}
    for name in list(SERVERS) * arguments.rounds:
        try:
            if name in runs:
                runs[name].append(measure(SERVERS[name], arguments.seconds))
        except Unavailable as reason:
            print(f"{name} is left out: {reason}", file=sys.stderr)
            del runs[name]
        except RuntimeError as error:
            sys.exit(str(error))
    medians = {name: [statistics.median(column) for column in zip(*each)]
               for name, each in runs.items()}
    print(table(["Server", "Share of a CPU", "To Redis's", "Wake-ups/s", "Trip after a sleep"],
                [[name, f"{cpu:.2%}",
                  f"{cpu / medians[BASELINE][0]:.1f}" if BASELINE in medians else "-",
                  f"{wakes:.0f}", f"{trip:.1f}"] for name, (cpu, wakes, trip) in medians.items()]))


if __name__ == "__main__":
    main()
