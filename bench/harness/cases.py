"""What is measured. A case is named LINK/SERVER/LOAD, and is a function of a run's length."""
import contextlib
import json
import re
import statistics
import threading
from functools import partial
from typing import Callable, ContextManager, Iterator

from harness import in_process, peers, servers
from harness.servers import Result, Target, stream

Case = Callable[[float], list[Result]]
Server = Callable[[], ContextManager[Target]]

RATE, TRIP, STEADY = "--window=512", "--window=1", "--rate=30k"
COUNTER = '[streams.default]\nkind = "counter"\nstart = 1\n'


def load(target: Target, flags: str, seconds: float) -> list[Result]:
    before = None
    with contextlib.suppress(OSError):
        before = target.work() if target.work else None
    lines = servers.output_of([*target.command, f"--duration={seconds}s", *flags.split()])
    results = [json.loads(line) for line in lines.splitlines()]
    # DPDK's memif driver can crash a spinning server as its peer leaves, after the run is over.
    with contextlib.suppress(OSError, ValueError):
        if target.work and before and len(results) == 1:
            datagrams, busy = (now - then for now, then in zip(target.work(), before))
            results[0]["server_cycles"] = busy * results[0]["tsc_hz"] / datagrams
    return results


def case(server: Server, flags: str) -> Case:
    def run(seconds: float) -> list[Result]:
        with server() as target:
            return load(target, flags, seconds)
    return run


def daemon(link: str, config: str = stream()) -> Server:
    return partial(servers.daemon, link, config)


def two_streams(lease: str) -> Server:
    return daemon("memif", f'[store]\nlease = "{lease}"\n' + stream()
                  + COUNTER.replace("default", "tickets"))


@contextlib.contextmanager
def disturbed() -> Iterator[Target]:
    """Every 100 ms it renews its lease and is scraped; a short lease also means more refills."""
    with two_streams("600ms")() as target:
        done = threading.Event()

        def scrape() -> None:
            while not done.wait(0.1):
                servers.fetch(target.admin, "/metrics")
        scraper = threading.Thread(target=scrape)
        scraper.start()
        try:
            yield target
        finally:
            done.set()
            scraper.join()


def through_gateway(pipeline: int, seconds: float) -> list[Result]:
    with in_process.sleeping_daemon() as server, peers.gateway(server) as target:
        return [peers.redis_benchmark(target, pipeline, seconds)]


def through_redis(pipeline: int, seconds: float) -> list[Result]:
    with peers.redis() as target:
        return [peers.redis_benchmark(target, pipeline, seconds)]


def through_pgbench(pipeline: int, seconds: float) -> list[Result]:
    return [peers.nextval(pipeline, seconds)]


def in_lockstep(seconds: float) -> list[Result]:
    """With the socket driver both ends do the same work, so half of its time is the client's."""
    def both_ends(link: str) -> float:
        with servers.configured(link, stream()) as (config, command):
            return float(json.loads(servers.output_of(
                [servers.BUILD / "snowgun-lockstep", "--config", config, "--client",
                 f"/run/netns/{command[3]}", "--requests", int(seconds * 1e5) + 1]))["ns"])
    # In turns, since the machine's speed swings.
    turns = [(both_ends("veth_socket"), both_ends("xdp")) for _ in range(3)]
    sockets, xdp = (statistics.median(turn[link] for turn in turns) for link in (0, 1))
    return [{"part": "socket", "ns": sockets / 2}, {"part": "xdp", "ns": xdp - sockets / 2}]


def through_the_example(seconds: float) -> list[Result]:
    with servers.daemon("memif", 'key_files = "key"\n' + stream()) as target:
        flags = dict(word.split("=", 1) for word in target.command if "=" in word)
        mac = json.loads(servers.fetch(target.admin, "/status"))["port"]["mac"]
        with servers.running([servers.BUILD / "tests/example-dpdk", "-l", servers.CLIENT_CPU,
                              *flags["--eal"].split(), "--", "198.18.0.2", "198.18.0.1", 7460, mac,
                              flags["--key-file"], int(seconds * 1e6) + 1]) as example:
            said = example.communicate()[1]
    if not (found := re.search(r"median round trip: (\d+) ns", said)):
        raise RuntimeError(f"the example failed: {said}")
    return [{"ns": int(found[1]), "p50_us": int(found[1]) / 1000}]


