"""Redis clients' connections, Unix sockets, and what an operator sees."""
import os
import select
import signal
import socket
import stat
import struct

import pytest
import redis

from application import Gateway
from javascript import with_redis
from programs import BUILD, eventually, frozen, make_key, run, spawn
from sanitizers import also_under
from test_gateway import STREAMS, connect
from test_gateway_thrift import SkippingGateway


@pytest.fixture
def daemon(serve, folder):
    make_key(folder / "links.key")
    return serve(STREAMS)


def test_an_idle_connection_is_kept_by_default(stack, build, daemon):
    gateway = SkippingGateway(stack, build, daemon, flags=[])
    connection = stack.enter_context(connect(gateway.resp))
    for _ in range(2):
        connection.sendall(b"PING\r\n")
        assert connection.recv(99) == b"+PONG\r\n"
        gateway.skip(86_400)


@pytest.mark.parametrize("library", ["ioredis", "node-redis"])
def test_and_an_idle_timeout_sends_javascript_no_error(stack, build, daemon, library):
    body = """client.on('error', e => { if (/ERR/.test(e.message)) process.exit(3) });
      const before = await client.client?.('id') ?? await client.clientId();
      await new Promise(go => setTimeout(go, 3500));
      console.log(await client.incr('invoices'),
                  before < (await client.client?.('id') ?? await client.clientId()))"""
    gateway = Gateway(stack, build, [daemon], "--idle-timeout=1s")
    assert with_redis(library, gateway.resp, body) == "1 true\n"


@also_under("asan")
def test_client_info_and_tenants_by_name(stack, build, daemon):
    gateway = Gateway(stack, build, [daemon])
    client = redis.Redis("127.0.0.1", gateway.resp, client_name="billing")
    client.execute_command("CLIENT SETINFO", "LIB-NAME", "redis-py")
    info = client.client_info()
    assert (info["name"], info["lib-name"], info["id"]) == \
        ("billing", "redis-py", client.client_id())
    assert info["laddr"] == f"127.0.0.1:{gateway.resp}" != info["addr"]
    with pytest.raises(redis.ResponseError, match="no spaces"):
        client.client_setname("a db=1")
    assert [client.incr("invoices/Ærø"),
            int(gateway.get("/id?stream=invoices&tenant=%C3%86r%C3%B8")[1]),
            int(daemon.ids("--stream", "invoices", "--tenant", "Ærø")[0])] == [1, 2, 3]


@pytest.mark.parametrize("flag", [["--memcached=127.0.0.1"], ["--memcached", "127.0.0.1"]])
def test_the_flag_for_memcached_is_answered_with_what_to_use_instead(flag):
    said = run(BUILD / "snowgun-gateway", *flag, status=2, timeout=10).stderr
    assert "removed" in said and "POST to /id" in said
    assert "memcached" not in run(BUILD / "snowgun-gateway", "--help").stdout


def test_unix_sockets(stack, daemon, folder):
    command = [BUILD / "snowgun-gateway", "--server", daemon.address, "--socket-mode=660",
               *(f"--{name}={folder / name}" for name in ("resp", "http"))]
    for how in (signal.SIGKILL, signal.SIGTERM):
        process = spawn(stack, *command)
        eventually(lambda: run("curl", "-sf", "--unix-socket", folder / "http",
                               "http://localhost/id", status=None).stdout)
        assert redis.Redis(unix_socket_path=str(folder / "resp")).client_info()["addr"] == \
            f"{folder}/resp:0"
        assert stat.S_IMODE(os.stat(folder / "resp").st_mode) == 0o660
        assert "in use" in run(*command, status=1).stderr
        process.send_signal(how)
        process.wait(10)
        assert (folder / "resp").exists() == (how == signal.SIGKILL)
    (folder / "resp").write_text("somebody's")
    assert "in use" in run(*command, status=1).stderr and (folder / "resp").read_text()


