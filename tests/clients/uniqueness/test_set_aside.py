"""Servers of another cluster."""
import pytest

import wire
from driver import Refused
from programs import eventually
from scripted import LAYOUTS, refusal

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
}
FRIENDS = {
    "one cluster": ({}, {"position": 10**6}),
    "workers apart": ({"workers": [(0, 64)]}, {"cluster": 2, "workers": [(64, 64)]}),
    "many workers apart": ({"workers": EVENS}, {"cluster": 2, "workers": ODDS}),
    "steps apart": ({**COUNTER, "step": 2}, {**COUNTER, "cluster": 2, "start": 2, "step": 2}),
    "ranges apart": ({**COUNTER, "max": 999}, {**COUNTER, "cluster": 2, "start": 1000}),
    "adopted": (COUNTER, {**COUNTER, "cluster": 2, "links": {1}, "position": 10**6}),
}


@pytest.mark.parametrize("case", STRANGERS)
def test_a_server_that_does_not_belong_is_set_aside(open_client, scripted, case):
    *fields, reason = STRANGERS[case]
    first, second = (scripted(**each) for each in fields)
    second.silent = True
    # A large pool is read page by page, and the silent server may be tried between any two.
    client = open_client(first, second, prefetch=0, deadline_ms=2000 if "many" in case else 500)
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


GROWN = {
    "workers": ({"workers": [(0, 64)]}, {"workers": [(0, 64), (64, 1)]}, {"workers": [(64, 64)]}),
    "values": ({**COUNTER, "max": 999}, {"max": 2000, "position": 999}, {**COUNTER, "start": 1000}),
    "steps": ({**COUNTER, "step": 2}, {"step": 1, "position": 11},
              {**COUNTER, "start": 2, "step": 2}),
    "codes": ({**CODE, "max": 999}, {"max": 2000, "position": 999}, {**CODE, "start": 1000}),
}


@pytest.mark.parametrize("case", GROWN)
def test_a_pool_that_grows_into_one_that_was_used_gives_no_id(open_client, scripted, case):
    fields, growth, others = GROWN[case]
    first, second = scripted(**fields), scripted(cluster=2, **others)
    client = open_client(first, second, prefetch=0, deadline_ms=500)
    for alive in (first, second, first):
        first.silent, second.silent = alive is second, alive is first
        client.next(2)
    vars(first).update(growth)
    with pytest.raises(Refused, match=f"{first.address}: set aside"):
        client.next()


@pytest.mark.parametrize("case", GROWN)
def test_ids_from_a_pool_that_has_grown_keep_out_a_cluster_that_has_them(open_client, scripted,
                                                                         case):
    fields, growth, others = GROWN[case]
    first, second = scripted(**fields), scripted(cluster=2, silent=True, **others)
    client = open_client(first, second, prefetch=0, deadline_ms=500)
    client.next(2)
    vars(first).update(growth)
    client.next(2)
    first.silent, second.silent = True, False
    with pytest.raises(Refused, match=f"{second.address}: set aside"):
        client.next()


def test_a_server_that_issues_outside_the_pool_that_it_states_is_still_used(open_client, scripted):
    server = scripted(workers=[(0, 64)])
    stated = server._identify
    answers = {part: stated(part) for part in (1, 2**32)}
    server._identify = lambda part: answers.get(part) or stated(part)
    server.workers = [(100, 1)]
    assert len(open_client(server, prefetch=0).next(20)) == 20
    assert server.takes < 30


def test_a_server_whose_stream_changes_under_the_client_is_set_aside(open_client, scripted):
    server = scripted()
    client = open_client(server, prefetch=0, deadline_ms=500)
    client.next(3)
    server.epoch, server.fingerprint = server.epoch + 5, 8
    with pytest.raises(Refused, match=f"{server.address}: set aside"):
        client.next()


def test_a_pool_that_was_corrected_before_it_gave_ids_is_forgotten(open_client, scripted):
    first = scripted(refusal=refusal("no_lease"))
    second = scripted(cluster=2, workers=[(64, 64)], silent=True)
    client = open_client(first, second, prefetch=0, deadline_ms=1500)
    with pytest.raises(Refused, match="no_lease"):
        client.next()
    first.workers, first.refusal = [(0, 64)], None
    client.next(3)
    first.silent, second.silent = True, False
    assert wire.worker(client.next(1)[0]) == 64


@pytest.mark.parametrize("fields", [*({"layout": kind, "workers": [(77, 1)]} for kind in LAYOUTS),
                                    {**COUNTER, "start": 5, "step": 3}])
def test_ids_that_lie_in_the_pool_take_one_question_each(open_client, scripted, fields):
    server = scripted(**fields)
    open_client(server, prefetch=0).next(100)
    assert len(server.tags) < 2.5 * server.takes
