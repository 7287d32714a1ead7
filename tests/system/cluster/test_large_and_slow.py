"""Large fleets and files, and slow stores and disks."""
import json
import pathlib
import re
import resource
import signal

import pytest

from load import Load
from programs import BUILD, eventually, run
from relay import Relay

COUNTER = 'kind = "counter"\n'
STREAMS = "[streams.default]\n[streams.tickets]\n" + COUNTER


def tenant_streams(count, tenants=1_000_000):
    return "[streams.default]\n" + "".join(
        f"[streams.t{number}]\n{COUNTER}max_tenants = {tenants}\n" for number in range(count))


def test_claims_in_64_long_records_fit_etcds_requests(etcd, serve):
    """Each record is as ten hosts of sixteen cores leave it. Together they pass etcd's limit."""
    daemon = serve(etcd.store("30s") + "".join(
        f"[streams.s{number}]\nworkers_per_core = 1\n" for number in range(64)))
    daemon.stop()
    others = [{"range": {"first": worker, "count": 1}, "ceiling": "1800000000000000000",
               "owner": f"{worker // 16:016x}"} for worker in range(160)]
    for key, record in etcd.records("snowgun/ledger/streams/").items():
        etcd.ctl("put", key, json.dumps({**record, "holdings": others}))
    assert daemon.start().take(stream="s63") >> 12 & 1023 == 160


def test_a_hosts_name_is_bounded(make, serve):
    assert serve(f'name = "{"n" * 1024}"').take()
    for name in ("n" * 1025, "é" * 513, ("n" * 3000 + "\\\n") * 300):
        refusal = make(f'name = """{name}"""').refusal(2)
        assert "keep it to 1024" in refusal and len(refusal) < 500


def test_a_store_that_takes_seconds_serves_under_a_long_lease(stack, etcd, make):
    relay = Relay(stack, etcd.urls[0])
    relay.delay = 2.2
    daemon = make(etcd.store("10m", relay.urls) + STREAMS).launch()
    eventually(lambda: daemon.get("/readyz")[0] == 200, 60)
    assert daemon.take() and daemon.take(stream="tickets") == 1
    relay.delay = 0


def test_a_stop_does_not_wait_out_a_store_that_has_fallen_silent(etcd, serve):
    daemon = serve(etcd.store("1h") + STREAMS)
    etcd.processes[0].send_signal(signal.SIGSTOP)
    try:
        daemon.stop()
    finally:
        etcd.processes[0].send_signal(signal.SIGCONT)
    assert "keeps its ranges for its next start" in daemon.log()


def test_the_default_file_store_rides_out_a_disk_that_takes_half_a_second(make, folder):
    slow = folder / "slow"
    daemon = make(STREAMS, env={"LD_PRELOAD": BUILD / "tests/libslow_disk.so",
                                "SNOWGUN_SLOW_DISK": slow}).start()
    with Load([daemon], ["default", "tickets"], count=100) as load:
        load.wait_until_served()
        slow.touch()
        load.outlast_leases(3)
    assert set(load.refused) <= {"busy"}
    load.check()
    last = daemon.take()
    daemon.stop()
    assert daemon.start().take() > last
    slow.unlink()


@pytest.mark.parametrize("whole", [True, False])
def test_a_draft_that_a_power_cut_left_counts_only_if_it_is_whole(serve, whole):
    daemon = serve(STREAMS)
    daemon.take(10, "tickets")
    daemon.stop()
    files = [daemon.state / name for name in ("host", "state")]
    for file in files:
        file.with_suffix(".old").hardlink_to(file)
    daemon.start().take(10, "tickets")
    daemon.stop()
    for file in files:  # the last rename is undone
        draft = file.rename(file.with_suffix(".new"))
        draft.write_bytes(draft.read_bytes()[:None if whole else -1])
        file.with_suffix(".old").rename(file)
    assert daemon.start().take(stream="tickets") == (21 if whole else 11)


