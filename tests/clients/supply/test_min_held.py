"""min_held and warm_up, for callers that cannot wait."""
import time

import pytest

from driver import Refused
from programs import eventually
from scripted import refusal


@pytest.mark.parametrize("kind", ["snowflake", "counter", "code"])
def test_bursts_wait_for_nothing(open_client, scripted, kind):
    server, max_age = scripted(kind, round_trip=0.02), 2
    client = open_client(server, min_held=1000, max_age_ms=1000 * max_age).warm_up()
    client.next(500)
    time.sleep(1.1 * max_age)
    client.next(1000)
    counts = client.statistics()
    assert (counts.ids, counts.waits) == (1500, 0)
    server.catch_up()
    assert server.granted <= 2 * 1500 + 1000


@pytest.mark.parametrize("kind, min_held", [("counter", 1_000_000), ("code", 10_000)])
def test_all_are_held_once_it_is_warm(open_client, scripted, kind, min_held):
    server = scripted(kind)
    client = open_client(server, min_held=min_held, max_age_ms=60_000, deadline_ms=30_000).warm_up()
    server.silent = True
    if kind == "code":
        client.next(min_held)
    else:
        while min_held > 0:
            min_held -= int(client.ask("take", min_held)[1])
    assert client.statistics().waits == 0


def test_its_own_stream_is_filled_with_no_call(open_client, scripted):
    server = scripted("counter")
    client = open_client(server, min_held=300)
    eventually(lambda: server.granted >= 300)
    server.catch_up()
    assert server.granted == 300 and client.statistics().ids == 0


def test_another_stream_is_filled_only_once_it_is_warmed(open_client, scripted):
    server = scripted("counter")
    client = open_client(server, min_held=300, max_age_ms=60_000).warm_up()
    client.use("other").next()
    server.catch_up()
    assert server.granted < 2 * 300
    client.warm_up()
    server.silent = True
    assert len(client.next(300)) == 300 and client.statistics().waits == 1


def test_a_warmed_tenant_is_not_dropped_to_make_room(open_client, scripted):
    server = scripted("counter")
    client = open_client(server, min_held=300, max_age_ms=60_000).use("default", 5000).warm_up()
    client.ask("tenants", 1100, "default")
    server.silent, waits = True, client.statistics().waits
    assert len(client.use("default", 5000).next(300)) == 300 and client.statistics().waits == waits


def test_without_min_held_it_warms_up_one_id_and_takes_none(open_client, scripted):
    server = scripted("counter")
    client = open_client(server, max_age_ms=60_000).warm_up().warm_up()
    server.silent = True
    assert server.granted == 1 and client.next() == [1]
    counts = client.statistics()
    assert (counts.ids, counts.waits) == (1, 0)


@pytest.mark.parametrize("status, cause", [("no_lease", "unavailable"),
                                           ("unknown_stream", "unknown_stream")])
def test_warming_up_fails_as_a_call_does(open_client, scripted, status, cause):
    server = scripted(refusal=refusal(status))
    client = open_client(server, min_held=10, deadline_ms=1000)
    with pytest.raises(Refused, match=f"^{cause} .*{server.address}: {status}"):
        client.warm_up()
    server.refusal = None
    time.sleep(0.1)  # past the pause for which a refusal stands
    assert client.warm_up().next()


@pytest.mark.parametrize("status", ["unknown_stream", "forbidden", "exhausted"])
def test_it_fills_with_no_call_once_a_refusal_has_ended(open_client, scripted, status):
    server = scripted("counter", refusal=refusal(status))
    client = open_client(server, min_held=300)
    with pytest.raises(Refused, match=f"^{status}"):
        client.warm_up()
    server.refusal = None
    eventually(lambda: server.granted >= 300)


def test_a_busy_server_is_sent_one_datagram_after_each_pause(open_client, scripted):
    server, pause = scripted("code"), 0.2
    client = open_client(server, min_held=2000, max_age_ms=60_000, deadline_ms=30_000).warm_up()
    server.refusal, before = refusal("busy", int(pause * 1e6)), server.takes
    client.next(2000)
    eventually(lambda: server.takes > before)
    time.sleep(2 * pause)  # past those that were sent before the first refusal came
    began = time.monotonic()
    takes = [each for each in server.listen(5 * pause) if each.takes]
    assert 0 < len(takes) <= 2 + (time.monotonic() - began) / pause


def test_holding_too_many_or_without_a_cache_is_refused(open_client, scripted):
    server = scripted()
    for options in ({"min_held": 1_000_001}, {"min_held": 1, "prefetch": 0}):
        with pytest.raises(Refused, match="(?i)^misuse .*min_?held"):
            open_client(server, **options)
    with pytest.raises(Refused, match="(?i)^bad_request .*prefetch"):
        open_client(server, prefetch=0).warm_up()
