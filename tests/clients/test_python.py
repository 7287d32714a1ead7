"""What only the Python client has: fork, asyncio, green threads and signal handlers."""
import asyncio
import gc
import importlib
import os
import sys

import pytest

from driver import CLIENTS
from programs import ROOT, eventually, frozen, require_clients, run
from scripted import message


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
    def threads():
        return set(os.listdir("/proc/self/task"))
    daemon = serve()
    before = threads()
    stream = snowgun.Client(daemon.address).stream("default")
    gc.collect()
    assert stream.next() and len(threads() - before) == 1
    del stream
    eventually(lambda: threads() <= before)


def test_it_outlasts_a_hook_that_exits_and_serves_exit_handlers(serve):
    script = """import atexit, sys, snowgun
atexit.register(lambda: print(len(client.take_block(500))))
client = snowgun.Client(sys.argv[1:], on_event=lambda event: sys.exit())
print(len({client.next() for _ in range(100)}), client.statistics().servers[0].healthy)"""
    dead, daemon = serve(), serve('[streams.default]\nkind = "counter"')
    dead.stop()
    assert run(sys.executable, "-c", script, dead.address, daemon.address,
               env={"PYTHONPATH": str(CLIENTS / "site")}).stdout == "100 False\n500\n"


def test_a_round_trip_of_over_a_second_needs_only_a_longer_max_age(snowgun, scripted):
    server = scripted("counter", round_trip=1.2)
    with snowgun.Client(server.address, max_age=10, deadline=8) as client:
        assert [client.next() for _ in range(4)] == [1, 2, 3, 4]


def awkward(server, case, steps):
    """The ids that services/awkward.py got, and how many of its calls failed."""
    result = run(sys.executable, ROOT / "tests/clients/services/awkward.py", server, case,
                 *steps.split(), env={"PYTHONPATH": str(CLIENTS / "site")}, timeout=20)
    words = result.stdout.split()
    ids = [int(each) for each in words if each.isdigit()]
    assert len(set(ids)) == len(ids) and "slow" not in words and result.stderr == ""
    return ids, words.count("error")


@pytest.fixture
def counter(serve):
    return serve('[streams.default]\nkind = "counter"').address


def orders(library):
    return [f"{library} import open", f"import {library} open", f"import open {library}"]


@pytest.mark.parametrize("steps", orders("gevent") + orders("eventlet"))
def test_green_threads_get_ids_whenever_the_patch_came(counter, steps):
    assert len(awkward(counter, "threads", steps)[0]) == 50


@pytest.mark.parametrize("steps", orders("gevent") + orders("eventlet"))
def test_a_green_thread_that_waits_lets_the_others_run(scripted, steps):
    server = scripted("counter")
    server.deliver = lambda reply: server.send(reply, after=0.15)
    assert len(awkward(server.address, "others_run", steps)[0]) == 1


@pytest.mark.parametrize("steps", orders("gevent"))
def test_both_sides_of_a_fork_under_gevent_get_ids(counter, steps):
    assert len(awkward(counter, "forks", steps)[0]) == 150


@pytest.mark.parametrize("steps", orders("gevent"))
def test_a_call_that_a_fork_copies_gives_its_ids_only_to_the_parent(counter, steps):
    ids, errors = awkward(counter, "forks_during_a_call", steps)
    assert len(ids) >= 155 and errors <= 5


@pytest.mark.parametrize("steps", ["import open", "gevent import open", "eventlet import open"])
def test_a_signal_handler_gets_an_id_or_an_error_at_once(counter, steps):
    ids, errors = awkward(counter, "signals", steps)
    assert ids and len(ids) + errors == 200


def vectors(kind):
    block = (ROOT / "docs/protocol.md").read_text().split("## Test vectors")[1]
    found = [dict(word.split("=") for word in line.split()[1:])
             for line in block.replace("\n  ", "").splitlines() if line.startswith(kind + " ")]
    assert len(found) >= 2
    return found


def test_the_protocols_vectors(snowgun):
    wire = snowgun._net.wire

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
        general = b"".join(
            wire.write_request([question], 5, 2**63 + at, None)
            for at, question in enumerate(questions * 10))
        assert wire.write_request(questions * 10, 5, 2**63, None) == general
    for each in vectors("reply"):
        size, bits = len(each["bytes"]) // 2, int(each["bytes"], 16)

        def read(value):
            return wire.read_reply(value.to_bytes(size, "big"), size // 32, int(each["tag"]),
                                   key_in(each))
        answers = read(bits).answers(0, size // 32)
        assert ",".join(":".join(map(str, got)) for got in answers) == each["messages"]
        assert not any(read(bits ^ 1 << bit) for bit in range(8 * size))
    for each in vectors("id"):
        shape = snowgun._ids.Shape.read(wire.Answer("ok", *map(int, each["describe"].split(":"))))
        name = None if each["format"] == "code" else each["format"]
        assert shape.spell(int(each["id"]), name, 2**128 - 1) == each["text"]


@pytest.mark.parametrize("count", [1, 2, 5, 17, 32])
def test_any_bit_spoils_a_reply_of_any_length(snowgun, count):
    body = b"".join(message(64 + at, 0, 1, 3**at, 1) for at in range(count))

    def read(flipped):
        datagram = (int.from_bytes(body, "little") ^ flipped).to_bytes(len(body), "little")
        return snowgun._net.wire.read_reply(datagram, count, 64, None)
    assert read(0).codes(0) == [3**at for at in range(count)]
    assert not any(read(1 << bit) for bit in range(256 * count))
    assert not any(read(1 << bit | 1 << bit + 256) for bit in range(256 * count - 256))


def test_a_real_server_answers_the_signed_vectors(serve, folder):
    key = folder / "key"
    key.write_text(vectors("request")[-1]["key"].replace(":", " "))
    key.chmod(0o600)
    peer = serve(f'[dataplane]\nkey_files = ["{key}"]').peer().socket
    for each in vectors("request")[1:]:
        assert peer.send(bytes.fromhex(each["bytes"])) == len(peer.recv(2048))
