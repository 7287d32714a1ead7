"""Servers' names that resolve late, and then move. Each program gets an /etc/hosts of its own."""
import types

import pytest

from application import Gateway
from driver import Driver, Refused
from programs import eventually


@pytest.fixture
def hosts(root, folder):
    """The file, and the words that run a program with no other source of names."""
    (folder / "hosts").write_text("")
    (folder / "nsswitch.conf").write_text("hosts: files\n")
    (folder / "security").write_text("networkaddress.cache.ttl=0\n"
                                     "networkaddress.cache.negative.ttl=0\n")
    script = 'mount --bind "$0/hosts" /etc/hosts; mount --bind "$0/nsswitch.conf" ' \
             '/etc/nsswitch.conf; exec "$@"'
    return folder / "hosts", ["unshare", "--mount", "sh", "-ec", script, folder]


@pytest.fixture
def moving(make):
    """Two daemons with one port, at two addresses."""
    daemons = [make(f'[streams.default]\nworkers = "{workers}"', host=host)
               for workers, host in [("0-63", "127.0.0.1"), ("64-127", "127.0.0.2")]]
    daemons[1].port = daemons[0].port
    daemons[1].listen = [f"127.0.0.2:{daemons[0].port}"]
    return [each.start() for each in daemons]


def follow(hosts, moving, worker_of_next):
    for daemon, workers in zip(moving, (range(64), range(64, 128))):
        hosts.write_text(f"{daemon.host} ids.test\n")
        eventually(lambda: worker_of_next() in workers, 40)
        daemon.stop()


def test_a_client_follows_a_name(stack, language, hosts, moving, folder):
    client = Driver(stack, language, [f"ids.test:{moving[0].port}"], wrapper=hosts[1],
                    env={"JDK_JAVA_OPTIONS": f"-Djava.security.properties={folder}/security"},
                    deadline_ms=300, prefetch=0)
    with pytest.raises(Refused, match="^unavailable .*ids.test.*does not resolve"):
        client.next()

    def worker_of_next():
        try:
            return client.next()[0] >> 12 & 1023
        except Refused:
            return None
    follow(hosts[0], moving, worker_of_next)


def test_so_does_the_gateway(stack, build, hosts, moving):
    named = types.SimpleNamespace(address=f"ids.test:{moving[0].port}", folder=moving[0].folder)
    wrapped = types.SimpleNamespace(command=lambda name: [*hosts[1], *build.command(name)], env={})
    gateway = Gateway(stack, wrapped, [named], "--no-prefetch", "--timeout=200ms", until="/healthz")
    status, text = gateway.get("/id")
    assert status == 503 and "does not resolve" in text

    def worker_of_next():
        status, text = gateway.get("/id")
        return int(text) >> 12 & 1023 if status == 200 else None
    follow(hosts[0], moving, worker_of_next)
    assert gateway.logs(f"servers: 127.0.0.2:{moving[0].port}")
