"""Servers of another cluster, and counters that are advanced while their values are held."""
import time

import pytest

from driver import Refused
from programs import eventually, frozen

COUNTER, CODE = {"kind": "counter"}, {"kind": "code"}
EVENS = [(worker, 1) for worker in range(0, 200, 2)]
ODDS = [(worker, 1) for worker in range(1, 200, 2)]
STRANGERS = {
    "workers": ({"workers": [(0, 64)]}, {"cluster": 2, "workers": [(63, 64)]}, "worker"),
    "the last of many workers": ({"workers": EVENS},
                                 {"cluster": 2, "workers": [*ODDS[:-2], (198, 1)]}, "198"),
    "values": ({**COUNTER, "step": 6}, {**COUNTER, "cluster": 2, "start": 3, "step": 10}, "13"),
    "kind": ({}, COUNTER, "counter"),
    "epoch": ({}, {"epoch": 1420070400000}, "epoch"),
    "code key": (CODE, {**CODE, "fingerprint": 8}, "fingerprint"),
    "first release": ({**COUNTER, "cluster": None}, {**COUNTER, "cluster": None, "step": 2}, "1"),
}
FRIENDS = {
    "one cluster": ({}, {"position": 10**6}),
    "workers apart": ({"workers": [(0, 64)]}, {"cluster": 2, "workers": [(64, 64)]}),
    "many workers apart": ({"workers": EVENS}, {"cluster": 2, "workers": ODDS}),
    "steps apart": ({**COUNTER, "step": 2}, {**COUNTER, "cluster": 2, "start": 2, "step": 2}),
    "ranges apart": ({**COUNTER, "max": 999}, {**COUNTER, "cluster": 2, "start": 1000}),
    "adopted": (COUNTER, {**COUNTER, "cluster": 2, "links": {1}, "position": 10**6}),
    "first release": ({"cluster": None}, {"position": 10**6}),
}


@pytest.mark.parametrize("case", STRANGERS)
def test_a_server_that_does_not_belong_is_set_aside(open_client, scripted, case):
    *fields, reason = STRANGERS[case]
    first, second = (scripted(**each) for each in fields)
    second.silent = True
    client = open_client(first, second, prefetch=0, deadline_ms=500)
    client.next(5)
    first.silent, second.silent = True, False
    with pytest.raises(Refused, match=f"^unavailable .*{second.address}: set aside: .*{reason}"):
        client.next()
    assert not client.statistics().healthy[second.address]
    eventually(lambda: ("set_aside", second.address) in client.events())


@pytest.mark.parametrize("case", FRIENDS)
def test_a_server_that_belongs_is_used(open_client, scripted, case):
    first, second = (scripted(**each) for each in FRIENDS[case])
    client = open_client(first, second, prefetch=0)
    for alive in (first, second, first):
        first.silent, second.silent = alive is second, alive is first
        assert len(client.next(5)) == 5
    assert all(kind != "set_aside" for kind, _ in client.events())


def test_a_server_replaced_by_another_cluster_is_refused_until_it_is_adopted(open_client, scripted):
    server = scripted("counter")
    client = open_client(server, prefetch=0, deadline_ms=500)
    client.next(5)
    server.cluster, server.position = 2, 0
    with pytest.raises(Refused, match="set aside"):
        client.next()
    with pytest.raises(Refused, match="set aside"):
        client.use("default", "another-tenant").next()
    server.position, server.links = 1000, {1}
    assert client.use("default").next()[0] > 1000
    eventually(lambda: client.events() == [("set_aside", server.address),
                                           ("taken_back", server.address)])


def test_a_new_list_of_servers_forgets_no_cluster(open_client, scripted):
    client = open_client(scripted("counter"), prefetch=0, deadline_ms=500)
    client.next(5)
    client.set_servers([scripted("counter", cluster=2)])
    with pytest.raises(Refused, match="set aside"):
        client.next()


def stocked(client, server):
    client.next(1000)
    eventually(lambda: server.granted > 1000)
    return client


@pytest.mark.parametrize("tenant", [0, 7])
def test_held_values_outlast_idleness_but_not_an_advance(open_client, scripted, tenant):
    server = scripted("counter")
    client = stocked(open_client(server, tenant=tenant), server)
    time.sleep(1.3)
    assert client.next() == [1001]
    server.advance(10**6)
    time.sleep(1.05)
    assert client.next()[0] > 10**6


@pytest.mark.parametrize("kind", ["counter", "snowflake"])
def test_nor_does_a_frozen_process_miss_an_advance(open_client, scripted, kind):
    server = scripted(kind)
    client = open_client(server)
    client.next(1000)
    with frozen(client.process):
        time.sleep(0.1)
        server.advance(10**6)
        time.sleep(1.1)
        client.tell("next", 1, 1, 0)
    assert int(client.answer()[0]) > (10**6 if kind == "counter" else 10**6 << 22)


def test_held_values_are_used_while_no_server_answers(open_client, scripted):
    server = scripted("counter")
    client = stocked(open_client(server), server)
    server.silent = True
    time.sleep(1.3)
    assert client.next() == [1001]


def test_but_not_if_only_another_cluster_answers(open_client, scripted):
    first, second = scripted("counter", max=10**6), scripted("counter", cluster=2, start=10**6 + 1)
    second.silent = True
    client = stocked(open_client(first, second), first)
    first.silent, second.silent = True, False
    time.sleep(1.3)
    assert client.next()[0] > 10**6


def test_a_reply_from_before_an_advance_brings_no_old_values_back(open_client, scripted):
    server = scripted("counter")
    client = open_client(server, server.address.replace("127.0.0.1", "127.0.0.2"))
    client.next(1000)

    def deliver(reply):
        if reply.takes:
            server.send(reply, after=0.4)
            server.advance(10**6)
            del server.deliver
    server.deliver = deliver
    eventually(lambda: client.next(10)[-1] > 10**6)
    time.sleep(0.5)
    assert min(client.next(5000)) > 10**6
