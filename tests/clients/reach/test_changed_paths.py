"""The way to a server changes under a running client, which has a network namespace of its own."""
import contextlib
import time
import types

import pytest

import wire
from driver import Refused
from network import inside
from programs import frozen, run

RECOVERY_MS = 3000
SETTLING_MS = 200  # a daemon takes a moment to stop, and its ids may be a little ahead
FLOWS = 4  # the C++ client's sockets, of which one that is still unused would hide the fault
SERVICE = "198.19.0.1"  # only a rule of address translation leads from it to a daemon


class Site:
    """Two daemons in one namespace, and another namespace for the client."""

    def __init__(self, network, serve, folder):
        far, self.near = network.shared_pair()
        self.daemons = [serve(f'[streams.default]\nworkers = "{workers}"', host="198.18.0.1",
                              namespace=far) for workers in ("0-63", "64-127")]
        self.service = types.SimpleNamespace(address=f"{SERVICE}:7460", folder=folder)
        self.ip("route", "add", SERVICE, "via", "198.18.0.1")
        self.translate(None)

    def ip(self, *words):
        run("ip", "-n", self.near, *words)

    def translate(self, daemon):
        """As kube-proxy does. Another service's rule keeps the kernel tracking connections."""
        rule = f"ip daddr {SERVICE} udp dport 7460 dnat to {daemon.address};" if daemon else ""
        with inside(self.near):
            run("nft", "-f", "-", input=f"""
                table ip services
                flush table ip services
                table ip services {{ chain out {{
                    type nat hook output priority -100;
                    ip daddr 198.19.0.2 dnat to 198.18.0.1; {rule}
                }}; }}""")


@pytest.fixture
def site(network, serve, folder):
    return Site(network, serve, folder)


def first_new_id(client):
    """The first that was granted after the change. No call may fail meanwhile."""
    changed_ms = time.time() * 1000
    while wire.unix_ms(value := client.next(100)[-1]) <= changed_ms + SETTLING_MS:
        assert time.time() * 1000 < changed_ms + RECOVERY_MS
    assert wire.unix_ms(value) < changed_ms + RECOVERY_MS
    return value


def test_it_survives_a_change_of_its_own_address(open_application, site):
    client = open_application(site.daemons[0], namespace=site.near)
    for _ in range(FLOWS):
        client.next(5000)
    site.ip("address", "delete", "198.18.0.2/24", "dev", "c0")
    site.ip("address", "add", "198.18.0.3/24", "dev", "c0")
    first_new_id(client)


@pytest.mark.parametrize("former", ["dead", "silent"])
def test_it_follows_a_translated_address_to_another_server(open_application, site, former):
    site.translate(site.daemons[0])
    client = open_application(site.service, namespace=site.near)
    for _ in range(FLOWS):
        assert wire.worker(client.next(5000)[-1]) < 64
    site.translate(site.daemons[1])
    if former == "dead":
        site.daemons[0].kill()
    with frozen(site.daemons[0].process) if former == "silent" else contextlib.nullcontext():
        assert wire.worker(first_new_id(client)) >= 64


def test_it_may_start_before_its_servers_address_is_translated(open_application, site):
    client = open_application(site.service, namespace=site.near, deadline_ms=RECOVERY_MS)
    with pytest.raises(Refused, match="^unavailable"):
        client.next()
    time.sleep(0.2)  # just after a timeout, the gateway refuses without waiting
    site.translate(site.daemons[0])
    assert client.next()


def test_a_socket_that_is_answered_is_kept(open_client, scripted):
    server = scripted()
    client = open_client(server, prefetch=0)
    client.next(50)
    sources = set(server.sources)
    client.next(2, gap_ms=1700)
    assert server.sources == sources
