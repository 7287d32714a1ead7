#!/usr/bin/python3
"""Prints the datagram that each client library sends for one id, unsigned and signed.

bench/replay.py replays what this printed into bench/captures. Each library takes ids from a real
daemon, with prefetching off, through a relay that listens. Of what it sends, the kind of datagram
that it sends most often is printed. Run tools/test.sh first, which builds the libraries.
"""
import argparse
import collections
import pathlib
import socket
import subprocess
import tempfile
import threading

from harness import packets
from harness.servers import (BUILD, clean_up_on_signals, fetch, make_store, output_of, running,
                             unused_ports, wait_for)
from harness.workloads import messages_in

CALLS = 200
DRIVERS = pathlib.Path(__file__).resolve().parents[1] / "tests/clients/drivers"


def libraries(build: pathlib.Path) -> dict[str, list[object]]:
    """The tests' drivers, which are applications that do what their standard input says."""
    clients = build / "clients"
    return {"cpp": [build / "tests/client-driver"],
            "go": ["setarch", "-R", clients / "driver"],
            "java": ["java", "-cp", f"{clients}/classes:{clients}/packages/*", "Driver"],
            "python": ["env", f"PYTHONPATH={clients}/site", "/usr/bin/python3",
                       DRIVERS / "python_driver.py"]}


def overhear(library: list[object], port: int, options: list[str]) -> list[bytes]:
    heard: list[bytes] = []
    with socket.socket(type=socket.SOCK_DGRAM) as front, \
            socket.socket(type=socket.SOCK_DGRAM) as back:
        front.bind(("127.0.0.1", 0))
        back.connect(("127.0.0.1", port))
        back.settimeout(5)

        def relay() -> None:
            while (got := front.recvfrom(2048))[0]:
                heard.append(got[0])
                back.send(got[0])
                front.sendto(back.recv(2048), got[1])
        thread = threading.Thread(target=relay)
        thread.start()
        try:
            said = output_of([*library, f"127.0.0.1:{front.getsockname()[1]}", "prefetch=0",
                              *options], f"next {CALLS} 1 0\n")
        finally:
            front.sendto(b"", front.getsockname())
            thread.join()
    if "error" in said:
        raise RuntimeError(f"{library[-1]} got no ids: {said}")
    return heard


def commonest(datagrams: list[bytes]) -> bytes:
    kinds = collections.defaultdict(list)
    for datagram in datagrams:
        kinds[tuple(each.untagged() for each in messages_in(datagram))].append(datagram)
    return max(kinds.values(), key=len)[-1]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--build", type=pathlib.Path, default=BUILD, metavar="DIR",
                        help="the directory with the daemon and the libraries (default: build)")
    build = parser.parse_args().build.resolve()
    clean_up_on_signals()
    for signed in (False, True):
        with tempfile.TemporaryDirectory(prefix="snowgun-") as folder:
            port, admin = unused_ports(2)
            config, key = pathlib.Path(folder, "config"), pathlib.Path(folder, "key")
            packets.write_key(key, 0)
            config.write_text(f'state_dir = "state"\n[dataplane]\nlisten = "127.0.0.1:{port}"\n'
                              + 'key_files = "key"\n' * signed + "[streams.default]\n")
            make_store(config, build)
            with running([build / "snowgund", "--config", config, f"--admin=127.0.0.1:{admin}"],
                         stdin=subprocess.DEVNULL) as process:
                wait_for(lambda: fetch(admin, "/readyz"), process)
                for name, library in libraries(build).items():
                    heard = overhear(library, port, [f"key_file={key}"] * signed)
                    print(name, commonest(heard).hex())


if __name__ == "__main__":
    main()
