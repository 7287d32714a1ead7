"""No client uses the ids of a server that cannot identify itself."""
import json

import pytest

from application import Gateway
from driver import Refused
from programs import BUILD, eventually, run, snowgun
from scripted import refusal

MUST_UPGRADE = "cannot identify itself, and must be upgraded"
NOT_READY = r"no_lease \(it is up, but not ready: see its /readyz\)"
ODD, EVEN = (f'[streams.default]\nkind = "counter"\nstart = {start}\nstep = 2' for start in (1, 2))


def upgrade(daemon):
    daemon.stop()
    daemon.program = None
    daemon.start()


def next_or_none(client):
    try:
        return client.next()[0]
    except Refused:
        return None


def verdicts(client, count):
    def found():
        events = [each for each in client.events() if each[0] in ("set_aside", "taken_back")]
        return len(events) >= count and events
    return eventually(found)


@pytest.mark.parametrize("kind", ["snowflake", "counter", "code"])
def test_alone_it_is_refused_until_it_is_upgraded(open_client, scripted, kind):
    server = scripted(kind, identify_refusal=refusal("bad_request"))
    client = open_client(server, deadline_ms=1000)
    with pytest.raises(Refused, match=f"^unavailable .*{server.address}: .*{MUST_UPGRADE}"):
        client.next()
    assert client.statistics().healthy == {server.address: False}
    server.identify_refusal = None
    eventually(lambda: next_or_none(client))
    assert verdicts(client, 2) == [("set_aside", server.address), ("taken_back", server.address)]


def test_the_other_servers_go_on(open_client, scripted):
    old = scripted("counter", identify_refusal=refusal("bad_request"))
    client = open_client(old, scripted("counter", position=10**6))
    assert min(client.next(1000)) > 10**6 and client.statistics().failures == 0
    assert verdicts(client, 1) == [("set_aside", old.address)]


def test_a_server_that_stops_identifying_itself_gives_no_more(open_client, scripted):
    server = scripted("counter")
    client = open_client(server, prefetch=0, deadline_ms=1000)
    client.next(5)
    server.identify_refusal, server.position = refusal("bad_request"), 0
    with pytest.raises(Refused, match=MUST_UPGRADE):
        client.next()


@pytest.mark.parametrize("was_old", [False, True], ids=["new", "just upgraded"])
def test_a_server_that_does_not_know_its_cluster_yet_needs_no_upgrade(open_client, scripted,
                                                                      was_old):
    server = scripted(identify_refusal=refusal("bad_request"))
    client = open_client(server, deadline_ms=1000)
    if was_old:
        assert next_or_none(client) is None
    server.identify_refusal = refusal("no_lease")
    with pytest.raises(Refused, match=f"^unavailable .*{server.address}: {NOT_READY}$"):
        client.next()
    server.identify_refusal = None
    eventually(lambda: next_or_none(client))
    assert (("set_aside", server.address) in client.events()) == was_old


@pytest.mark.parametrize("release", ["make", "previous"])
def test_nor_does_a_real_host_that_waits_for_its_store_or_drains(request, open_client, etcd,
                                                                 release):
    daemon = request.getfixturevalue(release)(etcd.store() + ODD)
    client = open_client(daemon, prefetch=0, deadline_ms=1000)
    daemon.start().stop()
    etcd.kill()
    daemon.start("/healthz")
    assert daemon.peer().ask(operation=3).status == "no_lease"
    with pytest.raises(Refused, match=f"{daemon.address}: {NOT_READY}$"):
        client.next()
    etcd.start()
    eventually(lambda: next_or_none(client), 60)
    daemon.operate("drain")
    with pytest.raises(Refused, match=f"{daemon.address}: draining$"):
        client.next()
    assert all(kind != "set_aside" for kind, _ in client.events())


def test_a_real_old_server_is_passed_over_and_then_upgraded(open_client, released, serve):
    old, new = released(ODD).start(), serve(EVEN)
    client = open_client(old, new, prefetch=0, deadline_ms=2000)
    assert {value % 2 for value in client.next(100)} == {0}
    new.stop()
    with pytest.raises(Refused, match=f"^unavailable .*{old.address}: .*{MUST_UPGRADE}"):
        client.next()
    upgrade(old)
    assert eventually(lambda: next_or_none(client)) % 2 == 1
    assert verdicts(client, 2) == [("set_aside", old.address), ("taken_back", old.address)]


def test_the_gateway_does_the_same(stack, build, released, serve):
    old, new = released(ODD).start(), serve(EVEN)
    gateway = Gateway(stack, build, [old, new], "--no-prefetch", "--timeout=2s")
    assert {gateway.redis.incr("default") % 2 for _ in range(100)} == {0}
    assert gateway.metric("server_set_aside", server=old.address) == 1
    new.stop()
    status, text = gateway.get("/id")
    assert status == 503 and MUST_UPGRADE in text
    upgrade(old)
    value = eventually(lambda: (got := gateway.get("/id"))[0] == 200 and got[1])
    assert int(value) % 2 == 1 and gateway.metric("server_set_aside", server=old.address) == 0
    eventually(lambda: f"{old.address} is taken back" in gateway.log())
    assert gateway.log().count(MUST_UPGRADE) == 1


def test_so_does_get(released, serve):
    old, new = released(ODD).start(), serve(EVEN)
    both = snowgun("get", "--server", old.address, "--server", new.address, "-n", 100)
    assert {int(value) % 2 for value in both.stdout.split()} == {0}
    alone = snowgun("get", "--server", old.address, status=1)
    assert alone.stdout == "" and MUST_UPGRADE in alone.stderr


def test_the_bench_takes_nothing_from_it(released, serve):
    old, other, new = released(ODD).start(), released(ODD).start(), serve(EVEN)

    def bench(*daemons, status):
        result = run(BUILD / "snowgun-bench", *(f"--server={each.address}" for each in daemons),
                     "--json", "--duration=200ms", "--use-up", status=status)
        assert MUST_UPGRADE in result.stderr.splitlines()[-1]
        return result.stdout
    assert bench(old, status=1) == bench(old, other, status=1) == ""
    assert json.loads(bench(old, new, status=0))["ids_per_s"] > 0
    assert old.take() == other.take() == 1
