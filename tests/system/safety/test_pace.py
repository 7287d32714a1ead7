"""No replayed datagram or runaway loop ends a bounded counter."""
import wire
from load import Load
from programs import eventually, make_key
from siphash import signed

INT32 = 2**31 - 1
TICKETS = f'[streams.tickets]\nkind = "counter"\nmax = {INT32}\nmax_tenants = 1\n'


def is_paced_or_ended(daemon):
    return daemon.alerts() & {"SnowgunCounterPaced", "SnowgunCounterHigh"}


def reserved(daemon):
    return int(daemon.streams()["tickets"]["next"].replace("none", str(INT32)))


def test_a_replayed_datagram_takes_a_burst_and_no_more(serve, folder):
    key = make_key(folder / "key")
    daemon = serve('[dataplane]\nkey_files = "../key"\n' + TICKETS)
    captured = signed(b"".join(wire.request(65536, "tickets") for _ in range(32)), key)
    link = daemon.peer().socket

    def replay():
        for _ in range(100):
            link.send(captured)
            link.recv(2048)
        return is_paced_or_ended(daemon)
    assert eventually(replay, 60) == {"SnowgunCounterPaced"}
    assert INT32 / 8 <= reserved(daemon) < INT32 / 7.9
    assert "paced = false" in daemon.status()["alerts"][0]["summary"]
    # Small requests are served from what the pace allows.
    assert daemon.ids("--stream", "tickets", "--key-file", key)


def test_hosts_and_restarts_share_one_burst_and_a_reload_lifts_the_pace(etcd, serve):
    config = etcd.store() + TICKETS.replace(str(INT32), "8000000")
    daemons = [serve(config) for _ in range(2)]
    for _ in range(2):
        with Load(daemons, ["tickets"], count=10_000):
            eventually(lambda: all(is_paced_or_ended(each) for each in daemons))
        assert 1_000_000 <= reserved(daemons[0]) < 1_001_000
        daemons[0].kill()
        daemons[0].start()
    assert daemons[0].take(60_000, "tickets", 5) == 1  # each tenant has a pace of its own
    daemons[1].configure(config + "paced = false")
    daemons[1].operate("reload")
    with Load(daemons[1:], ["tickets"], count=10_000) as load:
        eventually(lambda: load.refused["exhausted"])


def test_a_code_stream_is_paced_too(serve, folder):
    make_key(folder / "key")
    daemon = serve('[streams.tickets]\nkind = "code"\nkey_file = "../key"\nlength = 3\n')
    link = daemon.peer().socket
    requests = b"".join(wire.request(1, "tickets") for _ in range(32))

    def replay():
        for _ in range(500):
            link.send(requests)
            link.recv(2048)
        return is_paced_or_ended(daemon)
    assert eventually(replay, 60) == {"SnowgunCounterPaced"}
    assert 100_000 <= reserved(daemon) < 101_000


def test_values_that_a_clean_stop_gives_back_do_not_use_up_the_burst(serve):
    daemon = serve(TICKETS.replace(str(INT32), "999999"))
    for _ in range(8):
        assert len(daemon.ids("--stream", "tickets", "-n", 10_000)) == 10_000
        daemon.stop()
        daemon.start()
