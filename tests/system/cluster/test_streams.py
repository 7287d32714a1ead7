"""Streams through their life: renamed, listed, merged and retired."""
import json

import pytest

import wire
from load import Load
from programs import eventually, snowgun
from sanitizers import sanitized

COUNTER = 'kind = "counter"\nmax_tenants = 300\n'
KINDS = pytest.mark.parametrize("keys", [COUNTER, 'workers = "0-31"\n'], ids=["counter", "ids"])


def stream(name, keys=COUNTER, aliases=()):
    return f"[streams.{name}]\n{keys}aliases = {list(aliases)}\n"


@pytest.fixture(params=["file", "etcd"])
def store(request):
    return request.getfixturevalue("etcd").store() if request.param == "etcd" else ""


def test_a_counter_that_was_wrongly_said_to_be_new_is_merged_by_an_alias(serve, store):
    daemon = serve(store + stream("invoices"))
    before = {tenant: daemon.take(5000, "invoices", tenant) + 4999 for tenant in (0, 7)}
    daemon.restart(store + stream("bills"), "/healthz").operate("streams", "create", "bills")
    eventually(lambda: daemon.wait().alerts() == {"SnowgunStreamUnnamed"})
    alert, = daemon.status()["alerts"]
    assert 'aliases = ["invoices"]' in alert["summary"]
    assert "snowgun streams retire invoices" in alert["summary"]

    daemon.configure(store + stream("bills", aliases=["invoices"]))
    assert "may be equal" in daemon.operate("reload").stdout
    eventually(lambda: not daemon.alerts())
    assert all(daemon.take(1, "bills", tenant) > last for tenant, last in before.items())
    assert [each["aliases"] for each in daemon.streams().values()] == [["invoices"]]


def test_streams_that_are_both_served_are_merged_only_by_a_restart(etcd, serve):
    steady, hasty = (serve(etcd.store("1m") + stream("invoices")) for _ in range(2))
    apart = serve(etcd.store() + stream("other"))
    last = steady.take(5000, "invoices") + 4999
    hasty.stop()
    hasty.configure(etcd.store("1m") + stream("bills"))
    hasty.operate("streams", "create", "bills")
    hasty.start()
    assert not steady.alerts() and not apart.alerts()

    hasty.configure(etcd.store("1m") + stream("bills", aliases=["invoices"]))
    assert "as separate streams" in hasty.operate("reload", status=1).stderr
    hasty.kill()
    assert hasty.start().take(1, "bills") > last and hasty.logs("now merged")


@KINDS
@sanitized
def test_a_rolling_rename_needs_no_restart_and_keeps_one_sequence(etcd, serve, keys):
    daemons = [serve(etcd.store("10s") + stream("old", keys)) for _ in range(2)]
    with Load(daemons, ["old"], count=1) as load:
        for daemon in daemons:
            daemon.configure(etcd.store("10s") + stream("new", keys, ["old"]))
            assert "renamed: 1" in daemon.operate("reload").stdout
            load.granted["by the new name", "old"].append(daemon.peer().take(stream="new"))
    assert set(load.refused) <= {"busy"}
    last = max(reply.value for reply in load.granted.pop(("by the new name", "old")))
    load.check()

    daemons[0].configure(etcd.store("10s") + stream("new", keys))
    assert '"old" is no longer served' in daemons[0].operate("reload").stdout
    assert daemons[0].peer().ask(stream="old").status == "unknown_stream"
    daemons[1].stop()
    # The store knows the name, so even a new host with no alias goes on.
    assert serve(etcd.store() + stream("new", keys)).take(stream="new") > last
    assert list(daemons[0].streams()) == ["old"] and not daemons[0].alerts()


@pytest.mark.parametrize("config, words", [
    (stream("a", aliases=["a"]), "given twice"),
    (stream("a", aliases=["b"]) + stream("b"), "given twice"),
    (stream("a", aliases=["no spaces"]), "cannot be a name"),
    (stream("a", aliases=[f"n{each}" for each in range(17)]), "at most 16")])
def test_bad_aliases_are_refused(make, config, words):
    assert words in make(config).refusal(2)


