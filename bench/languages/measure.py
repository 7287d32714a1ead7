"""The Python client's part of bench/clients.py, steered as client_parts/programs.py describes."""
import sys
import time
import uuid
from typing import Callable

import snowgun


def ns_each(next_id: Callable[[], object]) -> float:
    start, count = time.perf_counter_ns(), 0
    while time.perf_counter_ns() - start < 500_000_000:
        for _ in range(10_000):
            next_id()
        count += 10_000
    return (time.perf_counter_ns() - start) / count


class Measure:
    def __init__(self, client: snowgun.Client) -> None:
        self.client = client

    def speed(self) -> list[float]:
        return [ns_each(self.client.next)]

    def peer(self) -> list[float]:
        return [ns_each(uuid.uuid4)]

    def burst(self, count: int) -> list[float]:
        start, next_id = time.perf_counter_ns(), self.client.next
        for _ in range(count):
            next_id()
        return [(time.perf_counter_ns() - start) / count]

    def gaps(self, count: int, gap_ms: int) -> list[float]:
        for left in range(count, 0, -1):
            self.client.next()
            time.sleep(gap_ms / 1000 if left > 1 else 0)
        return [self.client.statistics().waits]

    def paced(self, seconds: int, rate: int) -> list[float]:
        start = time.monotonic()
        returns: list[float] = []
        while (elapsed := time.monotonic() - start) < seconds:
            if (early := len(returns) / rate - elapsed) > 0:
                time.sleep(early)
            self.client.next()
            returns.append(int((time.monotonic() - start) * 1000))
        return returns

    def streams(self, count: int) -> list[float]:
        for number in range(count):
            self.client.stream(f"s{number}").next()
        return []


def main(server: str, stream: str) -> None:
    with snowgun.Client(server, stream=stream) as client:
        for command, *numbers in map(str.split, sys.stdin):
            print(*getattr(Measure(client), command)(*map(int, numbers)), flush=True)


main(*sys.argv[1:])
