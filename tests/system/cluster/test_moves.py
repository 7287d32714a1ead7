"""Moving hosts from file stores to etcd, and from one etcd to another (docs/moving.md)."""
import json
import re
import shutil

import pytest

import wire
from application import Application, Gateway
from load import Load
from programs import eventually, fetch, make_key, snowgun
from sanitizers import sanitized

NAMES = ["default", "tickets"]
COUNTER = '[streams.tickets]\nkind = "counter"\n'
STREAMS = "[streams.default]\n" + COUNTER
SHARED = STREAMS + "start = 1\nstep = 3\n"


def share(number):
    return (f'[streams.default]\nworkers = "{number * 64}-{number * 64 + 63}"\n'
            f"{COUNTER}start = {number + 1}\nstep = 3\n")


def adopt(daemon, *flags, **options):
    result = daemon.operate("store", "adopt", *flags, **options)
    return result.stdout + result.stderr


def pinned(daemon, etcd, streams, lease="2s"):
    """The file for the new store, after `store init` on a host of the old one."""
    before = daemon.config.read_text()
    daemon.configure(etcd.store(lease) + streams)
    cluster = daemon.cluster()
    daemon.config.write_text(before)
    return etcd.store(lease, cluster=cluster) + streams


def move(daemon, config, *flags):
    """The manual's steps for one host."""
    daemon.configure(config)
    assert "Dry run" in adopt(daemon, "--dry-run", *flags)
    daemon.operate("drain", "--wait")
    daemon.restart(config, "/healthz")
    text = adopt(daemon, *flags)
    daemon.wait()
    return text


def clients_of(stack, daemons):
    return [Application(stack, daemons), Application(stack, daemons[::-1], "--no-prefetch"),
            Application(stack, daemons, "--stream", "tickets"),
            Application(stack, daemons[::-1], "--stream", "tickets")]


def finish(clients):
    for each in clients:
        each.finish(0.1)
    assert not clients[0].ids & clients[1].ids and not clients[2].ids & clients[3].ids


def values(load, stream):
    return [reply.value + reply.step * k for (_, name), replies in load.granted.items()
            if name == stream for reply in replies for k in range(reply.count)]


def test_a_fleet_moves_from_file_stores_to_etcd_with_no_failed_call(stack, build, etcd, serve):
    daemons = [serve(share(number)) for number in range(3)]
    clients, gateway = clients_of(stack, daemons), Gateway(stack, build, daemons)
    given = [gateway.redis.incr("tickets")]
    config = pinned(daemons[0], etcd, SHARED, "10s")
    for daemon in daemons:
        assert ("is finished" in move(daemon, config, *["--last"] * (daemon is daemons[-1]))) == \
            (daemon is daemons[-1])
        given += [gateway.redis.incr("tickets") for _ in range(50)]
    finish(clients)
    assert len(set(given)) == len(given) and "set aside" not in gateway.log()
    assert not {str(each).encode() for each in given} & (clients[2].ids | clients[3].ids)
    assert "elsewhere" not in daemons[0].operate("leases").stdout


def test_a_fleet_moves_to_another_etcd_with_no_failed_call(stack, etcd, other_etcd, serve):
    daemons = [serve(etcd.store("10s") + STREAMS) for _ in range(3)]
    clients = clients_of(stack, daemons)
    config = pinned(daemons[0], other_etcd, STREAMS, "10s")
    texts = [move(daemon, config) for daemon in daemons]
    assert ["Still to move" in each for each in texts] == [True, True, False]
    etcd.kill()
    finish(clients)
    eventually(lambda: not any(each.alerts() or each.status()["store"]["moving"]
                               for each in daemons))


@pytest.mark.parametrize("source", ["file", "etcd"])
def test_a_lone_host_moves_in_the_manuals_three_steps(etcd, other_etcd, serve, source):
    daemon = serve((etcd.store() if source == "etcd" else "") + STREAMS)
    before = {name: daemon.take(100, name) + 99 for name in NAMES}
    daemon.restart(other_etcd.store() + STREAMS, "/healthz")
    text = adopt(daemon, "--last")
    cluster = daemon.cluster()
    assert cluster in text and text.rstrip().endswith("The move is finished.")
    daemon.restart(other_etcd.store(cluster=cluster) + STREAMS)
    assert all(daemon.take(stream=name) > before[name] for name in NAMES)


