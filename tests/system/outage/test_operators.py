"""Commands stay true while a host serves with no lease."""
import json

import pytest

import wire
from load import Load
from programs import eventually
from tables import table_in


def states_of(host, name):
    rows = map(json.loads, host.operate("leases", "--json").stdout.splitlines())
    return {row["state"] for row in rows if row["host"] == name}


def cut_off(host, name, seen_from):
    host.link.is_cut = True
    eventually(lambda: states_of(seen_from, name) == {"covered"})


def back_up(store, folder):
    if hasattr(store, "ctl"):
        store.ctl("snapshot", "save", folder / "backup")
    else:
        store.back_up(folder / "backup")
    return folder / "backup"


@pytest.mark.parametrize("stream", ["default", "tickets"])
def test_an_advance_names_a_host_until_it_follows_or_is_said_to_be_dead(shared, host_of, stream):
    near, far = host_of(shared, "near"), host_of(shared, "far")
    to = far.take(stream=stream) + (3_000_000 << 22)  # fifty minutes, for a Snowflake id
    advance = ["advance", "--stream", stream, *["--as-id"] * (stream == "default"), "--to"]
    cut_off(far, "far", near)
    assert "far" in near.operate(*advance, to, status=1).stderr
    far.link.is_cut = False
    eventually(lambda: states_of(near, "far") == {"held"})
    near.operate(*advance, to)
    reply = far.peer().ask(stream=stream)
    assert reply.status != "ok" or reply.value > to

    cut_off(far, "far", near)
    far.stop()
    to += 1000 << 22
    assert "only stopped is not dead" in near.operate(*advance, to, status=1).stderr
    assert "knows no host" in near.operate("forget", "near", status=2).stderr
    near.operate("forget", "far")
    near.operate(*advance, to)


def test_an_advance_names_the_run_before_a_power_cut_until_it_is_said_to_be_dead(shared, host_of):
    host = host_of(shared, "only")
    advance = ["advance", "--stream", "tickets", "--to", 5_000_000]
    host.lose_power()
    host.start().wait()
    assert "only (earlier run)" in host.operate(*advance, status=1).stderr
    assert "Not known to be dead: only (earlier run)." in host.operate("leases").stdout
    assert 'mean "only (earlier run)"' in host.operate("forget", "only", status=2).stderr
    host.operate("forget", "only (earlier run)")
    assert "Every host has followed" in host.operate(*advance).stdout
    assert host.take(stream="tickets") > 5_000_000


def test_a_stream_is_not_retired_under_a_host_that_is_cut_off(etcd, host_of):
    near, far = host_of(etcd, "near", streams=""), host_of(etcd, "far")
    cut_off(far, "far", near)
    assert "may be served by far" in near.operate("streams", "retire", "tickets", status=1).stderr
    far.lose_power()
    near.operate("forget", "far")
    near.operate("streams", "retire", "tickets")


def test_a_move_does_not_finish_while_a_host_is_cut_off(etcd, other_etcd, host_of):
    near, far = (host_of(etcd, name, streams="") for name in ("near", "far"))
    cut_off(far, "far", near)
    near.configure(other_etcd.store())
    near.restart('name = "near"\n' + other_etcd.store(cluster=near.cluster()), "/healthz")
    assert "may be serving: far" in near.operate("store", "adopt", "--last", status=1).stderr
    assert "The move is finished" not in near.operate("store", "adopt").stdout
    with Load([near.wait(), far]) as load:
        load.outlast_leases()
    load.check()


def test_a_host_moves_after_a_power_cut_and_brings_its_earlier_run(etcd, other_etcd, host_of):
    host = host_of(etcd, "only", streams="")
    host.lose_power()
    host.configure('name = "only"\n' + other_etcd.store())
    said = host.operate("store", "adopt").stdout
    assert "The move is finished" in said and "dead: only (earlier run)" in said
    host.start().answers("ok")
    host.operate("forget", "only (earlier run)")


