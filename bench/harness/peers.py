"""The other id sources, from Debian's packages, each set up to be as fast as it can."""
import contextlib
import pathlib
import socket
import statistics
import tempfile
from typing import Iterator, Sequence

from harness.databases import postgres, postgres_program
from harness.servers import (BUILD, CLIENT_CPU, SERVER_CPU, Result, Target, free_port, generator,
                             output_of, running, wait_for)

ON_SERVER_CPU = ["taskset", "-c", str(SERVER_CPU)]
ON_CLIENT_CPU = ["taskset", "-c", str(CLIENT_CPU)]


@contextlib.contextmanager
def listening(command: Sequence[object], port: int, peer: str) -> Iterator[Target]:
    with running([*ON_SERVER_CPU, *command]) as process:
        wait_for(lambda: socket.create_connection(("127.0.0.1", port)).close(), process)
        address = f"127.0.0.1:{port}"
        yield Target(generator(address, f"--peer={peer}"), address=address, process=process)


def redis() -> contextlib.AbstractContextManager[Target]:
    """With nothing saved, so it would repeat ids after a crash."""
    port = free_port()
    return listening(["redis-server", "--bind", "127.0.0.1", "--port", port, "--save", "",
                      "--latency-tracking", "no", "--slowlog-log-slower-than", -1], port, "redis")


def memcached() -> contextlib.AbstractContextManager[Target]:
    port = free_port()
    return listening(["memcached", "-l", "127.0.0.1", "-p", port, "-u", "nobody", "--threads=1",
                      "--disable-cas", "--max-reqs-per-event=10000"], port, "memcached")


def gateway(server: Target) -> contextlib.AbstractContextManager[Target]:
    port = free_port()
    return listening([BUILD / "snowgun-gateway", f"--server={server.address}",
                      f"--resp=127.0.0.1:{port}", "--integer-replies"], port, "redis")


def redis_benchmark(target: Target, pipeline: int, seconds: float) -> Result:
    requests = int(seconds * 100_000 * pipeline**0.75)
    report = output_of([*ON_CLIENT_CPU, "redis-benchmark", "-p", target.address.split(":")[1],
                        "--csv", "-n", requests, "-P", pipeline, "INCR", "default"])
    row = [field.strip('"') for field in report.splitlines()[-1].split(",")]
    return {"requests_per_s": float(row[1]), "p50_us": float(row[4]) * 1000,
            "p99_us": float(row[6]) * 1000}


def nextval(pipeline: int, seconds: float) -> Result:
    """pgbench on one prepared statement, or on a pipeline of them. It checks no duplicates."""
    with postgres("fsync=off", "synchronous_commit=off") as database, \
            tempfile.TemporaryDirectory() as name:
        output_of(["taskset", "-pc", SERVER_CPU, database.pid])
        database.sql("CREATE SEQUENCE ids CACHE 100000")
        folder, query = pathlib.Path(name), "SELECT nextval('ids');\n"
        (folder / "script").write_text(
            query if pipeline == 1 else f"\\startpipeline\n{query * pipeline}\\endpipeline\n")
        whole_seconds = max(round(seconds), 1)
        output_of([*ON_CLIENT_CPU, postgres_program("pgbench"), "-nl", "-Mprepared", "-Upostgres",
                   "-h127.0.0.1", f"-p{database.port}", f"-T{whole_seconds}", f"-f{folder}/script",
                   f"--log-prefix={folder}/log", "postgres"])
        trips = [int(line.split()[2])
                 for line in next(folder.glob("log*")).read_text().splitlines()]
        return {"requests_per_s": len(trips) * pipeline / whole_seconds,
                "p50_us": statistics.median(trips),
                "p99_us": statistics.quantiles(trips, n=100)[98]}
