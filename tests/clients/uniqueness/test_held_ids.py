"""What becomes of held ids in an outage, after an advance, and when the clocks jump."""
import concurrent.futures
import contextlib
import glob
import os
import pathlib
import subprocess
import threading
import time
import types

import pytest

from application import Gateway
from driver import Refused
from programs import BUILD, ROOT, eventually, frozen, make_key, run, spawn

MAX_AGE = 1  # the default, in seconds
# Long enough also for a check that nobody answers to run its course.
PAST_A_CHECK = MAX_AGE + 0.3
PAST_MAX_AGE = MAX_AGE + 0.05
CLOCK_MONOTONIC_COARSE = 6


@pytest.fixture
def daemon(serve, folder):
    make_key(folder / "links.key")
    return serve('[streams.default]\n[streams.tickets]\nkind = "counter"\nmax_tenants = 10\n'
                 '[streams.links]\nkind = "code"\nkey_file = "../links.key"')


class FakeWallClock:
    """For a program with this `env`. Its monotonic clock stays true, as on a sleeping machine."""

    def __init__(self, folder):
        self._file = folder / "wall-clock"
        self.set(0)
        self.env = {"LD_PRELOAD": glob.glob("/usr/lib/*/faketime/libfaketimeMT.so.1")[0],
                    "FAKETIME_TIMESTAMP_FILE": str(self._file), "FAKETIME_NO_CACHE": "1",
                    "FAKETIME_DONT_FAKE_MONOTONIC": "1", "FAKETIME_FORCE_MONOTONIC_FIX": "0"}

    def set(self, seconds_ahead):
        self._file.with_suffix(".new").write_text(f"{seconds_ahead:+f}\n")
        self._file.with_suffix(".new").rename(self._file)


@contextlib.contextmanager
def frozen_with_nothing_asked(client, server):
    """Every thread of the client has stopped, and the server has answered all that it sent."""
    with frozen(client.process):
        threads = pathlib.Path(f"/proc/{client.process.pid}/task")
        eventually(lambda: all("State:\tT" in (each / "status").read_text()
                               for each in threads.iterdir()))
        server.catch_up()
        yield


def with_ids_held(client, server):
    client.next(1000)
    eventually(lambda: server.granted > 1000)
    return client


@pytest.mark.parametrize("tenant", [0, 7])
def test_held_values_outlast_idleness_but_not_an_advance(open_client, scripted, tenant):
    server = scripted("counter")
    client = with_ids_held(open_client(server, tenant=tenant), server)
    time.sleep(PAST_A_CHECK)
    assert client.next() == [1001]
    server.advance(10**6)
    time.sleep(PAST_MAX_AGE)
    assert client.next()[0] > 10**6


@pytest.mark.parametrize("kind", ["counter", "snowflake"])
def test_nor_does_a_frozen_process_miss_an_advance(open_client, scripted, kind):
    server = scripted(kind)
    client = open_client(server)
    client.next(1000)
    with frozen_with_nothing_asked(client, server):
        server.advance(10**6)
        time.sleep(PAST_MAX_AGE)
        client.tell("next", 1, 1, 0)
    assert int(client.answer()[0]) > (10**6 if kind == "counter" else 10**6 << 22)


def test_nor_does_one_that_was_taking_ids_as_fast_as_it_could(open_client, serve):
    client = open_client(serve())

    def freeze_thrice():
        for _ in range(3):
            time.sleep(MAX_AGE / 2)  # its cache grows to suit its rate
            with frozen(client.process):
                time.sleep(PAST_A_CHECK)
    assert client.oldest(5600, freeze_thrice) < 1100


@pytest.mark.parametrize("stream, tenant", [("tickets", 0), ("tickets", 7), ("links", 0)])
def test_a_client_that_is_cut_off_gives_nothing_from_before_an_advance(open_client, daemon, stream,
                                                                       tenant):
    client = open_client(daemon, stream=stream, tenant=tenant, deadline_ms=1500)
    client.next(1000)
    eventually(lambda: daemon.granted(stream) > 1000)
    daemon.stop()
    if stream == "links":
        time.sleep(MAX_AGE)
    else:
        daemon.operate("advance", "--stream", stream, "--tenant", tenant, "--to", 2_000_000)
    with pytest.raises(Refused, match=f"^unavailable .*{daemon.address}: .*refused"):
        client.next()
    daemon.start()
    assert min(client.next(100)) > (0 if stream == "links" else 2_000_000)


