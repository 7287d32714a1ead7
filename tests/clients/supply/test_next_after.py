"""An id above one that another process made."""
import concurrent.futures
import time

import pytest

import wire
from application import Gateway
from driver import COMMANDS, Driver, Refused
from programs import eventually, make_key
from scripted import refusal

TOO_HIGH = "is ahead of the servers' clocks, or is not an id of this stream"
HOLDING = {"min_held": 1000, "max_age_ms": 60_000}


def id_in(seconds):
    return (int((time.time() + seconds) * 1000) - wire.EPOCH_MS) << 22


def test_a_held_id_serves_if_it_is_high_enough(open_client, scripted):
    server = scripted()
    client = open_client(server, **HOLDING).warm_up()
    server.silent = True
    [first] = client.next()
    assert client.next_after(first - 1000) == first + 1
    assert client.next_after(first + 2) == first + 3
    assert client.next_after(first + 500) == first + 501
    assert client.next() == [first + 502]
    counts = client.statistics()
    assert (counts.ids, counts.waits) == (5, 0)


@pytest.mark.parametrize("options", [{}, {"prefetch": 0}, {"ordered": 1}],
                         ids=["cached", "uncached", "ordered"])
def test_otherwise_a_server_is_asked_for_one(open_client, scripted, options):
    server, high = scripted(), 10**6 << 22
    client = open_client(server, **options)
    assert client.next_after(high) > high  # even as its first call
    found = client.next_after(2 * high)
    assert found > 2 * high and 2 * high in server.arguments
    assert client.next()[0] > found


def test_effects_sort_after_causes_across_hosts_and_languages(stack, language, open_client, pair):
    another = [*COMMANDS][[*COMMANDS].index(language) - 1]
    clients = open_client(pair[0]), Driver(stack, another, [pair[1]])
    ids = clients[1].next()
    for turn in range(200):
        ids.append(clients[turn % 2].next_after(ids[-1]))
    assert ids == sorted(set(ids))


def test_an_id_from_a_clock_that_is_a_little_ahead_is_waited_for(open_client, serve):
    client = open_client(serve())
    client.next()
    ahead = id_in(0.1)
    assert client.next_after(ahead) > ahead and client.statistics().failures == 0


@pytest.mark.parametrize("ordered", [0, 1])
def test_an_id_of_the_far_future_fails_only_its_own_call(open_client, pair, ordered):
    client = open_client(*pair, ordered=ordered, deadline_ms=60_000, **HOLDING).warm_up()
    [first] = client.next()
    for wrong in (id_in(3600), 2**63 - 1):
        with pytest.raises(Refused, match=f"^bad_request .*{TOO_HIGH}"):
            client.next_after(wrong)
    assert client.next() == [first + 1]
    assert max(client.next(20_000)) < id_in(1) and client.statistics().failures == 2


def test_a_call_that_waits_in_vain_costs_the_others_nothing(open_client, scripted):
    server, high = scripted(), 10**6 << 22
    client = open_client(server, deadline_ms=1000, **HOLDING).warm_up()
    [first] = client.next()
    server.refusal = refusal("busy", 20_000)
    with pytest.raises(Refused, match="^unavailable .*busy"):
        client.next_after(high)
    waits = client.statistics().waits
    assert client.next(500)[0] == first + 1 and client.statistics().waits == waits
    server.catch_up()
    server.refusal = None
    assert max(client.next(10_000)) < high


def test_the_gateway_serves_plain_requests_while_one_waits(stack, build, scripted, folder):
    server, high = scripted(), 10**6 << 22
    server.folder = folder
    gateway = Gateway(stack, build, [server], "--min-held=1000", "--max-age=60s", "--timeout=8s")
    assert gateway.get("/id")[0] == 200
    server.catch_up()
    server.refusal = refusal("busy", 20_000)
    with concurrent.futures.ThreadPoolExecutor() as pool:
        waiting = pool.submit(gateway.get, f"/id?after={high}")
        eventually(lambda: high in server.arguments)
        assert [gateway.get("/id")[0] for _ in range(20)] == [200] * 20 and not waiting.done()
        server.refusal = None
    assert int(waiting.result()[1]) > high


def test_only_ids_that_sort_by_time_have_a_next(open_client, serve, folder):
    make_key(folder / "links.key")
    client = open_client(serve('[streams.tickets]\nkind = "counter"\nmax_tenants = 10\n'
                               '[streams.links]\nkind = "code"\nkey_file = "../links.key"\n'
                               '[streams.compact]\nlayout = "compact"\nworkers = "12-13"'))
    for stream in ("tickets", "links", "compact"):
        client.use(stream)
        for _ in range(2):  # before it knows the stream's kind, and with ids held
            with pytest.raises(Refused, match="^bad_request .*their time can be ordered"):
                client.next_after(5)
            client.next()


def test_a_request_for_a_high_id_holds_up_and_fails_no_other(stack, build, serve):
    gateway = Gateway(stack, build, [serve('[clock]\nmax_offset = "10s"\n[streams.default]')],
                      "--no-prefetch", "--timeout=3s")
    with concurrent.futures.ThreadPoolExecutor() as pool:
        waiting = pool.submit(gateway.get, f"/id?after={id_in(8)}")
        time.sleep(0.3)
        assert gateway.get(f"/id?after={id_in(0)}")[0] == gateway.get("/readyz")[0] == 200
        assert not waiting.done() and waiting.result()[0] == 503
    assert gateway.get("/id")[0] == gateway.get("/readyz")[0] == 200
