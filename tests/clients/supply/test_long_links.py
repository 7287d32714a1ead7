"""Servers that are far away."""
import time

import pytest

from driver import Driver, at_once

RATE = 900


@pytest.mark.parametrize("kind", ["counter", "code", "snowflake"])
def test_a_steady_caller_soon_waits_no_more(open_client, scripted, kind):
    server = scripted(kind, round_trip=0.25)
    client, used = open_client(server), 0

    def waits_for(count):
        nonlocal used
        before = client.statistics().waits
        used += len(client.paced(count, RATE))
        assert server.granted <= 2 * used
        return client.statistics().waits - before
    for count in (3, 60, 2 * RATE):
        waits_for(count)
    # A busy machine can spoil any one second.
    assert any(waits_for(RATE) == 0 for _ in range(6))
    assert client.statistics().failures == 0


def test_an_idle_client_keeps_its_values_and_its_server(stack, language, scripted):
    servers = {each: scripted("counter", round_trip=each) for each in (0.1, 0.25, 0.4)}

    def scenario(round_trip):
        server = servers[round_trip]
        client = Driver(stack, language, [server])
        client.next(4)
        time.sleep(1)
        taken, began = server.granted, time.monotonic()
        heard = server.listen(2)
        assert 0 < len(heard) < 10 * (time.monotonic() - began)
        assert 4 < server.granted == taken <= 8
        assert client.next()[0] <= taken
        assert client.statistics().healthy == {server.address: True}
    at_once(scenario, servers)


def test_a_steady_long_link_is_not_taken_for_a_late_one(open_client, scripted):
    server = scripted("counter", round_trip=0.3)
    client = open_client(server, prefetch=0)
    client.next(2)
    server.catch_up()
    before = server.takes
    client.next(6)
    assert server.takes - before <= 6 + 2  # a busy machine may make some late