def test_clients_that_never_read_cannot_fill_its_memory(stack, build, daemon):
    gateway, prefix = Gateway(stack, build, [daemon], "--max-memory=32M"), "a" * 63
    connections = []
    for port, request in [
            (gateway.resp, f"IDS default 10000 uuid7 {prefix}\r\n" * 12),
            (gateway.http, f"POST /ids?n=10000&format=uuid7&prefix={prefix} HTTP/1.1\r\n"
                           "Host: localhost\r\nAccept: text/plain\r\n\r\n" * 12)]:
        for _ in range(25):
            connection = stack.enter_context(socket.socket())
            connection.setsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF, 4096)
            connection.connect(("127.0.0.1", port))
            connection.sendall(request.encode())
            connections.append(connection)
    for protocol in ("resp", "http"):
        eventually(lambda: gateway.metric("over_memory_total", protocol=protocol) > 0)
        assert gateway.metric("memory_bytes", protocol=protocol) <= 16e6
    eventually(lambda: select.select(connections, [], [], 0)[0] == connections)
    eventually(lambda: gateway.metric("ids_total") == gateway.metric("ids_total"))
    assert gateway.redis.incr("invoices") == 1 and gateway.get("/id")[0] == 200
    with open(f"/proc/{gateway.process.pid}/status") as status:
        assert int(status.read().split("VmHWM:")[1].split()[0]) < 90_000


def test_a_client_that_vanishes_while_it_waits_is_forgotten(stack, build, daemon):
    gateway = Gateway(stack, build, [daemon], "--no-prefetch")
    with frozen(daemon.process), socket.create_connection(("127.0.0.1", gateway.resp)) as client:
        client.sendall(b"INCR default\r\n")
        client.shutdown(socket.SHUT_WR)
        eventually(lambda: gateway.metric("requests_total", protocol="resp") == 1)
        client.setsockopt(socket.SOL_SOCKET, socket.SO_LINGER, struct.pack("ii", 1, 0))
    eventually(lambda: gateway.metric("connections", protocol="resp") == 0)
    assert gateway.redis.incr("invoices") == 1


def test_it_tells_of_a_failover_and_of_a_standbys_health(stack, build, pair):
    first, second = pair
    gateway = Gateway(stack, build, pair)

    def up():
        assert gateway.get("/id")[0] == 200
        return [gateway.metric("server_up", server=each.address) for each in pair]
    second.stop()
    eventually(lambda: up() == [1, 0])
    second.start()
    eventually(lambda: up() == [1, 1])
    first.kill()
    eventually(lambda: up() == [0, 1] and gateway.metric("failovers_total") == 1)
    for line in (f"{second.address} is up again", f"warning {first.address} is down: Connection",
                 f"ids now come from {second.address}, in place of {first.address}"):
        assert gateway.logs(line) and gateway.log().count(line) == 1
    run("promtool", "check", "metrics", input=gateway.get("/metrics")[1])


def test_it_reads_its_key_once_and_again_on_sighup(stack, build, serve, folder):
    old, new, own = make_key(folder / "old", 1), make_key(folder / "new", 2), folder / "own"
    daemon = serve(f'[dataplane]\nkey_files = ["{old}"]\n[streams.default]\n[streams.other]')
    os.link(old, own)
    gateway = Gateway(stack, build, [daemon], f"--key-file={own}", "--no-prefetch")
    own.unlink()
    gateway.process.send_signal(signal.SIGHUP)
    eventually(lambda: "the key in use stays" in gateway.log())
    assert gateway.get("/id?stream=other")[0] == 200
    os.link(new, own)
    gateway.process.send_signal(signal.SIGHUP)
    eventually(lambda: "signing with key 2" in gateway.log())
    daemon.configure(f'[dataplane]\nkey_files = ["{new}"]\n[streams.default]\n[streams.other]')
    daemon.operate("reload")
    assert gateway.get("/id?stream=other")[0] == 200