def test_the_clusters_status_shows_which_host_lacks_cover(etcd, host_of, serve):
    first = host_of(etcd, "first", streams='[streams.default]\nworkers = "0-31"\n')
    serve(f'name = "second"\n{etcd.store()}[streams.default]\nworkers = "32-47"\n')
    shown = eventually(lambda: "too few free" in (text := first.operate("status").stdout) and text)
    assert "less cover for default on second: its pool has too few free ranges" in shown
    covers = {row["HOST"]: row["COVER"] for row in table_in(shown, "HOST")}
    assert covers["first"] == "2.0 hours" and covers["second"].endswith(" s")
    first.link.is_cut = True
    assert "give an --admin for each host" in first.operate("status", status=1).stderr


def test_whose_names_a_host_that_has_no_lease(shared, host_of):
    near, far = host_of(shared, "near"), host_of(shared, "far")
    cut_off(far, "far", near)
    assert "far" in near.operate("whose", far.take()).stdout


def test_a_recovery_spares_hosts_that_show_what_they_hold(shared, host_of, make, streams, folder):
    near = host_of(shared, "near")
    backup = back_up(shared, folder)
    far = host_of(shared, "far")  # which the backup has never heard of
    workers = wire.worker(near.take()) // 16
    with Load([near, far], ("default", "tickets"), count=1) as load:
        load.outlast_leases(2)
        far.link.is_cut = True
        shared.replace_data(backup)
        eventually(lambda: "SnowgunStoreRolledBack" in near.alerts())
        said = near.operate("store", "recover", "--margin", 10**9).stdout
        assert "until these have reported in: far" in said
        load.wait_until_served()
        assert wire.worker(near.take()) // 16 == workers
        eventually(lambda: "near" in near.operate("whose", near.take(), status=None).stdout)
        eventually(lambda: "SnowgunRecoveryUnfinished" in near.alerts())

        newcomer = make(shared.store() + streams, init=False).start("/healthz")
        assert "far" in near.operate("store", "accounted", status=1).stderr
        assert newcomer.peer().ask().status != "ok"
        assert "store accounted" in newcomer.operate("doctor", status=1).stdout
        assert "store accounted" in near.operate("streams", "retire", "links", status=1).stderr
        assert "no address" in near.operate("status", status=1).stdout
        far.link.is_cut = False
        eventually(lambda: near.operate("store", "accounted", status=None).returncode == 0)
        with Load([newcomer.wait()], ("default", "tickets"), count=1) as late:
            late.wait_until_served()
        load.wait_until_served()
    load.granted.update(late.granted)
    load.check()
    eventually(lambda: "SnowgunRecoveryUnfinished" not in near.alerts())


def test_a_recovery_by_the_last_release_is_no_recovery(etcd, host_of, folder):
    host = host_of(etcd, "a", streams="")
    backup = back_up(etcd, folder)
    host.wait_for_renewals(1)
    etcd.replace_data(backup)
    eventually(lambda: "SnowgunStoreRolledBack" in host.alerts())
    meta = "snowgun/ledger/meta"
    eventually(lambda: etcd.records(meta)[meta]["rolled_back"])
    # What its `store recover` leaves: a new generation, and the fields that it does not know.
    etcd.edit(meta, generation=etcd.records(meta)[meta]["generation"] + 1, rolled_back=False)
    eventually(lambda: etcd.records(meta)[meta]["rolled_back"])
    assert host.peer().ask().status == "no_lease"
    host.operate("store", "recover")
    host.answers("ok")


def test_a_recovery_waits_for_the_run_before_a_power_cut(shared, host_of, folder):
    host = host_of(shared, "only")
    backup = back_up(shared, folder)
    host.lose_power()
    shared.replace_data(backup)
    host.operate("store", "recover", "--margin", 10**9)
    host.start("/healthz")
    eventually(lambda: "in: only (earlier run)." in host.operate("status", status=None).stdout)
    assert "only (earlier run)" in host.operate("store", "accounted", status=1).stderr
    host.operate("forget", "only (earlier run)")
    host.operate("store", "accounted")
    assert host.wait().take(stream="tickets") > 10**9
