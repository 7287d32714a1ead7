"""Named clients: their streams, their limits, and the alerts about them."""
import socket
import time

import pytest

import wire
from daemon import EVERYONE
from programs import BUILD, eventually, fetch, free_port, make_key, run, snowgun, spawn
from sanitizers import sanitized
from siphash import signed
from tables import table_in
from teams import STREAMS, SigningPeer, flood

SOON = '[alerts]\nsustained = "2s"\n'
SNAPSHOTS_TO_ALERT = 8  # in those 2 s


@sanitized
def test_a_flood_from_one_client_leaves_another_alone_and_is_named(serve, teams):
    daemon = serve(teams.config())
    billing, loadtest = SigningPeer(daemon, teams.billing), SigningPeer(daemon, teams.loadtest)
    first = billing.take(stream="invoices").value
    with flood(daemon, "--key-file", teams.loadtest, "--batch=65536"):
        for number in range(1, 301):
            forbidden = loadtest.exchange(*(wire.request(65536, "invoices") for _ in range(32)))
            assert {each.status for each in forbidden} == {"forbidden"}
            assert billing.take(stream="invoices").value == first + number

        def rows():
            shown = table_in(snowgun("status", "--admin", daemon.admin).stdout, "CLIENT")
            return shown[0]["REQUESTS/S"] > 0 and shown[0]["STREAM"] == "default" and shown
        busiest, *others = eventually(rows)
    assert busiest["CLIENT"] == "loadtest" and "over its limit" in busiest["WHY REFUSED"]
    assert {(row["CLIENT"], row["STREAM"], row["IDS"]) for row in others[:-1]} == \
        {("loadtest", "invoices", 0), ("billing", "invoices", 301)}
    assert daemon.granted("invoices") == 301


@pytest.mark.parametrize("signs", [False, True])
def test_status_shows_requests_of_no_name_only_once_there_are_some(serve, teams, folder, signs):
    """A busy core counts on between the reading of its clients and that of its streams."""
    common = make_key(folder / "common.key", 3)
    daemon = serve(f'[dataplane]\nallow_unsigned = true\nkey_files = "{common}"\n'
                   + teams.config(None))

    def unnamed():
        shown = table_in(snowgun("status", "--admin", daemon.admin).stdout, "CLIENT")
        return [row["IDS"] for row in shown if row["CLIENT"] == "(no name)"]
    with flood(daemon, "--key-file", teams.loadtest):
        assert [ids for _ in range(100) for ids in unnamed()] == []
    (SigningPeer(daemon, common) if signs else daemon.peer()).take(7)
    eventually(lambda: unnamed() == [7])


@pytest.mark.parametrize("ports", [1, 16])
def test_a_client_gets_its_rate_and_no_more_through_one_core_or_all(serve, teams, ports):
    daemon = serve("[dataplane]\ncores = [0, 1]\n" + teams.config(limit="2e4"))
    peers = [SigningPeer(daemon, teams.loadtest) for _ in range(ports)]
    began, ids, statuses = time.monotonic(), 0, set()
    while (asked_at := time.monotonic()) < began + 2:
        for reply in (peer.ask(65536) for peer in peers):
            ids += reply.count
            statuses.add(reply.status)
            assert reply.count <= 20_000 and (reply.status == "ok" or 0 < reply.value <= 10_100)
        assert ids <= 20_000 * (1.001 + time.monotonic() - began)
    assert statuses == {"ok", "busy"} and ids >= 0.9 * 20_000 * (1 + asked_at - began)


def test_a_limit_also_holds_back_the_making_of_tenants(serve, teams):
    daemon = serve(teams.config(10, ["shops"])
                   + '[streams.shops]\nkind = "counter"\nmax_tenants = 2000')
    peer, began = SigningPeer(daemon, teams.loadtest), time.monotonic()
    for first in range(1, 2400, 32):
        peer.exchange(*(wire.request(1, "shops", tenant) for tenant in range(first, first + 32)))
    allowed = 10 * (1 + time.monotonic() - began)
    assert peer.take(1, "shops", 1).value == 1
    assert 1 <= eventually(lambda: daemon.status()["streams"][2]["tenants"]) <= allowed


