"""The whole rig, and the walk through the manual that makes its bare server a running one."""
import tomllib

import manual
from lan import TIME_SOURCE, Lan
from machine import Machine
from neighbours import Neighbours
from programs import BUILDS, eventually, run
from server import CONFIG, OFFICE_ADDRESS, Server
from traffic import IdLog

CACHE = BUILDS / "rack"


class Rack:
    def __init__(self, stack, folder):
        self.folder, self.ids = folder, IdLog(folder)
        for package in CACHE.glob("packages/current/snowgun*.deb"):
            run("dpkg-deb", "--extract", package, folder / "unpacked")
        self.programs = folder / "unpacked/usr/bin"
        self.lan = Lan(stack)
        self.neighbours = Neighbours(stack, folder, self.lan, self.programs)
        self.machine = Machine(stack, folder, CACHE / "guest.img", CACHE / "packages")
        self.server = Server(self.machine, self.lan)
        self.printed = {}  # by each block of the manual

    def snowgun(self, *arguments, **options):
        return run(self.programs / "snowgun", *arguments, **options)

    def deploy(self):
        """Runs every block of deploy.md and dpdk.md, and does what the prose between them says."""
        packages, clock, alone, (make_key, etcd), daemon, prometheus = \
            manual.sections("deploy.md").values()
        self.machine.power_on()
        self.server.run("systemctl is-system-running --wait; cp /mnt/current/*.deb .")
        self._type(*packages, *clock)
        # The conformance checks want the guest within a millisecond, and its clock is not steady.
        self.server.run(f"echo 'server {TIME_SOURCE} iburst minpoll -1 maxpoll -1' "
                        ">/etc/chrony/sources.d/site.sources; chronyc reload sources")
        self._type(*alone)
        self.server.run("systemctl disable --now snowgund; rm -r /var/lib/snowgun")

        self._type(make_key)
        self.neighbours.keep({name: self.server.read(f"cat {name}")
                              for name in ("etcd.crt", "etcd.key")})
        self.neighbours.start_etcd(etcd)
        self._type(etcd, *daemon[:-1])
        self.neighbours.start_daemons(self.server.read(f"cat {CONFIG}"))
        self._type(daemon[-1], *prometheus)
        self.ids.take(OFFICE_ADDRESS)
        self._see_prometheus_scrape()

        setup, install, reboot, hand_over = manual.sections("dpdk.md")["Setting up"]
        self._type(setup, install)
        self.machine.reboot(reboot)
        self.printed[reboot] = ""
        self.server.wait_until_ready(180)
        table = tomllib.loads(self.server.read("cat snowgun-setup/dataplane.toml"))["dataplane"]
        self.server.edit_dataplane(table, keeping=["allow"])
        self._type(hand_over)

    def _type(self, *blocks):
        """Twice each, since the manual says that it may be repeated."""
        for block in blocks:
            self.server.run(block)
            self.printed[block] = self.server.read(block)

    def _see_prometheus_scrape(self):
        query = "curl --silent 'http://127.0.0.1:9090/api/v1/query?query=sum(snowgun_ready)'"
        eventually(lambda: '"3"' in self.server.run(query, None).output, 120)
        self.server.run("systemctl stop prometheus prometheus-alertmanager")