@pytest.mark.parametrize("max_age_ms", [300, 1000])
def test_an_outage_stops_held_values_at_max_age_and_leaves_no_gap(open_client, scripted,
                                                                  max_age_ms):
    server = scripted("counter")
    client = with_ids_held(open_client(server, max_age_ms=max_age_ms, deadline_ms=800), server)
    server.silent = True
    time.sleep(max_age_ms / 1000)
    with pytest.raises(Refused, match=f"^unavailable .*{server.address}: no answer"):
        client.next()
    server.silent = False
    assert client.next(2000) == list(range(1001, 3001))


@pytest.mark.parametrize("outage", [PAST_A_CHECK, 3.6])  # the second fills the pause after silence
def test_a_longer_max_age_outlasts_a_longer_outage_but_not_an_advance(open_client, scripted,
                                                                      outage):
    server = scripted("counter")
    client = with_ids_held(open_client(server, max_age_ms=60_000), server)
    server.silent = True
    time.sleep(outage)
    assert client.next() == [1001]
    server.advance(10**6)
    server.silent = False
    time.sleep(PAST_MAX_AGE)
    assert client.next()[0] > 10**6


def test_it_also_serves_over_a_round_trip_of_more_than_a_second(open_client, scripted):
    server = scripted("counter", round_trip=1.2)
    client = open_client(server, max_age_ms=10_000, deadline_ms=8000, min_held=100).warm_up()
    assert client.paced(60, 20) == list(range(1, 61))
    assert client.statistics().waits == 0


def test_no_call_waits_for_the_checks_of_a_far_server_in_an_outage(open_client, scripted):
    server = scripted("counter", round_trip=0.4)
    client = open_client(server, max_age_ms=60_000, min_held=200).warm_up()
    server.silent = True
    assert client.paced(100, 20) == list(range(1, 101))
    assert client.statistics().waits == 0


def test_a_confirmation_counts_from_when_it_was_asked_for(open_client, scripted):
    server = scripted("counter")
    client = with_ids_held(open_client(server, deadline_ms=2500), server)
    server.deliver = lambda reply: server.send(reply, after=1.1)
    time.sleep(PAST_MAX_AGE)
    with pytest.raises(Refused, match="^unavailable"):
        client.next()
    before = server.granted
    with pytest.raises(Refused, match="^unavailable"):
        client.take(10_000, "block")
    assert server.granted - before < 10_000


def test_values_of_a_stream_that_has_gone_give_way_to_its_refusal(open_client, daemon):
    client = open_client(daemon, stream="tickets", deadline_ms=30_000)
    client.next(1000)
    eventually(lambda: daemon.granted("tickets") > 1000)
    daemon.restart("[streams.default]")
    time.sleep(MAX_AGE)
    with pytest.raises(Refused, match="^unknown_stream"):
        client.next()


@pytest.mark.parametrize("other", ["of the cluster", "of another"])
def test_losing_the_host_that_gave_them_fails_no_call(open_client, scripted, other):
    first = scripted("counter", max=10**6)
    second = scripted("counter", max=10**6, position=10**5) if other == "of the cluster" else \
        scripted("counter", cluster=2, start=10**6 + 1)
    second.silent = True
    client = with_ids_held(open_client(first, second), first)
    first.silent, second.silent = True, False
    time.sleep(PAST_A_CHECK)
    assert client.next() == [1001 if other == "of the cluster" else 10**6 + 1]


def test_nor_does_restarting_each_host_in_turn(open_client, serve, etcd):
    hosts = [serve(etcd.store() + '[streams.default]\nkind = "counter"') for _ in range(2)]
    busy, idle = open_client(*hosts), open_client(*hosts)
    idle.next(1000)
    stop = threading.Event()

    def take():
        while not stop.is_set():
            busy.next(50, gap_ms=1)
    with concurrent.futures.ThreadPoolExecutor() as pool:
        taking = pool.submit(take)
        try:
            for host in hosts:
                host.operate("drain")
                host.stop()
                time.sleep(PAST_A_CHECK)
                idle.next()
                host.start()
        finally:
            stop.set()
    taking.result()
    assert busy.statistics().failures == idle.statistics().failures == 0
    assert busy.seen["default", "0"].isdisjoint(idle.seen["default", "0"])


