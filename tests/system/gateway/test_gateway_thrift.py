"""The gateway throws few of a counter's values away, however long it is idle."""
import glob
import types

import pytest
import redis

from application import Gateway
from programs import eventually, frozen, make_key

STREAMS = """[streams.default]
[streams.invoices]
kind = "counter"
max_tenants = 1000
[streams.odd]
kind = "counter"
step = 2
[streams.few]
kind = "counter"
max = 50
max_tenants = 10
[streams.links]
kind = "code"
key_file = "../links.key"
[streams.last_links]
kind = "code"
key_file = "../links.key"
start = 3521614598209  # which leaves 7,999
"""
MILLION = 1_000_000


class SkippingGateway(Gateway):
    """One whose own clocks can jump ahead."""

    def __init__(self, stack, build, daemon, flags=("--idle-timeout=30d",)):
        self._clock, self._ahead = daemon.folder / "gateway-clock", 0
        self._clock.write_text("+0\n")
        env = {"LD_PRELOAD": glob.glob("/usr/lib/*/faketime/libfaketimeMT.so.1")[0],
               "FAKETIME_TIMESTAMP_FILE": str(self._clock), "FAKETIME_NO_CACHE": "1",
               "FAKETIME_DONT_FAKE_MONOTONIC": "0"}
        super().__init__(stack, types.SimpleNamespace(command=build.command, env=env), [daemon],
                         *flags)

    def skip(self, seconds):
        self._ahead += seconds
        self._clock.with_suffix(".new").write_text(f"+{self._ahead}\n")
        self._clock.with_suffix(".new").rename(self._clock)
        assert self.redis.ping() and self.redis.ping()


@pytest.fixture
def daemon(serve, folder):
    make_key(folder / "links.key")
    return serve(STREAMS)


@pytest.fixture
def gateway(stack, build, daemon):
    return SkippingGateway(stack, build, daemon)


def take(gateway, stream, count):
    return [each for _ in range(count) for each in gateway.redis.execute_command("IDS", stream, 1)]


def stock_up(gateway, daemon, stream):
    """Uses 100 values, and waits until the gateway has been sent more."""
    take(gateway, stream, 100)
    eventually(lambda: daemon.granted(stream) > 100)


def datagrams(daemon):
    return sum(core["datagrams"] for core in daemon.status()["cores"])


@pytest.mark.parametrize("kind", ['"counter"', '"code"\nkey_file = "../links.key"'],
                         ids=["counter", "code"])
def test_probes_do_not_use_up_the_default_stream(stack, build, serve, folder, kind):
    make_key(folder / "links.key")
    daemon = serve(f"[streams.default]\nkind = {kind}")
    gateway = Gateway(stack, build, [daemon], "--timeout=200ms")
    assert {gateway.get("/readyz") for _ in range(50)} == {(200, "ready\n")}
    assert daemon.granted("default") <= 1
    daemon.stop()
    assert gateway.get("/readyz")[0] == 503


def test_a_burst_takes_at_most_twice_what_it_uses(gateway, daemon):
    pipeline = gateway.redis.pipeline(transaction=False)
    for _ in range(10_000):
        pipeline.incr("invoices")
    assert len(set(pipeline.execute())) == 10_000
    assert daemon.take(stream="invoices") <= 20_001


def test_values_outlast_any_idleness(gateway, daemon):
    for first in (1, 101, 201):
        assert [gateway.redis.incr("invoices") for _ in range(100)] == \
            list(range(first, first + 100))
        eventually(lambda: daemon.granted("invoices") >= first + 100)
        gateway.skip(86_400)


def test_so_do_codes(gateway, daemon):
    stock_up(gateway, daemon, "links")
    gateway.skip(86_400)
    daemon.operate("drain")  # so it confirms codes, and grants none
    assert len(take(gateway, "links", 1)) == 1


@pytest.mark.parametrize("ask", [lambda gateway: gateway.redis.incr("invoices"),
                                 lambda gateway: int(gateway.get("/id?stream=invoices")[1])],
                         ids=["resp", "http"])
def test_but_not_an_advance_while_it_was_idle(gateway, daemon, ask):
    stock_up(gateway, daemon, "invoices")
    gateway.skip(61)
    daemon.operate("advance", "--stream", "invoices", "--to", MILLION)
    assert ask(gateway) > MILLION