@sanitized
def test_hosts_that_leave_file_stores_and_drop_workers_repeat_nothing(etcd, serve, make):
    daemons = [serve(share(number)) for number in range(3)]
    fresh = make()
    with Load([*daemons, fresh], NAMES, count=5) as load:
        eventually(lambda: all(load.grants(each, "tickets") for each in daemons))
        config = pinned(daemons[1], etcd, SHARED)
        fresh.configure(config)
        fresh.start("/healthz")
        assert "snowgun store adopt" in fresh.get("/readyz")[1]

        daemons[1].restart(config, "/healthz")
        assert "keep start = 2, step = 3" in adopt(daemons[1], status=1)
        assert not load.grants(fresh) and not load.grants(fresh, "tickets")
        assert "--last" in adopt(daemons[0].restart(config, "/healthz"))
        adopt(daemons[1])
        for daemon in (fresh, *daemons[:2]):
            assert wire.worker(daemon.wait().take()) < 128
        assert "not finished" in fresh.operate("advance", "--stream", "tickets", "--to", 9,
                                               status=1).stderr
        eventually(lambda: load.grants(fresh, "tickets") > 50)
    for name in NAMES:
        assert len(set(values(load, name))) == len(values(load, name))


@pytest.mark.parametrize("imported", [False, True])
def test_a_fresh_host_waits_for_one_that_has_left_its_file_store(etcd, serve, make, imported):
    first, second = serve(share(0)), serve(share(1))
    if imported:
        first.stop()
        first.configure(etcd.store() + share(0))
        first.cluster()
        first.operate("advance", "--stream", "tickets", "--from-state-dir", first.state)
        first.configure(share(0))
        first.start()
    last = first.take(5000, "tickets") + 4999 * 3
    first.restart(etcd.store() + share(0), "/healthz")
    fresh = make(etcd.store() + SHARED, init=False).start("/healthz")
    assert {fresh.peer().ask(stream=name).status for name in NAMES} == {"no_lease"}
    assert "is finished" not in adopt(first)
    assert fresh.wait().take(stream="tickets") > last
    assert wire.worker(fresh.take()) < 64 <= wire.worker(second.take())


def test_a_file_store_that_has_lost_a_counter_cannot_bring_another_hosts_share(etcd, serve):
    daemon = serve(share(1))
    daemon.stop()
    shutil.rmtree(daemon.state)
    daemon.operate("store", "recover", "--margin", 100_000)
    daemon.configure('[streams.default]\nworkers = "64-127"')
    daemon.start().stop()
    daemon.configure(etcd.store() + SHARED)
    assert "has lost stream" in daemon.operate("store", "adopt", status=1).stderr
    assert "is finished" in adopt(daemon, "--last")


def test_a_store_that_waits_in_vain_can_be_told_so(etcd, serve, make):
    fresh = make(etcd.store() + STREAMS)
    fresh.cluster()
    serve(STREAMS).restart(etcd.store() + STREAMS, "/healthz")
    fresh.start("/healthz")
    assert "--last --force" in fresh.get("/readyz")[1]
    adopt(fresh, "--last", "--force")
    assert fresh.wait().take(stream="tickets") == 1


