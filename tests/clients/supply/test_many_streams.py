"""A client's work follows what is in use, and no count of streams or settings stops it."""
import time

import wire
from driver import COMMANDS, Driver, at_once

IN_USE = 60  # seconds after a call
LISTENING = 2  # seconds, within which whatever is in use is confirmed or replaced
MOST_KEPT = 1024
FULL_DATAGRAM = 32


def streams_heard(server):
    return set().union(*(each.streams for each in server.listen(LISTENING)))


def named(*streams):
    return {wire.crc(each.encode()) for each in streams}


def test_one_client_serves_2000_streams(open_client, scripted):
    server = scripted("counter")
    client = open_client(server, max_age_ms=60_000)
    client.use("first").next()
    began = time.monotonic()
    client.ask("streams", 2000, "s")
    # A few datagrams open a stream, and each that is kept is checked twice a second.
    assert len(server.heard) < 5 * 2000 + 4 * MOST_KEPT * (time.monotonic() - began)
    assert server.granted <= 2 * 2001 + 100  # a late request is made again
    assert client.statistics().ids == 2001
    # The driver has kept its handle to a stream that went to make room.
    assert len(client.next(10) + client.use("s0").next(10) + client.use("s1999").next(10)) == 30


def test_after_a_minute_every_client_works_only_for_its_own_stream(stack, scripted):
    servers = {(language, kind): scripted(kind)
               for language in COMMANDS for kind in ("counter", "snowflake")}

    def scenario(case):
        (language, kind), server = case, servers[case]
        client = Driver(stack, language, [server])
        client.next()
        if kind == "counter":
            # Tenants share a stream's checks, so they push streams out at little cost.
            client.ask("streams", 10, "dropped")
            client.ask("tenants", MOST_KEPT, "tickets")
        client.ask("streams", 10, "kept")
        client.use("last").next(10)
        ended = time.monotonic()
        time.sleep(IN_USE - 10)
        assert named("default", "last") <= streams_heard(server)
        time.sleep(max(0, ended + IN_USE + 1 - time.monotonic()))
        assert any(streams_heard(server) == named("default") for _ in range(5))

        position, before = server.position, len(server.heard)
        [value] = client.next()
        assert named("last") <= set().union(*(each.streams for each in server.heard[before:]))
        # A counter's values were kept and have been confirmed, but Snowflake ids grew too old.
        assert value <= position if kind == "counter" else value >> 22 > position
    at_once(scenario, servers)


def test_codes_come_in_full_datagrams(open_client, scripted):
    server = scripted("code")
    client = open_client(server)
    client.next(2000)
    before = len(server.heard)
    client.next(10_000)
    takes = [each.takes for each in server.heard[before:] if each.takes]
    assert sum(takes) / len(takes) > 0.75 * FULL_DATAGRAM and server.granted <= 2 * 12_000


def test_a_counters_max_may_change_any_number_of_times(open_client, scripted):
    server = scripted("counter", max=10)
    client = open_client(server, prefetch=0)
    for _ in range(300):
        # A client asks for the settings again only when a value lies outside those that it knows.
        server.position, server.max = server.max, server.max + 10
        client.next()
    assert "set_aside" not in dict(client.events())
