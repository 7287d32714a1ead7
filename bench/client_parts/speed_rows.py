"""The mean time of an id. A client's own threads share its one CPU, so that refills are counted."""
import functools
import pathlib
from typing import Sequence

from client_parts.programs import LANGUAGES, PREVIOUS, previous_release, started
from client_parts.rig import Rig, show
from harness import peers
from harness.servers import CLIENT_CPU, SERVER_CPU, free_port, output_of

FIRST_CODES = 50_000
PAIRS_A_ROUND = 5  # of threads, whose runs last only milliseconds


def speed(rig: Rig) -> None:
    for name in ("Go", "Java", "Python"):
        with rig.start(name, cpu=CLIENT_CPU) as program:
            pairs = [program.ask("speed") + program.ask("peer") for _ in range(rig.rounds + 2)]
        show(f"An id in {name}, to its peer", pairs[2:], "ns")  # two rounds warm it up


def threads(rig: Rig) -> None:
    for stream in ("default", "counter"):
        lines = output_of([rig.release.compiled("held"), rig.server, stream, "threads",
                           rig.rounds * PAIRS_A_ROUND, CLIENT_CPU, SERVER_CPU]).splitlines()
        show(f"Two C++ threads to one, on held ids of {stream}",
             [[float(each) / 1e6 for each in line.split()] for line in lines], "million ids/s")


def codes(rig: Rig) -> None:
    def ns_each(stream: str) -> float:
        with rig.start("Python", stream, CLIENT_CPU) as program:
            return program.ask("burst", FIRST_CODES)[0]
    show(f"A code in Python to a counter value, over a new client's first {FIRST_CODES:,}",
         rig.alternate(lambda: ns_each("code"), lambda: ns_each("counter")), "ns")


def ids_a_microsecond(command: Sequence[object]) -> float:
    """A process for each round, so that no one run of a JIT compiler decides the result."""
    with started(command, CLIENT_CPU) as program:
        program.ask("speed")
        return 1000 / program.ask("speed")[0]


def gateway_rate(build: pathlib.Path, server: str, pipeline: int) -> float:
    port = free_port()
    with peers.listening([build / "snowgun-gateway", f"--server={server}",
                          f"--resp=127.0.0.1:{port}"], port, "redis") as target:
        return float(peers.redis_benchmark(target, pipeline, 0.5)["requests_per_s"])


def previous(rig: Rig) -> None:
    """All are rates, so above 1 is faster. Both releases' clients use today's daemon."""
    releases = rig.release, previous_release(rig.previous_folder)
    # In 0.2.0, a busy Java caller read the clock for each counter value, but for few Snowflake ids.
    for name, *words in [["C++", "default", "--no-background"],
                         *([each, "default"] for each in LANGUAGES), ["Java", "counter"]]:
        commands = [[*each.command(name), rig.server, *words] for each in releases]
        ours, theirs = (functools.partial(ids_a_microsecond, each) for each in commands)
        show(f"The rate of ids in {' '.join([name, *words])}, to {PREVIOUS}'s",
             rig.alternate(ours, theirs), "million ids/s")
    for pipeline in (1, 32):
        ours, theirs = (functools.partial(gateway_rate, each.build, rig.server, pipeline)
                        for each in releases)
        show(f"The gateway's rate of INCR by {pipeline}, to {PREVIOUS}'s",
             rig.alternate(ours, theirs), "requests/s")