def test_counters_in_separate_stretches_keep_their_ends_and_their_places(etcd, serve):
    def stretch(start, most=None):
        return f"{COUNTER}start = {start}\n" + (f"max = {most}\n" if most else "")
    low, middle, high = (serve(stretch(start, start + 1999)) for start in (1, 2001, 4001))
    last = high.take(500, "tickets") + 499
    adopt(middle.restart(etcd.store() + stretch(2001, 4000), "/healthz"))
    assert "keep max = 4000" in adopt(low.restart(etcd.store() + stretch(2001), "/healthz"),
                                      status=1)
    adopt(low.restart(etcd.store() + stretch(2001, 4000), "/healthz"))
    low.wait().configure(etcd.store() + stretch(2001, 5000))
    assert "keep max = 4000" in low.operate("reload", status=2).stderr
    assert low.peer().ask(stream="tickets", operation=3, argument=2).value == 4000
    assert "keep max = 4000" in low.restart(etcd.store() + stretch(2001), "/healthz") \
        .get("/readyz")[1]
    high.restart(etcd.store() + stretch(2001, 4000), "/healthz")
    assert "nothing left" in adopt(high, "--last", status=1)
    middle.stop()
    adopt(high.restart(etcd.store() + stretch(2001), "/healthz"), "--last")
    assert all(each.wait().take(stream="tickets") > last for each in (low, high))


def test_an_import_counts_only_for_what_it_saw(etcd, serve):
    daemon = serve(COUNTER)
    daemon.stop()
    daemon.configure(etcd.store() + COUNTER)
    daemon.cluster()
    daemon.operate("advance", "--stream", "tickets", "--from-state-dir", daemon.state)
    daemon.configure(COUNTER)
    last = daemon.start().take(500, "tickets") + 499
    daemon.restart(etcd.store() + COUNTER, "/healthz").answers("no_lease", stream="tickets")
    adopt(daemon)
    assert daemon.wait().take(stream="tickets") > last


@pytest.mark.parametrize("running", [False, True])
def test_one_host_can_move_back_and_forth_with_all_that_it_has(etcd, serve, folder, running):
    make_key(folder / "links.key")
    streams = (STREAMS + 'max_tenants = 5\n[streams.links]\nkind = "code"\n'
               'key_file = "../links.key"\n')
    daemon = serve(streams, clock=1)
    taken, codes = [], []
    stores = [etcd.store(), "", etcd.store(namespace="b"), etcd.store("3s", namespace="c")]
    for number, store in enumerate(stores):
        taken.append([daemon.take(), *(daemon.take(2000, "tickets", each) for each in (0, 7))])
        codes += daemon.ids("--stream", "links", "-n", 20)
        daemon.kill() if number % 2 else daemon.stop()
        daemon.configure(store + streams)
        daemon.set_clock(0.5 - number / 2)
        if running:
            daemon.start("/healthz")
        assert "is finished" in adopt(daemon)
        daemon.wait() if running else daemon.start()
    for earlier, later in zip(taken, taken[1:]):
        assert all(after >= before + 2000 for before, after in zip(earlier, later))
    assert len(set(codes)) == len(codes)


def test_a_counter_may_change_its_step_once_no_other_host_is_left(etcd, serve):
    daemon = serve(share(1))
    last = daemon.take(1000, "tickets") + 999 * 3
    daemon.restart(etcd.store() + STREAMS, "/healthz")
    assert "--last" in adopt(daemon, status=1) and not etcd.records("snowgun/ledger/")
    adopt(daemon, "--last")
    assert daemon.wait().take(stream="tickets") > last


def test_steps_out_of_order_are_refused_and_change_nothing(etcd, other_etcd, serve, make):
    old = etcd.store("10s") + STREAMS
    first, second = serve(old), serve(old)
    new = other_etcd.store("1m", namespace="new")

    def refused(daemon, config, *flags, status=1):
        daemon.configure(config)
        before = [each.records("snowgun/cluster") for each in (etcd, other_etcd)], \
            other_etcd.records("new/ledger/streams/")
        message = adopt(daemon, *flags, status=status)
        assert before == ([each.records("snowgun/cluster") for each in (etcd, other_etcd)],
                          other_etcd.records("new/ledger/streams/"))
        return message

    assert "stop it, or restart it" in refused(first, new + STREAMS)
    first.stop()
    assert "snowgun store init" in refused(first, new + STREAMS)
    first.configure(new + STREAMS)
    new += f'cluster = "{first.cluster()}"\n'
    assert "not the last" in refused(first, new + STREAMS, "--last")
    assert "not in the old store" in refused(first, new + STREAMS + "[streams.more]")
    assert "epoch" in refused(first, new + "[streams.default]\nepoch = 2024-01-01", status=2)
    assert "free range" in refused(first, new + "[streams.default]\nworkers_per_core = 1024")

    first.configure(new + STREAMS)
    adopt(first)
    first.start()
    assert "not finished" in refused(first, new + STREAMS, "--last")
    assert "finish that first" in first.operate("streams", "retire", "tickets", status=1).stderr
    second.stop()
    assert "can move only there" in refused(second, other_etcd.store(namespace="c") + STREAMS)
    first.stop()
    assert "finish that move first" in refused(first, old)

    second.configure(new + STREAMS)
    assert "is finished" in adopt(second)
    assert "handed over" in make(old).start("/healthz").get("/readyz")[1]


