"""How far a counter moves for the values that are used."""
import contextlib
import ctypes
import json
import socket
import time
from typing import Callable, Sequence

from fleet_parts.hosts import (FIRST_PORT, Failed, Fleet, Program, Settings, Shape, kill, page,
                               serving, wait_until)
from fleet_parts.wire import Audit, take_from_each
from harness.servers import Result, output_of

ONE_COUNTER = Shape(hosts=1, streams=1, counters=1)
[STREAM] = ONE_COUNTER.names()
HTTP_PORT, RESP_PORT = FIRST_PORT - 1, FIRST_PORT - 2
PIPELINE = 100
LIBRARY = "tools/client/libsnowgun.so"


class Options(ctypes.Structure):
    """The start of snowgun_options, and zeros for the defaults of the rest."""
    _fields_ = [("stream", ctypes.c_char_p), ("rest", ctypes.c_uint64 * 16)]


def through_library(fleet: Fleet, count: int) -> list[int]:
    library = ctypes.CDLL(str(fleet.settings.build / LIBRARY))
    library.snowgun_open.restype = ctypes.c_void_p
    library.snowgun_error.restype = ctypes.c_char_p
    client = ctypes.c_void_p(library.snowgun_open(f"127.0.0.1:{fleet.hosts[0].port}".encode(),
                                                  ctypes.byref(Options(STREAM.encode()))))
    value, values = ctypes.c_uint64(), list[int]()
    try:
        while len(values) < count:
            if not client or library.snowgun_next(client, ctypes.byref(value)) != 0:
                raise Failed(library.snowgun_error().decode())
            values.append(value.value)
    finally:
        library.snowgun_close(client)
    return values


def through_gateway(fleet: Fleet, count: int) -> list[int]:
    """From a gateway that starts for the purpose, and stops cleanly."""
    gateway = Program([fleet.settings.build / "snowgun-gateway", "--timeout=5s",
                       *(f"--server=127.0.0.1:{host.port}" for host in fleet.hosts),
                       f"--http=127.0.0.1:{HTTP_PORT}",
                       f"--resp=127.0.0.1:{RESP_PORT}"], fleet.folder / "gateway.log")
    values: list[int] = []
    with contextlib.ExitStack() as stack:
        stack.callback(kill, [gateway])
        gateway.start()
        if not wait_until(lambda: page(HTTP_PORT, "/healthz"), fleet.deadline()):
            raise gateway.failure("did not come up")
        connection = stack.enter_context(socket.create_connection(("127.0.0.1", RESP_PORT), 10))
        replies = stack.enter_context(connection.makefile())
        while size := min(PIPELINE, count - len(values)):
            connection.sendall(f"INCR {STREAM}\r\n".encode() * size)
            for line in (replies.readline() for _ in range(size)):
                if not line.startswith(":"):
                    raise Failed(f"the gateway answered {line.strip()!r}")
                values.append(int(line[1:]))
        gateway.stop()
    return values


def granted(fleet: Fleet) -> int:
    """By the daemon's count. It answers in order, so a take first lets earlier ones finish."""
    marks = Audit()
    take_from_each(fleet.hosts, [STREAM], marks, fleet.deadline())
    [stream] = fleet.hosts[0].status()["streams"]
    return int(sum(core["ids"] for core in stream["cores"])) - len(marks.runs[0])


def taken_by(user: Callable[[Fleet, int], list[int]], settings: Settings, count: int) -> Result:
    audit = Audit()
    with serving(settings, ONE_COUNTER) as fleet:
        for value in user(fleet, count):
            audit.add(0, value)
        taken = granted(fleet)
    return {"taken": taken, "ratio": round(taken / count, 2), "repeats": audit.repeats()}


def values(settings: Settings, counts: Sequence[int]) -> Result:
    """A process of each kind, or only the gateway if the build has no shared library."""
    users = {"gateway": through_gateway}
    result: Result = {}
    if (settings.build / LIBRARY).exists():
        users["library"] = through_library
    else:
        result["library"] = f"not measured: the build has no {LIBRARY}"
    return result | {f"{name}_using_{count}": taken_by(user, settings, count)
                     for name, user in users.items() for count in counts}


def restarts(settings: Settings, hosts: int, bursts: int, count: int) -> Result:
    audit = Audit()
    with serving(settings, Shape(hosts, streams=1, counters=1)) as fleet:
        for _ in range(bursts):
            for value in through_gateway(fleet, count):
                audit.add(0, value)
            for host in fleet.hosts:
                host.stop()
                host.start()
                fleet.expect_serving()
        time.sleep(settings.lease / 3)  # for the reserves
        held = sum(int(host.status()["streams"][0]["reserve"]) for host in fleet.hosts)
        listed = output_of([settings.build / "snowgun", "streams", "--json", "--config",
                            fleet.hosts[0].config])
    moved = int(json.loads(listed)["next"]) - 1 - held
    return {"hosts": hosts, "used": bursts * count, "moved": moved, "held_in_reserve": held,
            "ratio": round(moved / (bursts * count), 2), "repeats": audit.repeats()}