KERNEL_LOADS = {"rate": "--window=32", "trip": TRIP, "trip-of-32": f"{TRIP} --messages=32"}
LOADS = {"memif": {"rate": RATE, "trip": TRIP, "rate-of-32": f"{RATE} --messages=32",
                   "steady": "--rate=100k"},
         "io_uring": {**KERNEL_LOADS, "gso": "--window=256 --gso", "steady": STEADY},
         "socket": {"rate": "--window=32", "trip": TRIP, "steady": STEADY},
         "af_xdp": KERNEL_LOADS, "xdp": KERNEL_LOADS,
         "veth_socket": {"rate": "--window=32", "trip": TRIP}}
PEER_LOADS = {"trip": TRIP, "steady": STEADY, "trip-of-32": f"{TRIP} --messages=32",
              "by-512": "--window=16 --messages=32", "by-4096": "--window=128 --messages=32"}
DRIVEN: dict[str, Callable[[str], ContextManager[Target]]] = {"snowgun": servers.daemon,
                                                              "echo": servers.echo}
MANY = [f"s{number}" for number in range(1000)]
LARGE = "--window=8 --batch=65536"
BOTH_STREAMS = f"{TRIP} --stream=default,tickets --use-up"

CASES: dict[str, Case] = {
    **{f"{link}/{name}/{load_name}": case(partial(server, link), flags)
       for link, loads in LOADS.items() for load_name, flags in loads.items()
       for name, server in DRIVEN.items()},
    "memif/example/trip": through_the_example,
    "veth/cpu": in_lockstep,
    "memif/snowgun/counter": case(daemon("memif", COUNTER), f"{RATE} --use-up"),
    "memif/snowgun/keyed": case(daemon("memif", 'key_files = "key"\n' + stream()), RATE),
    "memif/snowgun/64-workers": case(daemon("memif"), LARGE),
    "memif/snowgun/1024-workers": case(daemon("memif", stream(1024)), LARGE),
    "memif/snowgun/quiet": case(two_streams("1h"), BOTH_STREAMS),
    "memif/snowgun/disturbed": case(disturbed, BOTH_STREAMS),
    "memif/snowgun/1000-streams": case(daemon("memif", "".join(stream(name=each) for each in MANY)),
                                       f"{RATE} --stream={','.join(MANY)}"),
    "memif/snowgun/10000-flows": case(daemon("memif"), f"{RATE} --flows=10000"),
    **{f"tcp/{server.__name__}/{name}": case(server, flags)
       for server in (peers.redis, peers.memcached) for name, flags in PEER_LOADS.items()},
    "tcp/postgresql/trip": partial(through_pgbench, 1),
    "tcp/postgresql/trip-of-32": partial(through_pgbench, 32),
    **{f"redis-benchmark/{name}/by-{pipeline}": partial(measure, pipeline) for pipeline in (1, 32)
       for name, measure in (("gateway", through_gateway), ("redis", through_redis))},
    "failover/killed": partial(in_process.failover, False),
    "failover/frozen": partial(in_process.failover, True),
    "micro": in_process.microbenchmarks,
    "sweep/memif/load": case(daemon("memif"), "--rate=100k,300k,1M,2M,4M,6M,8M"),
    "sweep/io_uring/load": case(daemon("io_uring"), "--rate=10k,30k,60k,100k,150k,200k"),
    "sweep/redis/load": case(peers.redis, "--rate=10k,30k,100k,300k,600k,1M"),
    "sweep/memif/batch": case(daemon("memif", stream(1024)), f"{RATE} --batch=1,8,64,512,4096"),
    "sweep/io_uring/batch": case(daemon("io_uring", stream(1024)),
                                 "--window=32 --batch=1,8,64,512,4096,65536"),
}
QUICK = ["memif/*/trip", "io_uring/*/trip", "memif/snowgun/1024-workers"]
