"""Inserts into PostgreSQL with the extension, beside inserts with a sequence."""
import os
import re
from typing import Callable

from client_parts.rig import Rig, show
from harness.databases import postgres, postgres_program
from harness.servers import BUILD, CLIENT_CPU, output_of


def inserts(rig: Rig) -> None:
    folder, server, rounds = rig.folder, rig.server, rig.rounds
    output_of(["meson", "install", "-C", BUILD, "--no-rebuild", "--destdir", f"{folder}/root"])
    os.chmod(folder, 0o755)
    [library] = folder.glob("root/**/libsnowgun.so.0")
    os.environ["LD_LIBRARY_PATH"] = str(library.parent)
    defaults = ["snowgun_next('default')", "nextval('s')"]
    with postgres(f"extension_destdir={folder}/root", f"snowgun.servers={server}", "fsync=off",
                  "autovacuum=off", "max_wal_size=8GB") as database:
        database.sql("CREATE EXTENSION snowgun; CREATE SEQUENCE s")

        def race(title: str, rate: Callable[[], float]) -> None:
            pairs = []
            for turn in range(rounds):
                rates = {}
                for default in defaults[::1 if turn % 2 else -1]:
                    database.sql("DROP TABLE IF EXISTS t; CREATE TABLE t (id bigint PRIMARY KEY "
                                 f"DEFAULT {default}, n int); CHECKPOINT")
                    rates[default] = rate()
                pairs.append((rates[defaults[0]], rates[defaults[1]]))
            show(f"{title}, to nextval", pairs, "rows/s")

        def in_bulk() -> float:
            timed = database.sql("\\timing\nINSERT INTO t (n) SELECT generate_series(1, 200000)")
            return 200_000e3 / float(re.findall(r"Time: ([\d.]+)", timed)[0])

        def one_by_one() -> float:
            report = output_of([postgres_program("pgbench"), "-nf-", "-Mprepared", "-t20000",
                                "-h127.0.0.1", f"-p{database.port}", "-Upostgres", "postgres"],
                               "INSERT INTO t (n) VALUES (1)")
            return float(re.findall(r"tps = ([\d.]+)", report)[0])
        os.sched_setaffinity(0, {CLIENT_CPU})
        os.sched_setaffinity(database.pid, {CLIENT_CPU})
        race("Inserts in bulk", in_bulk)
        race("Inserts of one row each", one_by_one)
