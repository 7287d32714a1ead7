"""The emulated server as its operator sees it: the file, the service, and the admin port."""
import json
import re
import tomllib

from machine import NICS
from programs import eventually, fetch

CONFIG = "/etc/snowgun/snowgun.toml"
DROP_INS = "/etc/systemd/system/snowgund.service.d"
RULES = "/etc/udev/rules.d"
EXAMPLES = "/usr/share/doc/snowgun/examples"
OFFICE_ADDRESS, V4, V6, PORT = "10.0.0.11", "10.1.0.11", "fd00:1::11", 7460


def eal_for(*nics):
    return ["--in-memory", *(word for nic in nics for word in ("-a", NICS[nic].address))]


class Server:
    def __init__(self, machine, lan):
        self.machine, self.lan = machine, lan
        self.run, self.read = machine.run, machine.read

    def edit_dataplane(self, keys, keeping=()):
        """Replaces that table of the file, but for the keys to keep."""
        text = self.read(f"cat {CONFIG}")
        old = tomllib.loads(text)["dataplane"]
        table = "".join(f"{key} = {json.dumps(value)}\n"
                        for key, value in ({key: old[key] for key in keeping} | keys).items())
        self.machine.write(CONFIG, re.sub(r"(?ms)^\[dataplane\]\n.*?^(?=\[)",
                                          f"[dataplane]\n{table}\n", text) + "\n")

    def configure(self, eal=eal_for("igb0"), **keys):
        """Its cores sleep when idle, since two that spin would take all of a small host."""
        self.edit_dataplane({"driver": "dpdk", "eal": eal, "listen": [V4, V6], "cores": [2, 3],
                             "idle": "sleep", "allow": ["0.0.0.0/0", "::/0"], **keys})

    def serve(self, *arguments, **keys):
        self.configure(*arguments, **keys)
        self.restart()
        self.wait_until_ready()

    def restart(self):
        self.run("systemctl restart snowgund")
        self.lan.forget_neighbours()

    def stop(self):
        self.run("systemctl stop snowgund")

    def bind(self, *nics):
        """Until the next boot. With no write to the disk, it is also quicker than driverctl."""
        addresses = [NICS[nic].address for nic in nics]
        self.open_to_the_service(*addresses)
        self.set_driver("vfio-pci", addresses)

    def open_to_the_service(self, *addresses):
        """With the rule that `setup` wrote for the first NIC, from their next binding on."""
        first = NICS["igb0"].address
        self.run("".join(f"sed -n s/{first}/{each}/p {RULES}/90-snowgun.rules "
                         f">{RULES}/91-{each}.rules; " for each in addresses if each != first)
                 + "udevadm control --reload")

    def unbind(self, *nics):
        self.set_driver("", [NICS[nic].address for nic in nics])

    def set_driver(self, driver, addresses):
        self.run(f"""for address in {' '.join(addresses)}; do
            cd /sys/bus/pci/devices/$address
            [[ $(<driver_override) != '{driver or "(null)"}' ]] || continue
            echo {driver} >driver_override
            [[ ! -e driver ]] || echo $address >driver/unbind
            echo $address >/sys/bus/pci/drivers_probe
        done; udevadm settle""")

    def use_drop_in(self, name):
        """That one alone, or none."""
        self.run(f"rm -f {DROP_INS}/*; " + (f"cp {EXAMPLES}/{name} {DROP_INS}; " if name else "")
                 + "systemctl daemon-reload")

    def get(self, path):
        return fetch(f"http://{OFFICE_ADDRESS}:7461{path}")

    def status(self):
        """Empty while the daemon is not running."""
        code, body = self.get("/status")
        return json.loads(body) if code == 200 else {}

    def alerts(self):
        return {alert["name"] for alert in self.status().get("alerts", [])}

    def members(self):
        return [member["link"] for member in self.status().get("port", {}).get("members", [])]

    def wait_until_ready(self, seconds=90):
        eventually(lambda: self.get("/readyz")[0] == 200, seconds)

    def unit(self, name):
        return self.read(f"systemctl show --value -p {name} snowgund")

    def watch_log(self):
        """Returns a function that gives what the service has logged since now."""
        cursor = self.read("journalctl -n 1 -o cat --show-cursor").rsplit("cursor: ", 1)[1]
        return lambda: self.read(f"journalctl -u snowgund -o cat --after-cursor '{cursor}'")

    def doctor(self, status, mark="FAIL"):
        """Its findings of one kind, each with the command that it prints."""
        report = self.run(f"snowgun doctor --config {CONFIG}", status).output
        return re.findall(rf"(?m)^{mark} +(.*)\n +fix: (.*)", report)
