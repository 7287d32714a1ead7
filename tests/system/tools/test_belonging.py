"""Clients use no id from a server that does not belong, and none from before an advance."""
import concurrent.futures
import json
import re
import subprocess
import time

import pytest

import wire
from application import Application, CClient, Gateway
from programs import BUILD, eventually, make_key, run, spawn
from sanitizers import also_under

COUNTER = 'kind = "counter"\n'
ODD, EVEN = "start = 1\nstep = 2\n", "start = 2\nstep = 2\n"
CODE = 'kind = "code"\nkey_file = "../1.key"\n'
LOW, HIGH = 'workers = "0-63"\n', 'workers = "64-127"\n'
MILLION = 1_000_000
MAX_AGE = 1  # a client's default, in seconds


def scattered(first, *more):
    """Too many intervals of workers for one datagram."""
    workers = sorted([*range(first, 400, 4), *more])
    return f'workers = "{",".join(map(str, workers))}"\nworkers_per_core = 1\n'


# Two servers' streams, and what the complaint about the second must say.
STRANGERS = {
    "kinds": (COUNTER, LOW, ["kind", "counter", "snowflake"]),
    "epochs": (LOW, HIGH + "epoch = 2024-01-01T00:00:00Z", ["epoch", "2024-01-01", "2025-01-01"]),
    "layouts": ('workers = "0-15"', 'workers = "16-31"\nlayout = "js53"', ["layout", "41", "40"]),
    "steps": (COUNTER + ODD, COUNTER + "start = 2\nstep = 3", ["step 2", "step 3"]),
    "code-lengths": (CODE + ODD, CODE + EVEN + "length = 8", ["7 characters", "8 characters"]),
    "counters": (COUNTER, COUNTER, ["cluster", "both counters reach 1 "]),
    "workers": (LOW, 'workers = "48-127"', ["cluster", "workers 48-63"]),
    "scattered-workers": (scattered(0), scattered(2, 360), ["workers 360-360"]),
    "code-keys": (CODE + ODD, CODE.replace("1.key", "2.key") + EVEN, ["code key"]),
}
SOUND = {
    "workers": (LOW, HIGH),
    "scattered-workers": (scattered(0), scattered(2)),
    "steps": (COUNTER + ODD, COUNTER + EVEN),
    "bounds": (COUNTER + f"max = {1000 * MILLION}", COUNTER + f"start = {1000 * MILLION + 1}"),
    "codes": (CODE + ODD, CODE + EVEN),
}


@pytest.fixture(autouse=True)
def code_keys(folder):
    for number in (1, 2):
        make_key(folder / f"{number}.key", number)


@pytest.fixture
def gateway_of(stack, build):
    return lambda *daemons: Gateway(stack, build, daemons)


def stream(settings):
    return f"[streams.default]\n{settings}"


def cluster_of(daemon):
    return f"{daemon.peer().ask(operation=3).value:016x}"


def take(gateway, count, query=""):
    status, text = gateway.get(f"/ids?n={count}&{query}")
    assert status == 200, text
    return text.split()


def streams_set_aside(gateway, daemon):
    series = f'snowgun_gateway_server_set_aside{{server="{daemon.address}"}} '
    return int(gateway.get("/metrics")[1].split(series)[1].split()[0])


def fail_over(gateway, first, second):
    """The ids before and after the first dies, and the error if they come to an end.

    The second starts late: on a busy machine it could otherwise be the first to answer.
    """
    ids = take(gateway, 21)
    second.start()
    first.kill()
    for _ in range(20):
        status, text = gateway.get("/ids?n=500")
        if status != 200:
            return ids, text
        ids += text.split()
    return ids, None


def expect_set_aside(gateway_of, first, second, words):
    gateway = gateway_of(first.start(), second)
    ids, error = fail_over(gateway, first, second)
    assert len(set(ids)) == len(ids) and f"{second.address}: set aside" in str(error)
    gateway.logs("is set aside")
    [warning] = [line for line in gateway.log().splitlines() if "is set aside" in line]
    for word in [second.address, *words]:
        assert word in warning and word in error
    assert [streams_set_aside(gateway, each) for each in (first, second)] == [0, 1]
    first.start()
    eventually(lambda: gateway.get("/id")[0] == 200)  # it refuses for a moment after a timeout
    assert not set(take(gateway, 500)) & set(ids)
    return warning


def expect_failover(gateway_of, first, second):
    gateway = gateway_of(first.start(), second)
    ids, error = fail_over(gateway, first, second)
    assert error is None and len(set(ids)) == len(ids)
    assert sum(core["ids"] for core in second.status()["streams"][0]["cores"]) > 0
    assert "set aside" not in gateway.log() and streams_set_aside(gateway, second) == 0


@pytest.mark.parametrize("case", STRANGERS)
def test_a_gateway_sets_a_stranger_aside(gateway_of, make, case):
    first, second, words = STRANGERS[case]
    expect_set_aside(gateway_of, make(stream(first)), make(stream(second)), words)


@also_under("asan")
def test_a_host_of_another_namespace_is_named_with_both_clusters(gateway_of, make, etcd):
    hosts = [make(f'{etcd.store()}namespace = "{name}"\n{stream(COUNTER)}') for name in "ab"]
    warning = expect_set_aside(gateway_of, *hosts, [])
    assert re.findall("cluster ([0-9a-f]{16})", warning) == [*map(cluster_of, hosts[::-1])]


