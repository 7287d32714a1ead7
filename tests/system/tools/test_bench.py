"""The load generator and the comparison. Nothing here depends on how fast they go."""
import json
import signal
import sys
import threading

from network import EAL
from programs import BUILD, ROOT, make_key, run, snowgun


def test_it_catches_two_servers_that_repeat_each_other_and_so_does_its_dump(released, folder):
    """They are of the first release, since today's would not pass the check before the load."""
    first, second = (released('[streams.default]\nkind = "counter"').start() for _ in range(2))
    result = first.bench("--server", second.address, "--dump", folder / "runs", status=1)
    assert result["duplicates"] > 0
    assert f" {result['duplicates']} duplicates" in snowgun("verify", folder / "runs",
                                                            status=1).stdout


def test_an_open_loop_charges_a_stall_to_every_request_that_it_delayed(serve):
    daemon = serve()

    def stall():
        while not daemon.status()["cores"][0]["datagrams"]:
            pass
        daemon.process.send_signal(signal.SIGSTOP)
        threading.Timer(0.15, daemon.process.send_signal, [signal.SIGCONT]).start()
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
                "--messages=1,32", "--threads=2", "--flows=3").stdout.splitlines()
    assert [(each["messages"], each["duplicates"], each["ids_per_s"] > 0)
            for each in map(json.loads, lines)] == [(1, 0, True), (32, 0, True)]


def test_the_comparison_drives_the_echo_and_the_peers(folder):
    cases = ["socket/echo/trip", "tcp/redis/trip-of-32", "tcp/memcached/trip-of-32",
             "tcp/postgresql/trip"]
    run(sys.executable, ROOT / "bench/compare.py", "--rounds=1", "--seconds=0.3", "--out", folder,
        *cases, timeout=120)
    results = json.loads((folder / "results.json").read_text())
    assert sorted(results) == sorted(cases)
    assert all(each["requests_per_s"] > 0 and not each.get("damaged")
               for [each] in results.values())


def test_over_dpdk_a_reply_may_come_to_any_queue(serve, network):
    """The kernel spreads frames over AF_PACKET's queues by a hash of their flow, as RSS does."""
    generator, server = network.pair()
    daemon = serve('[streams.default]\nworkers = "0-63"', host="198.18.0.2", namespace=server,
                   client_namespace=generator)
    result = daemon.bench("--threads=3", "--flows=16", "--window=4", "--source=198.18.0.1",
                          f"--eal={' '.join(EAL)} --vdev=net_af_packet0,iface=s0,qpairs=3")
    assert result["requests_per_s"] > 0
    assert (result["lost"], result["damaged"], result["duplicates"]) == (0, 0, 0)
