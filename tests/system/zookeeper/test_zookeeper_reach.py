"""Reaching ZooKeeper: the contract, its settings, failover, sessions, passwords and quotas."""
import re
import signal
import socket

import pytest
from kazoo.exceptions import NoAuthError
from kazoo.security import make_digest_acl

from ensemble import Dozer, Ensemble
from load import Load
from programs import BUILD, eventually, free_port, run
from sanitizers import sanitized


def passes(program, ensemble, *flags):
    result = run(BUILD / "tests" / program, *flags, timeout=180,
                 env={"SNOWGUN_TEST_ZOOKEEPER": ",".join(ensemble.urls)})
    return re.search(r"PASSED  \] [1-9]", result.stdout) and "SKIPPED" not in result.stdout


def nodes_under(client, path):
    return [path, *(node for name in client.get_children(path)
                    for node in nodes_under(client, f"{path}/{name}"))]


def test_keeps_the_contract_of_stores(zookeeper):
    assert passes("store_tests", zookeeper, "--gtest_filter=*/zookeeper")


def test_an_ensemble_compares_values_and_reads_one_instant(stack, folder):
    assert passes("zookeeper_tests", Ensemble(stack, folder, members=3).start())


@pytest.mark.parametrize("lines, complaint", [
    ("zookeeper = []", "no server is listed"),
    ('zookeeper = "zk://a:2181"', "is a URL"),
    ('zookeeper = "a:99999"', "a port from 1 to 65535"),
    ('zookeeper = "a:2181 b:2181"', "with commas between"),
    ('zookeeper = ["a/one", "b/two"]', "different chroots"),
    ('zookeeper = "a:2181/ids,b:2181/ids"', "after the last server"),
    ('zookeeper = "a/../b"', "cannot be a chroot"),
    (f'zookeeper = "a/{"x" * 200}"', "at most 200"),
    ('zookeeper = "a/zookeeper"', "ZooKeeper's own"),
    ('zookeeper = "a"\nnamespace = ".."', "no node of this name"),
    ('zookeeper = "a"\nuser = "ids"', "go together"),
    ('zookeeper = "a"\nuser = "i:d"\npassword_file = "snowgun.toml"', "has a colon"),
    ('zookeeper = "a"\nca_file = "snowgun.toml"', "without TLS"),
    ('zookeeper = "a"\netcd = "http://b"', "one store"),
    ('zookeeper = "a"\nlease = "1s"', "store.lease")], ids=lambda text: text[:20])
def test_a_wrong_setting_is_named(make, lines, complaint):
    assert complaint in run(*make("[store]\n" + lines).command(), "--check", status=2).stderr


def test_only_the_daemon_and_its_command_line_need_the_library():
    def needs(program):
        return "libzookeeper" in run("ldd", BUILD / program).stdout
    assert needs("snowgund") and not needs("snowgun-gateway") and not needs("tests/example-epoll")


def test_a_server_that_is_down_is_named_at_once_and_the_library_says_nothing(make):
    port = free_port()
    daemon = make(f'[store]\nzookeeper = "127.0.0.1:{port}"\nlease = "1h"', init=False)
    daemon.start("/healthz")
    eventually(lambda: f"ZooKeeper at 127.0.0.1:{port}: Connection refused"
               in daemon.get("/readyz")[1])  # a call's own timeout is ten minutes
    assert "ZOO_" not in daemon.log() + daemon.operate("leases", status=1).stderr


def test_passes_over_servers_that_refuse_or_hang_and_takes_a_chroot_as_pasted(zookeeper, serve):
    with socket.create_server(("127.0.0.1", 0)) as silent:
        pasted = f"127.0.0.1:{free_port()}, 127.0.0.1:{silent.getsockname()[1]}," \
                 f"localhost:{zookeeper.ports[0]}/apps/ids/"
        first = serve(zookeeper.store(urls=[pasted]))
        assert first.status()["store"]["kind"] == "zookeeper"
        first.stop()
    second = serve(zookeeper.store(urls=[zookeeper.urls[0] + "/apps/ids"]))
    assert second.cluster() == first.cluster()
    with zookeeper.client() as client:
        assert second.cluster().encode() in client.get("/apps/ids/snowgun/records/cluster=")[0]
        # Another chroot is another store, and not a wipe of this one.
        second.restart(zookeeper.store(), "/healthz")
        eventually(lambda: "zookeeper:/apps/ids/snowgun" in second.get("/readyz")[1])
        assert "SnowgunStoreRolledBack" not in second.alerts()


