"""The protocol on every driver, and what each driver does of its own."""
import os
import pathlib
import signal
import socket
import sys
import time

import pytest

import wire
from network import EAL, dpdk_config, inside
from programs import BUILD, VECTORS, eventually, make_key, reference, run
from sanitizers import also_under, sanitized


@also_under("asan")
def test_speaks_the_protocol(on_driver):
    peer = on_driver().peer()
    before = time.time() * 1000
    first = peer.take(100)
    assert (first.count, first.step) == (100, 1)
    assert before - 50 <= wire.unix_ms(first.value) <= time.time() * 1000 + 50
    assert peer.ask(operation=2) == ("ok", 10**6, wire.EPOCH_MS, 1 | 41 << 8 | 10 << 16 | 12 << 24)

    replies = peer.exchange(*(wire.request(7) for _ in range(32)))
    assert [reply.count for reply in replies] == [7] * 32
    assert wire.overlaps([first, *replies]) == 0

    soon = peer.take().value + (50 << 22)
    assert peer.take(argument=soon).value > soon
    assert peer.exchange(
        wire.request(0), wire.request(65537), wire.request(stream="other"),
        wire.request(operation=9), wire.request(version=2), wire.request(argument=2**63 - 1),
    ) == [("bad_request", 0, 0, 0), ("too_many", 0, 65536, 0), ("unknown_stream", 0, 0, 0),
          ("bad_request", 0, 0, 0), ("bad_version", 0, 0, 0), ("bad_request", 0, 0, 0)]


@also_under("asan")
def test_malformed_datagrams_are_counted_and_consume_nothing(on_driver):
    daemon = on_driver()
    peer, good = daemon.peer(), wire.request()
    for datagram in [b"", good[:31], good + b"x", good * 33, b"XX" + good[2:],
                     good + good[:-1] + bytes([good[-1] ^ 1]), wire.request(operation=0x80)]:
        peer.socket.send(datagram)
    last = wire.request(operation=2)
    peer.socket.send(last)
    assert peer.socket.recv(2048)[8:16] == last[8:16]
    drops = daemon.drops()
    assert [drops[reason] for reason in ("length", "magic", "crc", "reply")] == [4, 1, 1, 1]
    assert daemon.status()["streams"][0]["cores"][0]["ids"] == 0


@pytest.mark.parametrize("vectors", VECTORS)
def test_passes_the_reference_conformance_client(on_driver, vectors):
    script, daemon = reference("conformance.py"), on_driver(f'vectors = "{vectors}"')
    assert daemon.status()["vectors"] == vectors
    with inside(daemon.client_namespace):
        assert run(sys.executable, script, daemon.address, status=None).returncode == 0


@also_under("asan")
def test_serves_a_verified_load(on_driver):
    result = on_driver().bench("--batch", 10, "--messages", 4)
    assert result["ids_per_s"] > result["requests_per_s"] > result["datagrams_per_s"] > 0
    assert (result["duplicates"], result["damaged"], result["refused"]) == (0, 0, 0)


def test_an_idle_core_sleeps_and_seldom_wakes(on_driver):
    """Waking is nearly all that an idle core costs. bench/idle.py measures the price."""
    daemon = on_driver()
    daemon.take()
    assert 0 < daemon.sleeps_per_clock_sample() < 5


def test_a_request_wakes_a_core_that_sleeps(on_driver):
    """Left alone, each driver's sleep lasts for at least one sample of the clock."""
    daemon = on_driver()
    peer, before, requests = daemon.peer(), daemon.sleeps("clock"), 100
    for _ in range(requests):
        eventually(lambda: daemon.scheduling("poll-0", "State") == "S", every=0.001)
        peer.take()
    assert daemon.sleeps("clock") - before < requests / 2


def test_no_other_thread_may_run_on_a_poll_core(on_driver):
    """On the first CPU, since DPDK would otherwise be as likely to choose it for its own."""
    cpu = min(os.sched_getaffinity(0))
    daemon = on_driver(f"cores = [{cpu}]")
    daemon.process.send_signal(signal.SIGHUP)
    daemon.logs("Reloaded")
    threads = daemon.threads()
    assert {"clock", "leases", "watch"} < set(threads.values())
    assert [name for thread, name in threads.items()
            if cpu in os.sched_getaffinity(thread)] == ["poll-0"]
    assert "leave one out" not in daemon.log()


def test_says_so_when_every_cpu_polls(serve):
    cpu = min(os.sched_getaffinity(0))
    daemon = serve(f"[dataplane]\ncores = [{cpu}]", wrapper=["taskset", "-c", str(cpu)])
    assert daemon.logs("leave one out") and daemon.take() > 0


