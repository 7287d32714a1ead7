"""`snowgun status`, of one host and of many."""
import http.server
import json
import shutil
import threading

import pytest

import wire
from programs import eventually, free_port, snowgun
from siphash import signed
from tables import table_in
from teams import STREAMS, SigningPeer, flood


def assert_adds_up(rows, whole, parts):
    *each, total = rows
    for row in rows:
        assert row[whole] == sum(row[part] for part in parts)
        why = row[f"WHY {parts[-1]}"]
        assert row[parts[-1]] == sum(int(reason.split()[0]) for reason in why.split("; ")
                                     if why != "-")
    for heading, value in total.items():
        assert not each or isinstance(value, str) or value == sum(row[heading] for row in each)


def stir(daemon, teams):
    for _ in range(8):
        peer = SigningPeer(daemon, teams.loadtest)
        peer.exchange(wire.request(5), wire.request(stream="invoices"), wire.request(10**6),
                      wire.request(stream="none"), wire.request(version=9))
        daemon.peer().take(3)
        peer.socket.send(signed(wire.request(), teams.billing, padding=1))
        peer.socket.send(b"junk")
    eventually(lambda: sum(daemon.drops().values()) == 16)


def test_one_hosts_columns_add_up_and_are_in_plain_words(serve, teams):
    daemon = serve("[dataplane]\ncores = [0, 1]\nallow_unsigned = true\n" + teams.config())
    stir(daemon, teams)
    shown = snowgun("status", "--admin", daemon.admin).stdout
    streams, clients, cores = (table_in(shown, each) for each in ("STREAM", "CLIENT", "CORE"))
    for rows in (streams, clients):
        assert_adds_up(rows, "REQUESTS", ["OK", "REFUSED"])
        assert (rows[-1]["OK"], rows[-1]["IDS"]) == (16, 64)
    assert streams[-1]["REQUESTS"] == clients[-1]["REQUESTS"] >= 48
    assert_adds_up(cores, "DATAGRAMS", ["ANSWERED", "DROPPED"])
    assert cores[-1]["WHY DROPPED"] == "8 bad signature; 8 wrong length"
    assert "loadtest may use default, at 5000 ids/s" in shown
    assert "_" not in shown[shown.index("STREAM"):] and "trailer" not in shown


@pytest.mark.parametrize("kind", ["etcd", "zookeeper"])
def test_finds_every_host_through_the_store_and_shows_what_differs(request, serve, teams, kind):
    store = request.getfixturevalue(kind).store(lease="30s")
    open_to_all = f"{store}[dataplane]\nallow_unsigned = true\n{teams.config()}"
    alpha = serve(f'name = "alpha"\n{open_to_all}[streams.rare]\n[streams.common]')
    beta = serve(f'name = "beta"\n{open_to_all}[streams.common]', clock=1.5)
    gamma, dead, gone = (serve(f'name = "{name}"\n{store}{STREAMS}')
                         for name in ("gamma", "dead", "gone"))
    dead.kill()
    gone.stop()
    gamma.operate("drain")
    stir(alpha, teams)
    with flood(beta, "--key-file", teams.loadtest):
        shown = eventually(lambda: table_in(text := alpha.operate("status", status=1).stdout,
                                            "HOST")[1]["IDS/S"] and text)
    *hosts, total = table_in(shown, "HOST")
    assert [(row["HOST"], row["STATE"]) for row in hosts] == \
        [("alpha", "ready"), ("beta", "ready"), ("dead", "no answer"), ("gamma", "draining")]
    assert hosts[0]["VERSION"] == alpha.status()["version"] and total["STATE"] == "2 of 4 ready"
    assert 1000 < int(hosts[1]["CLOCK VS OURS"].split()[0]) < 2000
    assert "stream rare is served only by alpha\n" in shown
    assert "stream common is not served by gamma\n" in shown and "stream default" not in \
        shown.replace("gamma: not ready: stream default", "")
    assert "  gamma: keys 0, named clients 0\n" in shown
    assert "  alpha, beta: keys 2, named clients 2, unsigned requests allowed\n" in shown
    streams, clients = table_in(shown, "STREAM"), table_in(shown, "CLIENT")
    for rows in (streams, clients):
        assert_adds_up(rows, "REQUESTS", ["OK", "REFUSED"])
    assert streams[-1]["REQUESTS/S"] == total["REQUESTS/S"] > 0
    assert clients[0]["CLIENT"] == "loadtest"

    lines = map(json.loads, alpha.operate("status", "--json", status=1).stdout.splitlines())
    assert [(each["name"], "error" in each) for each in lines] == \
        [("alpha", False), ("beta", False), ("dead", True), ("gamma", False)]


