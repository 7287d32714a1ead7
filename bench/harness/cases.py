"""What is measured. A case is named LINK/SERVER/LOAD."""
import dataclasses
import functools
import json
from typing import Callable, ContextManager

from harness import servers
from harness.servers import Result, Target


@dataclasses.dataclass
class Case:
    server: Callable[[], ContextManager[Target]]
    flags: str

    def run(self, seconds: float) -> list[Result]:
        with self.server() as target:
            before = target.work() if target.work else None
            lines = servers.output_of([*target.command, f"--duration={seconds}s",
                                       *self.flags.split()])
            results = [json.loads(line) for line in lines.splitlines()]
            if target.work and before and len(results) == 1:
                datagrams, busy = (now - then for now, then in zip(target.work(), before))
                results[0]["server_cycles"] = busy * results[0]["tsc_hz"] / datagrams
            return results


LOADS = {
    "memif": {"rate": "--window=256", "trip": "--window=1"},
    "io_uring": {"rate": "--window=32", "trip": "--window=1"},
}

CASES = {
    f"{link}/{name}/{load}": Case(functools.partial(server, link), flags)
    for link, loads in LOADS.items() for load, flags in loads.items()
    for name, server in (("snowgun", servers.daemon), ("echo", servers.echo))
}

QUICK = ["memif/*/rate", "memif/*/trip", "io_uring/*/trip"]
