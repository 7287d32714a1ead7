"""A real etcd on loopback."""
import json
import shutil

from network import inside
from programs import eventually, free_port, kill_members, run, spawn


class Etcd:
    def __init__(self, stack, folder, members=1, namespace=None, scheme="http", flags=(),
                 ctl_flags=(), compacts=True):
        self.stack, self.folder, self.namespace = stack, folder, namespace
        self.flags, self.ctl_flags = list(flags), list(ctl_flags)
        self.flags += ["--auto-compaction-retention=1h"] if compacts else []
        self.urls = [f"{scheme}://127.0.0.1:{free_port()}" for _ in range(members)]
        self.peers = [f"http://127.0.0.1:{free_port()}" for _ in range(members)]
        self.processes = {}

    def _identity(self, member):
        cluster = ",".join(f"m{number}={peer}" for number, peer in enumerate(self.peers))
        return [f"--name=m{member}", f"--data-dir={self.folder}/etcd{member}",
                f"--initial-cluster={cluster}",
                f"--initial-advertise-peer-urls={self.peers[member]}"]

    def start(self):
        for member, url in enumerate(self.urls):
            if member not in self.processes:
                with inside(self.namespace):
                    self.processes[member] = spawn(
                        self.stack, "etcd", *self._identity(member), f"--listen-client-urls={url}",
                        f"--advertise-client-urls={url}", "--heartbeat-interval=50",
                        "--election-timeout=500", f"--listen-peer-urls={self.peers[member]}",
                        *self.flags)
        eventually(lambda: self.ctl("endpoint", "health", status=None).returncode == 0, 60)
        return self

    def kill(self, *members):
        kill_members(self.processes, members)

    def ctl(self, *arguments, **options):
        urls = ",".join(self.urls[member] for member in sorted(self.processes))
        with inside(self.namespace):
            return run("etcdctl", f"--endpoints={urls}", *self.ctl_flags, *arguments,
                       env={"ETCDCTL_API": "3"}, **options)

    def leader(self):
        for member in json.loads(self.ctl("endpoint", "status", "-wjson").stdout):
            if member["Status"]["leader"] == member["Status"]["header"]["member_id"]:
                return self.urls.index(member["Endpoint"])

    def replace_data(self, snapshot=None):
        """Starts again from a snapshot, or from nothing."""
        self.kill()
        shutil.rmtree(self.folder / "etcd0")
        if snapshot:
            run("etcdctl", "snapshot", "restore", snapshot, *self._identity(0))
        self.start()

    def store(self, lease="2s", urls=None, **keys):
        return f'[store]\netcd = {urls or self.urls}\nlease = "{lease}"\n' + \
            "".join(f'{key} = "{value}"\n' for key, value in keys.items())

    def records(self, prefix=""):
        lines = self.ctl("get", "--prefix", prefix).stdout.splitlines()
        return {key: json.loads(value) for key, value in zip(lines[::2], lines[1::2])}

    def tenures(self):
        return self.records("snowgun/ledger/tenures/").keys() - {"snowgun/ledger/tenures/fence"}

    def edit(self, key, **fields):
        self.ctl("put", key, json.dumps({**self.records(key)[key], **fields}))
