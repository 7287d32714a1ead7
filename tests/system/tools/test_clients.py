"""The client library and the examples, against real daemons."""
import signal

import pytest

from application import Application, CClient
from lossy import LossyRelay
from network import EAL, dpdk_config, inside
from programs import BUILD, eventually, make_key, run

MAX_AGE = 1  # a client's default, in seconds; after it, every id that it held has been replaced


def served(daemon):
    return [lane["ids"] for lane in daemon.status()["streams"][0]["cores"]]


@pytest.mark.parametrize("flags", [[], ["--polling"], ["--no-prefetch"], ["--ordered"]], ids=str)
@pytest.mark.parametrize("how", [signal.SIGKILL, signal.SIGSTOP], ids=["killed", "frozen"])
def test_losing_the_server_in_use_fails_no_call(stack, pair, flags, how):
    application = Application(stack, pair, *flags)
    before = served(pair[1])
    if how == signal.SIGKILL:
        pair[0].kill()
    else:
        pair[0].process.send_signal(how)
    eventually(lambda: served(pair[1]) > before)
    assert application.finish(after=MAX_AGE)["rising"] or flags != ["--ordered"]


def test_returns_to_a_server_that_recovers(stack, pair):
    pair[0].stop()
    application = Application(stack, pair)
    pair[0].start()
    eventually(lambda: served(pair[0]) > [0])
    application.finish(0)


def test_spreads_over_a_servers_cores(stack, serve):
    daemon = serve("[dataplane]\ncores = [0, 1]")
    for _ in range(5):  # four random source ports all land on one core one time in eight
        Application(stack, [daemon]).finish(0)
    assert min(served(daemon)) > 0


@pytest.mark.parametrize("kind", ['"counter"', '"code"\nkey_file = "../key"'],
                         ids=["counter", "code"])
@pytest.mark.parametrize("count", [1, 300, 100_000])
def test_the_c_api_and_get_take_at_most_twice_what_they_use(stack, serve, folder, kind, count):
    make_key(folder / "key")
    daemon = serve(f"[streams.default]\nkind = {kind}")
    assert len(set(daemon.ids("-n", count))) == count
    by_get = sum(served(daemon))
    client = CClient(stack, [daemon])
    assert len({client.next() for _ in range(count)} - {None}) == count
    assert max(by_get, sum(served(daemon)) - by_get) <= 2 * count


def test_reaches_a_server_over_ipv6(serve, network):
    space = network.namespace()
    assert len(serve(host="::1", namespace=space, client_namespace=space).ids("-n", 3)) == 3


@pytest.mark.parametrize("flags", [[], ["--no-prefetch", "--ordered"]], ids=str)
def test_a_lossy_link_repeats_no_id(stack, serve, network, flags):
    space = network.namespace()
    daemon = serve(namespace=space)
    with inside(space):
        run("nft", "-f", "-", input="table ip lossy { chain in { type filter hook input priority 0;"
            f" udp sport {daemon.port} numgen random mod 5 0 drop;"
            f" udp dport {daemon.port} numgen random mod 5 0 drop; }}; }}")
        application = Application(stack, [LossyRelay(stack, daemon.port)], *flags)
    application.finish(after=3 * MAX_AGE)


@pytest.mark.parametrize("command", [
    lambda at: [BUILD / "tests/example-c", at.address],
    lambda at: [BUILD / "tests/example-epoll", at.address],
], ids=["c", "epoll"])
def test_an_example_takes_distinct_ids_over_a_bad_link(stack, serve, command):
    daemon = serve()
    before = daemon.take()
    lines = run(*command(LossyRelay(stack, daemon.port))).stdout.split()
    assert len(set(lines)) == 10 and before < min(map(int, lines)) < daemon.take()


def test_the_dpdk_example_takes_signed_ids_through_its_own_queue(make, folder):
    memif = f"--vdev=net_memif0,socket={folder}/memif,socket-abstract=no,role="
    keys = [make_key(folder / name) for name in ("key", "other")]
    daemon = make(dpdk_config(memif + "server", dataplane=f'key_files = "{keys[0]}"'),
                  host="198.18.0.1").start("/healthz")

    def example(key, **options):
        return run(BUILD / "tests/example-dpdk", *EAL, memif + "client", "--", "198.18.0.2",
                   "198.18.0.1", daemon.port, daemon.status()["port"]["mac"], key, 200, **options)
    result = example(keys[0])
    ids = [int(line) for line in result.stdout.split()]
    assert len(ids) == 200 and ids == sorted(set(ids)) and "median round trip" in result.stderr
    assert daemon.granted("default") >= 200 and daemon.status()["keys"][0]["requests"] >= 400
    assert "no ids from stream" in example(keys[1], status=1).stderr


def test_the_library_links_no_driver():
    needed = run("ldd", BUILD / "tools/client/libsnowgun.so").stdout
    assert "libsodium" in needed and "librte" not in needed and "liburing" not in needed
