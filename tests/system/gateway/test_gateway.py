"""The gateway, through stock clients."""
import json
import resource
import socket
import uuid

import pytest
import redis

from application import Gateway
from programs import eventually, make_key, run, snowgun
from sanitizers import also_under

STREAMS = """[streams.default]
[streams."counter:__rand_int__"]
[streams.invoices]
kind = "counter"
max_tenants = 1000
[streams.odd]
kind = "counter"
step = 2
[streams.links]
kind = "code"
key_file = "../links.key"
"""


def connect(port):
    return socket.create_connection(("127.0.0.1", port), timeout=10)


def converse(port, request):
    """Everything that is answered until the gateway hangs up."""
    with connect(port) as connection:
        connection.sendall(request)
        return connection.makefile("rb").read()


@pytest.fixture
def start(stack, build, serve, folder):
    make_key(folder / "links.key")
    return lambda *flags: Gateway(stack, build, [serve(STREAMS)], *flags)


@also_under("asan")
def test_curl_gets_ids_over_one_connection(start):
    url = start().url
    result = run("curl", "-sv", "--noproxy", "*", "-w", "%{stderr}connects: %{num_connects}\n",
                 f"{url}/id", f"{url}/ids?n=3&format=uuid7",
                 f"{url}/id?stream=invoices&tenant=4&prefix=inv", f"{url}/id?stream=links")
    one, *uuids, invoice, code = result.stdout.split()
    assert int(one) > 2**53 and [uuid.UUID(each).version for each in uuids] == [7] * 3
    assert (invoice, len(code)) == ("inv_1", 7)
    assert result.stderr.count("Cache-Control: no-store") == 4
    assert result.stderr.count("connects: 0") == 3


@pytest.mark.parametrize("path, count", [("id", 1), ("ids?n=5000", 5000), ("id?stream=links", 1),
                                         ("ids?n=900&format=base64", 900)])
def test_snowgun_verify_reads_its_json(start, path, count):
    url = f"{start().url}/{path}"
    twice = run("curl", "-s", "--noproxy", "*", "-H", "Accept: application/json", url, url).stdout
    assert twice.startswith("{")
    assert snowgun("verify", input=twice).stdout == f"{2 * count} ids, 0 duplicates\n"


def test_javascript_changes_no_digit(start):
    gateway = start()
    urls = [f"{gateway.url}/id", f"{gateway.url}/ids?n=500", f"{gateway.url}/id?stream=none",
            f"http://{gateway.daemon.admin}/status"]
    script = """(async () => { for (const url of process.argv.slice(1)) {
      const method = url.endsWith('/status') ? 'GET' : 'POST';
      const text = await (await fetch(url, {method})).text();
      console.log(text.trim() + '\\n' + JSON.stringify(JSON.parse(text))); } })()"""
    lines = [json.loads(line) for line in run("node", "-e", script, *urls).stdout.splitlines()]
    assert lines[0::2] == lines[1::2] and len(set(lines[2]["ids"]) | {lines[0]["id"]}) == 501


@also_under("asan")
def test_http_refusals_name_their_cause_and_echo_no_markup(start):
    gateway = start()
    for path, status, words in [
            ("/ids?n=10001", 400, "10000"), ("/ids", 400, "how many"), ("/other", 404, "/ids"),
            ("/id?stream=%3Cb%3E%0D%0A", 404, "unknown_stream"), ("/id?stram=x", 400, "stram"),
            ("/id?format=%3Cb%3E", 400, "ulid"), ("/id?tenant=3", 400, "only a counter"),
            ("/id?stream=odd&format=ulid", 400, "Snowflake"), ("/id?" + "a" * 9000, 431, "8192")]:
        answer = gateway.get(path)
        assert answer[0] == status and words in answer[1] and "<" not in answer[1], answer
    assert gateway.get("/id", method="PUT")[0] == 405
    assert len(gateway.get("/ids?n=10000&stream=links")[1].split()) == 10000
    run("promtool", "check", "metrics", input=gateway.get("/metrics")[1])


