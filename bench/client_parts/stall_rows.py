"""Whether a caller is ever held up: its tail, its system calls, and its calls that find no id."""
import concurrent.futures
import contextlib
import os
import signal
import statistics
import time
from typing import Iterator

from client_parts.programs import LANGUAGES, Program
from client_parts.rig import Rig, show
from harness.servers import CLIENT_CPU, SERVER_CPU, Unavailable, output_of, running

TAIL_CALLS, WARMING_CALLS, TRACED_CALLS = 200_000, 30_000, 20_000
LEAST_YARDSTICK_NS = 1000
GAPS_MS = [1, 10, 100, 700, 1200, 5000]
STARTS = 50


@contextlib.contextmanager
def lone_caller(rig: Rig, language: str) -> Iterator[tuple[Program, int]]:
    """A warm program, and its calling thread, which has a CPU to itself."""
    with rig.start(language, cpu=SERVER_CPU) as program:
        program.ask("gaps", 1, 0)  # a thread that the caller started later would share its CPU
        thread = int(program.ask("thread")[0])
        os.sched_setaffinity(thread, {CLIENT_CPU})
        program.ask("tail", WARMING_CALLS)
        yield program, thread


def tail(rig: Rig) -> None:
    for name in ("C++", "Go", "Java"):
        with lone_caller(rig, name) as (program, _):
            runs = [program.ask("tail", TAIL_CALLS) for _ in range(rig.rounds)]
        bare = statistics.median(each[1] for each in runs)
        show(f"p99.9 in {name} at 10,000 ids/s, to a bare atomic's ({bare:,.0f} ns) or 1 µs",
             [(ours, max(atomic, LEAST_YARDSTICK_NS)) for ours, atomic in runs], "ns")


def system_calls(rig: Rig) -> None:
    """Those of the one thread, between its reading the command and its writing the answer."""
    trace = rig.folder / "trace"
    with lone_caller(rig, "C++") as (program, thread), \
            running(["strace", "-o", trace, "-p", thread], stop=signal.SIGINT) as tracer:
        assert tracer.stderr
        if "attached" not in (said := tracer.stderr.readline()):
            raise Unavailable(said.strip())
        program.ask("thread")  # by its answer, the tracing has begun
        program.ask("tail", TRACED_CALLS)
        program.ask("thread")
    lines = trace.read_text().splitlines()
    start = next(at for at, line in enumerate(lines) if line.startswith('read(0, "tail'))
    end = next(at for at in range(start, len(lines)) if lines[at].startswith("write(1,"))
    names = [line.partition("(")[0] for line in lines[start + 1:end]]
    print(f"System calls by the C++ caller in {TRACED_CALLS:,} ids: {len(names)}",
          *(f"({names.count(each)} {each})" for each in sorted(set(names))), flush=True)


def bursts(rig: Rig) -> None:
    program, streams = rig.release.compiled("held"), ("default", "counter", "code")
    with concurrent.futures.ThreadPoolExecutor(len(streams)) as pool:
        results = pool.map(lambda stream: output_of(
            [program, rig.server, stream, "bursts", rig.rounds]).split(), streams)
    print("Empty calls of a PollingClient in bursts of 500 every 2 s, with min_held = 1000")
    for stream, (empty, calls) in zip(streams, results):
        print(f"  {stream}: {empty} of {calls}", flush=True)


def waits_after_the_first(rig: Rig, language: str, stream: str, calls: int, gap: int) -> int:
    with rig.start(language, stream) as program:
        return int(program.ask("gaps", calls, gap)[0]) - 1


def waits(rig: Rig) -> None:
    def count(name: str, stream: str, gap: int) -> str:
        calls = (1500 if gap < 100 else 15_000) // gap + 1
        return f"{waits_after_the_first(rig, name, stream, calls, gap)} of {calls - 1}"
    cases = [(name, stream) for name in LANGUAGES for stream in ("default", "counter")]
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

    # A new client holds one value of a counter, so one late refill is enough to make it wait.
    print(f"Of {STARTS} new processes that take 100 counter values 1 ms apart, those that waited")
    for name in LANGUAGES:
        waited = [waits_after_the_first(rig, name, "counter", 100, 1) for _ in range(STARTS)]
        print(f"  {name}: {sum(map(bool, waited))}, for at most {max(waited)} calls", flush=True)