@pytest.mark.parametrize("seconds", [3600, -3600, 0.5])
@pytest.mark.parametrize("kind", ["counter", "snowflake"])
def test_held_ids_are_dropped_when_the_wall_clock_jumps(open_client, scripted, folder, kind,
                                                        seconds):
    server, clock = scripted(kind), FakeWallClock(folder)
    client = open_client(server, env=clock.env, max_age_ms=60_000)
    client.next(10_000)
    with frozen_with_nothing_asked(client, server):
        before = server.position
        clock.set(seconds)
        client.tell("next", 100, 1, 0)
    assert min(map(int, client.answer())) >> (0 if kind == "counter" else 22) > before


def test_so_is_a_reply_that_was_on_its_way(open_client, scripted, folder):
    server, clock = scripted("counter"), FakeWallClock(folder)
    client = open_client(server, env=clock.env, prefetch=0)
    client.next()

    def deliver(reply):
        clock.set(3600)
        server.send(reply)
        del server.deliver
    server.deliver = deliver
    assert client.next()[0] > 2


def test_a_reply_from_before_an_advance_brings_no_old_values_back(open_client, scripted):
    server = scripted("counter")
    client = open_client(server, server.address.replace("127.0.0.1", "127.0.0.2"))
    client.next(1000)

    def deliver(reply):
        if reply.takes:
            server.send(reply, after=0.4)
            server.advance(10**6)
            del server.deliver
    server.deliver = deliver
    eventually(lambda: client.next(10)[-1] > 10**6)
    server.catch_up()
    assert min(client.next(5000)) > 10**6


@pytest.fixture(scope="module")
def late_poller(tmp_path_factory):
    program, library = tmp_path_factory.mktemp("poller") / "a", BUILD / "tools/client"
    run("c++", "-std=c++20", ROOT / "tests/clients/services/late_poller.cpp", "-o", program,
        f"-I{ROOT}/tools/client/cpp/include", f"-I{ROOT}/core/include", f"-L{library}",
        f"-Wl,-rpath,{library}", "-lsnowgun", timeout=120)
    return program


@pytest.mark.parametrize("event", ["advance", "jump"])
@pytest.mark.parametrize("call", ["try_next", "try_take", "try_take_block", "snowgun_try_next"])
def test_a_loop_that_takes_before_it_polls_gets_nothing_stale(stack, scripted, folder, late_poller,
                                                              call, event):
    server, clock = scripted("counter"), FakeWallClock(folder)
    loop = spawn(stack, late_poller, server.address, 1000 if event == "advance" else 60_000,
                 stdin=subprocess.PIPE, stdout=subprocess.PIPE, encoding="utf-8",
                 env={**os.environ, **clock.env})

    def take():
        print(call, file=loop.stdin, flush=True)
        return int(loop.stdout.readline())
    while (last := take()) < 1000 or server.granted < last + 10:
        pass
    if event == "advance":
        server.advance(10**6)
        time.sleep(PAST_MAX_AGE)
    else:
        clock.set(3600)
        tick = time.clock_gettime(CLOCK_MONOTONIC_COARSE)  # it checks for a jump once in each
        eventually(lambda: time.clock_gettime(CLOCK_MONOTONIC_COARSE) > tick)
    server.catch_up()
    before = server.position
    assert take() > before


def test_the_gateway_gives_nothing_from_before_an_advance_that_it_missed(stack, build, daemon):
    gateway = Gateway(stack, build, [daemon], "--timeout=1s")
    assert int(gateway.get("/ids?stream=tickets&n=1000")[1].split()[-1]) == 1000
    eventually(lambda: daemon.granted("tickets") > 1000)
    daemon.stop()
    daemon.operate("advance", "--stream", "tickets", "--to", 2_000_000)
    assert gateway.get("/id?stream=tickets")[0] == 503
    daemon.start()
    first = eventually(lambda: (got := gateway.get("/id?stream=tickets"))[0] == 200 and got[1])
    assert int(first) > 2_000_000


def test_the_gateway_drops_its_values_when_the_wall_clock_jumps(stack, build, daemon, folder):
    clock = FakeWallClock(folder)
    gateway = Gateway(stack, types.SimpleNamespace(command=build.command, env=clock.env), [daemon])
    gateway.get("/ids?stream=tickets&n=1000")
    before = eventually(lambda: (granted := daemon.granted("tickets")) > 1000 and granted)
    clock.set(3600)
    assert int(gateway.get("/id?stream=tickets")[1]) > before
