"""A failed call tells apart a dead server, a refused key and a host that is not ready."""
import re

import pytest

from driver import Refused
from programs import make_key
from scripted import refusal

NOBODY_LISTENS = "connection refused (no daemon is listening there)"


@pytest.fixture
def key(folder):
    return make_key(folder / "key", 7)


def complaint(client):
    with pytest.raises(Refused, match="^unavailable") as refused:
        client.next()
    return re.sub("Connection refused", "connection refused", str(refused.value))


def test_each_server_has_its_own_cause(open_client, scripted, key):
    dead, keyed, unready = scripted(), scripted(key_files=[key]), \
        scripted(refusal=refusal("no_lease"))
    dead.die()
    said = complaint(open_client(dead, keyed, unready, deadline_ms=1000))
    assert f"{dead.address}: {NOBODY_LISTENS}" in said
    assert f"{keyed.address}: no answer (it is down, wants a key, or refuses this address)" in said
    assert f"{unready.address}: no_lease (it is up, but not ready: see its /readyz)" in said


def test_a_key_that_was_never_answered_is_named(open_client, serve, key, folder):
    daemon = serve(f'[dataplane]\nkey_files = ["{make_key(folder / "other", 8)}"]')
    said = complaint(open_client(daemon, key_file=key, deadline_ms=500))
    assert f"{daemon.address}: no answer to key 7 (it is down, or refuses that key or this " \
           "address)" in said
    assert key.read_text()[4:20] not in said


@pytest.mark.parametrize("signs, words", [
    (False, "no answer any more (it is down, cut off, or now wants a key)"),
    (True, "no answer any more to key 7 (it is down, cut off, or has retired that key)")],
    ids=["unsigned", "signed"])
def test_a_server_that_used_to_answer_is_told_apart(open_client, scripted, key, folder, signs,
                                                    words):
    server = scripted(key_files=[key] if signs else [])
    client = open_client(server, prefetch=0, deadline_ms=1000,
                         **({"key_file": key} if signs else {}))
    client.next()
    server.key_files = [make_key(folder / "other", 8)]
    assert f"{server.address}: {words}" in complaint(client)


def test_a_dead_daemon_reads_alike_though_its_host_seldom_says_so(open_client, network):
    """Beyond loopback, Linux sends one such ICMP message a second, after the first six."""
    client = open_client("198.18.0.1:7460", namespace=network.shared_pair()[1], deadline_ms=400)
    for _ in range(5):
        assert NOBODY_LISTENS in complaint(client)


def test_a_refused_connection_is_forgotten_once_the_server_answers(open_client, scripted):
    server = scripted()
    server.die()
    client = open_client(server, prefetch=0, deadline_ms=1000)
    assert NOBODY_LISTENS in complaint(client)
    server.revive()
    client.next()
    server.silent = True
    assert "no answer any more" in complaint(client)