def test_a_poll_core_has_its_memory_before_its_first_load(on_driver, folder):
    make_key(folder / "key")
    daemon = on_driver(streams='[streams.links]\nkind = "code"\nstart = 0\nkey_file = "../key"')
    [thread] = [each for each, name in daemon.threads().items() if name == "poll-0"]

    def faults():
        fields = pathlib.Path(f"/proc/{thread}/task/{thread}/stat").read_text().split()
        return int(fields[9]) + int(fields[11])
    before = faults()
    daemon.bench("--stream=default,links", "--messages=32", "--window=64", "--flows=8",
                 "--use-up")
    # The shared libraries' code is still mapped as it is first run, in 64 KiB at a time.
    assert faults() - before <= 8


@pytest.mark.parametrize("on_driver", ["af_xdp", "af_packet"], indirect=True)
def test_a_dpdk_port_answers_ping_and_both_families(on_driver):
    daemon = on_driver()
    for address in ("198.18.0.1", "fd00::1"):
        with inside(daemon.client_namespace):
            assert " 0% packet loss" in run("ping", "-c2", "-i0.1", "-W5", address).stdout
        assert daemon.peer(host=address).take(3).count == 3


def test_a_port_that_offloads_checksums_gets_them_right(serve, network):
    """The tap driver offers the offloads, and the kernel drops a reply whose checksum is wrong.
    It is not among the drivers that are trusted with IPv6's."""
    namespace = network.namespace()
    daemon = serve(dpdk_config("--vdev=net_tap0,iface=t0"), host="198.18.0.1",
                   listen=["198.18.0.1", "[fd00::1]"], namespace=namespace,
                   client_namespace=namespace)
    for line in ("link set t0 address 02:00:00:00:00:99", "address add 198.18.0.2/24 dev t0",
                 "address add fd00::2/64 dev t0 nodad"):
        run("ip", "-n", namespace, *line.split())
    for address in ("198.18.0.1", "fd00::1"):
        replies = daemon.peer(host=address).exchange(*(wire.request(3) for _ in range(9)))
        assert [reply.count for reply in replies] == [3] * 9
    assert daemon.status()["port"]["offloads"] == ["rx_checksums", "tx_checksums_ipv4"]


@pytest.mark.parametrize("driver", ["io_uring", "socket"])
def test_replies_from_the_address_that_was_asked(serve, network, driver):
    namespace = network.namespace()
    daemon = serve(f'[dataplane]\ndriver = "{driver}"\n[streams.default]\nworkers = "0-63"',
                   listen=["0.0.0.0", "[::]"], namespace=namespace, client_namespace=namespace)
    for address in ("127.0.0.1", "127.0.0.77", "::1"):
        assert daemon.peer(host=address).take().count == 1


@pytest.mark.parametrize("driver", ["io_uring", "socket"])
@also_under("asan")
def test_joined_datagrams_are_served_one_by_one(serve, driver):
    peer = serve(f'[dataplane]\ndriver = "{driver}"').peer()
    requests = [wire.request() for _ in range(9)]
    peer.socket.setsockopt(socket.SOL_UDP, 103, 32)  # UDP_SEGMENT
    peer.socket.send(b"".join(requests[:4]) + bytes(32) + b"".join(requests[4:]))
    assert [peer.socket.recv(2048)[8:16] for _ in requests] == [each[8:16] for each in requests]


def test_falls_back_to_sockets_where_io_uring_is_blocked(serve, make):
    blocked = [BUILD / "tests/without_io_uring"]
    daemon = serve(wrapper=blocked)
    assert daemon.status()["driver"] == "socket" and daemon.logs("io_uring cannot be used")
    assert daemon.take() > 0
    assert "socket" in make('[dataplane]\ndriver = "io_uring"', wrapper=blocked).refusal(1)


@sanitized
def test_each_io_uring_core_serves_from_its_own_range(serve):
    cpus = sorted(os.sched_getaffinity(0))[:2]
    daemon = serve(f'[dataplane]\ndriver = "io_uring"\ncores = {cpus}')
    peers = [daemon.peer() for _ in range(64)]
    assert {wire.worker(peer.take().value) // 16 for peer in peers} == {0, 1}
    lanes = daemon.status()["streams"][0]["cores"]
    assert [(lane["workers"], lane["ids"] > 0) for lane in lanes] == [("0-15", True),
                                                                      ("16-31", True)]


def test_each_dpdk_queue_serves_from_its_own_range(make, folder):
    memif = f"--vdev=net_memif0,socket={folder}/memif,socket-abstract=no,role="
    cpu = min(os.sched_getaffinity(0))
    daemon = make(dpdk_config(memif + "server", f"--lcores=(0-2)@{cpu}",
                              dataplane="cores = [1, 2]"), host="198.18.0.1").start("/healthz")
    result = daemon.bench("--threads", 2, "--dump", folder / "runs",
                          f"--eal={' '.join(EAL)} {memif}client")
    assert result["duplicates"] == 0
    firsts = [int(line.split("+")[0]) for line in (folder / "runs").read_text().split()]
    assert {wire.worker(first) // 16 for first in firsts} == {0, 1}
    eventually(lambda: all(lane["ids"] for lane in daemon.status()["streams"][0]["cores"]))