def test_every_driver_tells_clients_apart_and_takes_unsigned_requests_if_told(on_driver, teams):
    daemon = on_driver(dataplane=f"allow_unsigned = true\n{EVERYONE}",
                       streams='[streams.other]\nworkers = "0-63"\n[clients.a]\n'
                               f'key_files = "{teams.billing}"\nstreams = "other"')
    peer = daemon.peer()
    assert peer.take().count == 1
    peer.socket.send(signed(wire.request(), teams.loadtest))
    peer.socket.send(signed(wire.request() + wire.request(stream="other"), teams.billing))
    reply = peer.socket.recv(2048)
    assert [wire.parse_reply(reply[at:at + 32]).status for at in (0, 32)] == ["forbidden", "ok"]
    assert reply == signed(reply[:-16], teams.billing) and daemon.drops()["trailer"] == 1
    assert daemon.logs("allow_unsigned is set")


@sanitized
def test_everything_changes_by_reload_and_counts_stay_with_a_name(serve, teams):
    daemon = serve(STREAMS)
    billing, loadtest = SigningPeer(daemon, teams.billing), SigningPeer(daemon, teams.loadtest)

    def reload(config):
        daemon.configure(config)
        return daemon.operate("reload").stdout
    assert "clients: 2; keys: 2" in reload("[dataplane]\nallow_unsigned = true\n" + teams.config(7))
    assert daemon.take() and loadtest.take(100).count == 7
    assert loadtest.ask(stream="invoices").status == billing.ask().status == "forbidden"

    with flood(daemon, "--key-file", teams.billing, "--stream=invoices", "--use-up"):
        reload(teams.config(None, ["default", "fresh"]) + '[streams.new]\naliases = ["fresh"]')
        assert loadtest.take(1000).count == 1000
        eventually(lambda: loadtest.ask(stream="new").status == "ok")
        assert billing.ask(stream="fresh").status == "forbidden"
    with pytest.raises(TimeoutError):
        daemon.peer(0.3).ask()
    assert 'client_ids_total{client="loadtest",stream="default"} 1007' in daemon.get("/metrics")[1]

    reload(f'[dataplane]\nkey_files = "{teams.loadtest}"\n{STREAMS}[streams.new]')
    assert loadtest.take(stream="invoices") and daemon.status()["clients"] == []


def test_256_keys_are_taken_and_one_more_is_refused(serve, folder):
    keys = []
    for number in range(257):
        keys.append(folder / f"{number}.key")
        keys[-1].write_text(f"{number * 65537} {number:032x}\n")
        keys[-1].chmod(0o600)

    def config(chosen):
        return "".join(f'[clients.c{key.stem}]\nkey_files = "{key}"\n' for key in chosen)
    daemon = serve(config(keys[:256]))
    for count, key in enumerate(keys[:256], 1):
        SigningPeer(daemon, key).take(count)
    assert {each["name"]: each["streams"][0]["ids"] for each in daemon.status()["clients"]} == \
        {f"c{number}": number + 1 for number in range(256)}
    daemon.configure(config(keys))
    assert "at most 256 keys" in daemon.operate("reload", status=2).stderr


@pytest.mark.parametrize("client, words", [
    ('streams = ["invoice"]\nkey_files = "../new.key"', 'did you mean "invoices"'),
    ('streams = []\nkey_files = "../new.key"', "remove the line"),
    ('streams = ["default"]', "at least one in key_files"),
    ("key_files = []", "at least one in key_files"),
    ('streams = ["*"]\nkey_files = "../new.key"', "for all remove the line"),
    ("allow_unsigned = true", "move it to [dataplane]"),
    ('key_files = "../new.key"\nmax_ids_per_s = 1.5', "whole number"),
    ('key_files = "../new.key"\n[streams.links]\nkind = "code"\nkey_file = "../new.key"',
     "must stay on the servers"),
    ('key_files = "../billing.key"', "number 1, the other in [clients.billing]"),
    ('key_files = "../copy.key"', "secret of a key in [clients.billing]"),
    ('key_files = "../new.key"\nmax_ids_per_s = 0', "from 1 to"),
    ('key_files = "../new.key"\nmax_ids_per_sec = 5', 'did you mean "max_ids_per_s"'),
    ('key_files = "../new.key"\n[clients."<b>"]', "cannot be a name")])
def test_a_doubtful_client_is_refused(make, teams, folder, client, words):
    make_key(folder / "new.key", 3)
    make_key(folder / "copy.key").write_text("4" + teams.billing.read_text()[1:])
    assert words in make(f"{teams.config()}[clients.new]\n{client}").refusal(2)


