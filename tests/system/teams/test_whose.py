"""`snowgun whose`, and the log of ranges."""
import json
import re

import pytest

import wire
from programs import eventually, snowgun

ONE_RANGE = '[streams.default]\nworkers = "0-15"\n'


def whose(daemon, id, *flags):
    return json.loads(daemon.operate("whose", id, "--json", *flags).stdout)["host"]


def unknown(daemon, id, *flags, status=1):
    result = daemon.operate("whose", id, *flags, status=status)
    assert result.stdout == ""
    return result.stderr


@pytest.mark.parametrize("kind", ["etcd", "zookeeper"])
def test_is_right_for_each_period_after_three_hosts_have_swapped_ranges(request, make, kind):
    store = request.getfixturevalue(kind).store(lease="4s")
    hosts = {name: make() for name in ("alpha", "beta", "gamma")}
    pools, issued = ["0-15", "16-31", "32-47"], []
    for period in range(4):
        for at, (name, host) in enumerate(hosts.items()):
            host.configure(f'name = "{name}"\n{store}[streams.default]\n'
                           f'workers = "{pools[(at + period) % 3]}"')
            host.launch()
        for name, host in hosts.items():
            run = host.wait().peer().take(5000)
            issued += [(run.value, name), (run.value + run.count - 1, name)]
        assert [whose(hosts["alpha"], id) for id, _ in issued[-6:]] == \
            [name for _, name in issued[-6:]]
        for host in hosts.values():
            host.kill() if period == 1 else host.stop()
    assert len({name for id, name in issued if wire.worker(id) < 16}) == 3
    assert [whose(hosts["beta"], id) for id, _ in issued] == [name for _, name in issued]

    an_hour = 3_600_000 << 22
    assert "does not reach back that far" in unknown(hosts["beta"], issued[0][0] - an_hour)
    assert "has not come" in unknown(hosts["beta"], issued[0][0] + an_hour)
    assert "no holder of that worker" in unknown(hosts["beta"], issued[0][0] + (512 << 12))


@pytest.mark.parametrize("id", [41000, 12345678, 2097152000002773001])
def test_gives_no_implausible_time_for_a_ticket_or_an_id_of_another_layout(serve, id):
    message = unknown(serve(), id)
    assert "counter's value or of another layout" in message
    assert not re.search(r"\d{4}-\d\d-\d\d|worker", message)


def test_works_on_a_file_store_whether_or_not_its_daemon_runs(serve):
    daemon = serve('name = "old"')
    old = daemon.take()
    new = daemon.restart('name = "<new>\\u001b"').take()
    assert whose(daemon, old) == "old"
    shown = daemon.operate("whose", new).stdout
    assert re.search(r"^host +<new>\\x1B$", shown, re.M | re.I) and "until now" in shown
    daemon.stop()
    assert whose(daemon, old) == "old"
    assert "until now" not in daemon.operate("whose", new).stdout


def test_asks_for_the_stream_where_the_answer_depends_on_it(etcd, serve):
    def config(name, first, second):
        return (f'name = "{name}"\n{etcd.store()}[streams.default]\nworkers = "{first}"\n'
                f'[streams.orders]\nworkers = "{second}"\n[streams.tickets]\nkind = "counter"')
    alpha, beta = serve(config("alpha", "0-15", "16-31")), serve(config("beta", "16-31", "0-15"))
    id = beta.take(stream="orders")
    assert "name one of default, orders with --stream" in unknown(alpha, id, status=2)
    assert whose(alpha, id, "--stream=orders") == "beta"
    assert "keep no history" in unknown(alpha, 5, "--stream=tickets", status=2)
    assert "wider than 64 bits" in unknown(alpha, snowgun("new", "--format=uuid7").stdout, status=2)
    assert "12x?" in unknown(alpha, "12x?", status=2)


def test_does_not_take_an_id_of_a_stream_that_its_file_lacks_for_one_of_its_own(etcd, serve):
    alpha = serve(f'name = "alpha"\n{etcd.store()}')
    beta = serve(f'name = "beta"\n{etcd.store()}[streams.orders]')
    id = beta.take(stream="orders")
    assert '"orders", which the store has and this file lacks' in unknown(alpha, id, status=2)
    assert whose(beta, id, "--stream=orders") == "beta"
    beta.stop()
    alpha.operate("streams", "retire", "orders")
    assert "this file lacks" in unknown(alpha, id, status=2)


def test_a_restored_store_does_not_blame_the_host_that_its_backup_shows(etcd, folder, serve):
    store = etcd.store(lease="20s")
    alpha = serve(f'name = "alpha"\n{store}{ONE_RANGE}')
    etcd.ctl("snapshot", "save", folder / "backup")
    alpha.stop()
    beta = serve(f'name = "beta"\n{store}{ONE_RANGE}')
    id = beta.take()
    assert whose(beta, id) == "beta"
    etcd.replace_data(folder / "backup")
    eventually(lambda: "rolled back" in beta.operate("leases").stdout)
    assert "rolled back" in unknown(beta, id)
    beta.operate("store", "recover")
    assert "not known" in unknown(beta, id)


def test_each_range_claimed_and_released_is_logged_and_counted(etcd, serve):
    daemon = serve(f'{etcd.store()}[log]\nformat = "json"\n[dataplane]\ncores = [0, 1]\n'
                   '[streams.default]\naliases = ["other"]')
    assert 'range_held{core="1",stream="default",workers="16-31"} 1' in daemon.get("/metrics")[1]
    etcd.ctl("lease", "revoke", etcd.ctl("lease", "list").stdout.split()[-1])
    eventually(lambda: daemon.status()["store"]["leases_lost"])
    daemon.wait_for_renewals(1)  # under a new lease, with the same ranges
    assert 'ranges_claimed_total{stream="default"} 2' in daemon.get("/metrics")[1]
    assert 'ranges_released_total{stream="default"} 0' in daemon.get("/metrics")[1]
    daemon.stop()
    events = [each for each in map(json.loads, daemon.log().splitlines()) if "workers" in each]
    assert [(each["event"], each["core"]) for each in events] == [
        (event, core) for event in ("range_claimed", "range_released") for core in "01"]
    assert events[0]["message"] == "claimed workers 0-15 of stream default on core 0"
