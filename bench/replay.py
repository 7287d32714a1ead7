#!/usr/bin/python3
"""Measures one poll core against DPDK's own forwarder, or against another build. It needs no root.

The programs replay the same frames from memory, at the same time and on the same CPU. So no
generator is in the way, and whatever slows one slows the others. The replay discards replies, so
they are first checked in a pass of their own.

"Packed testpmd" has its buffers laid end to end, as the daemon's are. That makes it faster, and the
fairer yardstick. It is left out where `ulimit -l` is below 8 MiB.
"""
import argparse
import contextlib
import dataclasses
import json
import pathlib
import statistics
import sys
import time
from functools import partial
from typing import Callable

from harness import replayers
from harness.replayers import Build, race
from harness.report import median_and_range, scaled, table
from harness.servers import BUILD, CLIENT_CPU, SERVER_CPU, Unavailable, clean_up_on_signals
from harness.workloads import WORKLOADS, Workload

# What is measured, and then each yardstick, in frames a second of a share of the CPU.
Rates = list[float]
SOAK_S = 600
TESTPMDS = {"testpmd": False, **({"packed testpmd": True} if replayers.can_pack_testpmd() else {})}


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter,
        epilog="Examples:\n  bench/replay.py\n  bench/replay.py --against ../old/build signed\n"
               "  bench/replay.py --two-cores ipv4")
    parser.add_argument("names", nargs="*", metavar="FRAMES",
                        help=f"any of {', '.join(WORKLOADS)} (default: all)")
    parser.add_argument("--rounds", type=int, default=3, help="races of each (default: 3)")
    parser.add_argument("--seconds", type=float, default=2, help="of each race (default: 2)")
    parser.add_argument("--build", type=pathlib.Path, default=BUILD, metavar="DIR",
                        help="the directory of the snowgund to measure (default: build)")
    parser.add_argument("--vectors", choices=["avx512", "avx2", "portable"],
                        help="the daemons' vector code (default: the best that the processor has)")
    parser.add_argument("--json", action="store_true", help="print every race's rates")
    parser.add_argument("--unnamed", action="store_true",
                        help="with --against: that build gets every frame under one plain key")
    other = parser.add_argument_group("in place of testpmd").add_mutually_exclusive_group()
    other.add_argument("--against", type=pathlib.Path, metavar="DIR", help="another build")
    other.add_argument("--two-cores", action="store_true",
                       help="one daemon on two cores, against two daemons on one each")
    other.add_argument("--soak", action="store_true",
                       help="a daemon after ten saturated minutes, against fresh ones")
    arguments = parser.parse_args()
    if arguments.rounds < 1 or not 0 < arguments.seconds <= 3600:
        parser.error("--rounds must be above 0, and --seconds above 0 and at most 3600")
    for name in set(arguments.names) - set(WORKLOADS):
        parser.error(f"there are no frames called {name}; choose from {', '.join(WORKLOADS)}")
    for directory in (arguments.build, arguments.against):
        for program in ("snowgund", "snowgun"):
            if directory and not (directory / program).is_file():
                parser.error(f"{directory} has no {program}; name a build directory")
    if arguments.two_cores and CLIENT_CPU == SERVER_CPU:
        parser.error("--two-cores needs two CPUs")
    return arguments


def against_testpmd(build: Build, workload: Workload, seconds: float) -> Rates:
    with contextlib.ExitStack() as stack:
        programs = [replayers.daemon(build, workload),
                    *(replayers.testpmd(workload, packed) for packed in TESTPMDS.values())]
        rates = race([stack.enter_context(each) for each in programs], seconds)
    return rates


def against_build(other: Build, unnamed: bool, build: Build, workload: Workload,
                  seconds: float) -> Rates:
    its_own = dataclasses.replace(workload, clients=0) if unnamed else workload
    with replayers.daemon(build, workload) as ours, replayers.daemon(other, its_own) as theirs:
        return race([ours, theirs], seconds)


def against_two_daemons(build: Build, workload: Workload, seconds: float) -> Rates:
    daemon = partial(replayers.daemon, build, workload)
    with daemon([CLIENT_CPU, SERVER_CPU]) as both, daemon([CLIENT_CPU]) as first, \
            daemon([SERVER_CPU]) as second:
        together, *apart = race([both, first, second], seconds)
        return [together, sum(apart)]


def after_a_soak(build: Build, workload: Workload, seconds: float, rounds: int) -> list[Rates]:
    with replayers.daemon(build, workload) as aged:
        time.sleep(SOAK_S)
        races = []
        for _ in range(rounds):
            with replayers.daemon(build, workload) as fresh:
                races.append(race([aged, fresh], seconds))
        return races


def choose_race(arguments: argparse.Namespace,
                build: Build) -> tuple[list[str], Callable[[Workload], list[Rates]]]:
    """The names of the yardsticks, and a function that runs one workload's races."""
    def repeated(one: Callable[[Build, Workload, float], Rates]) -> Callable[[Workload],
                                                                             list[Rates]]:
        return lambda workload: [one(build, workload, arguments.seconds)
                                 for _ in range(arguments.rounds)]
    if arguments.soak:
        return ["a fresh daemon"], partial(after_a_soak, build, seconds=arguments.seconds,
                                           rounds=arguments.rounds)
    if arguments.two_cores:
        return ["two daemons"], repeated(against_two_daemons)
    if arguments.against:
        return ["the other build"], repeated(
            partial(against_build, Build(arguments.against.resolve(), build.keys),
                    arguments.unnamed))
    return list(TESTPMDS), repeated(against_testpmd)


def row(title: str, races: list[Rates]) -> list[str]:
    ours, *yardsticks = zip(*races)
    return [title, scaled(statistics.median(ours) * (1 + len(yardsticks))),
            *(median_and_range([one / other for one, other in zip(ours, theirs)])
              for theirs in yardsticks)]


def main() -> None:
    clean_up_on_signals()
    arguments = parse_arguments()
    build = Build(arguments.build.resolve(),
                  f'vectors = "{arguments.vectors}"' if arguments.vectors else "")
    yardsticks, run_races = choose_race(arguments, build)
    results = {}
    try:
        for name in arguments.names or WORKLOADS:
            vectors = replayers.check_replies(build, WORKLOADS[name])
            if arguments.vectors not in (None, vectors):
                sys.exit(f"this processor cannot run {arguments.vectors}; it has {vectors}")
            print(f"{name}: every reply is right, with {vectors} vectors", file=sys.stderr)
            results[name] = run_races(WORKLOADS[name])
    except (RuntimeError, Unavailable) as error:
        sys.exit(str(error))
    if arguments.json:
        print(json.dumps(results))
        return
    print(table(["Frames", "Frames/s", *(f"To {each}" for each in yardsticks)],
                [row(WORKLOADS[name].title, races) for name, races in results.items()]))
    print("Frames/s is scaled up from the daemon's share of the CPU. A ratio is the median of its "
          "races.")
    if "packed testpmd" in yardsticks:
        print("Packed testpmd has its buffers laid end to end, as the daemon's are.")
    print()


if __name__ == "__main__":
    main()
