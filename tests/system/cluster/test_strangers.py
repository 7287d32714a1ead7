"""Hosts whose files name a store that is not their own."""
import re

import pytest

from load import Load
from programs import eventually

STREAMS = '[streams.default]\n[streams.tickets]\nkind = "counter"\n'
NAMES = ["default", "tickets"]


def refuses(daemon):
    """Its reason, once it refuses every stream and says nothing of a cluster."""
    eventually(lambda: daemon.alerts() == {"SnowgunWrongStore"})
    peer = daemon.peer()
    assert {peer.ask(stream=name, operation=operation).status
            for name in NAMES for operation in (1, 3)} == {"no_lease"}
    status, reason = daemon.get("/readyz")
    assert status == 503
    return reason


@pytest.mark.parametrize("mistake", ["namespace", "no etcd"])
def test_a_host_in_another_store_refuses_and_names_both(etcd, serve, mistake):
    right = etcd.store(namespace="prod") + STREAMS
    steady, erring = serve(right), serve(right)
    wrong, name = (etcd.store(namespace="prdo"), "etcd:prdo") if mistake == "namespace" \
        else ("", '"file"')
    with Load([steady, erring], NAMES) as load:
        eventually(lambda: load.grants(erring, "tickets"))
        reason = refuses(erring.restart(wrong + STREAMS, "/healthz"))
        assert "etcd:prod" in reason and name in reason and "snowgun store adopt" in reason
        assert "snowgun store adopt" in erring.operate("doctor", status=1).stdout
        # Following that advice by mistake must not start a move.
        assert "still used by" in erring.operate("store", "adopt", status=1).stderr
        for command in (["advance", "--stream", "tickets", "--to", 9],
                        ["store", "recover", "--margin", 9]):
            assert "etcd:prod" in erring.operate(*command, status=None).stderr
        assert steady.get("/readyz")[0] == 200 and not etcd.records("prdo/")
        granted = load.grants(erring, "tickets")
        erring.restart(right)
        eventually(lambda: load.grants(erring, "tickets") > granted)
    load.check()


def test_a_namespace_with_no_store_is_an_error(make):
    message = make('[store]\nnamespace = "prod"').refusal(2)
    assert "store.namespace" in message and "set etcd" in message


@pytest.mark.parametrize("namespace", ["snowgun", "staging"])
def test_a_staging_host_in_production_stops_nobody_else(etcd, other_etcd, serve, namespace):
    production = [serve(etcd.store() + STREAMS) for _ in range(2)]
    own = other_etcd.store(namespace=namespace) + STREAMS
    staging = serve(own)
    last = staging.take(stream="tickets")
    clusters = [each.cluster() for each in (staging, production[0])]
    reason = refuses(staging.restart(etcd.store() + STREAMS, "/healthz"))
    assert all(each in reason for each in clusters)
    with Load(production, NAMES, count=1) as load:
        renewals = production[0].status()["store"]["renewals"]
        eventually(lambda: production[0].status()["store"]["renewals"] > renewals + 6)
    assert set(load.refused) <= {"busy"} and not any(each.alerts() for each in production)
    assert len(etcd.records("snowgun/hosts/")) == 2
    assert staging.restart(own).take(stream="tickets") > last


def test_a_pin_keeps_a_new_host_out_of_any_other_store(etcd, serve, make):
    first = make(etcd.store() + STREAMS)
    assert "Dry run" in first.operate("store", "init", "--dry-run").stdout and not etcd.records()
    cluster = first.cluster()
    assert re.fullmatch("[0-9a-f]{16}", cluster) and first.cluster() == cluster
    assert first.start().status()["store"]["cluster"] == cluster
    assert first.peer().ask(operation=3).value == int(cluster, 16)

    serve(etcd.store(namespace="staging") + STREAMS)
    for namespace in ("snowgum", "staging"):
        new = make(etcd.store(namespace=namespace, cluster=cluster) + STREAMS, init=False)
        assert f"store.cluster is {cluster}" in refuses(new.start("/healthz"))
        for command in (["store", "init"], ["streams"], ["store", "adopt"],
                        ["advance", "--stream", "tickets", "--to", 9]):
            assert "store.cluster" in new.operate(*command, status=2).stderr
    assert not etcd.records("snowgum/")
    assert new.restart(etcd.store(cluster=cluster.upper()) + STREAMS).take(stream="tickets") > 1


