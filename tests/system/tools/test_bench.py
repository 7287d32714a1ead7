"""The load generator and the benchmarks. Nothing here depends on how fast they go."""
import json
import pathlib
import signal
import subprocess
import sys
import threading

import pytest

from network import EAL, inside
from programs import BUILD, ROOT, eventually, free_port, make_key, run, spawn

FLEET = [sys.executable, ROOT / "bench/fleet.py", "--hosts=2", "--streams=20", "--lease=2"]
EVERYONE = 'allow = ["0.0.0.0/0"]'
THREE_QUEUES = ["--threads=3", "--flows=16", "--window=4", "--source=198.18.0.1",
                f"--eal={' '.join(EAL)} --vdev=net_af_packet0,iface=s0,qpairs=3"]


def test_an_open_loop_charges_a_stall_to_every_request_that_it_delayed(serve):
    daemon, stall_seconds = serve(), 0.15

    def stall():
        eventually(lambda: daemon.granted("default"))
        daemon.process.send_signal(signal.SIGSTOP)
        threading.Timer(stall_seconds, daemon.process.send_signal, [signal.SIGCONT]).start()
    threading.Thread(target=stall).start()
    result = daemon.bench("--rate", 1000, "--warm-up", "0s", "--requests", 1000)
    assert result["p99_us"] > 50_000


def test_replies_that_are_not_what_was_expected_fail_the_run(serve):
    result = serve().bench("--echo", status=1)
    assert result["requests_per_s"] == 0 < result["damaged"]


def test_a_keyed_server_answers_only_with_the_key_and_the_error_says_so(serve, folder):
    key = make_key(folder / "key")
    daemon = serve('[dataplane]\nkey_files = "../key"')
    unsigned = run(BUILD / "snowgun-bench", "--server", daemon.address, "--duration=200ms",
                   "--warm-up=0s", status=1)
    assert "--key-file" in unsigned.stderr
    result = daemon.bench("--key-file", key, "--window=8", "--messages=3")
    assert result["requests_per_s"] > 0 == result["damaged"]


def test_a_sweep_reports_each_setting_and_codes_are_checked_too(serve, folder):
    make_key(folder / "key")
    daemon = serve('[streams.default]\nkind = "code"\nkey_file = "../key"')
    lines = run(BUILD / "snowgun-bench", "--server", daemon.address, "--json", "--duration=200ms",
                "--messages=1,32", "--threads=2", "--flows=3", "--use-up").stdout.splitlines()
    assert [(each["messages"], each["duplicates"], each["ids_per_s"] > 0)
            for each in map(json.loads, lines)] == [(1, 0, True), (32, 0, True)]


FINITE = """[streams.default]
workers = "0-63"
[streams.tickets]
kind = "counter"
max = 4294967295
max_tenants = 1000
[streams.links]
kind = "code"
key_file = "../key"
"""


@pytest.mark.parametrize("flags", [
    ["--stream=tickets", "--batch=65536"], ["--stream=tickets", "--tenants=1000"],
    ["--stream=links"], ["--stream=default,none,tickets"], ["--stream=tickets", "--echo"]],
    ids=" ".join)
def test_it_takes_nothing_from_a_stream_that_it_could_use_up(serve, folder, flags):
    make_key(folder / "key")
    daemon = serve(FINITE)
    result = run(BUILD / "snowgun-bench", "--server", daemon.address, "--duration=200ms", *flags,
                 status=2)
    assert "add --use-up" in result.stderr
    assert [daemon.granted(name) for name in ("default", "tickets", "links")] == [0, 0, 0]


def test_nor_when_only_its_second_server_has_that_stream(serve, folder):
    make_key(folder / "key")
    first, second = serve(), serve(FINITE)
    run(BUILD / "snowgun-bench", "--server", first.address, "--server", second.address,
        "--stream=tickets", "--duration=200ms", status=2)
    assert second.granted("tickets") == 0


def test_nor_over_dpdk(serve, network):
    generator, server = network.pair()
    daemon = serve(f'[dataplane]\n{EVERYONE}\n[streams.default]\nkind = "counter"\nstart = 1',
                   host="198.18.0.2", namespace=server)
    with inside(generator):
        run(BUILD / "snowgun-bench", "--server", daemon.address, *THREE_QUEUES, "--duration=200ms",
            status=2)
    assert daemon.granted("default") == 0


def test_it_leaves_a_peers_own_counters_alone(stack, folder):
    port = free_port()
    spawn(stack, "redis-server", "--bind", "127.0.0.1", "--port", port, "--save", "", cwd=folder)
    eventually(lambda: run("redis-cli", "-p", port, "PING", status=None).stdout == "PONG\n")
    run(BUILD / "snowgun-bench", "--peer=redis", f"--server=127.0.0.1:{port}", "--duration=200ms")
    assert run("redis-cli", "-p", port, "KEYS", "*").stdout == "snowgun-bench\n"


def test_the_comparison_drives_the_echo_and_the_peers(folder):
    cases = ["socket/echo/trip", "tcp/redis/trip-of-32", "tcp/memcached/trip-of-32",
             "tcp/postgresql/trip"]
    run(sys.executable, ROOT / "bench/compare.py", "--rounds=1", "--seconds=0.3", "--out", folder,
        *cases, timeout=120)
    results = json.loads((folder / "results.json").read_text())
    assert sorted(results) == sorted(cases)
    assert all(each["requests_per_s"] > 0 and not each.get("damaged")
               for [each] in results.values())


