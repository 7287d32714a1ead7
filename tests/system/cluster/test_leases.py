"""Ranges changing hands in a real etcd."""
import json
import signal
import time

import pytest

import wire
from etcd import Etcd
from load import Load
from programs import eventually, fetch
from sanitizers import sanitized

ONE_RANGE = '[streams.default]\nworkers = "0-15"\n'


def holdings(daemon):
    return [json.loads(line) for line in daemon.operate("leases", "--json").stdout.splitlines()]


def all_before(load, earlier, later):
    return load.granted[earlier, "default"][-1].value < load.granted[later, "default"][0].value


def test_a_host_cut_off_alerts_then_stops_before_its_range_is_taken(etcd, relay, serve, make):
    first = serve(etcd.store("4s", relay.urls) + ONE_RANGE)
    second = make(etcd.store("4s") + ONE_RANGE).start("/healthz")
    assert "pool of workers is full" in second.get("/readyz")[1]
    assert "SnowgunPoolFull" in second.alerts()
    with Load([first, second]) as load:
        relay.cut = True
        eventually(lambda: "SnowgunRenewalFailing" in first.alerts())
        assert first.peer().ask().status == "ok"
        eventually(lambda: load.grants(second))
        assert first.peer().ask().status == "no_lease"
    load.check()
    assert all_before(load, first, second)


def test_a_frozen_host_wakes_to_issue_nothing_above_its_ceiling(etcd, serve, make):
    first = serve(etcd.store() + ONE_RANGE)
    second = make(etcd.store() + ONE_RANGE).start("/healthz")
    peer = first.peer()
    first.process.send_signal(signal.SIGSTOP)
    taken_over = second.wait().take()
    for _ in range(50):
        peer.socket.send(wire.request())
    first.process.send_signal(signal.SIGCONT)
    replies = [wire.parse_reply(peer.socket.recv(32)) for _ in range(50)]
    assert all(reply.status != "ok" or reply.value < taken_over for reply in replies)
    eventually(lambda: "SnowgunLeaseLost" in first.alerts())


def test_a_late_write_fails_after_the_range_has_been_lost_and_regained(etcd, relay, serve):
    first = serve(etcd.store(urls=relay.urls) + ONE_RANGE)
    relay.hold_next_write = True
    second = serve(etcd.store() + ONE_RANGE)
    between = second.take()
    second.stop()
    relay.cut = False
    assert first.wait().take() > between
    status, answer = fetch(etcd.urls[0] + "/v3/kv/txn", data=relay.held)
    assert status == 200 and "succeeded" not in answer
    assert first.take() > between


@sanitized
def test_a_revoked_lease_repeats_nothing_though_keepalives_still_succeed(etcd, relay, serve, make):
    first = serve(etcd.store(urls=relay.urls) + ONE_RANGE)
    lease = etcd.ctl("lease", "list").stdout.split()[-1]
    second = make(etcd.store() + ONE_RANGE).start("/healthz")
    with Load([first, second], count=65536) as load:
        eventually(lambda: load.grants(first))
        relay.lying = True
        etcd.ctl("lease", "revoke", lease)
        eventually(lambda: first.status()["store"]["leases_lost"])
        before = load.grants(first) + load.grants(second)
        eventually(lambda: load.grants(first) + load.grants(second) > before + 300)
    load.check()


def test_a_host_whose_clock_is_behind_starts_above_the_ceiling(etcd, serve, make):
    first = serve(etcd.store() + ONE_RANGE)
    last = first.take()
    first.stop()
    assert make(etcd.store() + ONE_RANGE, clock=-2).start("/healthz").take() > last


def test_a_host_that_issues_nothing_does_not_lower_what_it_inherited(etcd, serve, make):
    config = etcd.store() + '[clock]\nmax_offset = "20s"\n' + ONE_RANGE
    first = serve(config)
    last = first.take()
    first.kill()
    idle = make(config, clock=-15).start("/healthz")
    eventually(lambda: "waiting for the clock" in idle.get("/readyz")[1])
    idle.stop()
    behind = wire.unix_ms(last) / 1000 - time.time() - 1
    assert make(config, clock=behind).start("/healthz").take() > last


@sanitized
def test_a_start_with_etcd_down_says_why_and_serves_once_it_is_up(stack, folder, make):
    etcd = Etcd(stack, folder).start()
    daemon = make(etcd.store(), init=False)
    daemon.cluster()
    etcd.kill()
    daemon.start("/healthz")
    assert daemon.peer().ask().status == "no_lease"
    assert etcd.urls[0] in daemon.get("/readyz")[1]
    etcd.start()
    assert daemon.wait().take() > 0


@pytest.mark.parametrize("sizes", [[16] * 20, [16, 4, 1, 8] * 2], ids=["identical", "mixed"])
def test_hosts_that_start_at_once_get_disjoint_ranges(etcd, make, sizes):
    daemons = [make(etcd.store("10s") + f"[streams.default]\nworkers_per_core = {size}").launch()
               for size in sizes]
    firsts = [wire.worker(daemon.wait().take()) // size * size
              for daemon, size in zip(daemons, sizes)]
    workers = {first + i for first, size in zip(firsts, sizes) for i in range(size)}
    assert len(workers) == sum(sizes)