def test_the_tools_report_a_forbidden_stream(stack, serve, teams):
    daemon, http = serve(teams.config()), f"127.0.0.1:{free_port()}"
    for program in (["snowgun", "get"], ["snowgun-bench"]):
        said = run(BUILD / program[0], *program[1:], "--server", daemon.address, "--key-file",
                   teams.billing, status=1).stderr
        assert "forbidden" in said or "key does not open" in said
    spawn(stack, BUILD / "snowgun-gateway", "--http", http, "--key-file", teams.billing,
          "--server", daemon.address)
    assert eventually(lambda: fetch(f"http://{http}/id")[0]) == 403
    assert fetch(f"http://{http}/id?stream=invoices")[0] == 200


def test_a_gateway_that_may_not_use_the_default_stream_is_ready_and_raises_no_alert(
        stack, serve, teams, systemd):
    daemon = serve(SOON + teams.config(), env=systemd.env)
    http = f"127.0.0.1:{free_port()}"
    spawn(stack, BUILD / "snowgun-gateway", "--http", http, "--key-file", teams.billing,
          "--server", daemon.address)
    assert eventually(lambda: fetch(f"http://{http}/readyz")[0]) == 200
    for _ in range(SNAPSHOTS_TO_ALERT):
        assert fetch(f"http://{http}/readyz")[0] == 200
        systemd.wait_for_snapshots(1)
    assert "Traffic is firing" not in daemon.log()
    daemon.stop()
    assert fetch(f"http://{http}/readyz")[0] == 503


def test_traffic_that_goes_on_raises_an_alert_and_a_single_slip_does_not(serve, teams, systemd):
    daemon = serve(SOON + teams.config(), env=systemd.env)
    loadtest, stranger = SigningPeer(daemon, teams.loadtest), socket.socket(type=socket.SOCK_DGRAM)
    stranger.bind(("127.0.0.9", 0))

    def misbehave():
        loadtest.ask(stream="invoices")
        stranger.sendto(wire.request(), (daemon.host, daemon.port))
        return {each["name"]: each["summary"] for each in daemon.status()["alerts"]}
    misbehave()
    systemd.wait_for_snapshots(SNAPSHOTS_TO_ALERT + 4)
    assert "Traffic is firing" not in daemon.log()
    both = {"SnowgunForbiddenTraffic", "SnowgunUnsignedTraffic"}
    alerts = eventually(lambda: both <= (firing := misbehave()).keys() and firing)
    assert "loadtest" in alerts["SnowgunForbiddenTraffic"]
    assert alerts["SnowgunForbiddenTraffic"].endswith("invoices")
    assert "127.0.0.9" in alerts["SnowgunUnsignedTraffic"]
    eventually(lambda: not daemon.alerts())

    daemon.configure('[dataplane]\nallow_unsigned = true\n' + SOON + teams.config())
    daemon.operate("reload")
    eventually(lambda: "lets them in" in misbehave().get("SnowgunUnsignedTraffic", ""))


def test_the_busiest_address_is_found_among_thousands(serve):
    daemon = serve()

    def send_from(address, payload):
        with socket.socket(type=socket.SOCK_DGRAM) as sender:
            sender.bind((address, 0))
            sender.sendto(payload, (daemon.host, daemon.port))
    for number in range(20_000):
        send_from(f"127.1.{number // 250}.{number % 250 + 1}", wire.request())
        if number % 4 == 0:
            send_from("127.0.0.7", b"junk")
    sources = eventually(lambda: daemon.status()["sources"])
    assert len(sources) == 10 and sources[0]["address"] == "127.0.0.7"
    assert sources[0]["dropped_per_s"] == sources[0]["datagrams_per_s"] > 0


def test_a_counter_that_will_end_within_a_month_alerts_but_an_advance_is_no_rate(etcd, serve,
                                                                                 systemd):
    config = (etcd.store() + SOON + '[streams.moved]\nkind = "counter"\n'
              'max = 2147483647\n[streams.wide]\nkind = "counter"\n' + STREAMS)
    daemon = serve(config, env=systemd.env)
    daemon.operate("advance", "--stream=moved", "--to=1000000000")
    peer = daemon.wait().peer()
    assert peer.take(stream="moved").value > 10**9

    def ending():
        for stream in ("invoices", "wide"):
            peer.take(1000, stream)
        return [each["summary"] for each in daemon.status()["alerts"]
                if each["name"] == "SnowgunCounterEnding"]
    eventually(ending)
    systemd.wait_for_snapshots(4)
    [summary] = ending()
    assert summary.startswith("stream invoices: at its rate over the last hour")
    assert "2147483647" in summary
