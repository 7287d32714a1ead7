"""From the first release's packages to today's, beside two servers that have today's already."""
import json

import manual
from server import CONFIG
from traffic import Traffic

[UPGRADE] = manual.sections("changing.md")["Rolling upgrade"]


def test_an_upgrade_keeps_the_state_and_serves(server, ids):
    server.configure()
    # The first release knows neither `cluster` nor `admin.allow`.
    server.run(f"""systemctl stop snowgund; rm -r /var/lib/snowgun; cp {CONFIG} today.toml
        sed -i '/^cluster/d; /^.admin.$/,/^$/{{/^allow/d}}' {CONFIG}
        apt-get install --allow-downgrades /mnt/released/*.deb""")
    server.use_drop_in("vfio.conf")
    server.restart()
    server.wait_until_ready()
    assert "spread" not in server.status()["port"]
    with Traffic(ids) as traffic:
        traffic.wait_until_served()

    def memory():
        return json.loads(server.read("tail -n +2 /var/lib/snowgun/host"))
    server.run(f"sed /^cluster/d today.toml >{CONFIG}")
    before, config = memory(), server.read(f"cat {CONFIG}")
    assert server.read(UPGRADE).endswith("ready")
    assert server.status()["port"]["spread"] == "udp_ports"
    assert memory()["host"] == before["host"] and server.read(f"cat {CONFIG}") == config
    assert ids.take() > max(traffic.values["default"])
    assert ids.take(stream="tickets") > max(traffic.values["tickets"])
    assert server.doctor(0) == [] and not server.alerts()
