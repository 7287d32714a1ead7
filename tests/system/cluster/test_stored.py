"""What each release stored (tests/fixtures) opens whole."""
import json
import shutil
import time
import tomllib

import pytest

import wire
from programs import ROOT, snowgun

FIXTURES = ROOT / "tests/fixtures"
KEPT = [(path.parent.name, path.name.removesuffix("-last.json"))
        for path in sorted(FIXTURES.glob("*/*-last.json"))]


@pytest.fixture
def reopen(request, make, folder):
    """A daemon, not yet started, on a copy of what was stored; and the last ids from before."""
    def reopened(release, store):
        kept = FIXTURES / release
        shutil.copy(kept / "links.key", folder)
        (folder / "links.key").chmod(0o600)
        config = (kept / "streams.toml").read_text()
        if store != "file":
            server = request.getfixturevalue(store)
            config = server.store() + config
            records = json.loads((kept / f"{store}-records.json").read_text())
        if store == "etcd":
            for key, value in records.items():
                server.ctl("put", key, value)
        if store == "zookeeper":
            with server.client() as client:
                for path, data in records.items():
                    client.create(path, data.encode())
        last = json.loads((kept / f"{store}-last.json").read_text())
        # With its clock set back to before those ids, only what is stored keeps it above them.
        daemon = make(config, clock=wire.unix_ms(last["default"]) / 1000 - 1 - time.time(),
                      init=False)
        shutil.copytree(kept / f"{store}-state", daemon.state)
        return daemon, last
    return reopened


def test_this_version_has_its_fixtures():
    release = f"release-{snowgun('--version').stdout.split()[1]}"
    assert {store for name, store in KEPT if name == release} == {"file", "etcd", "zookeeper"}
    assert {store for name, store in KEPT if name == "format-1"} == {"file", "etcd"}


@pytest.mark.parametrize("release, store", KEPT)
def test_what_every_release_stored_still_opens(reopen, release, store):
    daemon, last = reopen(release, store)
    assert daemon.start().take() > last["default"]
    for tenant, value in last["tickets"].items():
        assert daemon.take(1, "tickets", int(tenant)) > value
    decoded = daemon.operate("code", "decode", last["links"], *daemon.ids("--stream", "links"))
    assert int(decoded.stdout.split()[0]) < int(decoded.stdout.split()[1])


@pytest.mark.parametrize("release, store", [each for each in KEPT if each[0] != "format-1"])
def test_its_cluster_id_names_retirements_and_history_are_there_too(reopen, release, store):
    daemon, last = reopen(release, store)
    assert daemon.cluster() == last["cluster"]
    for host, issued in last["issuers"].items():
        shown = daemon.operate("whose", "--json", "--stream", "default", issued).stdout
        assert json.loads(shown)["host"] == host
    assert daemon.streams()["gone"]["state"] == "retired"
    daemon.config.write_text(daemon.config.read_text() + '[streams.gone]\nkind = "counter"')
    assert daemon.start().take(stream="gone") > last["gone"]
    assert daemon.take(1, "orders") > last["tickets"]["0"]


@pytest.mark.parametrize("release", sorted({name for name, _ in KEPT} - {"format-1"}))
def test_the_allowances_of_its_dead_hosts_are_taken_back(etcd, serve, release):
    kept = json.loads((FIXTURES / release / "allowances.json").read_text())
    for key, value in kept["records"].items():
        etcd.ctl("put", key, value)
    assert any(each["tenants"] for each in etcd.records("snowgun/allowances/").values())
    most = tomllib.loads(kept["streams"])["streams"]["default"]["max_tenants"]
    replies = serve(etcd.store() + kept["streams"]).peer().take_for_each(range(1, most + 50))
    assert sum(reply.status == "ok" for reply in replies.values()) == most
    for tenant, value in kept["last"].items():
        assert replies[int(tenant)].status == "ok" and replies[int(tenant)].value > value
