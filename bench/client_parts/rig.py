"""What every row needs: a daemon, the programs, and a way to show a ratio."""
import contextlib
import dataclasses
import json
import pathlib
import statistics
import tempfile
from typing import Callable, Iterator, Sequence

from client_parts.programs import Program, Release, started
from harness.servers import (BUILD, SERVER_CPU, Target, fetch, make_store, output_of, running,
                             unused_ports, wait_for)

STREAMS = ('[streams.default]\n[streams.counter]\nkind = "counter"\n'
           '[streams.code]\nkind = "code"\nkey_file = "code.key"\n')


@contextlib.contextmanager
def daemon(streams: str = STREAMS) -> Iterator[Target]:
    """It sleeps when it is idle, and keeps off the caller's CPU."""
    port, admin = unused_ports(2)
    with tempfile.TemporaryDirectory(prefix="snowgun-") as folder:
        config = pathlib.Path(folder, "snowgun.toml")
        config.write_text(f'state_dir = "state"\n[dataplane]\ncores = [{SERVER_CPU}]\n{streams}')
        output_of([BUILD / "snowgun", "keygen", "--out", f"{folder}/code.key"])
        make_store(config)
        # Its log goes to a file, since thousands of streams would fill a pipe that nobody reads.
        with running(["sh", "-c", 'exec "$@" 2>"$0"', f"{folder}/log", "taskset", "-c", SERVER_CPU,
                      BUILD / "snowgund", "--config", config, "--listen", f"127.0.0.1:{port}",
                      "--admin", f"127.0.0.1:{admin}"]) as process:
            try:
                wait_for(lambda: fetch(admin, "/readyz"), process)
            except Exception as error:
                raise RuntimeError(pathlib.Path(folder, "log").read_text()) from error
            yield Target([], address=f"127.0.0.1:{port}", admin=admin, process=process)


def granted(server: Target, stream: str) -> int:
    [found] = [each for each in json.loads(fetch(server.admin, "/status"))["streams"]
               if each["name"] == stream]
    return sum(core["ids"] for core in found["cores"])


@dataclasses.dataclass
class Rig:
    folder: pathlib.Path
    server: str
    rounds: int
    release: Release
    previous_folder: pathlib.Path

    def start(self, language: str, stream: str = "default", cpu: int | None = None,
              server: str = "") -> contextlib.AbstractContextManager[Program]:
        return started([*self.release.command(language), server or self.server, stream], cpu)

    def alternate(self, ours: Callable[[], float],
                  theirs: Callable[[], float]) -> list[tuple[float, float]]:
        """Each goes first in every other round, since the machine's speed drifts."""
        pairs = []
        for turn in range(self.rounds):
            results = {each: each() for each in (ours, theirs)[::1 if turn % 2 else -1]}
            pairs.append((results[ours], results[theirs]))
        return pairs


def show(title: str, pairs: Sequence[Sequence[float]], unit: str) -> None:
    ratios = [ours / peers for ours, peers in pairs]
    ours, peers = (statistics.median(each) for each in zip(*pairs))
    digits = 1 if min(ours, peers) < 100 else 0
    print(f"{title}: {statistics.median(ratios):.2f} ({min(ratios):.2f} to {max(ratios):.2f}); "
          f"{ours:,.{digits}f} and {peers:,.{digits}f} {unit}", flush=True)