@pytest.mark.parametrize("pin", ['"5f0c"', '"5f0c2a9e7b31d84g"', "12"])
def test_a_pin_that_is_no_cluster_id_is_an_error(make, pin):
    assert "not a cluster id" in make(f"[store]\ncluster = {pin}").refusal(2)


def test_recovery_gives_a_wiped_store_its_pinned_id_back(etcd, make):
    daemon = make(etcd.store())
    cluster = daemon.cluster()
    daemon.configure(etcd.store(cluster=cluster))
    before = daemon.start().take()
    etcd.replace_data()
    eventually(lambda: "SnowgunStoreRolledBack" in daemon.alerts())
    daemon.operate("store", "recover")
    assert daemon.wait().take() > before and daemon.cluster() == cluster


def test_a_copy_of_a_store_in_use_can_be_neither_joined_nor_recovered(etcd, other_etcd, serve,
                                                                      folder):
    steady, hasty = (serve(etcd.store() + STREAMS) for _ in range(2))
    hasty.stop()
    etcd.ctl("snapshot", "save", folder / "backup")
    other_etcd.replace_data(folder / "backup")
    steady.take(5000, "tickets")
    hasty.configure(other_etcd.store() + STREAMS)
    assert "is a copy of" in hasty.refusal(2)
    assert "still has this" in hasty.operate("store", "recover", "--margin", "1M", status=2).stderr


def test_another_way_to_the_same_store_is_no_move(etcd, relay, serve):
    daemons = [serve(etcd.store() + STREAMS) for _ in range(2)]
    assert daemons[0].restart(etcd.store(urls=relay.urls) + STREAMS).take(stream="tickets") > 1


def test_a_new_host_cannot_recover_a_misspelt_namespace_into_a_second_cluster(etcd, serve, make):
    cluster = serve(etcd.store(namespace="prod") + STREAMS).cluster()
    new = make(etcd.store(namespace="prdo", cluster=cluster) + STREAMS, init=False)
    assert "recover" not in refuses(new.start("/healthz"))
    assert "never served" in new.operate("store", "recover", "--margin", 9, status=2).stderr
    assert not etcd.records("prdo/")


def test_a_pinned_host_at_a_new_address_is_led_to_adopt_and_not_to_recover(etcd, other_etcd, serve):
    daemon = serve(etcd.store() + STREAMS)
    last, cluster = daemon.take(5000, "tickets") + 4999, daemon.cluster()
    daemon.restart(other_etcd.store(cluster=cluster) + STREAMS, "/healthz")
    assert "snowgun store adopt" in daemon.get("/readyz")[1]
    assert "store adopt" in daemon.operate("store", "recover", "--margin", 9, status=2).stderr
    assert "remove that line" in daemon.operate("store", "adopt", status=2).stderr
    daemon.restart(other_etcd.store() + STREAMS, "/healthz").operate("store", "adopt")
    assert daemon.wait().take(stream="tickets") > last


def test_init_does_not_hide_a_wipe(etcd, serve):
    daemon = serve(etcd.store())
    daemon.stop()
    etcd.replace_data()
    assert "store recover" in daemon.operate("store", "init", status=1).stderr
    assert not etcd.records()


def test_a_pinned_file_store_lends_its_id_to_no_etcd(etcd, serve):
    daemon = serve(STREAMS)
    daemon.restart(etcd.store(cluster=daemon.cluster()) + STREAMS, "/healthz")
    assert "remove store.cluster" in refuses(daemon)
    daemon.operate("store", "recover", "--margin", 9, status=2)
    assert not etcd.records()