def test_a_move_takes_fewer_calls_than_it_has_streams(etcd, serve):
    def calls():
        metrics = fetch(etcd.urls[0] + "/metrics")[1]
        return int(re.search(r'grpc_server_started_total{grpc_method="Txn".* (\d+)', metrics)[1])
    streams = "".join(f'[streams.ids{each}]\n[streams.count{each}]\nkind = "counter"\n'
                      for each in range(100))
    daemon = serve(etcd.store("30s") + streams)
    last = {f"count{each}": daemon.take(stream=f"count{each}") for each in range(100)}
    daemon.stop()
    daemon.configure(etcd.store("30s", namespace="new") + streams)
    before = calls()
    assert ": 200." in adopt(daemon) and calls() - before < 150
    daemon.start()
    assert all(daemon.take(stream=name) > value for name, value in last.items())


def test_a_host_that_has_moved_and_a_sealed_store_say_so(etcd, serve, make):
    first, second = (serve(etcd.store() + STREAMS) for _ in range(2))
    first.stop()
    first.configure(etcd.store(namespace="new") + STREAMS)
    cluster = first.cluster()
    new = etcd.store(namespace="new", cluster=cluster) + STREAMS
    first.configure(new)
    assert "Still to move" in adopt(first)
    assert "has moved already. Other hosts of the old store have not" in adopt(first)
    second.stop()
    second.configure(new)
    assert "is finished" in adopt(second) and "nothing to move" in adopt(first)

    first.configure(etcd.store() + STREAMS)
    before = etcd.records("snowgun/")
    for host in (first, make(etcd.store() + STREAMS, init=False)):
        for words in (["advance", "--stream", "default", "--to", "2026-01-01"],
                      ["streams", "retire", "tickets"], ["streams", "create", "tickets"]):
            message = host.operate(*words, status=1).stderr
            assert f"has been handed over to cluster {cluster}" in message
    assert etcd.records("snowgun/") == before


def test_a_seal_is_no_rollback_and_stops_a_host_of_the_last_release(etcd, serve, previous):
    daemon = serve(etcd.store() + STREAMS)
    late = previous(etcd.store() + STREAMS).start()
    late.stop()
    adopt(daemon.restart(etcd.store(namespace="new") + STREAMS, "/healthz"))
    late.start("/healthz")
    eventually(lambda: "handed over" in late.get("/readyz")[1])
    assert {late.peer().ask(stream=name).status for name in NAMES} == {"no_lease"}
    assert not etcd.records()["snowgun/ledger/meta"]["rolled_back"]


def test_a_host_moves_back_to_a_store_whose_seal_has_a_rollback_mark(etcd, previous):
    daemon = previous(etcd.store() + STREAMS).start()
    adopt(daemon.restart(etcd.store(namespace="new") + STREAMS, "/healthz"))
    assert etcd.records()["snowgun/ledger/meta"]["rolled_back"]
    last = daemon.wait().take(stream="tickets")
    daemon.program = None
    assert "is finished" in adopt(daemon.restart(etcd.store() + STREAMS, "/healthz"))
    assert daemon.wait().take(stream="tickets") > last


