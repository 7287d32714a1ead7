"""Today's daemon beside the first release's real one, and beside records of a later release."""
import json

import pytest

from application import Application
from load import Load
from programs import eventually

STREAMS = '[streams.default]\n[streams.tickets]\nkind = "counter"\nmax_tenants = 9\n'
NAMES = ["default", "tickets"]


def renews(daemon):
    renewals = daemon.status()["store"]["renewals"]
    eventually(lambda: daemon.status()["store"]["renewals"] > renewals + 1)
    return daemon


def upgrade(daemon):
    daemon.stop()
    daemon.program = None
    return daemon.start()


def test_a_rolling_upgrade_and_a_step_back_fail_no_call(stack, etcd, released):
    daemons = [released(etcd.store("10s") + STREAMS).start() for _ in range(3)]
    first_release = daemons[0].program
    clients = [Application(stack, daemons), Application(stack, daemons, "--stream", "tickets")]
    with Load(daemons, NAMES, count=1) as load:
        for daemon in daemons[:2]:
            upgrade(daemon)
        cluster = daemons[0].cluster()
        assert not renews(daemons[2]).alerts() and daemons[2].get("/readyz")[0] == 200
        daemons[0].stop()
        daemons[0].program = first_release
        daemons[0].start()
        for daemon in (daemons[0], daemons[2]):
            upgrade(daemon)
    load.check()
    for client in clients:
        client.finish(0.1)
    assert all(each.status()["store"]["cluster"] == cluster and not each.alerts()
               for each in daemons)


def test_the_first_release_serves_through_renames_advances_and_retirements(etcd, released, serve):
    old = released('name = "old"\n' + etcd.store() + STREAMS).start()
    new = serve(etcd.store() + STREAMS + '[streams.gone]\nkind = "counter"')
    renamed = etcd.store() + STREAMS.replace("tickets]", 'bills]\naliases = ["tickets"]')
    with Load([old, new], NAMES, count=1) as load:
        text = new.restart(renamed).operate("advance", "--stream", "bills", "--to", 10**6).stdout
        assert "Restart the clients and gateways of old" in text
        assert old.take(stream="tickets") > 1_000_000
        assert "old may serve" in new.operate("streams", "retire", "gone", status=1).stderr
        new.operate("streams", "retire", "gone", "--force")
        assert not renews(old).alerts() and old.take(1, "tickets", 5) != new.take(1, "bills", 5)
    load.check()
    assert all(each["format"] == 1 for each in etcd.records("snowgun/ledger/").values())
    # It cannot follow an alias or a retirement, so it must not begin those names afresh.
    for name in ("bills", "gone"):
        config = etcd.store() + f'[streams.{name}]\nkind = "counter"'
        assert "upgrade" in released(config).refusal(2)


def test_a_fleet_moves_only_once_every_host_is_upgraded(etcd, released, serve):
    old = released('name = "old"\n' + etcd.store() + STREAMS).start()
    new = serve(etcd.store() + STREAMS)
    new.stop()
    new.configure(etcd.store(namespace="new") + STREAMS)
    new.configure(etcd.store(namespace="new", cluster=new.cluster()) + STREAMS)
    assert "upgrade old first" in new.operate("store", "adopt", status=1).stderr
    last = old.take(5000, "tickets") + 4999
    old.stop()
    new.operate("store", "adopt")
    assert new.start().take(stream="tickets") > last
    for daemon in (old, released(etcd.store() + STREAMS)):
        eventually(daemon.start("/healthz").alerts)
        assert {daemon.peer().ask(stream=name).status for name in NAMES} == {"no_lease"}


@pytest.mark.parametrize("store", ["file", "etcd"])
def test_a_directory_of_the_first_release_is_a_stranger_elsewhere_and_can_be_adopted(
        etcd, released, store):
    daemon = released((etcd.store() if store == "etcd" else "") + STREAMS).start()
    before = daemon.take(), daemon.take(5000, "tickets", 3) + 4999
    daemon.program = None
    daemon.restart(etcd.store(namespace="new") + STREAMS, "/healthz")
    assert daemon.alerts() == {"SnowgunWrongStore"}
    daemon.operate("store", "adopt")
    assert daemon.wait().take() > before[0] and daemon.take(1, "tickets", 3) > before[1]


def test_a_host_that_changed_stores_under_the_first_release_still_needs_its_advance(etcd, released):
    daemon = released(STREAMS).start()
    last = daemon.take(5000, "tickets") + 4999
    daemon.restart(etcd.store() + STREAMS, "/healthz").answers("ok")
    daemon.program = None
    daemon.restart(etcd.store() + STREAMS, "/healthz").answers("ok")
    assert daemon.peer().ask(stream="tickets").status == "no_lease"
    daemon.stop()
    daemon.operate("advance", "--stream", "tickets", "--from-state-dir", daemon.state)
    assert daemon.start().take(stream="tickets") > last


def test_unknown_fields_outlast_every_write(etcd, serve):
    daemon = serve(etcd.store() + STREAMS)
    daemon.stop()
    keys = [f"snowgun/{each}" for each in ("cluster", "ledger/meta", "ledger/streams/default",
                                           "ledger/streams/tickets", "counters/tickets/0")]
    for key in keys:
        etcd.edit(key, later={"n": [2**64 - 1]})
    before = etcd.records()
    daemon.operate("store", "recover", "--margin", 1)
    daemon.start().operate("advance", "--stream", "tickets", "--to", 9000)
    assert daemon.take(stream="tickets") > 9000
    after = etcd.records()
    assert all(after[key]["later"] == {"n": [2**64 - 1]} for key in keys)
    assert all(after[key] != before[key] for key in keys[1:])


@pytest.mark.parametrize("key, stops", [
    ("ledger/streams/later", None), ("ledger/tenures/0123456789abcdef", None),
    ("ledger/kind-to-come", None), ("hosts/0123456789abcdef", None),
    ("ledger/streams/tickets", "tickets"), ("ledger/streams/default", "default"),
    ("counters/tickets/0", "tickets")])
def test_a_record_that_is_too_new_stops_only_what_needs_it(etcd, serve, make, key, stops):
    config = etcd.store() + STREAMS + "[streams.third]"
    running = serve(config)
    etcd.ctl("put", f"snowgun/{key}", json.dumps({"format": 2}))
    for daemon in (running, make(config).start("/healthz")):
        renews(daemon)
        for name in {*NAMES, "third"} - {stops}:
            daemon.take(3000, name)
        if stops:
            daemon.answers("no_lease", stream=stops, count=3000)
            eventually(lambda: "has format 2" in str(daemon.status()["alerts"]))
    assert etcd.records(f"snowgun/{key}") == {f"snowgun/{key}": {"format": 2}}
    assert "third" in running.streams()


def test_a_tenant_that_is_too_new_leaves_the_others_alone(etcd, serve):
    daemon = serve(etcd.store() + STREAMS)
    daemon.take(1, "tickets", 1)
    last = daemon.take(1, "tickets")
    daemon.stop()
    etcd.edit("snowgun/counters/tickets/1", format=2)
    assert daemon.start().peer().ask(1, "tickets", 1).status != "ok"
    eventually(lambda: "SnowgunStreamConflict" in daemon.alerts())
    assert daemon.take(1, "tickets", 2) == 1 and daemon.take(5000, "tickets") > last
