"""Ids above one that another process made: /id?after=, /ids?after= and NEXTAFTER."""
import concurrent.futures
import json

import pytest
import redis

from application import Gateway
from programs import eventually, make_key
from sanitizers import also_under
from test_gateway import STREAMS, converse

MS = 1 << 22
AHEAD = "is ahead of the servers' clocks, or is not an id of this stream"


@pytest.fixture
def daemon(serve, folder):
    make_key(folder / "links.key")
    return serve(STREAMS + '[streams.compact]\nlayout = "compact"\nworkers = "12-13"')


@pytest.fixture
def gateway(stack, build, daemon):
    """One that holds old ids for the whole of a test."""
    return Gateway(stack, build, [daemon], "--max-age=1m", "--min-held=1000")


def over_http(gateway, path):
    status, text = gateway.get(path)
    assert status == 200, text
    return list(map(int, text.split()))


WAYS = {
    "id": lambda gateway, after: over_http(gateway, f"/id?after={after}"),
    "ids": lambda gateway, after: over_http(gateway, f"/ids?n=300&after={after}"),
    "resp": lambda gateway, after: [
        int(gateway.redis.execute_command("NEXTAFTER", "default", after))]}
each_way = pytest.mark.parametrize("ask", WAYS.values(), ids=WAYS)


@each_way
@pytest.mark.parametrize("flags", [["--max-age=1m", "--min-held=1000"], [], ["--no-prefetch"]],
                         ids=["old ids held", "prefetch", "no prefetch"])
def test_an_effect_sorts_after_its_cause(stack, build, daemon, ask, flags):
    gateway, ids = Gateway(stack, build, [daemon], *flags), []
    for ahead in [0, 0, 1, 0, 2] * 10:
        cause = daemon.take() + ahead * MS
        effects = ask(gateway, cause)
        assert min(effects) > cause and len(effects) in (1, 300)
        ids += effects + over_http(gateway, "/id")
    assert len(set(ids)) == len(ids)


@each_way
def test_held_ids_serve_if_they_are_high_enough(gateway, daemon, ask):
    [first] = over_http(gateway, "/id")
    daemon.stop()
    for after in (0, first, first + 400):
        assert min(ask(gateway, after)) > after


@also_under("asan")
def test_the_replies_have_the_usual_forms(gateway, daemon):
    cause = daemon.take()
    status, text = gateway.get(f"/ids?after={cause}&n=10000&format=hex&prefix=ord", method="POST",
                               headers={"Accept": "application/json"})
    ids = {int(each.removeprefix("ord_"), 16) for each in json.loads(text)["ids"]}
    assert status == 200 and len(ids) == 10000 and min(ids) > cause
    # A string even for a library that gets integers from INCR.
    lines = converse(gateway.resp, b"CLIENT SETINFO LIB-NAME redis-py\r\nMULTI\r\n"
                                   b"nextafter default %d\r\nEXEC\r\nQUIT\r\n" % cause).split()
    assert lines[3:5] == [b"*1", b"$%d" % len(lines[5])] and int(lines[5]) > cause


@also_under("asan")
def test_an_id_from_the_future_fails_only_its_own_request(gateway, daemon):
    above_the_held = daemon.take()
    for after in (above_the_held + 3_600_000 * MS, 2**63 - 1, 2**64 - 1):
        for path in ("/id?", "/ids?n=5&"):
            status, text = gateway.get(f"{path}after={after}")
            assert status == 400 and AHEAD in text, text
        with pytest.raises(redis.ResponseError, match=AHEAD):
            gateway.redis.execute_command("NEXTAFTER", "default", after)
    assert over_http(gateway, "/id")[0] < above_the_held
    assert gateway.get("/readyz")[0] == 200
    assert gateway.metric("server_up", server=daemon.address) == 1


def test_a_request_that_waits_for_a_high_id_holds_up_no_other(stack, build, daemon):
    gateway = Gateway(stack, build, [daemon], "--max-age=1m", "--min-held=1000", "--timeout=3s")
    cause = daemon.take() + MS
    daemon.stop()
    with concurrent.futures.ThreadPoolExecutor(1) as pool:
        waiting = pool.submit(gateway.redis.execute_command, "NEXTAFTER", "default", cause)
        eventually(lambda: gateway.metric("requests_total", protocol="resp") == 1)
        assert max(over_http(gateway, "/ids?n=500")) < cause and not waiting.done()
        with pytest.raises(redis.ResponseError, match=daemon.address):
            waiting.result()
    assert max(over_http(gateway, "/ids?n=400")) < cause


@also_under("asan")
def test_wrong_input_is_refused(gateway):
    for after in ("", "-1", "1.5", "1e18", "0x10", "abc", 2**64):
        for path in ("/id?", "/ids?n=2&"):
            status, text = gateway.get(f"{path}after={after}")
            assert status == 400 and "after" in text and "whole number" in text, (after, text)
        with pytest.raises(redis.ResponseError, match="whole number"):
            gateway.redis.execute_command("NEXTAFTER", "default", after)
    for words in ([], ["default"], ["default", 1, 2]):
        with pytest.raises(redis.ResponseError, match="NEXTAFTER stream id"):
            gateway.redis.execute_command("NEXTAFTER", *words)
    with pytest.raises(redis.ResponseError, match="unknown_stream"):
        gateway.redis.execute_command("NEXTAFTER", "none", 1)
    assert [gateway.get(path)[0] for path in ("/id?stream=none&after=1", "/ids?after=1")] == \
        [404, 400]
    assert "after" in gateway.get("/id?afer=1")[1]


def test_so_is_a_layout_that_starts_with_the_worker(gateway, daemon):
    for after in (0, daemon.take(stream="compact")) * 2:
        assert gateway.get(f"/id?stream=compact&after={after}")[0] == 400
        with pytest.raises(redis.ResponseError):
            gateway.redis.execute_command("NEXTAFTER", "compact", after)
        assert gateway.get("/id?stream=compact")[0] == 200


@pytest.mark.parametrize("after", [0, 5])
def test_counters_and_codes_are_refused_and_lose_nothing(gateway, daemon, after):
    for _ in range(10):
        for stream in ("invoices", "invoices/7", "links"):
            query = stream.replace("/", "&tenant=")
            status, text = gateway.get(f"/ids?n=100&stream={query}&after={after}")
            assert status == 400 and "Snowflake" in text, text
            with pytest.raises(redis.ResponseError, match="Snowflake"):
                gateway.redis.execute_command("NEXTAFTER", stream, after)
    assert gateway.redis.incr("invoices") == gateway.redis.incr("invoices/7") == 1
    assert daemon.granted("links") <= 2
