"""Hosts go on without their store, say for how long, and start again at once after a crash."""
import shutil
import time

import pytest

import wire
from application import Application
from etcd import Etcd
from link import Link
from load import Load
from programs import eventually, frozen, snowgun
from sanitizers import sanitized

RANGES_AND_COUNTER = ("default", "tickets")


def outage_alert(host):
    return next((each for each in host.status()["alerts"]
                 if each["name"] == "SnowgunRenewalFailing"), None)


def take_of_each(host, seen):
    """Adds to `seen`, in which nothing may come twice."""
    for stream, tenant in (("default", 0), ("tickets", 0), ("tickets", 7), ("links", 0)):
        taken = stream, tenant, host.take(stream=stream, argument=tenant)
        assert taken not in seen
        seen.add(taken)


def use_until_covered(host, seen):
    """A tenant has a reserve once it has asked for a second block."""
    for _ in range(300):
        take_of_each(host, seen)
    host.wait_for_renewals(2)


def test_no_request_is_refused_while_the_store_is_down_or_when_it_returns(shared, host_of):
    hosts = [host_of(shared, name) for name in "abc"]
    with Load(hosts, RANGES_AND_COUNTER, count=2) as load:
        load.outlast_leases(2)
        load.refused.clear()  # a counter's first blocks are small
        shared.kill()
        load.outlast_leases(3)
        assert all(outage_alert(host) and host.get("/readyz")[0] == 200 for host in hosts)
        shared.start()
        eventually(lambda: not any(map(outage_alert, hosts)), 40)
        load.outlast_leases(2)
    assert not load.refused
    load.check()


@sanitized
def test_a_crash_loop_serves_every_kind_with_a_silent_store_or_a_sound_one(etcd, host_of):
    host, seen = host_of(etcd, "a"), set()
    use_until_covered(host, seen)
    for host.link.is_cut in (False, False, True, True, True, False):
        host.kill()
        host.start()
        take_of_each(host, seen)
    assert {wire.worker(value) // 16 for stream, _, value in seen if stream == "default"} == {0}


def test_a_stop_without_the_store_releases_nothing_and_the_next_start_goes_on(shared, host_of):
    host, seen = host_of(shared, "a"), set()
    use_until_covered(host, seen)
    shared.kill()
    host.stop()
    take_of_each(host.start(), seen)


def test_nor_does_a_stop_while_the_store_is_full(stack, folder, host_of):
    etcd = Etcd(stack, folder, flags=["--quota-backend-bytes=1000000"]).start()
    host, seen = host_of(etcd, "a"), set()
    use_until_covered(host, seen)
    eventually(lambda: etcd.ctl("put", "filler", input="x" * 400_000, status=None).returncode)
    eventually(lambda: "SnowgunStoreOutOfSpace" in host.alerts())
    host.stop()
    take_of_each(host.start(), seen)


def test_an_idle_counter_is_shown_to_have_little_cover(etcd, host_of):
    host = host_of(etcd, "a")
    eventually(lambda: host.stream("tickets")["reserve"] == "1000")
    assert "it is idle" in snowgun("status", "--admin", host.admin).stdout
    host.link.is_cut = True
    summary = eventually(lambda: outage_alert(host))["summary"]
    assert "tickets is idle, with 1000 values in reserve" in summary


def test_after_a_power_cut_a_host_needs_the_store_and_the_dead_do_not_vote(shared, host_of):
    hosts, seen = [host_of(shared, name) for name in "abc"], set()
    for host in hosts:
        take_of_each(host, seen)
        host.lose_power()
    shared.kill()
    time.sleep(5)  # longer than a lease and max_offset, so the dead hosts' clocks look wrong
    survivor = hosts[0].start("/healthz")
    assert survivor.peer().ask().status == "no_lease"
    shared.start()
    take_of_each(survivor.wait(), seen)
    assert "SnowgunClockApart" not in survivor.log()


def test_a_right_to_resume_is_of_no_use_to_a_copy_of_the_disk(etcd, host_of, make):
    host = host_of(etcd, "a")
    twin = make(env={"RUNTIME_DIRECTORY": str(host.memory)}, init=False)
    host.kill()
    twin.config.write_text(host.config.read_text().replace(str(host.state), str(twin.state)))
    shutil.copytree(host.state, twin.state, ignore=shutil.ignore_patterns("*.sock"))
    host.link.is_cut = True
    host.start()
    twin.start("/healthz")
    eventually(lambda: twin.status()["store"]["failures"] > 0)
    assert twin.peer().ask().status == "no_lease"


def test_no_blocking_call_fails_when_all_hosts_crash_at_once(stack, shared, host_of):
    hosts = [host_of(shared, name, lease="30s") for name in "abc"]
    application = Application(stack, hosts)
    for host in hosts:
        host.kill()
    for host in hosts:
        host.launch()
    for host in hosts:
        host.wait()
    application.finish()


def test_the_alert_says_how_long_is_left_and_turns_critical_before_the_end(etcd, host_of):
    host = host_of(etcd, "a", streams="", max_outage="10s")
    host.link.is_cut = True
    alert = eventually(lambda: outage_alert(host))
    assert alert["severity"] == "warning" and "stream default lasts" in alert["summary"]
    eventually(lambda: outage_alert(host)["severity"] == "critical")
    assert host.get("/readyz")[0] == 200 and host.take()
    host.answers("no_lease")
    host.link.is_cut = False
    host.answers("ok")


def test_a_small_pool_shortens_only_its_own_streams_cover_and_status_says_why(etcd, host_of):
    host = host_of(etcd, "a", streams='[streams.default]\n[streams.small]\nworkers = "0-15"')
    assert host.stream("default")["cover_s"] > 7000 and host.stream("small")["cover_s"] < 2
    shown = snowgun("status", "--admin", host.admin).stdout
    assert "less for small" in shown and "too few free ranges" in shown
    host.lose_power()
    host.start()


def test_nobody_has_cover_beside_a_host_of_the_last_release(etcd, serve, previous):
    new = serve('name = "new"\n' + etcd.store())
    old = previous('name = "old"\n' + etcd.store()).start()
    eventually(lambda: '"old" states no cover' in new.stream("default")["cover_limit"])
    with Load([new, old]) as load:
        load.outlast_leases()
        assert new.stream("default")["cover_s"] < 2
        with frozen(new.process):
            eventually(lambda: "new" not in old.operate("leases").stdout)
        load.wait_until_served()
    load.check()
    old.stop()
    eventually(lambda: new.stream("default")["cover_s"] > 7000)


@pytest.mark.parametrize("address", ["127.0.0.{}", "127.0.0.1"])
def test_two_silent_servers_of_five_do_not_cost_the_lease(stack, zookeeper, serve, address):
    """They are the one in use, and the one that it would try next."""
    links = [Link(stack, zookeeper.urls[0], address.format(number)) for number in range(1, 6)]
    host = serve(zookeeper.store("12s", [each.url for each in links]))
    in_use = max(range(5), key=lambda number: links[number].connections)
    links[in_use].is_cut = links[(in_use + 1) % 5].is_cut = True
    with Load([host]) as load:
        load.outlast_leases()
        host.wait_for_renewals(3)
    assert host.status()["store"]["leases_lost"] == 0