def test_an_alias_cannot_join_unlike_streams_or_become_a_stream_again(serve):
    daemon = serve(stream("a", aliases=["b"]) + stream("c", COUNTER + "step = 2\n"))
    daemon.configure(stream("a") + stream("b") + stream("c", COUNTER + "step = 2\n"))
    assert "for good" in daemon.operate("reload", status=2).stderr
    right = daemon.config.read_text()
    daemon.config.write_text(right.replace("[streams.b]\n", "[streams.b]\nstep = 5\n"))
    assert "needs a restart" in daemon.operate("reload", status=2).stderr
    daemon.config.write_text(right)
    last = daemon.take(stream="a")
    daemon.stop()
    daemon.start("/healthz").answers("no_lease", stream="b")
    assert "another name of" in daemon.get("/readyz")[1] and daemon.take(stream="a") > last
    daemon.stop()
    daemon.configure(stream("a", aliases=["c"]))
    assert "step" in daemon.refusal(2)


def test_the_listing_has_positions_and_hosts(serve, store):
    daemon = serve('name = "one"\n' + store + stream("tickets", COUNTER + "start = 5\nstep = 10\n")
                   + "[streams.ids]")
    last = {tenant: daemon.take(300, "tickets", tenant) + 2990 for tenant in (0, 2**64 - 1)}
    streams = daemon.streams()
    assert int(streams["tickets"]["next"]) > last[0] and streams["tickets"]["next"].endswith("5")
    assert streams["tickets"]["tenants"] == 1 and "ceiling" in streams["ids"]
    assert [each["hosts"] for each in streams.values()] == [["one"], ["one"]]
    lines = daemon.operate("streams", "--tenants", "tickets", "--json").stdout.splitlines()
    tenants = {int(each["tenant"]): int(each["next"]) for each in map(json.loads, lines)}
    assert tenants.keys() == last.keys() and all(tenants[each] > last[each] for each in last)
    daemon.stop()
    table = [line.split() for line in daemon.operate("streams").stdout.splitlines()]
    assert [(row[0], row[2], row[-1]) for row in table[1:]] == [("ids", "snowflake", "-"),
                                                                ("tickets", "counter", "-")]


def test_retiring_frees_the_counters_and_the_name_goes_on_above_them_all(etcd, serve):
    config = etcd.store() + "[streams.default]\n"
    daemon = serve(config + stream("tickets"))
    for tenant in range(1, 251):
        daemon.take(1, "tickets", tenant)
    highest = daemon.take(50_000, "tickets", 9) + 49_999
    assert "is served by" in daemon.operate("streams", "retire", "tickets", status=1).stderr
    daemon.restart(config)
    eventually(lambda: daemon.alerts() == {"SnowgunStreamUnnamed"})
    assert "Dry run" in daemon.operate("streams", "retire", "tickets", "--dry-run").stdout
    assert len(etcd.records("snowgun/counters/")) == 251

    assert "is retired" in snowgun("streams", "--config", daemon.config, "retire", "tickets").stdout
    eventually(lambda: not daemon.alerts())
    assert not etcd.records("snowgun/counters/")
    assert daemon.streams()["tickets"]["state"] == "retired"
    assert "no stream" in daemon.operate("streams", "retire", "ticket", status=1).stderr
    daemon.configure(config + stream("tickets"))
    daemon.operate("reload")
    assert all(daemon.wait().take(1, "tickets", tenant) > highest for tenant in (0, 9, 999))


def test_a_retired_stream_of_ids_keeps_its_ceiling(serve, make, store):
    daemon = serve(store + "[streams.a]\n[streams.b]", clock=2)
    last = daemon.take(stream="b")
    daemon.restart(store + "[streams.a]").operate("streams", "retire", "b")
    assert "\nb " not in daemon.operate("leases").stdout
    daemon.stop()
    (daemon.state / "host").unlink()
    daemon.set_clock(0)
    daemon.configure(store + "[streams.b]")
    daemon.operate("streams", "create", "b")  # it could be `a`, renamed
    assert wire.unix_ms(daemon.start().take(stream="b")) > wire.unix_ms(last)


def test_a_ceiling_far_ahead_is_not_spread_over_a_stream_unasked(serve):
    daemon = serve("[streams.a]", clock=86400)
    daemon.take(stream="a")
    daemon.stop()
    assert "--force" in daemon.operate("streams", "retire", "a", status=1).stderr
    assert daemon.streams()["a"]["state"] == "active"
