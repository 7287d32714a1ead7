"""Clocks and epochs that would put false times in ids, for good."""
import time

import pytest

import wire
from programs import eventually

PACKED = "[streams.default]\nepoch = 202503011200\n"


@pytest.mark.parametrize("others", [0, 1])
def test_a_host_a_year_ahead_of_its_store_claims_nothing(shared, serve, make, others):
    right = [serve(shared.store()) for _ in range(others)]
    ahead = make(shared.store(), clock=365 * 86400).start("/healthz")
    ahead.answers("clock_fault")
    assert "correct the clock" in ahead.get("/readyz")[1]
    assert ahead.alerts() == {"SnowgunClockApart"}
    ahead.kill()
    assert ahead.start("/healthz").peer().ask().status != "ok"
    assert ahead.operate("leases", "--json").stdout.count("\n") == others
    for daemon in [*right, serve(shared.store())]:
        assert abs(wire.unix_ms(daemon.take()) / 1000 - time.time()) < 2 and not daemon.alerts()


@pytest.mark.parametrize("name", ["", 'name = "same"\n'])
def test_two_hosts_that_agree_outvote_the_stores_clock(etcd, make, name):
    hosts = [make(name + etcd.store(), clock=86400).launch() for _ in range(2)]
    assert all(each.wait().take() for each in hosts)


@pytest.mark.parametrize("stream", [
    PACKED, "[streams.default]\nlayout = { bits = [42, 9, 12], epoch = '202503011200' }"])
def test_an_epoch_that_could_be_a_packed_date_is_refused(serve, make, store, stream):
    assert "1976-06-01" in make(store + stream).operate("store", "init", status=2).stderr
    daemon = serve(store + '[streams.tickets]\nkind = "counter"\n')
    daemon.configure(store + '[streams.tickets]\nkind = "counter"\n' + stream)
    assert "2025-03-01T12:00" in daemon.operate("reload", status=2).stderr
    daemon.stop()
    assert "2025-03-01T12:00" in daemon.refusal(2)


def test_such_an_epoch_is_refused_though_the_store_was_away_at_the_start(etcd, make):
    make(etcd.store()).cluster()
    etcd.kill()
    daemon = make(etcd.store() + PACKED, init=False).start("/healthz")
    etcd.start()
    daemon.answers("no_lease")
    assert eventually(lambda: "2025-03-01T12:00" in daemon.get("/readyz")[1])


def test_a_store_that_has_such_an_epoch_goes_on_with_it(serve, store):
    daemon = serve(store + "[streams.default]\nepoch = 1976-06-01T18:50:11.200Z")
    last = daemon.take()
    assert daemon.restart(store + PACKED).take() > last
