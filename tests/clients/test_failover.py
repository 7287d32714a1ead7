"""Servers that die, fall silent, drain or refuse, and what the application is told."""
import time

import pytest

from driver import Refused
from programs import eventually, make_key
from scripted import refusal

# The longest that a client leaves a failing server alone, in seconds: with a call waiting, and not.
PAUSE_IN_NEED, PAUSE = 0.05, 1


@pytest.fixture
def two(scripted):
    return scripted(workers=[(0, 1)]), scripted(workers=[(1, 1)])


def fail(server, how):
    if how == "dies":
        server.die()
    elif how == "silent":
        server.silent = True
    else:
        server.refusal = refusal(how)


def worker_in_use(client):
    return client.next(100)[-1] >> 12 & 1023


@pytest.mark.parametrize("how", ["dies", "silent", "no_lease", "clock_fault"])
def test_it_fails_over_and_comes_back(open_client, two, how):
    client, (first, second) = open_client(*two, max_age_ms=200), two
    eventually(lambda: worker_in_use(client) == 0)
    fail(first, how)
    eventually(lambda: worker_in_use(client) == 1 and client.statistics().failovers > 0)
    assert client.statistics().healthy == {first.address: False, second.address: True}
    if how == "dies":
        first.revive()
    first.silent, first.refusal = False, None
    eventually(lambda: worker_in_use(client) == 0 and len(client.events()) >= 3)
    assert client.events() == [("server_down", first.address), ("failover", second.address),
                               ("server_up", first.address)]
    counts = client.statistics()
    assert (counts.failovers, counts.failures) == (1, 0) and all(counts.healthy.values())


def test_it_leaves_a_draining_server_alone(open_client, two):
    client = open_client(*two)
    client.next()
    fail(two[0], "draining")
    eventually(lambda: client.next(100) and client.statistics().failovers == 1)
    before, waits, began = two[0].takes, client.statistics().waits, time.monotonic()
    client.next(1500, gap_ms=1)
    # It is tried only when the other is late: once a second, or for a call that waits.
    allowed = time.monotonic() - began + client.statistics().waits - waits + 1
    assert two[0].takes - before <= allowed


def test_busy_is_waited_out_and_is_no_fault(open_client, scripted):
    server = scripted(refusal=refusal("busy", 20_000))

    def deliver(reply):
        server.refusal = server.refusal if server.takes < 10 else None
        server.send(reply)
    server.deliver = deliver
    client, began = open_client(server, prefetch=0), time.monotonic()
    client.next()
    assert time.monotonic() - began > 0.1 and client.events() == []


def test_at_the_deadline_it_says_how_each_server_answered(open_client, two):
    fail(two[0], "silent")
    fail(two[1], "no_lease")
    client = open_client(*two, stream="orders", deadline_ms=400)
    with pytest.raises(Refused, match=f'^unavailable .*"orders".*{two[0].address}: no answer.*'
                                      f"{two[1].address}: no_lease"):
        client.next(threads=3)
    assert (client.statistics().failures, client.statistics().ids) == (3, 0)
    two[1].refusal = None
    assert len(client.next(10)) == 10


@pytest.mark.parametrize("status", ["unknown_stream", "exhausted", "bad_request", "forbidden"])
def test_a_refusal_is_final_only_if_every_server_gives_it(open_client, two, status):
    client = open_client(*two, prefetch=0, deadline_ms=60_000)
    fail(two[0], status)
    assert client.next()[0] >> 12 & 1023 == 1
    fail(two[1], status)
    with pytest.raises(Refused, match=f"^{status} .*{two[1].address}: {status}"):
        client.next()
    two[0].refusal = two[1].refusal = None
    assert client.next()


def test_an_old_refusal_does_not_count_against_a_server(open_client, two):
    client = open_client(*two, prefetch=0)
    for server in two:
        fail(server, "unknown_stream")
    with pytest.raises(Refused, match="^unknown_stream"):
        client.next()
    two[1].refusal = None
    time.sleep(2 * PAUSE_IN_NEED)
    assert client.next()[0] >> 12 & 1023 == 1


def test_an_exhausted_counter_is_asked_only_for_a_call(open_client, scripted):
    server = scripted("counter", max=1)
    client = open_client(server).use("default", 7)
    client.next()
    eventually(lambda: server.takes > 1)
    server.catch_up()
    before = server.takes
    time.sleep(1.2 * PAUSE)
    assert server.takes == before


def test_it_splits_a_request_that_is_too_large_but_never_a_block(open_client, scripted):
    client = open_client(scripted("counter", max_batch=10), prefetch=0)
    assert client.take(500)[0] == 1 and len(client.take(10, "block")) == 10
    with pytest.raises(Refused, match="^too_many .*at most 10"):
        client.take(11, "block")


def test_a_counter_gives_its_last_value_and_goes_on_when_its_max_is_raised(open_client, scripted):
    server = scripted("counter", max=1000)
    client = open_client(server)
    assert client.next(1000)[-1] == 1000
    with pytest.raises(Refused, match="^exhausted"):
        client.next()
    server.max = 10**9
    assert client.next()[0] > 1000
    eventually(lambda: client.next(10, gap_ms=1) and
               server.granted > client.statistics().ids + 20)


def test_an_ordered_client_says_what_to_do_when_the_clocks_have_gone_back(open_client, scripted):
    server = scripted()
    client = open_client(server, ordered=1, prefetch=0)
    client.next()
    server.refusal = refusal("bad_request")
    with pytest.raises(Refused, match="^bad_request .*clock accept.*open a new client"):
        client.next()


def test_the_servers_can_be_changed(open_client, scripted):
    first, second = scripted("counter"), scripted("counter", position=10**6)
    client = open_client(first)
    client.next(1000)
    eventually(lambda: first.granted > 1000)
    client.set_servers([second])
    assert client.next() == [1001]
    assert client.next(2000)[-1] > 10**6 and list(client.statistics().healthy) == [second.address]
    with pytest.raises(Refused, match="^misuse .*port"):
        client.set_servers(["127.0.0.1:0"])
    assert len(client.next(5000)) == 5000


def test_the_key_can_be_changed_and_a_reply_on_its_way_still_counts(open_client, scripted, folder):
    old, new = make_key(folder / "old", 1), make_key(folder / "new", 2)
    server = scripted("counter", key_files=[old, new])
    client = open_client(server, key_file=old)
    client.next()
    eventually(lambda: server.granted == 2)
    server.deliver = lambda reply: server.send(reply, after=0.1)
    client.next()
    eventually(lambda: server.granted == 3)
    client.ask("key", new)
    assert client.next() == [3]
    del server.deliver
    server.key_files = [new]
    with pytest.raises(Refused, match="^misuse .*missing"):
        client.ask("key", folder / "missing")
    assert len(client.next(1000)) == 1000
