"""A new stream waits while it could be a dropped one under another name."""
import pytest

from programs import eventually

KINDS = pytest.mark.parametrize("kind", ["counter", "snowflake"])
ADVANCE = ("advance", "--stream", "bills", "--tenant", 42, "--to", 170)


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


def test_neither_an_advance_nor_a_misspelt_alias_ends_the_wait(serve, make, store):
    daemon = serve(store + streams("invoices"))
    renamed = store + streams("bills") + "max_tenants = 9\n"
    last = daemon.take(stream="invoices")
    daemon.restart(renamed, "/healthz")
    for place in [daemon, make(renamed)] if store else [daemon]:
        place.operate(*ADVANCE)
        assert waits(daemon, "bills", "invoices")
    daemon.configure(renamed + 'aliases = ["invoice"]')
    daemon.operate("reload")
    assert waits(daemon, "bills", "invoices")
    daemon.stop()
    assert waits(daemon.start("/healthz"), "bills", "invoices")
    daemon.configure(renamed + 'aliases = ["invoice", "invoices"]')
    daemon.operate("reload")
    assert daemon.wait().take(stream="bills") > last and daemon.take(1, "bills", 42) > 170


@pytest.mark.parametrize("is_rename", [True, False])
def test_nor_does_an_advance_from_elsewhere_in_a_rolling_rename(etcd, serve, make, is_rename):
    config = etcd.store() + streams("invoices") + "max_tenants = 9"
    steady, hasty = serve(config), serve(config)
    last = steady.take(stream="invoices")
    renamed = etcd.store() + streams("bills") + "max_tenants = 9\n"
    hasty.restart(renamed, "/healthz")
    assert waits(hasty, "bills", "invoices")
    assert "No host is serving it" in make(renamed).operate(*ADVANCE).stdout
    assert waits(hasty, "bills", "invoices")
    if is_rename:
        hasty.configure(renamed + 'aliases = ["invoices"]')
        hasty.operate("reload")
    else:
        assert "goes on from where it was" in hasty.operate("streams", "create", "bills").stdout
    assert hasty.wait().take(1, "bills", 42) == 171
    assert (hasty.take(stream="bills") > last) == is_rename


def test_a_stream_that_began_with_an_advance_is_like_any_other_once_served(etcd, serve, make):
    other = serve(etcd.store() + streams("orders"))
    other.stop()
    first = make(etcd.store() + streams("tickets"))
    first.operate("advance", "--stream", "tickets", "--to", 41000)
    assert first.start().take(stream="tickets") == 41001
    other.configure(etcd.store() + streams("tickets"))
    assert other.start().take(stream="tickets") > 41001


@KINDS
@pytest.mark.parametrize("retired", [True, False], ids=["retired", "only_dropped"])
@pytest.mark.parametrize("is_rename", [True, False], ids=["rename", "no_rename"])
def test_a_name_that_was_once_a_stream_waits_like_a_new_one(serve, store, kind, retired, is_rename):
    daemon = serve(store + streams("invoices", "bills", kind=kind))
    earlier = daemon.take(stream="bills")
    daemon.restart(store + streams("invoices", kind=kind))
    if retired:
        daemon.operate("streams", "retire", "bills")
    last = daemon.take(500, "invoices") + 499
    renamed = store + streams("bills", kind=kind)
    for _ in range(2):
        assert waits(daemon.restart(renamed, "/healthz"), "bills", "invoices")
    if is_rename:
        daemon.configure(renamed + 'aliases = ["invoices"]')
        daemon.operate("reload")
    else:
        daemon.operate("streams", "create", "bills")
    assert daemon.wait().take(stream="bills") > (last if is_rename else earlier)


def test_so_does_one_that_only_another_host_has_served(etcd, serve):
    other, daemon = (serve(etcd.store() + streams(name)) for name in ("bills", "invoices"))
    other.stop()
    assert waits(daemon.restart(etcd.store() + streams("bills"), "/healthz"), "bills", "invoices")