def test_even_if_no_server_answers_when_it_is_next_asked(gateway, daemon):
    stock_up(gateway, daemon, "invoices")
    gateway.skip(61)
    daemon.operate("advance", "--stream", "invoices", "--to", MILLION)
    daemon.stop()
    status, text = gateway.get("/id?stream=invoices")
    assert status == 503 or int(text) > MILLION


def test_when_idle_with_no_values_it_asks_its_servers_nothing(gateway, daemon):
    for stream in ("default", "invoices/5"):
        take(gateway, stream, 100)
    assert gateway.get("/id?stream=none")[0] == 404
    gateway.skip(61)
    eventually(lambda: gateway.metric("streams") == 0)
    before = datagrams(daemon)
    for _ in range(5):
        gateway.skip(1)
    assert datagrams(daemon) == before


def test_a_stream_is_in_use_for_a_minute_after_it_gives_an_id(gateway, daemon):
    stock_up(gateway, daemon, "invoices")
    gateway.skip(61)
    assert gateway.metric("streams") == 0
    for stream in ("default", "invoices/5"):
        take(gateway, stream, 1)
    assert {gateway.get(f"/id?stream=none{number}")[0] for number in range(20)} == {404}
    gateway.skip(30)
    assert gateway.metric("streams") == 2
    gateway.skip(31)
    assert gateway.metric("streams") == 0


def test_a_full_pool_keeps_the_values_that_it_holds(gateway, daemon):
    stock_up(gateway, daemon, "invoices")
    for number in range(1, 1000):
        assert gateway.get(f"/id?stream=none{number}")[0] == 404
        assert gateway.redis.incr(f"invoices/{number}") == 1
    assert gateway.redis.incr("invoices") == 101


def test_a_request_that_times_out_costs_no_values(gateway, daemon):
    stock_up(gateway, daemon, "invoices")
    daemon.stop()
    assert gateway.get("/ids?stream=invoices&n=1000")[0] == 503
    daemon.start()
    answer = eventually(lambda: (got := gateway.get("/id?stream=invoices"))[0] == 200 and got[1])
    assert int(answer) == 101


@pytest.mark.parametrize("counter", ["stream=invoices", "stream=invoices&tenant=5"])
def test_nor_does_one_that_is_answered_too_late(gateway, daemon, counter):
    daemon.restart('[store]\nlease = "1m"\n' + STREAMS)
    path = f"/ids?{counter}&n=30"
    assert gateway.get(path)[1].split()[-1] == "30"
    with frozen(daemon.process):
        assert gateway.get(path)[0] == 503
    eventually(lambda: daemon.granted("invoices") >= 60)
    answer = eventually(lambda: (got := gateway.get(path))[0] == 200 and got[1])
    assert answer.split() == [str(each) for each in range(31, 61)]


@pytest.mark.parametrize("counter", ["stream=few", "stream=few&tenant=acme"])
def test_nor_does_one_for_more_than_are_left(gateway, counter):
    assert gateway.get(f"/ids?{counter}&n=60")[0] == 410
    assert gateway.get(f"/ids?{counter}&n=50")[1].split() == [str(each) for each in range(1, 51)]


def test_nor_does_one_for_more_codes_than_are_left(stack, build, daemon):
    # A counter's last values are reserved a few at a time: these take some 170 writes to the disk.
    gateway = Gateway(stack, build, [daemon], "--timeout=9s")
    assert gateway.get("/ids?stream=last_links&n=10000")[0] == 410
    assert len(set(gateway.get("/ids?stream=last_links&n=7999")[1].split())) == 7999


def test_nor_does_one_that_does_not_suit_the_stream(gateway, daemon):
    for _ in range(20):
        assert gateway.get("/ids?stream=invoices&n=10&format=ulid")[0] == 400
        for command in (("INCRBY", "odd", 10), ("INCR", "links"), ("IDS", "odd", 10, "uuid7")):
            with pytest.raises(redis.ResponseError):
                gateway.redis.execute_command(*command)
    assert (gateway.redis.incr("invoices"), gateway.redis.incr("odd")) == (1, 1)
    assert daemon.granted("links") <= 2


def test_the_first_of_those_takes_one_value_however_many_it_asks_for(gateway, daemon):
    assert gateway.get("/ids?stream=invoices&n=10000&format=ulid")[0] == 400
    assert daemon.granted("invoices") <= 2
    assert len(set(gateway.get("/ids?n=1000&format=ulid")[1].split())) == 1000
