"""Every key of the configuration is either taken by `reload`, or refused."""
import re

import pytest

from programs import free_port, make_key, run, snowgun

# A new value for each key, with any other lines that it needs. KEY is a key's file.
CHANGES = {
    "": {"name": '"other"', "state_dir": '"/nonexistent/other"'},
    "dataplane": {"driver": '"socket"', "listen": '"127.0.0.2"', "cores": "[0]", "idle": '"spin"',
                  "eal": '["--no-pci"]', "vlan": "7", "checksums": '"software"',
                  "allow": '["127.0.0.0/8"]', "key_files": "[KEY]",
                  "vectors": '"portable"', "allow_unsigned": "true", "interface": '"s0"'},
    "admin": {"listen": '"127.0.0.2"', "advertise": '"other"', "allow": '"127.0.0.0/8"'},
    "log": {"level": '"error"', "format": '"json"'},
    "store": {"etcd": '["https://127.0.0.1:1"]', "namespace": '"other"', "lease": '"9s"',
              "max_outage": '"1h"', "cluster": '"5f0c2a9e7b31d846"', "zookeeper": '"127.0.0.1:1"',
              "ca_file": "KEY", "cert_file": "KEY\nkey_file = KEY",
              "key_file": "KEY\ncert_file = KEY", "user": '"ids"\npassword_file = KEY',
              "password_file": 'KEY\nuser = "ids"'},
    "clock": {"max_offset": '"9s"', "on_step": '"holdover"', "counter": '"clock_gettime"'},
    "alerts": {"alertmanager": '["http://127.0.0.1:1"]', "repeat": '"9s"',
               "runbook_url": '"file:///other"', "sustained": '"9s"'},
}
RELOADABLE = {"dataplane.allow", "dataplane.key_files", "dataplane.allow_unsigned", "log.level",
              "log.format"}


def header(table):
    return f"[{table}]\n" if table else ""


@pytest.mark.parametrize("table", CHANGES)
def test_the_list_here_has_every_key_that_the_daemon_knows(make, table):
    message = make(header(table) + "zzz = 1").refusal(2)
    known = set(re.search(r"This table takes (.*)", message)[1].split(", "))
    assert known - {*CHANGES, "streams", "clients"} == set(CHANGES[table])


def test_no_changed_key_is_ignored(make, folder):
    daemon, key = make(init=False), make_key(folder / "1.key")
    running = {"": {"state_dir": f'"{daemon.state}"'},
               "dataplane": {"listen": f'"{daemon.address}"'},
               "admin": {"listen": f'"{daemon.admin}"'},
               "store": {"etcd": f'["https://127.0.0.1:{free_port()}"]'}, "clock": {}, "alerts": {},
               "log": {}}

    def write(tables):
        daemon.config.write_text("".join(
            header(table) + "".join(f"{name} = {value}\n" for name, value in keys.items())
            for table, keys in tables.items()).replace("KEY", f'"{key}"'))
    write(running)
    # No flags, since those win over the file.
    daemon.command = lambda: [*daemon.build.command("snowgund"), "--config", daemon.config]
    daemon.start("/healthz")

    for table, keys in CHANGES.items():
        for name, value in keys.items():
            changed = {name: value}
            if name in ("eal", "vlan", "checksums", "interface"):
                changed.update(driver='"xdp"' if name == "interface" else '"dpdk"',
                               listen='"198.18.0.1"', allow='"198.18.0.2"')
            kept = {} if name == "zookeeper" else running[table]
            write({**running, table: {**kept, **changed}})
            run(*daemon.command(), "--check")
            is_taken = f"{table}.{name}" in RELOADABLE
            result = snowgun("reload", "--state-dir", daemon.state, status=0 if is_taken else 2)
            assert is_taken or "needs a restart" in result.stderr, name