def test_the_word_that_created_a_stream_does_not_cover_its_return(serve, store):
    daemon = serve(store + streams("invoices"))
    daemon.restart(store + streams("bills"), "/healthz").operate("streams", "create", "bills")
    assert daemon.wait().take(stream="bills") == 1
    daemon.restart(store + streams("invoices", "bills")).restart(store + streams("invoices"))
    assert waits(daemon.restart(store + streams("bills"), "/healthz"), "bills", "invoices")


def test_nor_does_it_outlast_a_retirement(serve):
    daemon = serve(streams("invoices"))
    daemon.stop()
    daemon.configure(streams("invoices", "bills"))
    daemon.operate("streams", "create", "bills")
    daemon.operate("streams", "retire", "bills")
    daemon.configure(streams("bills"))
    assert waits(daemon.start("/healthz"), "bills", "invoices")


@pytest.mark.parametrize("retired", [True, False])
def test_a_stream_that_left_while_another_waited_has_left_all_the_same(serve, retired):
    daemon = serve(streams("invoices", "bills", "spare"))
    daemon.restart(streams("invoices", "jobs"), "/healthz")
    eventually(lambda: daemon.peer().ask(stream="invoices").status == "ok")
    if retired:
        daemon.operate("streams", "retire", "bills")
    eventually(lambda: f"dropped: {'spare' if retired else 'bills'}" in daemon.get("/readyz")[1])
    daemon.restart(streams("bills"), "/healthz")
    eventually(lambda: "dropped: invoices" in daemon.get("/readyz")[1])
    assert daemon.peer().ask(stream="bills").status == "no_lease"


def test_putting_a_stream_back_needs_no_word_if_none_has_left_since(serve, store):
    daemon = serve(store + streams("old", "a", "kept"))
    for names in (["a", "kept"], ["kept"], ["a", "kept"]):
        daemon.restart(store + streams(*names))
    assert daemon.take(stream="a")
    daemon.restart(store + streams("b", "kept"), "/healthz")
    eventually(lambda: "dropped: a, old" in daemon.get("/readyz")[1])
    assert daemon.restart(store + streams("a", "kept")).take(stream="a")


def test_one_word_is_enough_for_every_host(etcd, serve):
    hosts = [serve(etcd.store() + streams("invoices")) for _ in range(3)]
    for host in hosts[:2]:
        assert waits(host.restart(etcd.store() + streams("jobs"), "/healthz"), "jobs", "invoices")
    hosts[0].operate("streams", "create", "jobs")
    assert all(host.wait().take(stream="jobs") for host in hosts[:2])
    assert hosts[2].restart(etcd.store() + streams("jobs")).take(stream="jobs")
    assert "already" in hosts[2].operate("streams", "create", "jobs").stdout


def test_every_stream_that_it_could_be_is_named(serve):
    daemon = serve(streams("invoices", "tickets")).restart(streams("tix"), "/healthz")
    assert "dropped: invoices, tickets" in daemon.get("/readyz")[1]


@pytest.mark.parametrize("advanced", [False, True])
def test_a_file_store_stands_in_for_a_lost_memory_of_its_streams(serve, advanced):
    daemon = serve(streams("invoices"))
    daemon.stop()
    (daemon.state / "host").unlink()
    daemon.configure(streams("bills") + "max_tenants = 9")
    if advanced:
        daemon.operate(*ADVANCE)
    assert waits(daemon.start("/healthz"), "bills", "invoices")


def test_the_wait_ends_by_itself_when_a_host_that_serves_the_dropped_stream_is_back(etcd, serve):
    other, daemon = (serve(etcd.store() + streams("a", "kept")) for _ in range(2))
    daemon.restart(etcd.store() + streams("kept"))
    other.stop()
    assert waits(daemon.restart(etcd.store() + streams("kept", "b"), "/healthz"), "b", "a")
    other.start()
    assert daemon.wait().take(stream="b") == 1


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
