"""A real ZooKeeper on loopback."""
import contextlib
import select
import shutil
import socket
import socketserver
import threading

from kazoo.client import KazooClient

from network import inside
from programs import eventually, free_port, kill_members, spawn

JAVA = ["java", "-Xmx256m", "-XX:+UseSerialGC", "-XX:TieredStopAtLevel=1", "-XX:-UsePerfData",
        "-cp", "/usr/share/java/zookeeper.jar"]
# Short ticks allow sessions of 2 s. Killing a process loses nothing that is unsynced.
SETTINGS = {"tickTime": 250, "initLimit": 80, "syncLimit": 20, "maxSessionTimeout": 40000,
            "clientPortAddress": "127.0.0.1", "admin.enableServer": "false", "forceSync": "no",
            "preAllocSize": 64, "autopurge.purgeInterval": 1}
MULTI = (14).to_bytes(4, "big")


class Ensemble:
    def __init__(self, stack, folder, members=1, namespace=None, **settings):
        self.folder, self.namespace = folder, namespace
        self.ports = [free_port() for _ in range(members)]
        self.urls = [f"127.0.0.1:{port}" for port in self.ports]
        self.settings = {**SETTINGS, **settings}
        for member in range(members if members > 1 else 0):
            self.settings[f"server.{member + 1}"] = f"127.0.0.1:{free_port()}:{free_port()}"
        self.processes = {}
        # Even a member that is restarted outlasts the daemons, which can then stop at once.
        self.stack = stack.enter_context(contextlib.ExitStack())

    def _data(self, member):
        return self.folder / f"zookeeper{self.ports[member]}"

    def _launch(self, member):
        data = self._data(member)
        data.mkdir(exist_ok=True)
        (data / "myid").write_text(f"{member + 1}\n")
        settings = {**self.settings, "dataDir": data, "clientPort": self.ports[member]}
        (data / "zoo.cfg").write_text("".join(f"{key}={each}\n" for key, each in settings.items()))
        with inside(self.namespace):
            return spawn(self.stack, *JAVA, "org.apache.zookeeper.server.quorum.QuorumPeerMain",
                         data / "zoo.cfg")

    def start(self):
        for member in range(len(self.ports)):
            if member not in self.processes:
                self.processes[member] = self._launch(member)
        eventually(lambda: all("Mode: " in self.status(each) for each in self.processes), 60)
        return self

    def kill(self, *members):
        kill_members(self.processes, members)

    def status(self, member=0):
        try:
            with inside(self.namespace), \
                    socket.create_connection(("127.0.0.1", self.ports[member]), 1) as link:
                link.sendall(b"srvr")
                return link.makefile().read()
        except OSError:
            return ""

    def leader(self):
        def leaders():
            return [each for each in self.processes if "Mode: leader" in self.status(each)]
        return eventually(leaders)[0]

    def back_up(self, path):
        return shutil.copytree(self._data(0), path)

    def replace_data(self, backup=None):
        """Starts again from a backup, or from nothing."""
        self.kill()
        for member in range(len(self.ports)):
            shutil.rmtree(self._data(member))
            if backup:
                shutil.copytree(backup, self._data(member))
        self.start()

    def store(self, lease="2s", urls=None, **keys):
        return f'[store]\nzookeeper = {urls or self.urls}\nlease = "{lease}"\n' + \
            "".join(f'{key} = "{value}"\n' for key, value in keys.items())

    @contextlib.contextmanager
    def client(self, credentials=None):
        """One that shares no code with ours."""
        client = KazooClient(",".join(self.urls),
                             auth_data=[("digest", credentials)] if credentials else None)
        client.start()
        try:
            yield client
        finally:
            client.stop()
            client.close()


class Dozer(socketserver.ThreadingTCPServer):
    """A relay that holds the answer to each connection's first write until another request comes.

    A real ensemble does so only by chance, and rarely.
    """
    daemon_threads = True

    def __init__(self, stack, port):
        super().__init__(("127.0.0.1", 0), None)
        self.port, self.naps = port, 0
        self.urls = [f"127.0.0.1:{self.server_address[1]}"]
        stack.enter_context(self)
        threading.Thread(target=self.serve_forever, args=(0.05,)).start()
        stack.callback(self.shutdown)

    def finish_request(self, client, _):
        with socket.create_connection(("127.0.0.1", self.port)) as server, \
                contextlib.suppress(ConnectionError):
            has_dozed = False
            while True:
                source = select.select([client, server], [], [])[0][0]
                if not (data := source.recv(65536)):
                    return
                (server if source is client else client).sendall(data)
                # A request begins with its length, its number and its type.
                if source is client and not has_dozed and data[8:12] == MULTI:
                    has_dozed = True
                    self.naps += 1
                    select.select([client], [], [])
