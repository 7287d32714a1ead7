"""Whatever becomes of the replies, no application sees an id twice. The driver checks that."""
import random
import socket

import pytest

from driver import Refused
from programs import make_key

KINDS = pytest.mark.parametrize("kind", ["snowflake", "counter"])
# These learn a stream's kind before they ask for ids. The C++ client asks for both at once.
ASKING_FIRST = pytest.mark.parametrize("language", ["go", "java", "python"])


def stale(server, reply):
    """The reply's answers, but granting the first ids that the server ever gave."""
    first = 1 if server.kind == "counter" else 1 << 22
    return [(0, each[1], first, 1) if at in reply.takes else each
            for at, each in enumerate(reply.answers)]


def exercise(client):
    assert len(client.next(3000, threads=2) + client.next(30, gap_ms=2)) == 6030


def test_the_driver_notices_a_repeat(open_client, scripted):
    server = scripted("counter")
    client = open_client(server, prefetch=0)
    client.next(5)
    server.position = 0
    with pytest.raises(AssertionError, match="twice"):
        client.next(5)


@KINDS
def test_replies_that_come_twice_late_out_of_order_or_never(open_client, scripted, kind):
    server, chance = scripted(kind), random.Random(1)

    def deliver(reply):
        for _ in range(chance.choice([0, 1, 2, 2, 3, 3, 3, 3])):
            server.send(reply, after=chance.choice([0, 0, 0.002, 0.02, 0.25]))
    server.deliver = deliver
    exercise(open_client(server, server.address.replace("127.0.0.1", "127.0.0.2")))
    assert len(set(server.tags)) == len(server.tags)


@pytest.mark.parametrize("prefetch", [0, 1])
def test_an_ordered_client_rises_though_replies_overtake_each_other(open_client, scripted,
                                                                    prefetch):
    servers, chance = [scripted(workers=[(each, 1)]) for each in (1, 0)], random.Random(2)
    servers[0].position = 500
    for server in servers:
        server.deliver = lambda reply, server=server: server.send(
            reply, after=chance.choice([0, 0, 0, 0.03]))
    ids = open_client(*servers, ordered=1, prefetch=prefetch).next(30_000 if prefetch else 100)
    assert ids == sorted(ids)


@KINDS
def test_damaged_and_forged_replies_are_ignored(stack, open_client, scripted, kind):
    server, chance = scripted(kind), random.Random(3)
    stranger = stack.enter_context(socket.socket(type=socket.SOCK_DGRAM))
    stranger.bind(("127.0.0.1", 0))

    def deliver(reply):
        good, bad = server.encode(reply), server.encode(reply, answers=stale(server, reply))
        flipped = bytearray(bad)
        flipped[chance.randrange(len(bad))] ^= 1 << chance.randrange(8)
        other_tags = [[tag + 2**40 for tag in reply.tags], [*reply.tags[:-1], reply.tags[-1] + 1]]
        for datagram in [flipped, bad[:-4] + bytes(4), bad[:-1], bad[:-32], bad + b"x", bad[:9],
                         bad + bad[-32:], bad + bytes(16), chance.randbytes(len(good)),
                         *(server.encode(reply, answers=stale(server, reply), tags=tags)
                           for tags in other_tags)]:
            server.send(reply, datagram)
        server.send(reply, bad, through=stranger)
        server.send(reply)
        server.send(reply, bad)
    server.deliver = deliver
    exercise(open_client(server))


def test_a_reply_from_one_server_to_anothers_request_is_ignored(open_client, scripted):
    first, second = scripted("counter"), scripted("counter", start=10**9)
    client = open_client(second, first, prefetch=0)
    client.next()
    peer = min(second.sources)
    second.silent = True

    def deliver(reply):
        crossed = type(reply)(**{**vars(reply), "peer": peer})
        first.send(crossed, first.encode(reply, answers=stale(first, reply)), through=second.socket)
        first.send(reply, after=0.002)
    first.deliver = deliver
    assert len(client.next(20)) == 20


def test_with_a_key_only_signed_replies_count(open_client, scripted, folder):
    key, same_number, other = (make_key(folder / name, number)
                               for name, number in [("a", 1), ("b", 1), ("c", 2)])
    (folder / "d").write_text("2" + key.read_text()[1:])
    server = scripted("counter", key_files=[key])

    def deliver(reply):
        for key_file in (None, same_number, other, folder / "d"):
            server.send(reply, server.encode(reply, answers=stale(server, reply),
                                             key_file=key_file))
        trailer = server.encode(reply)[-16:]
        server.send(reply, server.encode(reply, answers=stale(server, reply))[:-16] + trailer)
        server.send(reply)
    server.deliver = deliver
    exercise(open_client(server, key_file=key))


@pytest.mark.parametrize("count, step", [(0, 1), (2, 1), (1, 0)])
def test_a_grant_that_was_not_asked_for_is_not_used(open_client, scripted, count, step):
    server = scripted("counter", refusal=(0, count, 5, step))
    with pytest.raises(Refused, match="^unavailable"):
        open_client(server, prefetch=0, deadline_ms=300).next()


def test_tags_start_anywhere(open_client, scripted):
    server = scripted()
    for _ in range(3):
        open_client(server).next()
    assert len({tag >> 32 for tag in server.tags}) == 3


def test_without_prefetching_a_late_reply_serves_no_later_call(open_client, scripted):
    server = scripted("counter")
    client = open_client(server, prefetch=0, deadline_ms=200)
    client.next()
    server.deliver = lambda reply: server.send(reply, after=0.25)
    with pytest.raises(Refused, match="^unavailable"):
        client.next()
    before = server.position
    server.deliver = lambda reply: server.send(reply, after=0.1)
    assert client.next()[0] > before


@ASKING_FIRST
def test_a_second_call_needs_no_refill_even_after_a_slow_start(open_client, scripted):
    server = scripted("counter")

    def deliver(reply):
        if server.takes <= 1:
            server.send(reply, after=0 if reply.takes else 0.05)
    server.deliver = deliver
    client = open_client(server, deadline_ms=2000)
    assert client.next(2) == [1, 2] and client.statistics().waits == 1


@ASKING_FIRST
def test_a_stalled_first_request_takes_at_most_twice_what_is_used(open_client, scripted):
    server = scripted("counter")
    held = []

    def deliver(reply):
        if reply.takes and len(held) < 2:
            return held.append(reply)
        for each in [*(held if reply.takes else []), reply]:
            server.send(each)
    server.deliver = deliver
    client, used = open_client(server), 0
    while used < 3:
        used += len(client.take(3 - used))
    assert server.granted <= 2 * used
