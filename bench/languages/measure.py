"""The Python client's part of bench/clients.py."""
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


def main(server: str, stream: str, count: str, gap_ms: str) -> None:
    with snowgun.Client(server, stream=stream) as client:
        for left in range(int(count), 0, -1):
            if gap_ms == "0":
                print(ns_each(client.next), ns_each(uuid.uuid4))
            else:
                client.next()
                time.sleep(int(gap_ms) / 1000 if left > 1 else 0)
        print(client.statistics().waits)


main(*sys.argv[1:])
