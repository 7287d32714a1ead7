"""From the last release's packages to today's, beside two servers that have today's already."""
import json

import manual
from server import CONFIG
from traffic import Traffic

[UPGRADE] = manual.sections("changing.md")["Rolling upgrade"]


def test_an_upgrade_keeps_the_state_and_serves(server, ids):
    server.configure()
    # The last release has no `admin.allow`, and no `process` in its status.
    server.run(f"""systemctl stop snowgund; rm -r /var/lib/snowgun; cp {CONFIG} today.toml
        sed -i '/^.admin.$/,/^$/{{/^allow/d}}' {CONFIG}
        apt-get install --allow-downgrades /mnt/previous/*.deb""")
    server.use_drop_in("vfio.conf")
    server.restart()
    server.wait_until_ready()
    assert "process" not in server.status()
    with Traffic(ids) as traffic:
        traffic.wait_until_served()

    def host_state():
        return json.loads(server.read("tail -n +2 /var/lib/snowgun/host"))
    server.run(f"cat today.toml >{CONFIG}")
    before, config = host_state(), server.read(f"cat {CONFIG}")
    assert server.read(UPGRADE).endswith("ready")
    assert "process" in server.status()
    assert host_state()["host"] == before["host"] and server.read(f"cat {CONFIG}") == config
    assert ids.take() > max(traffic.values["default"])
    assert ids.take(stream="tickets") > max(traffic.values["tickets"])
    assert server.doctor(0) == [] and not server.alerts()