def test_a_hung_member_costs_no_request_and_a_lost_quorum_is_named(stack, folder, serve):
    ensemble = Ensemble(stack, folder, members=3).start()
    leader = ensemble.leader()
    hung, last = (member for member in range(3) if member != leader)
    # With the other away, the daemon starts on the member that is to hang.
    ensemble.kill(last)
    daemon = serve(ensemble.store("9s", urls=[ensemble.urls[hung], ensemble.urls[last]]))
    ensemble.start()
    with Load([daemon]) as load:
        ensemble.processes[hung].send_signal(signal.SIGSTOP)
        load.outlast_leases()
    assert load.grants(daemon) and not load.refused
    assert daemon.status()["store"]["leases_lost"] == 0
    ensemble.kill(hung, leader)
    eventually(lambda: "has no quorum" in daemon.operate("doctor", status=1).stdout)


def test_a_server_that_sits_on_an_answer_is_woken(stack, zookeeper, serve):
    dozer = Dozer(stack, zookeeper.ports[0])
    daemon = serve(zookeeper.store("30s", urls=dozer.urls))
    assert dozer.naps >= 2
    assert daemon.status()["store"]["failures"] == 0


def test_a_lease_works_beyond_the_bounds_of_a_session(stack, folder, serve):
    zookeeper = Ensemble(stack, folder, minSessionTimeout=3000, maxSessionTimeout=3000).start()
    short, exact, long = (serve(zookeeper.store(lease)) for lease in ("2s", "3s", "1h"))
    for daemon, words in [(short, "a crashed host holds its ranges for 3"),
                          (long, "a host that is cut off for 3")]:
        assert daemon.logs(words)
        assert re.search("warn  zookeeper sessions.*" + words, daemon.operate("doctor").stdout)
    assert "sessions last" not in exact.log()
    assert "ok    zookeeper sessions" in exact.operate("doctor").stdout
    exact.kill()
    with zookeeper.client() as client:
        live = "/snowgun/records/ledger/live"
        eventually(lambda: len(client.get_children(live)) == 2)
        eventually(lambda: long.status()["store"]["renewed_s_ago"] > 5)  # well over a session
        assert len(client.get_children(live)) == 2
    assert short.take() and long.take()


@sanitized
def test_a_password_closes_every_node_to_others(zookeeper, folder, serve, make):
    (folder / "right").write_bytes(b"s3:cret\r\n")
    (folder / "wrong").write_text("guess")
    with zookeeper.client("admin:admin") as admin:
        admin.create("/apps", acl=[make_digest_acl("ids", "s3:cret", all=True)])
        admin.set_acls("/", [make_digest_acl("admin", "admin", all=True)])
    store = zookeeper.store(urls=[zookeeper.urls[0] + "/apps/ids"], max_outage="1s")
    config = store + f'user = "ids"\npassword_file = "{folder}/'
    daemon = serve(config + 'right"\n[streams.default]\n[streams.tickets]\nkind = "counter"')
    with zookeeper.client("ids:s3:cret") as owner, zookeeper.client() as other:
        nodes = nodes_under(owner, "/apps/ids")
        assert "/apps/ids/snowgun/records/counters/tickets/0=" in nodes
        for node in nodes:
            assert [rule.id.scheme for rule in owner.get_acls(node)[0]] == ["digest"]
        with pytest.raises(NoAuthError):
            other.get("/apps/ids/snowgun/records/cluster=")
    assert "is closed to others" in daemon.operate("doctor").stdout
    for each in (config + 'wrong"', store):
        intruder = make(each, init=False).start("/healthz")
        eventually(lambda: "is denied; check store.user" in intruder.get("/readyz")[1])
        findings = intruder.operate("doctor", status=1).stdout
        assert "correct store.user" in findings and "restart zookeeper" not in findings
    second = config.replace("[store]", '[store]\nnamespace = "second"')
    assert "does not exist yet" in make(second + 'right"').operate("doctor", status=1).stdout
    assert "making it is denied" in make(second + 'wrong"').operate("doctor", status=1).stdout

    zookeeper.kill()
    daemon.answers("no_lease")
    zookeeper.start()
    assert daemon.wait().take() > 0
    assert "s3:cret" not in daemon.log() + daemon.get("/status")[1] + \
        (daemon.state / "host").read_text()


def test_a_hard_quota_raises_the_alert_for_space(stack, folder, make):
    zookeeper = Ensemble(stack, folder, enforceQuota="true").start()
    daemon = make(zookeeper.store())
    daemon.cluster()
    with zookeeper.client() as client:
        client.create("/zookeeper/quota/snowgun/zookeeper_limits",
                      b"count=-1,bytes=-1=;countHardLimit=4", makepath=True)
        client.create("/zookeeper/quota/snowgun/zookeeper_stats", b"count=0,bytes=0")
    daemon.start("/healthz")
    eventually(lambda: "SnowgunStoreOutOfSpace" in daemon.alerts())
