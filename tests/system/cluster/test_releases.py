"""What earlier releases' real daemons have stored or meet, and records of a later release."""
import json

import pytest

from load import Load
from programs import eventually

STREAMS = '[streams.default]\n[streams.tickets]\nkind = "counter"\nmax_tenants = 9\n'
NAMES = ["default", "tickets"]


def renews(daemon):
    renewals = daemon.status()["store"]["renewals"]
    eventually(lambda: daemon.status()["store"]["renewals"] > renewals + 1)
    return daemon


def is_fenced_out(daemon):
    """It has said why, and gives no more Snowflake ids and no new block of a counter."""
    eventually(lambda: daemon.peer().ask().status == "no_lease")
    daemon.answers("no_lease", stream="tickets", count=60000)
    return "upgrade Snowgun" in str(daemon.status())


def test_a_host_of_the_first_release_stops_once_a_new_one_has_joined(etcd, released, serve):
    old = released(etcd.store() + STREAMS).start()
    last = old.take(), old.take(5000, "tickets") + 4999
    new = serve(etcd.store() + STREAMS)
    with Load([old, new], NAMES, count=1) as load:
        assert is_fenced_out(old)
    load.check()
    old.stop()
    old.program = None
    assert old.start().take() > last[0] and old.take(1, "tickets") > last[1]
    assert not renews(old).alerts() and not new.alerts()


def test_an_advance_names_it_for_as_long_as_it_may_hold_values(etcd, released, serve):
    old = released('name = "old"\n' + etcd.store() + STREAMS).start()
    old.take(1, "tickets")
    new = serve(etcd.store() + STREAMS)
    eventually(lambda: sum(each.get("open", False) for each in
                           etcd.records("snowgun/ledger/tenures/").values()) == 1)
    advance = ["advance", "--stream", "tickets", "--to", 41000]
    assert ": old. " in new.operate(*advance, status=1).stderr
    old.kill()
    assert "Every host has followed" in new.operate(*advance, "--forget", "old").stdout


def test_so_it_does_once_a_retirement_has_closed_its_tenure(etcd, released, make):
    old = released('name = "old"\n' + etcd.store() + STREAMS).start()
    old.take(1, "tickets")
    operator = make(etcd.store() + STREAMS + "[streams.other]", init=False)
    operator.operate("streams", "create", "other")
    eventually(lambda: not etcd.records("snowgun/ledger/live/"))
    operator.configure(etcd.store() + STREAMS.replace("[streams.default]", ""))
    operator.operate("streams", "retire", "default")
    assert ": old. " in operator.operate("advance", "--stream", "tickets", "--to", 41000,
                                         status=1).stderr


def test_it_stops_too_once_a_command_has_changed_the_store(etcd, released, make):
    old = released(etcd.store() + STREAMS).start()
    old.take(1, "tickets")
    operator = make(etcd.store() + STREAMS, init=False)
    operator.operate("streams")
    operator.operate("advance", "--stream", "tickets", "--to", 10**6, "--dry-run")
    assert not renews(old).alerts()
    operator.operate("advance", "--stream", "tickets", "--to", 10**6, status=None)
    assert is_fenced_out(old)


@pytest.mark.parametrize("store", ["file", "etcd"])
def test_it_cannot_begin_a_renamed_stream_again(etcd, released, store):
    place = etcd.store() if store == "etcd" else ""
    daemon = released(place + STREAMS).start()
    daemon.take(1, "tickets")
    first_release, daemon.program = daemon.program, None
    daemon.restart(place + STREAMS.replace("tickets]", 'bills]\naliases = ["tickets"]')).stop()
    daemon.program = first_release
    daemon.configure(place + STREAMS.replace("tickets]", "bills]"))
    assert "upgrade Snowgun" in daemon.refusal(1)


def test_the_last_release_still_holds_a_new_store_back_for_its_move(etcd, previous, make):
    old = previous(STREAMS).start()
    old.take(1, "tickets")
    new = make(etcd.store() + STREAMS, init=False)
    new.operate("store", "init")
    old.restart(etcd.store() + STREAMS, "/healthz")
    eventually(lambda: "arriving" in etcd.records("snowgun/cluster")["snowgun/cluster"], 5)
    assert renews(new.start("/healthz")).peer().ask(stream="tickets").status == "no_lease"


def test_the_last_release_serves_through_renames_advances_and_retirements(etcd, previous, serve):
    old = previous(etcd.store() + STREAMS).start()
    new = serve(etcd.store() + STREAMS + '[streams.gone]\nkind = "counter"')
    gone = new.take(5000, "gone") + 4999
    renamed = etcd.store() + STREAMS.replace("tickets]", 'bills]\naliases = ["tickets"]')
    with Load([old, new], NAMES, count=1) as load:
        new.restart(renamed).operate("advance", "--stream", "bills", "--to", 10**6)
        assert old.take(stream="tickets") > 1_000_000
        new.operate("streams", "retire", "gone")
        assert not renews(old).alerts() and old.take(1, "tickets", 5) != new.take(1, "bills", 5)
    load.check()
    old.restart(etcd.store() + STREAMS.replace("tickets]", "bills]")
                + '[streams.gone]\nkind = "counter"')
    assert old.take(stream="bills") > 1_000_000 and old.take(stream="gone") > gone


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
    daemon.recover("--margin", 1)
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
