"""What `snowgun advance` has made true by the time that it returns."""
import time

import pytest

import wire
from programs import eventually

COUNTER = '[streams.default]\nkind = "counter"\n'
TWITTER = '[streams.default]\nlayout = "twitter"\nworkers = "0-63"\n'


def advance(daemon, to, *flags, **options):
    result = daemon.operate("advance", "--stream", "default", "--to", to, *flags, **options)
    return result.stdout + result.stderr


def test_every_host_has_followed_when_it_returns(etcd, serve):
    daemons = [serve(etcd.store("12s") + COUNTER) for _ in range(2)]
    other = serve(etcd.store("1h") + "[streams.other]")
    text = advance(daemons[0], 1_000_000)
    assert all(each.take() > 1_000_000 for each in daemons) and other.take(stream="other")
    assert "cut off from every server" in text


@pytest.mark.parametrize("streams", [COUNTER, "[streams.default]\n"], ids=["counter", "ids"])
def test_a_host_that_is_cut_off_is_named(etcd, relay, serve, streams):
    near = serve('name = "near"\n' + etcd.store() + streams)
    far = serve('name = "far"\n' + etcd.store(urls=relay.urls) + streams)
    target = far.take() + 1_000_000
    relay.cut = True
    message = advance(near, target, status=1)
    assert "have not followed" in message and ": far." in message and near.take() > target
    relay.cut = False
    eventually(lambda: near.operate("advance", "--stream", "default", "--to", target,
                                    status=None).returncode == 0)
    assert far.wait().take() > target


def test_a_host_whose_lease_ended_long_ago_still_counts_until_it_is_forgotten(etcd, relay, serve):
    near = serve('name = "near"\n' + etcd.store() + COUNTER)
    far = serve('name = "far"\n' + etcd.store(urls=relay.urls, max_outage="0s") + COUNTER)
    relay.cut = True
    eventually(lambda: len(etcd.tenures()) == 1)
    assert ": far." in advance(near, 1_000_000, status=1) and far.take() < 1_000_000
    assert "no host" in advance(near, 1_000_000, "--forget", "near", status=2)
    far.kill()
    assert "Every host has followed" in advance(near, 1_000_000, "--forget", "far")


def test_a_host_that_has_stopped_is_not_waited_for(etcd, serve):
    daemon = serve(etcd.store("1h") + COUNTER)
    daemon.stop()
    assert "No host is serving it" in advance(daemon, 5000)
    assert daemon.start().take() == 5001


@pytest.mark.parametrize("number, meant", [
    (1798195690000, "2026-12-25T10:48:10.000Z"), (1798195690, "2026-12-25T10:48:10.000Z"),
    (20261225, "2026-12-25T00:00:00.000Z"), (20261225104810, "2026-12-25T10:48:10.000Z"),
    (int(time.time()) // 86400 * 86400 * 10**6, "T00:00:00.000Z"),
    (int(time.time()) // 86400 * 86400 * 10**9, "T00:00:00.000Z")],
    ids=["ms", "s", "date", "date and time", "us", "ns"])
def test_a_number_that_could_be_a_time_is_refused(make, number, meant):
    daemon = make(TWITTER)
    daemon.cluster()
    message = advance(daemon, number, status=2)
    assert "ambiguous" in message and meant in message
    assert daemon.operate("streams", "--json").stdout == ""
    assert "stamped after 20" in advance(daemon, number, "--as-id", "--dry-run")


def test_an_id_and_a_written_time_need_no_flag(serve):
    daemon = serve(TWITTER)
    assert "2018-10-10T20:19:24.211Z" in advance(daemon, 1050118621198921728, "--dry-run")
    soon = int(time.time()) + 3
    advance(daemon, time.strftime("%Y-%m-%dT%H:%M:%SZ", time.gmtime(soon)))
    assert wire.unix_ms(daemon.take()) - wire.EPOCH_MS + 1288834974657 > soon * 1000


def test_recovery_does_not_take_a_packed_date_for_1976(make):
    assert "1976" in make().operate("store", "recover", "--to", 202612251048, status=2).stderr


def test_a_date_alone_means_the_end_of_that_day(make):
    daemon = make(TWITTER)
    daemon.cluster()
    assert "after 2026-03-01T23:59:59.999" in advance(daemon, "2026-03-01", "--dry-run")


def test_a_tenant_is_the_one_that_clients_mean(serve):
    daemon = serve(COUNTER + "\nmax_tenants = 9")
    for tenant in (" 42", "3M"):
        advance(daemon, 5000, "--tenant", tenant)
        assert daemon.ids("--tenant", tenant) == ["5001"]
    assert daemon.ids("--tenant", 42) == ["1"]
