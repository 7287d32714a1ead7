#!/usr/bin/python3
"""Measures a fleet of real daemons on one store, and prints a line of JSON for each row.

  idle       an idle host's bytes read from the store a second, and its CPU; 30 hosts
  growth     the same at 60 hosts, as a ratio to a small fleet
  power-cut  the time and bytes until all serve again after a minute without power; 60 hosts
  outage     the requests refused in ten minutes without the store, and as it returns; 3 hosts
  crash      the time from kill -9 to serving, and the calls that fail if all crash; 3 hosts
  busy       the share of `busy` under a sudden load, with and without other streams; 10 hosts
  tenants    new tenants a second as a ratio to one host, and the longest wait; 10 hosts
  values     the counter values taken by a process, for those that it uses
  restarts   a counter's movement over bursts through a gateway, with clean restarts between; 1 host

Everything runs on the loopback of a network namespace of its own. It needs the store, ip and nft,
and either root or user namespaces. The exit status is 1 if a row fails or a value is repeated.
"""
import argparse
import json
import os
import pathlib
import shutil
import sys
from typing import Callable

from fleet_parts import load_rows, network, outage_rows, store_rows, thrift_rows
from fleet_parts.hosts import Failed, Settings, Shape
from harness.servers import BUILD, Result, Unavailable, clean_up_on_signals

ROWS = ["idle", "growth", "power-cut", "outage", "crash", "busy", "tenants", "values", "restarts"]


def positive(text: str) -> int:
    if int(text) < 1:
        raise ValueError(text)
    return int(text)


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__,
                                     formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("rows", nargs="*", metavar="ROW", help="default: all")
    parser.add_argument("--build", type=pathlib.Path, default=BUILD, metavar="DIR",
                        help="where the programs are")
    parser.add_argument("--store", choices=["etcd", "zookeeper"], default="etcd")
    for flag, default, meaning in [
            ("--hosts", None, "in place of each row's own number"),
            ("--streams", 200, "a tenth are counters, and the rest Snowflake streams"),
            ("--small-hosts", 10, "growth: the small fleet's hosts"),
            ("--small-streams", 20, "growth: the small fleet's streams"),
            ("--lease", 30, "in seconds"),
            ("--seconds", None, "how long to measure, in place of ten leases for idle and growth, "
                                "60 for power-cut, 600 for outage, 5 for busy and 10 for tenants"),
            ("--patience", 120, "the longest wait for anything, in seconds"),
            ("--rounds", 5, "busy: how many, of which the middle one is given"),
            ("--batch", 1000, "busy: values a request; each host gets 100 requests a second for "
                              "each counter"),
            ("--window", 256, "tenants: how many wait at each host"),
            ("--bursts", 5, "restarts: how many"),
            ("--burst", 10_000, "restarts: the values used in each")]:
        parser.add_argument(flag, type=positive, default=default, metavar="N",
                            help=f"{meaning} (default: {default})" if default else meaning)
    parser.add_argument("--uses", type=positive, action="append", metavar="N",
                        help="values: how many a process uses (default: 10000, and 100000)")
    arguments = parser.parse_args()
    if unknown := set(arguments.rows) - set(ROWS):
        parser.error(f"no row is named {min(unknown)}; choose from {', '.join(ROWS)}")
    return arguments


def plan(given: argparse.Namespace) -> dict[str, Callable[[], Result]]:
    settings = Settings(given.build.resolve(), given.lease, given.patience, given.store)

    def shape(hosts: int, streams: int = given.streams) -> Shape:
        return Shape(hosts, streams, counters=max(1, streams // 10))

    idle_seconds = given.seconds or 10 * given.lease  # a host reads the store's size that often
    return {
        "idle": lambda: store_rows.idle(settings, shape(given.hosts or 30), idle_seconds),
        "growth": lambda: store_rows.growth(settings, shape(given.hosts or 60),
                                            shape(given.small_hosts, given.small_streams),
                                            idle_seconds),
        "power-cut": lambda: store_rows.power_cut(settings, shape(given.hosts or 60),
                                                  given.seconds or 60),
        "outage": lambda: outage_rows.outage(settings, given.hosts or 3, given.seconds or 600),
        "crash": lambda: outage_rows.crashes(settings, given.hosts or 3),
        "busy": lambda: load_rows.busy(settings, shape(given.hosts or 10), given.seconds or 5,
                                       given.batch, given.rounds),
        "tenants": lambda: load_rows.tenants(settings, given.hosts or 10, given.seconds or 10,
                                             given.window),
        "values": lambda: thrift_rows.values(settings, given.uses or [10_000, 100_000]),
        "restarts": lambda: thrift_rows.restarts(settings, given.hosts or 1, given.bursts,
                                                 given.burst),
    }


def is_sound(result: Result) -> bool:
    return not result.get("failed") and not result.get("repeats") and all(
        is_sound(part) for part in result.values() if isinstance(part, dict))


def main() -> None:
    arguments = parse_arguments()
    clean_up_on_signals()
    os.environ["PATH"] += ":/usr/sbin"  # where Debian puts nft
    store = "etcd" if arguments.store == "etcd" else "java"
    for program in (store, "ip", "nft", str(arguments.build / "snowgund")):
        if shutil.which(program) is None:
            sys.exit(f"{program} is not there")
    try:
        network.isolate()
    except Unavailable as error:
        sys.exit(str(error))
    rows, sound = plan(arguments), True
    for row in arguments.rows or ROWS:
        try:
            result = rows[row]()
        except (Failed, OSError) as error:
            result = {"failed": str(error)}
        print(json.dumps({"row": row, **result}), flush=True)
        sound = sound and is_sound(result)
    sys.exit(0 if sound else 1)


if __name__ == "__main__":
    main()
