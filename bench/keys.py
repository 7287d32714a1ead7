#!/usr/bin/python3
"""How each kind of primary key fares in PostgreSQL and MariaDB, with a small cache."""
import argparse
import collections
import dataclasses
import json
import pathlib
import random
import sys
import tempfile
import time
from typing import Callable, ContextManager

from harness import databases
from harness.in_process import sleeping_daemon
from harness.report import scaled, table
from harness.servers import BUILD, Result, output_of

CACHE_MB = 32
LOOKUPS = 50_000
Source = Callable[[int], list[str]]


@dataclasses.dataclass
class Kind:
    name: str
    postgres: str
    mariadb: str
    keys: Source  # a key with two columns has a tab in it


def counting(tenants: int) -> Source:
    issued: collections.Counter[int] = collections.Counter()

    def one() -> str:
        tenant = random.randrange(tenants)
        issued[tenant] += 1
        return f"{tenant}\t{issued[tenant]}" if tenants > 1 else str(issued[tenant])
    return lambda count: [one() for _ in range(count)]


def kinds(server: str) -> list[Kind]:
    def get(*flags: str) -> Source:
        return lambda count: output_of([BUILD / "snowgun", "get", "--server", server, "-n", count,
                                        *flags]).split()
    ascii_text = "VARCHAR(36) CHARACTER SET ascii COLLATE ascii_bin"
    return [Kind("Sequence", "bigint", "BIGINT", counting(1)),
            Kind("Snowflake", "bigint", "BIGINT", get()),
            Kind("(tenant, id)", "bigint", "BIGINT", counting(1000)),
            Kind("UUIDv7", "uuid", "BINARY(16)", get("--format=uuid7")),
            Kind("UUIDv4", "uuid", "BINARY(16)", get("--format=uuid4")),
            Kind("UUIDv4 as text", 'text COLLATE "C"', ascii_text, get("--format=uuid4")),
            Kind("Prefixed KSUID", 'text COLLATE "C"', ascii_text,
                 get("--format=ksuid", "--prefix=ord"))]


class Trial:
    """One kind of key in one database. Rows are loaded, and looked up, inside the server."""

    def __init__(self, database: databases.Database, kind: Kind, file: pathlib.Path) -> None:
        self.sql, self.file = database.sql, file
        self.is_postgres = database.client[0].endswith("psql")
        self.type = kind.postgres if self.is_postgres else kind.mariadb
        self.columns = "tenant, id" if "tenant" in kind.name else "id"
        fields = ", ".join(f"{name} {self.type} NOT NULL" for name in self.columns.split(", "))
        self.sql(f"DROP TABLE IF EXISTS t, wanted; CREATE TABLE wanted ({fields});"
                 f"CREATE TABLE t ({fields}, amount integer DEFAULT 1,"
                 f"PRIMARY KEY ({self.columns}))")

    def timed(self, statements: str) -> tuple[float, str]:
        start = time.monotonic()
        output = self.sql(statements)
        return time.monotonic() - start, output

    def load(self, into: str) -> float:
        if self.is_postgres:
            return self.timed(f"\\copy {into} ({self.columns}) FROM '{self.file}'")[0]
        columns = "(@id) SET id = UNHEX(REPLACE(@id, '-', ''))" if self.type == "BINARY(16)" \
            else f"({self.columns})"
        return self.timed(f"LOAD DATA LOCAL INFILE '{self.file}' INTO TABLE {into} {columns}")[0]

    def insert_rate(self, keys: list[str]) -> float:
        self.file.write_text("\n".join(keys) + "\n")
        return len(keys) / self.load("t")

    def lookup_rate(self, keys: list[str]) -> float:
        self.file.write_text("\n".join(keys) + "\n")
        self.sql("TRUNCATE wanted")
        self.load("wanted")
        match = " AND ".join(f"t.{name} = w.{name}" for name in self.columns.split(", "))
        seconds, found = self.timed(
            f"SELECT sum((SELECT amount FROM t WHERE {match})) FROM wanted w")
        if int(found) != len(keys):
            raise RuntimeError(f"only {found} of {len(keys)} keys were found")
        return len(keys) / seconds

    def index_mb(self) -> float:
        """InnoDB keeps the rows in the primary key's index."""
        size = self.sql("SELECT pg_relation_size('t_pkey')" if self.is_postgres else
                        "ANALYZE TABLE t; SELECT data_length FROM information_schema.tables "
                        "WHERE table_name = 't'")
        return int(size.split()[-1]) / 2**20


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--steps", type=int, default=3)
    parser.add_argument("--rows", type=int, default=2_000_000, help="in each step")
    parser.add_argument("--database", choices=["PostgreSQL", "MariaDB"], help="default: both")
    parser.add_argument("--key", default="", help="only the kinds with this in their names")
    arguments = parser.parse_args()
    servers: dict[str, Callable[[], ContextManager[databases.Database]]] = {
        "PostgreSQL": lambda: databases.postgres(f"shared_buffers={CACHE_MB}MB", "max_wal_size=4GB",
                                                 "autovacuum=off", "jit=off"),
        "MariaDB": lambda: databases.mariadb(f"innodb-buffer-pool-size={CACHE_MB}M",
                                             "innodb-log-file-size=1G",
                                             "innodb-flush-method=nosync",
                                             "innodb-doublewrite=0", "innodb-use-native-aio=0",
                                             "optimizer-switch=subquery_cache=off")}
    results: list[Result] = []
    with sleeping_daemon() as daemon, tempfile.TemporaryDirectory() as folder:
        for name in [arguments.database] if arguments.database else servers:
            with servers[name]() as database:
                for kind in (one for one in kinds(daemon.address) if arguments.key in one.name):
                    trial = Trial(database, kind, pathlib.Path(folder) / "keys")
                    sample: list[str] = []
                    for step in range(1, arguments.steps + 1):
                        keys = kind.keys(arguments.rows)
                        sample += random.sample(keys, min(LOOKUPS, len(keys)))
                        results.append({
                            "database": name, "key": kind.name, "rows": step * arguments.rows,
                            "inserts_per_s": trial.insert_rate(keys), "index_mb": trial.index_mb(),
                            "lookups_per_s": trial.lookup_rate(
                                random.sample(sample, len(sample) // step))})
                        print(json.dumps(results[-1]), file=sys.stderr)
    (BUILD / "keys.json").write_text(json.dumps(results, indent=1))
    print(table(["Database", "Key", "Rows", "Inserts/s", "Lookups/s", "Index, MiB"],
                [[each["database"], each["key"], *(scaled(each[figure]) for figure in (
                    "rows", "inserts_per_s", "lookups_per_s", "index_mb"))] for each in results]))


if __name__ == "__main__":
    main()
