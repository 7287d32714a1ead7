"""A new stream waits while it could be a dropped one under another name."""
import pytest

from programs import eventually

KINDS = pytest.mark.parametrize("kind", ["counter", "snowflake"])


def streams(*names, kind="counter"):
    return "".join(f'[streams.{name}]\nkind = "{kind}"\n' for name in names)


def waits(daemon, new, old):
    eventually(lambda: daemon.get("/readyz")[0] == 200 or "dropped" in daemon.get("/readyz")[1])
    assert daemon.peer().ask(stream=new).status == "no_lease"
    eventually(lambda: "SnowgunStreamConflict" in daemon.alerts())
    return all(words in daemon.get("/readyz")[1] for words in (
        f'aliases = ["{old}"]', f"streams create {new}", f"streams retire {old}"))


@KINDS
def test_a_rename_with_no_alias_waits_for_one(serve, store, kind):
    daemon = serve(store + streams("invoices", kind=kind))
    last = daemon.take(stream="invoices")
    for _ in range(2):
        assert waits(daemon.restart(store + streams("bills", kind=kind), "/healthz"), "bills",
                     "invoices")
    daemon.configure(store + streams("bills", kind=kind) + 'aliases = ["invoices"]')
    daemon.operate("reload")
    assert daemon.wait().take(stream="bills") > last
    eventually(lambda: not daemon.alerts())


@KINDS
def test_so_does_one_that_drops_at_a_restart_and_adds_by_reload(serve, store, kind):
    daemon = serve(store + streams("kept", "invoices", kind=kind))
    daemon.restart(store + streams("kept", kind=kind))
    daemon.restart(store + streams("kept", kind=kind))
    daemon.configure(store + streams("kept", "bills", kind=kind))
    daemon.operate("reload")
    assert waits(daemon, "bills", "invoices") and daemon.take(stream="kept")


def test_so_does_the_first_host_of_a_rolling_rename(etcd, serve):
    steady, hasty = (serve(etcd.store() + streams("invoices")) for _ in range(2))
    assert waits(hasty.restart(etcd.store() + streams("bills"), "/healthz"), "bills", "invoices")
    assert steady.take(stream="invoices") and not steady.alerts()


@pytest.mark.parametrize("word", [["create", "jobs"], ["retire", "invoices"]], ids=lambda w: w[0])
def test_the_operators_word_ends_the_wait(serve, store, word):
    daemon = serve(store + streams("invoices"))
    daemon.restart(store + streams("jobs"), "/healthz").operate("streams", *word, "--dry-run")
    assert waits(daemon, "jobs", "invoices")
    daemon.operate("streams", *word)
    assert daemon.wait().take(stream="jobs") == 1
    assert daemon.restart(store + streams("jobs")).take(stream="jobs") == 2


def test_adding_a_stream_or_dropping_one_of_another_kind_needs_no_word(serve, store):
    daemon = serve(store + streams("ids", kind="snowflake") + streams("a"))
    assert daemon.restart(store + streams("a", "b")).take(stream="b") == 1
    daemon.configure(store + streams("a", "b", "c"))
    daemon.operate("reload")
    assert daemon.wait().take(stream="c") == 1


def test_hosts_may_serve_different_streams(etcd, serve):
    store = etcd.store()
    other, daemon = serve(store + streams("a", "b")), serve(store + streams("a", "kept"))
    assert daemon.restart(store + streams("kept", "b")).take(stream="b")
    daemon.configure(store + streams("kept", "b", "c"))
    daemon.operate("reload")
    assert daemon.wait().take(stream="c") == 1
    assert daemon.restart(store + streams("kept", "b", "c", "d")).take(stream="d") == 1
    assert "Conflict" not in daemon.log()
    other.stop()
    assert serve(store + streams("e")).take(stream="e") == 1
