"""The cluster's other two servers. They run the packages' programs natively, in namespaces."""
import re
import subprocess

from network import inside
from programs import spawn

ADDRESSES = {"b": "10.0.0.12", "c": "10.0.0.13"}


class Neighbours:
    def __init__(self, stack, folder, lan, programs):
        self.stack, self.folder, self.programs = stack, folder, programs
        self.hosts = {name: lan.add_host(address) for name, address in ADDRESSES.items()}

    def keep(self, files):
        """Copies of the server's, which stand in for those under its /etc."""
        for name, text in files.items():
            (self.folder / name).write_text(text + "\n")

    def _with_kept_files(self, text):
        return re.sub(r"/etc/(etcd|snowgun)/", f"{self.folder}/", text)

    def start_etcd(self, block):
        """With the settings that the manual's block would write there."""
        settings = self._with_kept_files(block.split("<<END\n")[1].split("END\n")[0])
        for name, address in ADDRESSES.items():
            own = settings.replace("$name", name).replace("$address", address)
            self._start(name, "etcd", env={**dict(line.split("=", 1) for line in own.splitlines()),
                                           "ETCD_DATA_DIR": self.folder / f"etcd-{name}"})

    def start_daemons(self, config):
        config = self._with_kept_files(config)
        for name in ADDRESSES:
            (self.folder / f"{name}.toml").write_text(f'name = "{name}"\n{config}\n')
            self._start(name, self.programs / "snowgund", "--config", self.folder / f"{name}.toml",
                        "--state-dir", self.folder / f"state-{name}")

    def _start(self, name, *command, **options):
        with inside(self.hosts[name]), open(self.folder / f"{name}.log", "a") as log:
            spawn(self.stack, *command, stdout=log, stderr=subprocess.STDOUT, **options)
