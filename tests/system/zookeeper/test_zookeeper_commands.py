"""Operating a store in ZooKeeper: the commands, the doctor, moves and restores."""
import pytest

from load import Load
from programs import eventually, free_port

NAMES = ["default", "tickets"]
STREAMS = '[streams.default]\n[streams.tickets]\nkind = "counter"\nmax_tenants = 5\n'


def test_the_doctor_looks_at_each_server_and_leaves_no_node(zookeeper, folder, serve, make):
    pool = '[streams.default]\nworkers = "0-15"'
    absent = f"127.0.0.1:{free_port()}"
    newcomer = make('name = "new"\n' + zookeeper.store(urls=[*zookeeper.urls, absent]) + pool)
    report = newcomer.operate("doctor", status=1).stdout
    assert report.count("FAIL") == 1 and "there is no store" in report
    assert f"{zookeeper.urls[0]} answers: 3." in report and "standalone" in report
    assert f"warn  zookeeper: ZooKeeper at {absent}: Connection refused" in report
    newcomer.operate("store", "init", "--dry-run")
    with zookeeper.client() as client:
        assert client.get_children("/") == ["zookeeper"]

    serve(zookeeper.store("30s") + pool)
    assert "room for 0 of 1" in newcomer.operate("doctor", status=1).stdout
    (folder / "password").write_text("late")
    guarded = make(zookeeper.store(user="ids", password_file=folder / "password"))
    assert "/snowgun is open to everyone" in guarded.operate("doctor").stdout
    zookeeper.kill()
    assert "no server can be used" in newcomer.operate("doctor", status=1).stdout


def test_every_command_works(zookeeper, serve, make):
    cluster = make(zookeeper.store()).cluster()
    store = 'name = "alpha"\n' + zookeeper.store(cluster=cluster)
    daemon = serve(store + STREAMS + '[streams.".."]\nkind = "counter"')
    assert "alpha" in daemon.operate("leases").stdout
    daemon.operate("advance", "--stream", "..", "--to", 10**9)
    assert daemon.wait().take(stream="..") > 10**9
    daemon.restart(store + STREAMS)
    daemon.operate("streams", "retire", "..")
    assert {name: each["state"] == "retired" for name, each in daemon.streams().items()} == \
        {"default": False, "tickets": False, "..": True}


def test_a_host_moves_between_zookeeper_and_the_other_stores(etcd, zookeeper, folder, serve):
    (folder / "password").write_text("s3cret")
    guarded = zookeeper.store(urls=[zookeeper.urls[0] + "/apps"], user="ids",
                              password_file=folder / "password")
    daemon = serve(STREAMS)
    tenants = [0, 7, 12345, 2**64 - 1]

    def take_all():
        return [daemon.take(), *(daemon.take(stream="tickets", argument=each) for each in tenants)]
    for store in [zookeeper.store(), etcd.store(), guarded, ""]:
        before = take_all()
        daemon.restart(store + STREAMS, "/healthz")
        assert "The move is finished" in daemon.operate("store", "adopt").stdout
        daemon.wait()
        assert all(now > then for now, then in zip(take_all(), before))


@pytest.mark.parametrize("loss", ["restore", "wipe", "deleteall"])
def test_a_rollback_stops_every_host_until_recovery(zookeeper, serve, make, folder, loss):
    config = zookeeper.store(urls=[zookeeper.urls[0] + "/apps"]) + STREAMS + \
        '[clock]\nmax_offset = "500ms"'
    first = serve(config)
    backup = zookeeper.back_up(folder / "backup")
    second = serve(config)
    with Load([first, second], NAMES, count=5) as load:
        load.wait_until_served()
        first.wait_for_renewals(1)  # which the backup lacks
        if loss == "deleteall":
            with zookeeper.client() as client:
                eventually(lambda: delete_at_once(client, "/apps"))
        else:
            zookeeper.replace_data(backup if loss == "restore" else None)
        eventually(lambda: all("SnowgunStoreRolledBack" in each.alerts()
                               for each in (first, second)))
        newcomer = make(config).start("/healthz")
        assert {each.peer().ask().status for each in (first, second, newcomer)} == {"no_lease"}
        highest = {name: max(load.granted[each, name][-1].value for each in (first, second))
                   for name in NAMES}
        first.operate("store", "recover", "--margin", "10M")
        first.operate("store", "accounted")
        assert all(newcomer.wait().take(stream=name) > highest[name] for name in NAMES)
        load.wait_until_served()
    load.check()


def delete_at_once(client, top):
    """False if the tree changed meanwhile."""
    def delete(path):
        for name in client.get_children(path):
            delete(f"{path}/{name}")
        transaction.delete(path)
    transaction = client.transaction()
    delete(top)
    return all(result is True for result in transaction.commit())


@pytest.mark.parametrize("chroot", ["", "/gone/too"])
def test_recovery_asks_the_clock_of_even_an_empty_server(zookeeper, make, chroot):
    daemon = make(zookeeper.store(urls=[zookeeper.urls[0] + chroot]), clock=86400)
    assert "the store's says" in daemon.operate("store", "recover", env=daemon.env, status=2).stderr
