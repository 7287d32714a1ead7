"""Beyond loopback, the gateway serves only the networks that it is told to."""
import contextlib
import socket

import pytest

from network import inside
from programs import BUILD, eventually, fetch, run, spawn

REQUESTS = {7462: b"POST /id HTTP/1.0\r\nAccept: text/plain\r\n\r\n",
            7463: b"INCR default\r\nQUIT\r\n"}


@pytest.mark.parametrize("flag", ["--http=0.0.0.0", "--resp=0.0.0.0", "--http=[::]"])
def test_it_does_not_listen_beyond_loopback_until_told_whom_to_serve(network, flag):
    with inside(network.namespace()):
        said = run(BUILD / "snowgun-gateway", flag, status=2, timeout=5).stderr
    assert flag.split("=")[0] in said and "--allow 0.0.0.0/0 --allow ::/0" in said


def test_a_network_that_could_be_misread_is_refused():
    said = run(BUILD / "snowgun-gateway", "--allow=10.1.2.3/8", status=2, timeout=5).stderr
    assert "--allow" in said and "write 10.0.0.0/8" in said


def is_served(source, port):
    with socket.create_connection((source, port), 10, (source, 0)) as connection:
        with contextlib.suppress(ConnectionError):
            connection.sendall(REQUESTS[port])
            return any(word.isdigit() and int(word) > 2**53
                       for word in connection.makefile("rb").read().split())
    return False


@pytest.mark.parametrize("allow, served", [
    (["198.18.0.2/31"], {"198.18.0.3"}), (["198.18.0.4", "fd00::/64"], {"198.18.0.4", "fd00::3"}),
    (["0.0.0.0/0", "::/0"], {"198.18.0.3", "198.18.0.4", "fd00::3"})])
def test_every_protocol_serves_those_networks_and_loopback(stack, build, serve, network, folder,
                                                           allow, served):
    namespace, sources = network.namespace(), ["198.18.0.3", "198.18.0.4", "fd00::3"]
    for address in sources:
        run("ip", "-n", namespace, "address", "add", address, "dev", "lo")
    daemon = serve(namespace=namespace)
    with inside(namespace), open(folder / "log", "w") as log:
        spawn(stack, *build.command("snowgun-gateway"), "--server", daemon.address, "--http=[::]",
              "--resp=[::]", *(f"--allow={each}" for each in allow), stderr=log)
        eventually(lambda: fetch("http://127.0.0.1:7462/readyz")[0] == 200, 10)
        for port in REQUESTS:
            assert {each for each in [*sources, "127.0.0.1", "::1"]
                    if is_served(each, port)} == served | {"127.0.0.1", "::1"}
    assert ("in no network of --allow" in (folder / "log").read_text()) == (len(served) < 3)