def test_takes_several_addresses_and_shows_a_host_once(pair):
    first, second = pair
    shown = snowgun("status", "--admin", first.admin, "--admin", second.admin, "--admin",
                    f"http://{first.admin}/").stdout
    assert "differ" not in shown
    assert [row["ADMIN"] for row in table_in(shown, "HOST")] == [first.admin, second.admin, "-"]
    absent = f"127.0.0.1:{free_port()}"
    assert f"{absent}: cannot reach" in \
        snowgun("status", "--admin", f"{first.admin},{absent}", status=1).stdout
    first.configure(f'[admin]\nlisten = "{first.admin}"')
    assert first.operate("status").stdout.startswith("host ")


def test_never_takes_one_daemon_for_another_that_gave_the_same_address(etcd, serve):
    here = serve('name = "here"\n' + etcd.store())
    far = serve(f'name = "far"\n{etcd.store()}[admin]\nadvertise = "{here.admin}"')
    shown = here.operate("status", status=1).stdout
    assert "far: another daemon answers" in shown and "admin.advertise" in shown
    assert "2 of 2 ready" in here.operate("status", "--admin", far.admin).stdout


def test_a_dead_host_is_listed_until_another_takes_its_place(etcd, serve):
    alive, dead = serve(etcd.store()), serve(etcd.store())
    dead.kill()
    eventually(lambda: "its lease has ended" in alive.operate("status", status=1).stdout)
    shutil.rmtree(dead.state)
    dead.start()
    assert "2 of 2 ready" in alive.operate("status").stdout


def test_reads_a_host_of_the_last_release(etcd, serve, previous):
    new, old = serve(etcd.store()), previous('name = "old"\n' + etcd.store()).start()
    old.take(9)
    shown = new.operate("status").stdout
    assert "2 of 2 ready" in shown and table_in(shown, "STREAM")[0]["IDS"] == 9
    assert table_in(snowgun("status", "--admin", old.admin).stdout, "STREAM")[0]["IDS"] == 9


@pytest.fixture
def answering(stack):
    """Gives the address of an HTTP server that answers once, with that body."""
    def started(body):
        class Handler(http.server.BaseHTTPRequestHandler):
            def do_GET(self):
                self.wfile.write(f"HTTP/1.0 200 OK\r\n\r\n{body}".encode())
        server = stack.enter_context(http.server.HTTPServer(("127.0.0.1", 0), Handler))
        threading.Thread(target=server.handle_request).start()
        return f"127.0.0.1:{server.server_port}"
    return started


@pytest.mark.parametrize("body", ["<html>", '{"host": "a", "clock": {"time": "2027-01-01"}}',
                                  '{"clock": {"time": "2027-01-01"}, "x": ' + "[" * 10**6
                                  + "]" * 10**6 + "}"], ids=["html", "partial", "deep"])
def test_another_kind_of_server_gets_a_plain_error(answering, body):
    address = answering(body)
    assert f"{address} answers, but not as a Snowgun admin port does" in \
        snowgun("status", "--admin", address, status=1).stderr


def test_a_host_that_does_not_say_which_it_is_is_named_and_hides_no_other(serve, answering):
    daemon = serve()
    address = answering(json.dumps({name: value for name, value in daemon.status().items()
                                    if name != "host"}))
    shown = snowgun("status", "--admin", f"{daemon.admin},{address}", status=1).stdout
    assert "1 of 2 ready" in shown and f"{address}: {address} answers, but not as" in shown
    assert "a version that this one cannot read" in shown
