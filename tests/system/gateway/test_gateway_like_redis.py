"""What clients send on connecting is answered as by a real Redis that has no password."""
import socket

import pytest
import redis

from application import Gateway
from javascript import script
from programs import eventually, free_port, run, spawn
from sanitizers import also_under
from test_gateway import converse

# Each is a connection's commands, with a semicolon between.
SAME_BYTES = [
    "PING", "PING a", "ECHO a", "SELECT 0", "CLIENT NO-EVICT on",
    "CLIENT GETNAME", "CLIENT SETNAME a; CLIENT GETNAME; CLIENT SETNAME ; CLIENT GETNAME",
    "CONFIG GET save", "config get SAVE", "CONFIG GET appendonl?", "CONFIG GET DATAB*",
    "CONFIG GET nothing", "CONFIG GET save nothing save sav[e]",
    "COMMAND DOCS nothing", "COMMAND INFO nothing none", "COMMAND LIST FILTERBY PATTERN nothing",
    "AUTH secret", "AUTH default secret", "AUTH app secret", "AUTH DEFAULT secret",
    "HELLO 1", "HELLO 4", "HELLO -3", "HELLO three", "HELLO ", "HELLO AUTH default secret",
    "HELLO 3 AUTH app secret; CLIENT GETNAME", "HELLO 2 AUTH app secret SETNAME a; CLIENT GETNAME",
    "MULTI; CLIENT GETNAME; CONFIG GET save; INCR invoices; EXEC"]
SAME_TYPES = [
    "HELLO", "INFO", "INFO server", "CLIENT INFO", "CLIENT ID", "COMMAND COUNT",
    "HELLO 2; CLIENT GETNAME", "HELLO 3; HELLO; CLIENT GETNAME",
    "HELLO 3 AUTH default secret; CLIENT GETNAME", "HELLO 3 AUTH default SETNAME; CLIENT GETNAME",
    "HELLO 3 AUTH SETNAME a; CLIENT GETNAME", "HELLO 3 SETNAME AUTH; CLIENT GETNAME",
    "HELLO 3 AUTH secret; CLIENT GETNAME", "HELLO 3 SETNAME; CLIENT GETNAME",
    "HELLO 2 other; CLIENT GETNAME", "HELLO 3 SETNAME é; CLIENT GETNAME",
    "AUTH", "AUTH a b c", "CONFIG", "CONFIG GET", "CONFIG other", "COMMAND other", "CLIENT",
    "CLIENT other", "CLIENT GETNAME a", "CLIENT ID a", "CLIENT INFO a", "SELECT 1", "PING a b"]


@pytest.fixture
def gateway(stack, build, serve):
    return Gateway(stack, build, [serve('[streams.default]\n[streams.invoices]\nkind = "counter"')])


@pytest.fixture
def real(stack, folder):
    """Its port."""
    port = free_port()
    spawn(stack, "redis-server", "--bind", "127.0.0.1", "--port", port, "--save", "", "--databases",
          1, cwd=folder)

    def listens():
        with socket.socket() as probe:
            return probe.connect_ex(("127.0.0.1", port)) == 0
    eventually(listens)
    return port


def read_reply(lines):
    """Its mark, and its text or its parts."""
    head = next(lines)
    mark, rest = head[:1], head[1:-2]
    if mark in "*%":
        return mark, [read_reply(lines) for _ in range(int(rest) * (2 if mark == "%" else 1))]
    if mark not in "$=" or rest == "-1":
        return mark, rest
    text = ""
    while len(text) < int(rest) + 2:
        text += next(lines)
    assert text[int(rest):] == "\r\n"
    return mark + text[:4] * (mark == "=") + "text", text[:-2]


def replies(port, version, commands):
    sent = [each.split(" ") for each in [f"HELLO {version}", *commands.split("; "), "QUIT"]]
    request = "".join(
        f"*{len(words)}\r\n" + "".join(f"${len(each)}\r\n{each}\r\n" for each in words)
        for words in sent)
    lines = iter(converse(port, request.encode("latin-1")).decode().splitlines(keepends=True))
    read = [read_reply(lines) for _ in sent]
    assert read[-1] == ("+", "OK") and not list(lines)
    return read[1:-1]


def type_of(reply):
    """An error's first word is part of its type."""
    mark, body = reply
    if isinstance(body, list):
        return mark, list(map(type_of, body))
    return mark + body.split()[0] if mark == "-" else mark


@also_under("asan")
@pytest.mark.parametrize("version", [2, 3])
def test_its_replies_are_those_of_redis(gateway, real, version):
    def answers(port):
        return {**{each: replies(port, version, each) for each in SAME_BYTES},
                **{each: list(map(type_of, replies(port, version, each))) for each in SAME_TYPES}}
    assert answers(gateway.resp) == answers(real)


@pytest.mark.parametrize("options", ["SETNAME a AUTH default b", "auth default b setname a",
                                     "SETNAME b AUTH default b SETNAME a"])
def test_hello_takes_its_options_in_any_order(gateway, real, options):
    def answers(port):
        (mark, fields), name = replies(port, 2, f"HELLO 3 {options}; CLIENT GETNAME")
        return mark, fields[0::2], fields[5], name
    assert answers(gateway.resp) == answers(real)


def test_a_refused_hello_changes_nothing(gateway):
    for options in ("SETNAME a AUTH app secret", "SETNAME a other"):
        assert replies(gateway.resp, 2, f"HELLO 3 {options}; CLIENT GETNAME")[1] == ("$", "-1")


def test_libraries_read_them(gateway):
    client = redis.Redis("127.0.0.1", gateway.resp, username="default", password="secret")
    assert client.client_getname() is None and client.info()["role"] == "master"
    assert client.config_get() == {"appendonly": "no", "databases": "1", "save": ""}
    assert run("redis-cli", "-3", "-p", gateway.resp, "--json", "CONFIG", "GET", "save"
               ).stdout == '{"save":""}\n'
    body = f"""const url = 'redis://default:secret@127.0.0.1:{gateway.resp}';
      const client = await require('redis').createClient({{url, RESP: 3}}).connect();
      console.log(JSON.stringify([await client.configGet('save'), await client.clientGetName(),
                                  (await client.clientInfo()).resp, await client.incr('invoices')]))
      """
    assert script("node", body) == '[{"save":""},null,3,1]\n'
