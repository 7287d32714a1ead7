#!/usr/bin/python3
"""Keeps what the built daemon stores, in tests/fixtures/release-VERSION. Run it once a release."""
import concurrent.futures
import contextlib
import json
import pathlib
import shutil
import sys
import tempfile

TESTS = pathlib.Path(__file__).resolve().parents[1]
sys.path += [str(TESTS / "support/python"), str(TESTS / "system")]

from daemon import Daemon  # noqa: E402
from ensemble import Ensemble  # noqa: E402
from etcd import Etcd  # noqa: E402
from programs import eventually, make_key, snowgun  # noqa: E402
from sanitizers import Build  # noqa: E402

BEFORE = """[streams.default]

[streams.tickets]
kind = "counter"
max_tenants = 1000

[streams.links]
kind = "code"
key_file = "../links.key"

[streams.gone]
kind = "counter"

[streams.events]

[streams.jobs]
"""
# One stream has left, one has a new name, and two have been merged.
AFTER = BEFORE.partition("[streams.gone]")[0].replace("tickets]", 'orders]\naliases = ["tickets"]')\
    + '[streams.events]\naliases = ["jobs"]\n'
RACED = '[streams.default]\nkind = "counter"\nmax_tenants = 600\n'


def live_a_life(daemon, store):
    """Leaves every kind of record that lasts, and returns the last ids."""
    daemon.configure('name = "earlier"\n' + store + BEFORE)
    earlier = daemon.start().take()
    gone = daemon.take(7, "gone") + 6
    daemon.restart('name = "later"\n' + store + AFTER)
    daemon.operate("streams", "retire", "gone")
    daemon.operate("advance", "--stream", "orders", "--to", 5000)
    # It takes many records to make a file store start its log.
    tenants = range(12 if store else 300)
    last = {"tickets": {tenant: daemon.take(5, "tickets", tenant) + 4 for tenant in tenants},
            "links": daemon.ids("--stream", "links")[0], "default": daemon.take(), "gone": gone,
            "cluster": daemon.cluster()}
    daemon.kill()
    return {**last, "issuers": {"earlier": earlier, "later": last["default"]}}


def race_for_tenants(daemons, etcd):
    """Hosts that make tenants at once take allowances. These are killed while they hold some."""
    def holds_allowance():
        return any(each["tenants"] for each in etcd.records("snowgun/allowances/").values())
    peers = [daemon.start().peer() for daemon in daemons]
    last = {}
    with concurrent.futures.ThreadPoolExecutor() as pool:
        while not holds_allowance():
            assert len(last) < 400, "the hosts never met; run this again"
            shares = [range(len(last) + first, len(last) + first + 4) for first in (1, 5)]
            for replies in pool.map(lambda peer, share: peer.take_for_each(share), peers, shares):
                last.update({tenant: reply.value for tenant, reply in replies.items()})
    for daemon in daemons:
        daemon.kill()
    assert holds_allowance(), "the allowances were given back too soon; run this again"
    return {"streams": RACED, "last": last, "records": etcd_records(etcd)}


def keep_allowances(stack, folder, out):
    etcd = Etcd(stack, pathlib.Path(tempfile.mkdtemp(dir=folder))).start()
    daemons = [new_daemon(stack, folder, f'name = "{name}"\n' + etcd.store() + RACED)
               for name in ("one", "two")]
    raced = race_for_tenants(daemons, etcd)
    (out / "allowances.json").write_text(json.dumps(raced, indent=1) + "\n")


def new_daemon(stack, folder, config=""):
    daemon = Daemon(pathlib.Path(tempfile.mkdtemp(dir=folder)), config, Build("plain", folder))
    stack.callback(daemon.close)
    return daemon


def etcd_records(etcd):
    eventually(lambda: not etcd.records("snowgun/ledger/live/"))
    lines = etcd.ctl("get", "--prefix", "").stdout.splitlines()
    return dict(zip(lines[::2], lines[1::2]))


def zookeeper_nodes(ensemble):
    """Each path and its data, parents first, once the daemon's session has ended."""
    def under(client, path):
        data, stat = client.get(path)
        yield path, data.decode(), stat.ephemeralOwner
        for child in sorted(client.get_children(path)):
            yield from under(client, f"{path}/{child}")
    with ensemble.client() as client:
        eventually(lambda: not any(owner for _, _, owner in under(client, "/snowgun")))
        return {path: data for path, data, _ in under(client, "/snowgun")}


def main():
    kept = TESTS / "fixtures" / f"release-{snowgun('--version').stdout.split()[1]}"
    if kept.exists():
        sys.exit(f"{kept} exists, and a release's fixtures are never changed.")
    with contextlib.ExitStack() as stack:
        folder = pathlib.Path(stack.enter_context(tempfile.TemporaryDirectory(prefix="snowgun-")))
        out = folder / "out"
        out.mkdir()
        shutil.copy(make_key(folder / "links.key"), out)
        (out / "streams.toml").write_text(AFTER)
        etcd, zookeeper = Etcd(stack, folder).start(), Ensemble(stack, folder).start()
        for name, store in [("file", ""), ("etcd", etcd.store()), ("zookeeper", zookeeper.store())]:
            daemon = new_daemon(stack, folder)
            (out / f"{name}-last.json").write_text(json.dumps(live_a_life(daemon, store)) + "\n")
            shutil.copytree(daemon.state, out / f"{name}-state",
                            ignore=shutil.ignore_patterns("*.sock"))
        for name, records in [("etcd", etcd_records(etcd)),
                              ("zookeeper", zookeeper_nodes(zookeeper))]:
            (out / f"{name}-records.json").write_text(json.dumps(records, indent=1) + "\n")
        keep_allowances(stack, folder, out)
        shutil.copytree(out, kept)


if __name__ == "__main__":
    main()
