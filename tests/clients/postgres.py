"""A real PostgreSQL with the extension, as `meson install` lays it out."""
import contextlib
import glob
import os
import signal
import socket

import psycopg2

from network import inside
from programs import BUILD, eventually, free_port, run, spawn

PROGRAMS = max(glob.glob("/usr/lib/postgresql/*/bin"), default="")
# It will not run as root.
AS_NOBODY = ["setpriv", "--reuid=65534", "--regid=65534", "--clear-groups"] \
    if os.geteuid() == 0 else []


class Postgres:
    def __init__(self, stack, folder, wrapper=(), **settings):
        self.stack, self.port, self.home = stack, free_port(), folder / "postgres"
        self.root, self._log = folder / "root", folder / "postgres.log"
        run("meson", "install", "-C", BUILD, "--no-rebuild", "--destdir", self.root)
        [library] = self.root.glob("**/libsnowgun.so.0")
        self.env = {"LD_LIBRARY_PATH": str(library.parent)}
        folder.chmod(0o755)
        self.home.mkdir()
        self.own(self.home)
        run(*AS_NOBODY, f"{PROGRAMS}/initdb", "--no-sync", "--auth=trust", "--username=postgres",
            "--encoding=UTF8", "--locale=C", self.home, cwd="/")
        self._write(extension_destdir=self.root, fsync="off", timezone="UTC", **settings)
        with open(self._log, "w") as log:
            self.process = spawn(stack, *wrapper, *AS_NOBODY, f"{PROGRAMS}/postgres", "-D",
                                 self.home, "-k", "", "-h", "127.0.0.1", "-p", self.port, cwd="/",
                                 stderr=log, env={**os.environ, **self.env})
        stack.callback(self.stop)
        eventually(lambda: run(f"{PROGRAMS}/pg_isready", "-h", "127.0.0.1", "-p", self.port,
                               status=None).returncode == 0)
        self.url = f"postgresql://postgres@127.0.0.1:{self.port}/postgres?sslmode=disable"
        self.sql = self.session()
        self.sql("CREATE EXTENSION snowgun")

    def own(self, path):
        if AS_NOBODY:
            os.chown(path, 65534, 65534)
        return path

    def _write(self, **settings):
        with open(self.home / "postgresql.conf", "a") as file:
            for name, value in settings.items():
                print(f"{name.replace('snowgun_', 'snowgun.')} = '{value}'", file=file)

    def reload(self, **settings):
        self._write(**settings)
        before = self.sql("SELECT pg_conf_load_time()")
        self.sql("SELECT pg_reload_conf()")
        eventually(lambda: self.sql("SELECT pg_conf_load_time()") != before)

    def session(self, **options):
        """A function that runs SQL, and gives the first column of its result."""
        connection = psycopg2.connect(self.url, **options)
        connection.autocommit = True
        self.stack.callback(connection.close)

        def sql(statements, *values):
            with connection.cursor() as cursor:
                cursor.execute(statements, values or None)
                return [row[0] for row in cursor] if cursor.description else None
        sql.connection = connection
        return sql

    def log(self):
        return self._log.read_text()

    def stop(self):
        print(self.log()[-3000:])
        self.process.send_signal(signal.SIGQUIT)
        self.process.wait(20)


class Names:
    """Names that can be made slow, for a program that is run with `wrapper`.

    The rest of the test runs in a network namespace. A lookup there asks a name server on loopback,
    and then reads a hosts file: at once if nothing listens, and after SLOW seconds if it is mute.
    """
    SLOW = 4

    def __init__(self, stack, network, folder):
        stack.enter_context(inside(network.namespace()))
        self.hosts = folder / "hosts"
        self.hosts.write_text("127.0.0.1 ids.test\n")
        (folder / "nsswitch.conf").write_text("hosts: dns files\n")
        (folder / "resolv.conf").write_text(
            f"nameserver 127.0.0.53\noptions timeout:{self.SLOW} attempts:1\n")
        self.wrapper = ["unshare", "--mount", "sh", "-ec",
                        'for each in hosts nsswitch.conf resolv.conf; do '
                        'mount --bind "$0/$each" "/etc/$each"; done; exec "$@"', folder]

    @contextlib.contextmanager
    def slow(self):
        """Gives a function that waits for a question."""
        with socket.socket(type=socket.SOCK_DGRAM) as mute:
            mute.bind(("127.0.0.53", 53))
            mute.settimeout(10)
            yield lambda: mute.recv(512)


def keyed_orders(workers, *keys):
    """The configuration of a server whose stream `orders` fills a table."""
    return (f'[dataplane]\nkey_files = {list(map(str, keys))}\n'
            f'[streams.orders]\nworkers = "{workers}"')
