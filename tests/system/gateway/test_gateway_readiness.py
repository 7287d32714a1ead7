"""/readyz speaks of the streams that the gateway is there to serve, and --min-held names them."""
import time
import types

import pytest

from application import Gateway
from programs import BUILD, eventually, free_port, frozen, make_key, run
from sanitizers import also_under
from test_gateway_thrift import STREAMS, SkippingGateway

READY = (200, "ready\n")
either_way = pytest.mark.parametrize("flags", [[], ["--no-prefetch"]],
                                     ids=["prefetch", "no prefetch"])


@pytest.fixture
def daemon(serve, folder):
    make_key(folder / "links.key")
    return serve(STREAMS)


def orders_only(key):
    return ('[streams.default]\n[streams.orders]\n'
            f'[clients.shop]\nkey_files = ["{key}"]\nstreams = ["orders"]\n')


@either_way
@pytest.mark.parametrize("named", [["--min-held=orders=0"], []], ids=["named", "last asked for"])
def test_with_a_key_for_one_stream_it_is_ready_only_while_that_is_served(
        stack, build, serve, folder, etcd, flags, named):
    key = make_key(folder / "shop.key")
    daemon = serve(etcd.store(max_outage="0s") + orders_only(key))
    gateway = Gateway(stack, build, [daemon], f"--key-file={key}", "--timeout=300ms", *flags,
                      *named)

    def works():
        return gateway.get("/id?stream=orders")[0] == 200
    if not named:
        eventually(works)
    assert gateway.get("/readyz") == READY
    with frozen(etcd.processes[0]):
        eventually(lambda: daemon.get("/readyz")[0] == 503)
        if not named:
            eventually(lambda: not works())
        eventually(lambda: gateway.get("/readyz")[0] == 503, 5)
        status, text = gateway.get("/readyz")
        assert status == 503 and "no_lease" in text and not works()
    eventually(lambda: gateway.get("/readyz") == READY, 30)
    eventually(works)


@either_way
def test_a_callers_mistake_does_not_make_it_unready(stack, build, serve, folder, flags):
    key = make_key(folder / "shop.key")
    gateway = Gateway(stack, build, [serve(orders_only(key))], f"--key-file={key}", *flags)
    for query in ("stream=none", "stream=default", "stream=orders&tenant=5"):
        assert gateway.get("/id?stream=orders")[0] == 200
        assert gateway.get(f"/id?{query}")[0] in (400, 403, 404)
        assert gateway.get("/readyz") == READY


@either_way
@pytest.mark.parametrize("stream", ["invoices", "links"])
@pytest.mark.parametrize("named", [True, False], ids=["named", "last asked for"])
def test_probes_use_up_nothing(stack, build, daemon, flags, stream, named):
    gateway = Gateway(stack, build, [daemon], "--timeout=200ms", "--max-age=100ms", *flags,
                      *[f"--min-held={stream}=0"] * named)
    assert gateway.get(f"/id?stream={stream}")[0] == 200
    for _ in range(50):
        assert gateway.get("/readyz") == READY
        time.sleep(0.01)
    assert daemon.granted(stream) <= 2
    daemon.stop()
    eventually(lambda: gateway.get("/readyz")[0] == 503, 5)


@pytest.mark.parametrize("count", [0, 10])
def test_every_named_stream_must_be_served(stack, build, daemon, count):
    gateway = Gateway(stack, build, [daemon], f"--min-held={count}", f"--min-held=later={count}",
                      f"--min-held=invoices={count}", until="/healthz")
    assert gateway.get("/id")[0] == 200
    status, text = gateway.get("/readyz")
    assert status == 503 and "later" in text and "unknown_stream" in text
    daemon.restart(STREAMS + "[streams.later]")
    eventually(lambda: gateway.get("/readyz") == READY)


def test_and_opened_by_its_key(stack, build, serve, folder):
    key = make_key(folder / "shop.key")
    gateway = Gateway(stack, build, [serve(orders_only(key))], f"--key-file={key}",
                      "--min-held=orders=5", "--min-held=0", until="/healthz")
    status, text = gateway.get("/readyz")
    assert status == 503 and "forbidden" in text


def test_it_is_not_ready_with_fewer_ids_than_were_named(stack, build, daemon):
    gateway = Gateway(stack, build, [daemon], "--min-held=few=51", until="/healthz")
    eventually(lambda: daemon.granted("few") == 50)
    assert gateway.get("/readyz")[0] == 503
    assert gateway.redis.incr("few") == 1


@also_under("asan")
def test_once_it_is_ready_the_ids_are_held(stack, build, daemon):
    gateway = Gateway(stack, build, [daemon], "--max-age=1m", "--min-held", 5000, "--min-held",
                      "invoices=3000", "--min-held=links=2000", "--min-held=invoices/acme=100")
    daemon.stop()
    for stream, count in [("default", 5000), ("invoices", 3000), ("links", 2000),
                          ("invoices/acme", 100)]:
        assert len(set(gateway.redis.execute_command("IDS", stream, count))) == count


def test_it_takes_them_unasked_and_replaces_those_that_are_used(stack, build, daemon):
    gateway = Gateway(stack, build, [daemon], "--min-held=invoices=1000", until="/healthz")
    eventually(lambda: daemon.granted("invoices") >= 1000)
    assert {gateway.get("/readyz") for _ in range(20)} == {READY}
    assert daemon.granted("invoices") == 1000
    assert gateway.get("/ids?stream=invoices&n=300")[1].split() == list(map(str, range(1, 301)))
    eventually(lambda: daemon.granted("invoices") >= 1300)
    assert daemon.granted("invoices") <= 2 * 300 + 1000


def test_they_are_held_however_long_it_is_idle_and_whatever_else_it_serves(stack, build, daemon):
    gateway = SkippingGateway(stack, build, daemon, ["--max-age=10s", "--min-held=2000",
                                                     "--min-held=odd=500"])
    for number in range(1100):
        assert gateway.get(f"/id?stream=none{number}")[0] == 404
    for _ in range(2):
        before = daemon.granted("default")
        gateway.skip(120)
        eventually(lambda: daemon.granted("default") >= before + 2000)
    assert gateway.get("/readyz") == READY
    daemon.stop()
    assert len(set(gateway.get("/ids?n=2000")[1].split())) == 2000
    assert gateway.get("/ids?stream=odd&n=500")[1].split() == list(map(str, range(1, 1000, 2)))


def test_a_wrong_min_held_is_refused_at_the_start():
    program = BUILD / "snowgun-gateway"
    assert "--min-held [STREAM=]N" in run(program, "--help").stdout
    for flags in [[f"--min-held={each}"] for each in (
            "-1", "1000001", "orders=1000001", "many", "1.5", "orders", "orders=", "=5",
            "orders=-1", "5=orders")] + [["--min-held=1", "--no-prefetch"]]:
        said = run(program, f"--http=127.0.0.1:{free_port()}", f"--server=127.0.0.1:{free_port()}",
                   *flags, status=2, timeout=10).stderr
        assert "--min-held" in said, flags


def test_a_mistaken_stream_leaves_it_ready_while_a_server_is_dead(stack, build, daemon):
    dead = types.SimpleNamespace(address=f"127.0.0.1:{free_port()}", folder=daemon.folder)
    gateway = Gateway(stack, build, [daemon, dead], "--timeout=500ms", until="/healthz")
    assert gateway.get("/id?stream=invoices")[0] == 200
    assert gateway.get("/id?stream=typo")[0] == 503
    assert gateway.get("/readyz") == (200, "ready\n")
