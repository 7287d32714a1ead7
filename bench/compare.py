#!/usr/bin/python3
"""Runs Snowgun, bare echoes and other id sources under one generator, interleaved and repeated."""
import argparse
import fnmatch
import json
import pathlib
import sys

from harness import charts, report
from harness.cases import CASES, QUICK, Case
from harness.servers import BUILD, Result, Unavailable, clean_up_on_signals


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter,
        epilog="Examples:\n  bench/compare.py\n  bench/compare.py --rounds 9 'memif/*/rate'")
    parser.add_argument("patterns", nargs="*", metavar="CASE", help="cases to run (default: all)")
    parser.add_argument("--quick", action="store_true", help="a short tour that needs no root")
    parser.add_argument("--list", action="store_true", help="name the cases, and exit")
    parser.add_argument("--rounds", type=int, default=5, help="runs of each case (default: 5)")
    parser.add_argument("--seconds", type=float, default=1, help="of each run (default: 1)")
    parser.add_argument("--out", type=pathlib.Path, default=BUILD / "comparison",
                        help="where to write the results (default: build/comparison)")
    arguments = parser.parse_args()
    if arguments.quick:
        arguments.patterns, arguments.rounds, arguments.seconds = QUICK, 1, 0.6
    if arguments.rounds < 1 or arguments.seconds <= 0:
        parser.error("--rounds and --seconds must be above 0")
    for pattern in arguments.patterns:
        if not fnmatch.filter(CASES, pattern):
            parser.error(f"no case matches {pattern}; see --list")
    return arguments


def measure(cases: dict[str, Case], rounds: int, seconds: float) -> dict[str, list[Result]]:
    """Every round runs every case, so that a slow spell of the machine falls on them all."""
    results: dict[str, list[Result]] = {}
    for number in range(1, rounds + 1):
        for name, case in list(cases.items()):
            print(f"round {number} of {rounds}: {name}", file=sys.stderr)
            try:
                results[name] = results.get(name, []) + case(seconds)
            except Unavailable as reason:
                print(f"  left out: {reason}", file=sys.stderr)
                del cases[name]
    return results


def main() -> None:
    clean_up_on_signals()
    arguments = parse_arguments()
    cases = {name: case for name, case in CASES.items()
             if any(fnmatch.fnmatch(name, each) for each in arguments.patterns or ["*"])}
    if arguments.list:
        print("\n".join(cases))
        return
    try:
        results = measure(cases, arguments.rounds, arguments.seconds)
    except RuntimeError as error:
        sys.exit(str(error))
    text = report.tables(results)
    print(text)
    arguments.out.mkdir(parents=True, exist_ok=True)
    (arguments.out / "results.json").write_text(json.dumps(results, indent=1))
    (arguments.out / "results.md").write_text(text)
    charts.draw(results, arguments.out)


if __name__ == "__main__":
    main()