@pytest.mark.parametrize("settings", ["", COUNTER], ids=["snowflake", "counter"])
def test_hosts_of_one_cluster_fail_over(gateway_of, make, etcd, settings):
    expect_failover(gateway_of, *(make(etcd.store() + stream(settings)) for _ in range(2)))


@pytest.mark.parametrize("case", SOUND)
def test_a_sound_fleet_of_file_stores_fails_over(gateway_of, make, case):
    expect_failover(gateway_of, *(make(stream(each)) for each in SOUND[case]))


def test_a_stranger_is_taken_back_once_it_is_mended(gateway_of, make):
    first, second = (make(stream(LOW)) for _ in range(2))
    gateway = gateway_of(first.start(), second)
    assert "set aside" in fail_over(gateway, first, second)[1]
    second.stop()
    second.configure(stream(HIGH))
    second.start()
    eventually(lambda: f"{second.address} is taken back" in gateway.log())
    eventually(lambda: gateway.get("/id")[0] == 200)
    assert wire.worker(int(take(gateway, 1)[0])) >= 64 and streams_set_aside(gateway, second) == 0


@also_under("asan")
def test_a_gateways_record_covers_every_tenant_and_outlasts_its_clients(gateway_of, make):
    config = f"[streams.default]\n[streams.invoices]\n{COUNTER}max_tenants = 10"
    first, second = make(config).start(), make(config)
    gateway = gateway_of(first, second)
    assert take(gateway, 1, "stream=invoices&tenant=1") == ["1"]
    second.start()
    for number in range(300):  # more than it keeps clients for
        assert gateway.get(f"/id?stream=other{number}")[0] == 404
    first.kill()
    for tenant in (2, 1):
        status, text = gateway.get(f"/id?stream=invoices&tenant={tenant}")
        assert status == 503 and "set aside" in text


def test_the_library_notices_that_its_only_server_has_begun_again(stack, serve):
    daemon = serve(stream(COUNTER))
    client, cluster = CClient(stack, [daemon]), cluster_of(daemon)
    assert client.next() == 1 and client.set_aside() == []
    daemon.stop()
    daemon.state.rename(daemon.folder / "lost")
    daemon.operate("store", "init")
    daemon.start()
    values = [1]
    while len(values) < 1000 and (value := client.next()):
        values.append(value)
    assert values == list(range(1, len(values) + 1)) and "set aside" in client.error()
    [line] = client.set_aside()
    assert line.startswith(daemon.address) and cluster in line and cluster_of(daemon) in line


def test_get_warns_of_a_stranger_and_prints_none_of_its_ids(stack, make):
    first, second = make(stream(COUNTER)).start(), make(stream(COUNTER))
    get = spawn(stack, BUILD / "snowgun", "get", "--server", first.address, "--server",
                second.address, "-n", 200_000, stdout=subprocess.PIPE, stderr=subprocess.PIPE)
    # It waits for the pipe to be read, with most of its ids still to take.
    values = [get.stdout.readline()]
    second.start()
    first.stop()
    with concurrent.futures.ThreadPoolExecutor() as pool:
        rest = pool.submit(get.stdout.readlines)
        eventually(lambda: second.status()["cores"][0]["datagrams"])
        first.start()
        values += rest.result()
    assert get.wait() == 0 and len(set(values)) == len(values) == 200_000
    assert get.stderr.read().decode().count(f"warning: {second.address} is set aside") == 1


@pytest.mark.parametrize("settings, sound", [(ODD, False), (EVEN, True)])
def test_the_bench_checks_its_servers_before_it_takes_an_id(serve, settings, sound):
    first, second = serve(stream(COUNTER + ODD)), serve(stream(COUNTER + settings))
    result = run(BUILD / "snowgun-bench", "--server", first.address, "--server", second.address,
                 "--json", "--duration=300ms", "--use-up")
    figures = json.loads(result.stdout)
    assert figures["duplicates"] == 0 < figures["ids_per_s"]
    assert (f"{second.address} is set aside" in result.stderr) != sound
    assert (second.take() > 2) == sound


@pytest.mark.parametrize("store", ["file", "etcd"])
def test_a_gateway_drops_what_it_holds_at_an_advance(request, gateway_of, serve, store):
    store = request.getfixturevalue("etcd").store() if store == "etcd" else ""
    daemon = serve(f"{store}[streams.default]\n[streams.invoices]\n{COUNTER}")
    gateway = gateway_of(daemon)
    assert [gateway.redis.incr("invoices") for _ in range(21)] == list(range(1, 22))
    time.sleep(2.5 * MAX_AGE)
    assert gateway.redis.incr("invoices") == 22
    daemon.operate("advance", "--stream", "invoices", "--to", MILLION)
    assert gateway.redis.incr("invoices") > MILLION


def test_an_idle_client_skips_no_value_until_an_advance(stack, serve):
    daemon = serve(stream(COUNTER))
    client = CClient(stack, [daemon])
    for first in (1, 5001):
        time.sleep(1.1 * MAX_AGE)
        values = [client.next() for _ in range(5000)]
        assert values == list(range(first, first + 5000))
    daemon.operate("advance", "--stream", "default", "--to", 1000 * MILLION)
    assert client.next() > 1000 * MILLION


def test_a_busy_client_fails_no_call_across_an_advance(stack, serve):
    daemon = serve(stream(COUNTER))
    application = Application(stack, [daemon])
    daemon.operate("advance", "--stream", "default", "--to", 1000 * MILLION)
    application.finish()
    assert max(map(int, application.ids)) > 1000 * MILLION