def test_crashes_leak_no_range_and_no_record(etcd, make, serve):
    config = etcd.store() + '[streams.default]\nworkers = "0-63"\n'
    daemons = [make(config) for _ in range(4)]
    for crash in range(50):
        daemons[crash % 4].start("/healthz").kill()
    for daemon in daemons:
        daemon.launch()
    assert {wire.worker(daemon.wait().take()) // 16 for daemon in daemons} == {0, 1, 2, 3}
    eventually(lambda: len(etcd.tenures()) == 4)


def test_every_stream_is_renewed(etcd, serve):
    names = [f"s{number}" for number in range(150)]
    daemon = serve(etcd.store() + "".join(f"[streams.{name}]\n" for name in names))
    with Load([daemon], names[::10]) as load:
        load.outlast_leases(3)
    load.check()
    assert not load.refused
    assert [each["state"] for each in holdings(daemon)] == ["held"] * 150


@pytest.mark.parametrize("restored", [True, False], ids=["restored", "wiped"])
def test_a_rollback_stops_every_host_until_recovery(etcd, serve, make, folder, restored):
    first = serve(etcd.store())
    etcd.ctl("snapshot", "save", folder / "backup")
    second = serve(etcd.store())
    with Load([first, second]) as load:
        load.wait_until_served()
        first.wait_for_renewals(1)  # which the backup lacks
        etcd.replace_data(folder / "backup" if restored else None)
        eventually(lambda: all("SnowgunStoreRolledBack" in each.alerts()
                               for each in (first, second)))
        newcomer = make(etcd.store(), init=False).start("/healthz")
        assert "Dry run" in first.operate("store", "recover", "--dry-run").stdout
        assert {each.peer().ask().status for each in (first, second, newcomer)} == {"no_lease"}
        highest = max(replies[-1].value for replies in load.granted.values())
        first.operate("store", "recover")
        first.operate("store", "accounted")
        assert all(each.wait().take() > highest for each in (first, second, newcomer))
    load.check()


def test_recovery_clears_a_clock_that_was_as_far_ahead_as_goes_unnoticed(etcd, serve, make):
    ahead = serve(etcd.store() + ONE_RANGE, clock=4)
    ceiling = ahead.status()["streams"][0]["cores"][0]["ceiling"]
    ahead.kill()
    etcd.replace_data()
    assert "--force" in ahead.operate("store", "recover", env=ahead.env | {"FAKETIME": "+1y"},
                                      status=2).stderr
    ahead.recover()
    assert serve(etcd.store() + ONE_RANGE).status()["streams"][0]["cores"][0]["floor"] > ceiling


def test_hosts_that_have_left_do_not_swell_the_ledger_and_can_return(etcd, serve):
    gone = [serve(etcd.store() + ONE_RANGE)]
    for _ in range(3):
        gone[-1].stop()
        gone.append(serve(etcd.store() + ONE_RANGE))
    eventually(lambda: len(etcd.tenures()) == 1)
    gone[-1].stop()
    assert gone[0].start().take() > 0


def test_a_floor_far_ahead_raises_an_alert(serve):
    daemon = serve()
    daemon.operate("advance", "--stream", "default", "--to", daemon.take() + (600_000 << 22))
    eventually(lambda: "SnowgunRangeAhead" in daemon.alerts())


def test_a_host_that_goes_a_year_ahead_does_not_block_the_others(etcd, serve):
    ahead = serve(etcd.store(), clock=0)
    ahead.set_clock(365 * 86400)
    ahead.answers("clock_fault")
    ahead.operate("clock", "accept")
    others = [serve(etcd.store()) for _ in range(2)]
    eventually(lambda: "SnowgunClockApart" in ahead.alerts())
    ahead.kill()
    eventually(lambda: "SnowgunRangeAhead" in others[0].alerts())
    for daemon in [*others, serve(etcd.store())]:
        assert abs(wire.unix_ms(daemon.take()) / 1000 - time.time()) < 2


def test_a_clock_outvoted_by_the_others_claims_nothing(etcd, serve, make):
    serve(etcd.store())
    serve(etcd.store())
    odd = make(etcd.store(), clock=3600).start("/healthz")
    odd.answers("clock_fault")
    assert "SnowgunClockApart" in odd.alerts() and len(holdings(odd)) == 2


def test_a_host_that_disagrees_about_a_stream_is_refused(etcd, serve, make):
    serve(etcd.store())
    message = make(etcd.store() + "[streams.default]\nepoch = 2020-01-01").refusal(2)
    assert "2020-01-01" in message and "2025-01-01" in message


@pytest.mark.parametrize("store", ["etcd", "file"])
def test_advance_only_raises(request, serve, store):
    daemon = serve(request.getfixturevalue("etcd").store() if store == "etcd" else "")
    target = daemon.take() + (10_000 << 22)  # each advance waits for hosts and clients
    advance = ["advance", "--stream", "default", "--to"]
    daemon.operate(*advance, target + (600_000 << 22), "--dry-run")
    daemon.operate(*advance, target)
    assert "already past" in daemon.operate(*advance, 5).stdout
    daemon.answers("busy")
    assert daemon.take() > target


@sanitized
def test_drain_and_resume(serve):
    daemon = serve()
    daemon.operate("drain")
    assert daemon.peer().ask().status == "draining" and daemon.get("/readyz")[0] == 503
    daemon.operate("resume")
    assert daemon.take() > 0
