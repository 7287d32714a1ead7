"""A client's background work: over a long link, and with many streams."""
import collections
import concurrent.futures
import contextlib
import os
import pathlib
import select
import socket
import threading
import time
from typing import Iterator

from client_parts.programs import LANGUAGES, Program
from client_parts.rig import Rig, daemon, granted

ROUND_TRIP_S, RATE = 0.25, 900
SETTLING_S, PACED_S = 5, 10
MANY_STREAMS, IN_USE_S, WATCH_S = 2000, 60, 20


@contextlib.contextmanager
def long_link(server: str) -> Iterator[str]:
    """A relay on loopback that holds each datagram for half the round trip. Gives its address."""
    host, port = server.split(":")
    done = threading.Event()

    def relay() -> None:
        outward: dict[object, socket.socket] = {}
        callers: dict[socket.socket, tuple[str, int]] = {}
        queue: collections.deque[tuple[float, socket.socket, bytes, tuple[str, int]]]
        queue = collections.deque()
        while not done.is_set():
            pause = max(queue[0][0] - time.monotonic(), 0) if queue else 0.1
            for each in select.select([front, *callers], [], [], pause)[0]:
                datagram, source = each.recvfrom(2048)
                due = time.monotonic() + ROUND_TRIP_S / 2
                if each is not front:
                    queue.append((due, front, datagram, callers[each]))
                    continue
                if source not in outward:
                    outward[source] = stack.enter_context(socket.socket(type=socket.SOCK_DGRAM))
                    outward[source].bind(("127.0.0.1", 0))
                    callers[outward[source]] = source
                queue.append((due, outward[source], datagram, (host, int(port))))
            while queue and queue[0][0] <= time.monotonic():
                _, through, datagram, destination = queue.popleft()
                through.sendto(datagram, destination)

    with contextlib.ExitStack() as stack:
        front = stack.enter_context(socket.socket(type=socket.SOCK_DGRAM))
        front.bind(("127.0.0.1", 0))
        thread = threading.Thread(target=relay)
        thread.start()
        try:
            yield f"127.0.0.1:{front.getsockname()[1]}"
        finally:
            done.set()
            thread.join()


def far(rig: Rig) -> None:
    """A caller that has fallen behind catches up, so for a while its rate may exceed the pace."""
    print(f"{RATE} counter values a second, over a round trip of {ROUND_TRIP_S * 1000:.0f} ms")
    for name in LANGUAGES:
        with daemon() as server, long_link(server.address) as address:
            with rig.start(name, "counter", server=address) as program:
                returns = [each / 1000 for each in program.ask("paced", PACED_S, RATE)]
            taken = granted(server, "counter")
        rate = sum(SETTLING_S <= each < PACED_S for each in returns) / (PACED_S - SETTLING_S)
        reached = next((f"by {last:.1f} s" for first, last in zip(returns, returns[RATE - 1:])
                        if last - first <= 1), "never")
        behind = max((each for at, each in enumerate(returns) if each > at / RATE + 0.1), default=0)
        print(f"  {name}: {RATE} within one second {reached}; {rate:,.0f} a second from "
              f"{SETTLING_S} s on; last behind its pace at {behind:.1f} s; "
              f"took {taken / len(returns):.2f} of what it used", flush=True)


def cpu_seconds(program: Program) -> float:
    stat = pathlib.Path(f"/proc/{program.process.pid}/stat").read_text()
    user, system = stat.rpartition(")")[2].split()[11:13]
    return (int(user) + int(system)) / os.sysconf("SC_CLK_TCK")


def idle(rig: Rig) -> None:
    def share_of_a_core(program: Program, start: float) -> float:
        time.sleep(max(start - time.monotonic(), 0))
        before = cpu_seconds(program)
        time.sleep(WATCH_S)
        return (cpu_seconds(program) - before) / WATCH_S

    def watch(program: Program) -> str:
        began = time.monotonic()
        program.ask("gaps", 1, 0)  # its own stream stays in use
        program.ask("streams", MANY_STREAMS)
        ended = time.monotonic()
        early, late = (share_of_a_core(program, ended + each) for each in (5, IN_USE_S + 5))
        return f"{late:.1%}; {early:.1%} in the first minute; the calls took {ended - began:.1f} s"

    streams = "[streams.default]\n" + "".join(
        f"[streams.s{number}]\n" + 'kind = "counter"\n' * (number % 2)
        for number in range(MANY_STREAMS))
    with daemon(streams) as server, concurrent.futures.ThreadPoolExecutor(len(LANGUAGES)) as pool, \
            contextlib.ExitStack() as stack:
        programs = [stack.enter_context(rig.start(name, server=server.address))
                    for name in LANGUAGES]
        print(f"The share of a core of an idle client that has used {MANY_STREAMS:,} streams, "
              "half of them counters")
        for name, result in zip(LANGUAGES, pool.map(watch, programs)):
            print(f"  {name}: {result}", flush=True)
