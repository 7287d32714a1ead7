"""A throwaway PostgreSQL or MariaDB from Debian's packages, on loopback."""
import contextlib
import dataclasses
import glob
import os
import shutil
import signal
import tempfile
from typing import Iterator

from harness.servers import Unavailable, free_port, output_of, running, wait_for

# Neither will run as root.
UNPRIVILEGED = ["setpriv", "--reuid=65534", "--regid=65534", "--clear-groups"] \
    if os.geteuid() == 0 else []


@dataclasses.dataclass
class Database:
    client: list[str]
    port: int
    pid: int

    def sql(self, statements: str) -> str:
        return output_of(self.client, statements)


@contextlib.contextmanager
def data_directory() -> Iterator[str]:
    with tempfile.TemporaryDirectory(prefix="snowgun-") as folder:
        if UNPRIVILEGED:
            os.chown(folder, 65534, 65534)
        yield folder


def postgres_program(name: str) -> str:
    found = sorted(glob.glob(f"/usr/lib/postgresql/*/bin/{name}"))
    if not found:
        raise Unavailable("install postgresql")
    return found[-1]


@contextlib.contextmanager
def postgres(*settings: str) -> Iterator[Database]:
    port = free_port()
    with data_directory() as folder:
        output_of([*UNPRIVILEGED, postgres_program("initdb"), "--no-sync", "--auth=trust",
                   "--username=postgres", "--encoding=UTF8", "--locale=C", folder])
        with running([*UNPRIVILEGED, postgres_program("postgres"), "-D", folder, "-k", folder,
                      "-h", "127.0.0.1", "-p", port, "--log_min_messages=fatal",
                      *(f"--{each}" for each in settings)], stop=signal.SIGQUIT) as process:
            database = Database([postgres_program("psql"), "-XAtq", "-vON_ERROR_STOP=1",
                                 "-h127.0.0.1", f"-p{port}", "-Upostgres"], port, process.pid)
            wait_for(lambda: database.sql("SELECT 1"), process)
            yield database


@contextlib.contextmanager
def mariadb(*settings: str) -> Iterator[Database]:
    server = shutil.which("mariadbd", path="/usr/sbin")
    if server is None:
        raise Unavailable("install mariadb-server")
    port = free_port()
    with data_directory() as folder:
        output_of([*UNPRIVILEGED, "mariadb-install-db", "--no-defaults", f"--datadir={folder}",
                   "--auth-root-authentication-method=normal"])
        with running([*UNPRIVILEGED, server, "--no-defaults", f"--datadir={folder}",
                      f"--socket={folder}/socket", "--bind-address=127.0.0.1", f"--port={port}",
                      f"--log-error={folder}/log", *(f"--{each}" for each in settings)],
                     stop=signal.SIGKILL) as process:
            database = Database(["mariadb", "--no-defaults", "-BN", "--local-infile", "-h127.0.0.1",
                                 f"-P{port}", "-uroot", "test"], port, process.pid)
            wait_for(lambda: database.sql("SELECT 1"), process)
            yield database
