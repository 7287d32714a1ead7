"""What only the Python client has: fork and asyncio. It comes from its wheel."""
import asyncio
import gc
import importlib
import sys
import threading

import pytest

from driver import CLIENTS
from programs import ROOT, eventually, frozen, require_clients, run


@pytest.fixture(autouse=True)
def wheel():
    require_clients()


@pytest.fixture
def snowgun(monkeypatch):
    monkeypatch.syspath_prepend(CLIENTS / "site")
    return importlib.import_module("snowgun")


# A fork from C runs no hook. It is played by withholding the client's, since a real one can leave
# the interpreter's own lock waiting for a thread that the child does not have.
FORKS = """
import asyncio, os, secrets, sys, threading, uuid
if sys.argv[2] != "with its hook":
    del os.register_at_fork
if sys.argv[2] == "on another system":
    sys.platform = "freebsd14"
import snowgun
client = snowgun.Client(sys.argv[1])
streams = [client, client.stream("counted")]
def take():
    os.write(1, "".join(f"{at}:{each.next()}\\n" for at, each in enumerate(streams)).encode())
def busy():
    while True:
        client.take(1)
for _ in range(1000):
    take()
threading.Thread(target=busy, daemon=True).start()
for _ in range(10):
    child = os.fork()
    for _ in range(100):
        take()
    if child == 0:
        os._exit(0)
    assert os.waitpid(child, 0)[1] == 0
"""


@pytest.mark.parametrize("how", ["with its hook", "without its hook", "on another system"])
def test_a_forked_child_shares_no_id(serve, how):
    daemon = serve('[streams.default]\n[streams.counted]\nkind = "counter"')
    ids = run(sys.executable, "-c", FORKS, daemon.address, how,
              env={"PYTHONPATH": str(CLIENTS / "site")}).stdout.split()
    assert len(set(ids)) == len(ids) == 6000


def test_it_refuses_a_kernel_that_cannot_tell_it_of_a_fork(folder):
    script = "import snowgun; print(snowgun.tenant_number('7')); snowgun.Client('127.0.0.1:9')"
    run("cc", "-shared", "-fPIC", "-xc", "-", "-o", folder / "old_kernel.so",
        input="#include <errno.h>\nint madvise(void) { errno = EINVAL; return -1; }")
    result = run(sys.executable, "-c", script, status=1, env={
        "PYTHONPATH": str(CLIENTS / "site"), "LD_PRELOAD": str(folder / "old_kernel.so")})
    assert result.stdout == "7\n" and "without MADV_WIPEONFORK" in result.stderr


def test_a_wait_does_not_block_the_event_loop_and_can_be_cancelled(snowgun, serve):
    daemon = serve('[streams.default]\n[streams.counted]\nkind = "counter"')

    async def main(client):
        with frozen(daemon.process):
            cancelled = asyncio.create_task(client.next_async())
            waiting = asyncio.gather(*(client.next_async() for _ in range(500)))
            with pytest.raises(snowgun.Error, match="no answer") as error:
                await client.next_async(deadline=0.1)
            cancelled.cancel()
        assert error.value.cause == "unavailable" and len(set(await waiting)) == 500
        assert (await client.next_text_async("typeid", "user")).startswith("user_0")
        assert len(await client.stream("counted").take_block_async(5)) == 5
        assert len(await client.take_async(1)) == 1 and cancelled.cancelled()
    with snowgun.Client([daemon.address], deadline=60) as client:
        asyncio.run(main(client))
        assert client.next_uuid().version == 7
    with pytest.raises(snowgun.Error, match="closed"):
        client.next()


def test_a_client_that_is_dropped_ends_its_thread(snowgun, serve):
    daemon, before = serve(), threading.active_count()
    stream = snowgun.Client(daemon.address).stream("default")
    gc.collect()
    assert stream.next() and threading.active_count() == before + 1
    del stream
    eventually(lambda: threading.active_count() == before)


def test_it_outlasts_a_hook_that_exits_and_serves_exit_handlers(serve):
    script = """import atexit, sys, snowgun
atexit.register(lambda: print(len(client.take_block(500))))
client = snowgun.Client(sys.argv[1:], on_event=lambda event: sys.exit())
print(len({client.next() for _ in range(100)}), client.statistics().servers[0].healthy)"""
    dead, daemon = serve(), serve('[streams.default]\nkind = "counter"')
    dead.stop()
    assert run(sys.executable, "-c", script, dead.address, daemon.address,
               env={"PYTHONPATH": str(CLIENTS / "site")}).stdout == "100 False\n500\n"


def vectors(kind):
    block = (ROOT / "docs/protocol.md").read_text().split("## Test vectors")[1]
    found = [dict(word.split("=") for word in line.split()[1:])
             for line in block.replace("\n  ", "").splitlines() if line.startswith(kind + " ")]
    assert len(found) >= 2
    return found


def test_the_protocols_vectors(snowgun):
    wire = snowgun._wire

    def key_in(vector):
        number, _, secret = vector.get("key", "").partition(":")
        return wire.Key(int(number), bytes.fromhex(secret)) if secret else None
    for each in vectors("crc"):
        assert wire.crc32c(each["name"].encode()) == int(each["value"])
    for each in vectors("tenant"):
        assert snowgun.tenant_number(each["name"]) == int(each["number"])
    for each in vectors("request"):
        fields = [map(int, message.split(":")) for message in each["messages"].split(",")]
        questions = [wire.Question(kind, argument, count) for kind, count, argument in fields]
        assert wire.write_request(questions, wire.crc32c(each["stream"].encode()), int(each["tag"]),
                                  key_in(each)).hex() == each["bytes"]
    for each in vectors("reply"):
        size, bits = len(each["bytes"]) // 2, int(each["bytes"], 16)

        def read(value):
            return wire.read_reply(value.to_bytes(size, "big"), size // 32, int(each["tag"]),
                                   key_in(each))
        assert ",".join(":".join(map(str, got)) for got in read(bits)) == each["messages"]
        assert not any(read(bits ^ 1 << bit) for bit in range(8 * size))
    for each in vectors("id"):
        shape = snowgun._ids.Shape.read(wire.Answer("ok", *map(int, each["describe"].split(":"))))
        name = None if each["format"] == "code" else each["format"]
        assert shape.spell(int(each["id"]), name, 2**128 - 1) == each["text"]


def test_a_real_server_answers_the_signed_vectors(serve, folder):
    key = folder / "key"
    key.write_text(vectors("request")[-1]["key"].replace(":", " "))
    key.chmod(0o600)
    peer = serve(f'[dataplane]\nkey_files = ["{key}"]').peer().socket
    for each in vectors("request")[1:]:
        assert peer.send(bytes.fromhex(each["bytes"])) == len(peer.recv(2048))