def test_a_cluster_in_service_is_not_given_a_second_fleets_streams(etcd, serve):
    ours = serve(etcd.store(namespace="ours") + STREAMS)
    theirs = [serve(etcd.store(namespace="theirs") + STREAMS) for _ in range(2)]
    last = theirs[1].take(50_000, "tickets") + 49_999
    config = etcd.store(namespace="ours", cluster=ours.cluster()) + STREAMS
    assert "both stores have" in adopt(theirs[0].restart(config, "/healthz"), status=1)
    assert not ours.status()["store"]["moving"]
    theirs[1].stop()
    adopt(theirs[0])
    assert ours.take(stream="tickets") > last


def test_a_host_started_too_soon_or_too_late_still_moves(etcd, other_etcd, serve):
    early, late = (serve(etcd.store() + STREAMS) for _ in range(2))
    last = late.take(5000, "tickets") + 4999
    late.stop()
    # With the same namespace and no `store init`, the new store looks like a wiped one.
    early.restart(other_etcd.store() + STREAMS, "/healthz")
    eventually(lambda: "SnowgunStoreRolledBack" in early.alerts())
    assert "is finished" in adopt(early)
    assert early.wait().take(stream="tickets") > last
    etcd.kill()
    late.configure(other_etcd.store() + STREAMS)
    assert "handed over already" in adopt(late)
    assert late.start().take(stream="tickets") > last


def test_the_old_hosts_know_of_the_move_before_the_first_has_moved(etcd, other_etcd, serve):
    moved, staying = (serve(etcd.store("12s") + STREAMS) for _ in range(2))
    adopt(moved.restart(pinned(moved, other_etcd, STREAMS), "/healthz"))
    old, new = (each.peer().ask(operation=3).value for each in (staying, moved.wait()))
    assert staying.peer().ask(operation=3, argument=new).count == 1
    assert moved.peer().ask(operation=3, argument=old).count == 1


def test_a_move_is_finished_for_a_host_that_never_comes(etcd, other_etcd, serve, folder):
    moved, dead = (serve(etcd.store() + STREAMS) for _ in range(2))
    (folder / "old.toml").write_text(etcd.store())
    dead_name = dead.status()["name"]
    config = pinned(moved, other_etcd, STREAMS)
    adopt(moved.restart(config, "/healthz"))
    dead.lose_power()
    eventually(lambda: "may be serving" in adopt(moved, "--from-config", folder / "old.toml"))
    snowgun("forget", dead_name, "--config", folder / "old.toml", "--state-dir", dead.state)
    assert "is finished" in adopt(moved, "--from-config", folder / "old.toml")
    leases = [json.loads(line) for line in moved.operate("leases", "--json").stdout.splitlines()]
    assert {each["state"] for each in leases} == {"held", "free", "resting"}


def test_an_old_store_that_is_restored_during_a_move_stays_stopped(etcd, other_etcd, serve, folder):
    moved, staying = (serve(etcd.store() + STREAMS) for _ in range(2))
    etcd.ctl("snapshot", "save", folder / "backup")
    config = pinned(moved, other_etcd, STREAMS)
    with Load([moved, staying], NAMES) as load:
        adopt(moved.restart(config, "/healthz"))
        eventually(lambda: staying.status()["store"]["moving"])
        renewals = staying.status()["store"]["renewals"]
        eventually(lambda: staying.status()["store"]["renewals"] > renewals)
        etcd.replace_data(folder / "backup")
        eventually(lambda: "SnowgunStoreRolledBack" in staying.alerts())
        assert "now sealed" in staying.operate("store", "recover", "--margin", "1e9").stdout
        eventually(lambda: "handed over" in staying.get("/readyz")[1])
        staying.operate("store", "accounted", "--force")
        assert "is finished" in adopt(staying.restart(config, "/healthz"))
        granted = load.grants(staying.wait())
        eventually(lambda: load.grants(staying) > granted)
    load.check()


def test_an_old_store_that_is_rolled_back_or_gone_is_not_trusted(etcd, other_etcd, serve):
    daemon = serve(etcd.store() + STREAMS)
    daemon.restart(other_etcd.store(namespace="new") + STREAMS, "/healthz")
    etcd.replace_data()
    assert "rolled back or wiped" in adopt(daemon, status=1)
    etcd.kill()
    assert "A lost store" in adopt(daemon, status=1) and not other_etcd.records()