@also_under("asan")
def test_pipelined_requests_are_answered_in_order(start):
    gateway = start()
    request = b"POST /id?stream=invoices HTTP/1.1\r\nHost: a\r\nAccept: text/plain\r\n"
    answers = converse(gateway.http, (request + b"\r\n") * 49 + request
                       + b"Connection: close\r\n\r\n")
    assert [int(line) for line in answers.split(b"\n") if line.isdigit()] == list(range(1, 51))
    assert converse(gateway.resp, b"incr odd\r\nPING\r\n\r\nINCR odd\nQUIT\r\n") == \
        b":1\r\n+PONG\r\n:3\r\n+OK\r\n"


@also_under("asan")
def test_python_redis(start):
    client = start().redis
    assert client.ping() and int(client.incr("default")) < int(client.incr("default"))
    assert [client.incr("invoices/7", count) for count in (1, 1000, 1)] == [1, 1001, 1002]
    assert client.execute_command("IDS", "default", 2, "typeid", "user")[1].startswith("user_0")
    for transaction in (True, False):
        pipeline = client.pipeline(transaction=transaction)
        for _ in range(3000):
            pipeline.incr("default")
        assert len(set(pipeline.execute())) == 3000
    for command, words in [(("INCRBY", "default", 5), "only a counter"), (("GET", "a"), "unknown"),
                           (("INCRBY", "odd", 5), "step 1"), (("INCR", "links"), "IDS"),
                           (("INCRBY", "invoices", 65537), "65536"), (("INCR",), "INCR stream"),
                           (("INCR", "a\r\n+OK"), "unknown_stream")]:
        with pytest.raises(redis.ResponseError, match=words):
            client.execute_command(*command)
    assert len({client.incr(f"invoices/{tenant}") for tenant in range(8, 400)}) == 1


def test_redis_cli_and_redis_benchmark(start):
    port = start().resp
    for version in ("-2", "-3"):
        assert int(run("redis-cli", version, "-p", port, "INCR", "default").stdout) > 2**53
    result = run("redis-benchmark", "-p", port, "-t", "incr", "-n", 20000, "-P", 16, "-q")
    assert "requests per second" in result.stdout and not result.stderr


def test_holds_5000_connections_on_each_port(stack, start):
    resource.setrlimit(resource.RLIMIT_NOFILE, [resource.getrlimit(resource.RLIMIT_NOFILE)[1]] * 2)
    gateway, ids = start(), set()
    for port, request in ((gateway.resp, b"INCR default\r\n"),
                          (gateway.http, b"GET /id HTTP/1.1\r\nHost: a\r\n"
                                         b"User-Agent: curl/8\r\n\r\n")):
        connections = [stack.enter_context(connect(port)) for _ in range(5000)]
        for connection in connections:
            connection.sendall(request)
        ids |= {int(connection.recv(999).split()[-1]) for connection in connections}
    assert len(ids) == 10000


@also_under("asan")
def test_limits_on_size_connections_and_idleness(stack, start):
    gateway = start("--max-connections", 2, "--idle-timeout", "2s")
    assert b"8192" in converse(gateway.resp, b"*1\r\n$99999999999999999999\r\n")
    assert b"Protocol error" in converse(gateway.resp, b"*1\r\n+PING\r\n")
    held = [stack.enter_context(connect(port)) for port in [gateway.resp, gateway.http] * 2]
    assert b"max number of clients" in converse(gateway.resp, b"")
    assert gateway.get("/id") == (503, "more than 2 connections are open\n")
    assert held[0].recv(99) == held[1].recv(99) == b""


@also_under("asan")
def test_with_no_server_it_refuses_within_its_deadline_and_then_recovers(start):
    gateway = start("--timeout", "200ms", "--max-age", "50ms")
    gateway.redis.incr("default")
    gateway.daemon.stop()
    eventually(lambda: gateway.get("/id")[0] == 503)
    assert [gateway.get(path)[0] for path in ("/id", "/readyz")] == [503, 503]
    with pytest.raises(redis.ResponseError, match=gateway.daemon.address):
        gateway.redis.incr("default")
    assert converse(gateway.resp, b"INCR default\r\n" * 1000 + b"QUIT\r\n").count(b"-ERR") == 1000
    gateway.daemon.start()
    eventually(lambda: gateway.get("/id")[0] == 200)
