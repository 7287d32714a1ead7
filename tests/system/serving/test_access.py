"""The allow list and keys."""
import csv
import random
import socket

import pytest

import wire
from application import Application
from daemon import EVERYONE
from network import dpdk_config, inside
from programs import BUILD, eventually, fetch, free_port, make_key, reference, run, snowgun, spawn
from siphash import signed, siphash


def test_the_tests_own_siphash_matches_the_vectors():
    rows = csv.DictReader(reference("vectors/siphash24.tsv").read_text().splitlines(),
                          delimiter="\t")
    assert {siphash(bytes.fromhex(row["key_hex"]), bytes.fromhex(row["message_hex"])).hex()
            == row["output_bytes_hex"] for row in rows} == {True}


def test_only_a_right_trailer_is_answered_and_under_its_own_key(on_driver, folder):
    keys = [make_key(folder / f"{number}.key", number) for number in (1, 2)]
    stranger = make_key(folder / "stranger.key", 1)
    daemon = on_driver(dataplane='key_files = ["../1.key", "../2.key"]')
    peer = daemon.peer().socket
    for wrong in (wire.request(), signed(wire.request(), stranger),
                  signed(wire.request(), keys[0], padding=1)):
        peer.send(wrong)
    for key, count in zip(keys, (1, 32)):
        requests = b"".join(wire.request() for _ in range(count))
        peer.send(signed(requests, key))
        reply = peer.recv(2048)
        assert reply == signed(reply[:-16], key) and reply[8:16] == requests[8:16]
    assert daemon.drops()["trailer"] == 3
    assert daemon.status()["keys"] == [{"number": 1, "requests": 1}, {"number": 2, "requests": 32}]
    shown = daemon.get("/status")[1] + daemon.get("/metrics")[1] + daemon.log()
    assert 'key_requests_total{key="2"} 32' in shown
    assert not any(key.read_text().split()[1][:8] in shown for key in keys)
    assert daemon.bench("--key-file", keys[1])["damaged"] == 0


def test_a_key_pasted_in_place_of_its_path_is_not_logged(serve, folder):
    key, daemon = make_key(folder / "key").read_text().strip(), serve()
    for line in (f'key_files = "{key}"', f"key_files = {key}", f'allow = "{key}"'):
        daemon.configure("[dataplane]\n" + line)
        said = snowgun("reload", "--state-dir", daemon.state, status=2).stderr + daemon.refusal(2)
        assert key[2:] not in said + daemon.log()


def test_an_unkeyed_server_drops_a_trailer(serve, folder):
    daemon = serve()
    daemon.ids("--key-file", make_key(folder / "key"), "--timeout", "100ms", status=1)
    assert daemon.drops()["trailer"] > 0


def test_the_gateway_takes_a_key(stack, serve, folder):
    key, http = make_key(folder / "key"), f"127.0.0.1:{free_port()}"
    spawn(stack, BUILD / "snowgun-gateway", "--http", http, "--key-file", key,
          "--server", serve('[dataplane]\nkey_files = "../key"').address)
    assert eventually(lambda: fetch(f"http://{http}/id")[0]) == 200


@pytest.mark.parametrize("on_driver", ["af_packet"], indirect=True)
@pytest.mark.parametrize("allow, answered",
                         [("198.18.0.2/31", "198.18.0.1"), ("fd00::/64", "fd00::1")])
def test_a_network_admits_only_its_own_family(on_driver, allow, answered):
    daemon = on_driver(dataplane=f'allow = ["{allow}", "198.18.0.0/31"]')
    for address in ("198.18.0.1", "fd00::1"):
        daemon.peer(host=address).socket.send(wire.request())
    assert daemon.peer(host=answered).take().count == 1
    eventually(lambda: daemon.drops()["not_allowed"] == 1)


def test_an_address_beyond_loopback_needs_the_file_to_say_who_may_ask(network, make, folder):
    daemon = make(listen=["0.0.0.0"], namespace=network.namespace())
    make_key(folder / "key")

    def write(rule):
        daemon.config.write_text(f'state_dir = "{daemon.state}"\n[dataplane]\n{rule}\n'
                                 '[streams.default]\nworkers = "0-15"')
    for rule in ("", 'key_files = "../key"\nallow_unsigned = true'):
        write(rule)
        assert EVERYONE in daemon.refusal(2)
    for rule in ('allow = "10.0.0.0/8"', 'key_files = "../key"', EVERYONE):
        write(rule)
        daemon.start().stop()
    daemon.start()
    write("")
    assert EVERYONE in daemon.operate("reload", status=2).stderr


def test_the_admin_port_answers_only_loopback_and_its_allow_list(network, make):
    server, client = network.pair()
    run("ip", "-n", server, "address", "add", "198.18.0.1/24", "dev", "s0")
    for allowed, status in (("198.18.0.2", 200), ("198.18.0.3", 0)):
        daemon = make(f'[admin]\nallow = "{allowed}"', namespace=server)
        port = daemon.admin.split(":")[1]
        daemon.admin = f"0.0.0.0:{port}"
        daemon.start()  # which asks on loopback
        with inside(client):
            assert fetch(f"http://198.18.0.1:{port}/status")[0] == status


def test_doubtful_rules_are_refused(make):
    for rule, words in (('"10.0.0.1/8"', "10.0.0.0/8"), ("[]", "remove"), ('"::/129"', "network")):
        assert words in make(f"[dataplane]\nallow = {rule}").refusal(2)


@pytest.mark.parametrize("driver", ["io_uring", "socket", "af_xdp", "af_packet"])
def test_a_flood_gets_nothing_and_costs_nothing(stack, network, serve, folder, driver):
    server, client = network.pair()
    run("ip", "-n", client, "address", "add", "198.18.0.99/24", "dev", "c0")
    key = make_key(folder / "key")
    rules = 'allow = "198.18.0.2"\nkey_files = "../key"'
    streams = '[streams.default]\nworkers = "0-15"\n[streams.bait]\nworkers = "0-15"'
    if driver.startswith("af_"):
        config = dpdk_config(f"--vdev=net_{driver}0,iface=s0", dataplane=rules, streams=streams)
    else:
        run("ip", "-n", server, "address", "add", "198.18.0.1/24", "dev", "s0")
        config = f'[dataplane]\ndriver = "{driver}"\n{rules}\n{streams}'
    daemon = serve(config, host="198.18.0.1", namespace=server, client_namespace=client)
    with inside(client):
        application = Application(stack, [daemon], "--key-file", key, "--no-prefetch")
        insider, outsider = daemon.peer().socket.dup(), socket.socket(type=socket.SOCK_DGRAM)
    outsider.bind(("198.18.0.99", 0))
    outsider.connect((daemon.host, daemon.port))
    chance, bait = random.Random(7), wire.request(stream="bait")
    well_signed = signed(bait, key)

    def flood():
        for _ in range(25_000):
            insider.send(chance.randbytes(chance.randrange(1200)))
            insider.send(bait)
            insider.send(well_signed[:-8] + chance.randbytes(8))
            outsider.send(well_signed)
        return daemon.status(), daemon.peak_memory(), daemon.log()
    _, memory, log = flood()
    status, memory_after, log_after = flood()
    application.finish(0)
    assert memory_after < memory + (1 << 20) and log_after == log
    assert status["streams"][0]["name"] == "bait" and status["streams"][0]["cores"][0]["ids"] == 0
    assert min(daemon.drops()[reason] for reason in ("length", "trailer", "not_allowed")) > 1000
    for flooder in (insider, outsider):
        with flooder, pytest.raises(BlockingIOError):
            flooder.setblocking(False)
            flooder.recv(1)
