#!/usr/bin/python3
"""Measures how one core shares a default range between a large client and a polite one.

The large client asks for 65,536 ids at a time, as fast as it can. The polite one sends 1,000
requests a second. It needs no root.
"""
import argparse
import concurrent.futures
import statistics
import sys

from harness import servers
from harness.cases import load
from harness.report import table
from harness.servers import Target, Unavailable, clean_up_on_signals

WORKERS = 16
IDS_PER_S = WORKERS * 4096 * 1000
LARGE = "--batch=65536 --window=4"


def share_alone(target: Target, seconds: float) -> float:
    return float(load(target, LARGE, seconds)[0]["ids_per_s"] / IDS_PER_S)


def share_refused(target: Target, batch: int, seconds: float) -> float:
    with concurrent.futures.ThreadPoolExecutor() as pool:
        flood = pool.submit(load, target, LARGE, seconds + 0.5)
        [polite] = load(target, f"--batch={batch} --rate=1000", seconds)
        flood.result()
    return float(polite["busy"] / (polite["busy"] + polite["requests_per_s"] * seconds))


def percentages(shares: list[float]) -> str:
    return f"{statistics.median(shares):.1%} ({min(shares):.1%} to {max(shares):.1%})"


def main() -> None:
    clean_up_on_signals()
    parser = argparse.ArgumentParser(description=__doc__, epilog="Example: bench/fairness.py")
    parser.add_argument("--rounds", type=int, choices=range(1, 100), default=5, metavar="N",
                        help="of 2 s each (default: 5)")
    rounds = range(parser.parse_args().rounds)
    try:
        with servers.daemon("io_uring", servers.stream(WORKERS)) as target:
            rows = [["The large client alone: its share of the range's ids",
                     percentages([share_alone(target, 2) for _ in rounds])]]
            for batch in (1, 100, 1000):
                rows.append([f"Beside it, requests for {batch:,} that are told busy",
                             percentages([share_refused(target, batch, 2) for _ in rounds])])
    except (RuntimeError, Unavailable) as error:
        sys.exit(str(error))
    print(table(["Work", "Median, and range"], rows))


if __name__ == "__main__":
    main()
