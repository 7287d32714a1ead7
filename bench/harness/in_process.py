"""Measurements of the client library, and of code that needs no network."""
import contextlib
import json
import signal
import tempfile
import time
from typing import Iterator

from harness.servers import (BUILD, CLIENT_CPU, Result, Target, Unavailable, fetch, free_port,
                             make_store, output_of, running, wait_for)


def built(name: str) -> str:
    try:
        output_of(["ninja", "-C", BUILD, f"bench/{name}"])
    except RuntimeError as error:
        raise Unavailable(f"{name} cannot be built; run tools/test.sh once") from error
    return str(BUILD / "bench" / name)


@contextlib.contextmanager
def sleeping_daemon(workers: str = "0-1023", size: int = 1024) -> Iterator[Target]:
    """With the default driver and idling, so that it leaves the CPUs to what is measured."""
    port = free_port()
    address = f"127.0.0.1:{port}"
    with tempfile.TemporaryDirectory() as folder:
        with open(f"{folder}/config", "w") as config:
            config.write(f'state_dir = "state"\n[streams.default]\nworkers = "{workers}"\n'
                         f"workers_per_core = {size}")
        make_store(config.name)
        with running([BUILD / "snowgund", "--config", config.name, "--listen", address,
                      "--admin", address], stop=signal.SIGKILL) as process:
            wait_for(lambda: fetch(port, "/readyz"), process)
            yield Target([], address=address, process=process)


def microbenchmarks(seconds: float) -> list[Result]:
    with sleeping_daemon() as server:
        report = output_of(["env", f"SNOWGUN_SERVERS={server.address}", "taskset", "-c", CLIENT_CPU,
                            built("snowgun-micro"), "--benchmark_format=json",
                            f"--benchmark_min_time={seconds / 5}"])
    results = []
    for each in json.loads(report)["benchmarks"]:
        if each.get("error_occurred"):
            raise RuntimeError(f"{each['name']}: {each['error_message']}")
        cost = 1e9 / each["items_per_second"] if "items_per_second" in each else each["real_time"]
        results.append({"part": each["name"].removesuffix("/real_time"), "ns": cost})
    return results


def failover(freeze: bool, seconds: float) -> list[Result]:
    """The longest call of a client that does not prefetch, while its server dies or hangs."""
    program = built("snowgun-client-load")
    with sleeping_daemon("0-15", 16) as first, sleeping_daemon("16-31", 16) as second, running(
            [program, "--no-prefetch", f"--server={first.address},{second.address}",
             f"--duration={seconds / 2}s"]) as client:
        assert client.stdout and first.process
        client.stdout.readline()
        time.sleep(seconds / 4)
        first.process.send_signal(signal.SIGSTOP if freeze else signal.SIGKILL)
        result = json.loads(client.stdout.read())
    if result["failed"] or result["duplicates"]:
        raise RuntimeError(f"a failover failed calls or repeated ids: {result}")
    return [{"part": "longest call", "ns": result["longest_call_ms"] * 1e6}]