def test_the_comparison_times_xdp_and_the_example(root, folder):
    run(sys.executable, ROOT / "bench/compare.py", "--rounds=1", "--seconds=0.02", "--out", folder,
        "veth/cpu", "memif/example/trip", timeout=120)
    results = json.loads((folder / "results.json").read_text())
    assert [each["part"] for each in results["veth/cpu"]] == ["socket", "xdp"]
    assert results["memif/example/trip"][0]["ns"] > 0


def test_over_dpdk_a_reply_may_come_to_any_queue(serve, network):
    """The kernel spreads frames over AF_PACKET's queues by a hash of their flow, as RSS does."""
    generator, server = network.pair()
    daemon = serve(f'[dataplane]\n{EVERYONE}\n[streams.default]\nworkers = "0-63"',
                   host="198.18.0.2", namespace=server, client_namespace=generator)
    result = daemon.bench(*THREE_QUEUES)
    assert result["requests_per_s"] > 0
    assert (result["lost"], result["damaged"], result["duplicates"]) == (0, 0, 0)


def test_the_fleet_benchmark_measures_every_row(root, stack):
    """Each run has a network of its own, so they can go side by side."""
    sizes = ["--small-hosts=1", "--small-streams=2", "--seconds=1", "--uses=1000", "--bursts=2",
             "--burst=500", "--window=32", "--rounds=1"]
    runs = [spawn(stack, *FLEET, *sizes, *rows, stdout=subprocess.PIPE, stderr=None)
            for rows in (["idle", "growth", "power-cut"], ["busy", "tenants", "crash"],
                         ["values", "restarts", "outage"])]
    lines = [line for each in runs for line in each.communicate(timeout=180)[0].splitlines()]
    assert [each.returncode for each in runs] == [0, 0, 0], lines
    rows = {row["row"]: row for row in map(json.loads, lines)}
    assert rows["idle"]["bytes_per_host_per_s"] > 0 < rows["growth"]["ratio"]
    assert rows["power-cut"]["serving"] == 2 and rows["power-cut"]["megabytes_read"] > 0
    for load in (rows["busy"]["among_other_streams"], rows["busy"]["alone"]):
        assert 0 < load["granted"] <= load["requests"] == 400
    for crowd in (rows["tenants"]["many"], rows["tenants"]["one"]):
        assert crowd["tenants"] >= 32 and crowd["longest_wait_s"] > 0
    for user in ("gateway", "library"):
        assert 1000 <= rows["values"][f"{user}_using_1000"]["taken"] <= 2000
    assert rows["outage"]["without_the_store"] == {"requests": 600, "not_granted": 0}
    assert rows["crash"]["calls"] > 0 < rows["crash"]["slowest_to_serving_s"]
    assert rows["restarts"]["moved"] >= rows["restarts"]["used"] == 1000


def in_bench(script):
    return run(sys.executable, "-B", "-c", script, cwd=ROOT / "bench").stdout


def test_it_counts_the_payload_from_etcds_address_over_connections_that_have_closed(root):
    counted = int(in_bench("""if True:
        import socket
        from fleet_parts.network import STORE_ADDRESS, STORE_PORT, bytes_from_store, isolate
        isolate()
        listener = socket.create_server(("", STORE_PORT))
        for address in [STORE_ADDRESS, "127.0.0.1"] * 5:
            with socket.create_connection((address, STORE_PORT), 10) as host:
                with listener.accept()[0] as etcd, host.makefile("rb") as replies:
                    for _ in range(20):
                        host.sendall(bytes(300))
                        etcd.sendall(etcd.recv(300, socket.MSG_WAITALL) + bytes(700))
                        replies.read(1000)
        print(bytes_from_store())"""))
    assert counted == pytest.approx(5 * 20 * 1000, abs=100)


def test_it_notices_values_that_are_granted_twice():
    assert in_bench("""if True:
        from fleet_parts.wire import Audit
        audit = Audit()
        for tag, first, count in [(1, 1, 100), (1, 101, 5), (2, 1, 100), (1, 10, 3), (1, 105, 9)]:
            audit.add(tag, first, count)
            print(audit.repeats())""").split() == ["0", "0", "0", "3", "4"]


def test_it_says_how_many_hosts_serve_when_it_gives_up(root, folder):
    """Its second host listens where the benchmark does not ask."""
    (folder / "snowgund").write_text(f"""#!/bin/sh
        case $1 in *host1.toml) set -- "$1" "$2" --admin=127.0.0.1:9999;; esac
        exec {BUILD}/snowgund "$@"\n""")
    (folder / "snowgund").chmod(0o755)
    (folder / "snowgun").symlink_to(BUILD / "snowgun")
    result = run(*FLEET, "idle", "--patience=5", f"--build={folder}", status=1)
    assert "1 of 2 at " in json.loads(result.stdout)["failed"]


def test_it_leaves_nothing_behind_when_it_is_interrupted(root, stack, folder):
    benchmark = spawn(stack, "env", f"TMPDIR={folder}", *FLEET, "idle", "--seconds=60")
    listed = pathlib.Path(f"/proc/{benchmark.pid}/task/{benchmark.pid}/children")
    eventually(lambda: list(folder.glob("*/host1")))
    children = listed.read_text().split()
    benchmark.send_signal(signal.SIGINT)
    assert benchmark.wait(30) == 1 and len(children) == 3
    assert [each for each in children if pathlib.Path("/proc", each).exists()] == []
    assert list(folder.iterdir()) == []