def test_memory_follows_the_tenants_in_use(serve):
    daemon = serve()
    before = daemon.peak_memory()
    with Load([daemon], ["default"], count=1) as load:
        daemon.configure(tenant_streams(8))
        daemon.operate("reload")
        daemon.answers("ok", stream="t7")
        assert daemon.take(1, "t7", 5) == 1
    assert set(load.refused) <= {"busy"}
    assert daemon.peak_memory() - before < 8 << 20


def stated_megabytes(daemon):
    last_line = run(*daemon.command(), "--check").stdout.splitlines()[-1]
    return [int(each) for each in re.findall(r"(\d+) MB", last_line)]


def test_check_states_no_less_memory_than_the_tenants_take(make):
    tenants = 30_000
    daemon = make(tenant_streams(1, tenants))
    at_start, at_most = stated_megabytes(daemon)
    before = daemon.start().peak_memory()
    peer = daemon.peer()
    for first in range(1, tenants, 500):
        waiting = range(first, first + 500)
        while waiting:
            waiting = [each for each in waiting if peer.ask(1, "t0", each).status != "ok"]
    assert (at_most - at_start) * 1e6 / 4 < daemon.peak_memory() - before < at_most * 1e6


def test_a_reload_that_cannot_fit_is_refused(serve):
    daemon = serve()
    pages = int(pathlib.Path(f"/proc/{daemon.process.pid}/statm").read_text().split()[0])
    limit = pages * resource.getpagesize() + (1200 << 20)
    resource.prlimit(daemon.process.pid, resource.RLIMIT_AS, (limit, limit))
    daemon.configure(tenant_streams(8))
    refusal = daemon.operate("reload", status=2).stderr
    assert "ulimit -v" in refusal and f"{stated_megabytes(daemon)[1]} MB" in refusal
    assert daemon.peer().ask(stream="t0").status == "unknown_stream" and daemon.take()
    daemon.configure(tenant_streams(8, 10_000))
    daemon.operate("reload")
    daemon.answers("ok", stream="t0")
    assert daemon.take(1, "t0", 5) == 1


def test_limits_change_by_reload_even_while_the_store_is_away(etcd, serve):
    def config(batch, keys):
        return etcd.store("30s") + f"[streams.default]\nmax_batch = {batch}\n" \
            f"[streams.tickets]\n{COUNTER}max_batch = {batch}\n{keys}"
    daemon = serve(config(10, "max = 10"))
    peer = daemon.peer()
    assert daemon.take(10, "tickets") == 1 and peer.ask(1, "tickets").status == "exhausted"
    assert peer.ask(1, "tickets", 7).status == "bad_request"

    daemon.configure(config(20, "max = 100000\nmax_tenants = 1"))
    outcome = daemon.operate("reload").stdout
    assert "with new limits: 2" in outcome and "exhausted" not in outcome
    assert peer.ask(20).status == "ok" and peer.ask(21).status == "too_many"
    assert daemon.take(20, "tickets") == 11 and daemon.take(1, "tickets", 7) == 1
    assert peer.ask(stream="tickets", operation=3, argument=2).value == 100000
    daemon.wait()

    etcd.kill()
    daemon.configure(config(5, "max = 33"))
    assert '"tickets" has reserved every value' in daemon.operate("reload").stdout
    assert peer.ask(6).status == peer.ask(6, "tickets").status == "too_many"
    assert peer.ask(4, "tickets").status == "exhausted" and daemon.take(3, "tickets") == 31


def test_a_clean_restart_leaves_no_gap_and_keeps_the_hosts_workers(etcd, serve):
    daemons = [serve(etcd.store("10s") + STREAMS) for _ in range(3)]
    workers = [each.take() >> 16 & 63 for each in daemons]
    last = daemons[2].take(10, "tickets") + 9
    for daemon in daemons[2], daemons[0]:
        daemon.stop()
    assert daemons[2].start().take(stream="tickets") == last + 1
    daemons[0].start()
    assert [each.take() >> 16 & 63 for each in daemons] == workers
