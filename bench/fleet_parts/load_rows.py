"""How a fleet meets a sudden load on its counters, and a crowd of new tenants."""
import collections
import contextlib
import dataclasses
import time

from fleet_parts.hosts import Settings, Shape, serving
from fleet_parts.wire import BUSY, OK, Audit, Sockets, statuses, take
from harness.servers import Result

LOAD_PAUSE = 0.01
SETTLING = 2.0  # for etcd to finish with the claims, so that the load meets a fleet at rest
RETRY_PAUSE = 0.005
LAST_REPLIES = 0.5
MAX_TENANTS = 100_000


class Stopwatch:
    def __init__(self) -> None:
        self.began, self.cpu_before = time.monotonic(), time.process_time()

    def cpu_share(self) -> float:
        """Of one CPU, by this process. Near 1, a figure says more of it than of the daemons."""
        return round((time.process_time() - self.cpu_before) / (time.monotonic() - self.began), 2)


def sudden_load(settings: Settings, shape: Shape, seconds: float, batch: int) -> Result:
    """Every host is asked for a batch of every counter at a fixed pace, whatever it answers."""
    messages = [take(name, tag, batch) for tag, name in enumerate(shape.names()[:shape.counters])]
    rounds = max(1, round(seconds / LOAD_PAUSE))
    audit, answers = Audit(), collections.Counter[int]()
    with serving(settings, shape) as fleet, contextlib.closing(Sockets(fleet.hosts)) as sockets:
        time.sleep(SETTLING)
        watch = Stopwatch()
        for done in range(1, rounds + 1):
            for host in range(shape.hosts):
                sockets.send(host, messages)
            until = watch.began + done * LOAD_PAUSE + (LAST_REPLIES if done == rounds else 0)
            for _, reply in sockets.replies(until):
                answers.update(statuses(reply))
                audit.add_reply(reply)
        cpu = watch.cpu_share()
    sent = rounds * shape.hosts * len(messages)
    return {"streams": shape.streams, "busy_percent": round(100 * answers[BUSY] / sent, 2),
            "requests": sent, "granted": answers[OK],
            "other_refusals": answers.total() - answers[OK] - answers[BUSY],
            "unanswered": sent - answers.total(), "repeats": audit.repeats(), "generator_cpu": cpu}


def busy(settings: Settings, shape: Shape, seconds: float, batch: int, rounds: int) -> Result:
    """Collisions between hosts are a matter of chance, so it gives the middle of several rounds."""
    shapes = {"among_other_streams": shape,
              "alone": dataclasses.replace(shape, streams=shape.counters)}
    runs: dict[str, list[Result]] = {name: [] for name in shapes}
    for number in range(rounds):
        for name in sorted(shapes, reverse=number % 2 == 1):
            runs[name].append(sudden_load(settings, shapes[name], seconds, batch))
    result: Result = {"hosts": shape.hosts, "counters": shape.counters}
    for name, each in runs.items():
        each.sort(key=lambda run: float(run["busy_percent"]))
        result[name] = {**each[rounds // 2], "repeats": sum(run["repeats"] for run in each),
                        "every_round": [run["busy_percent"] for run in each]}
    return result


def new_tenants(settings: Settings, hosts: int, seconds: float, window: int) -> Result:
    """Each host has `window` new tenants waiting. The last of them are waited for too."""
    shape = Shape(hosts, streams=1, counters=1, max_tenants=MAX_TENANTS)
    [name] = shape.names()
    waiting: list[dict[int, bytes]] = [{} for _ in range(hosts)]
    asked_at: dict[int, float] = {}
    served_at: dict[int, float] = {}
    audit = Audit()
    with serving(settings, shape) as fleet, contextlib.closing(Sockets(fleet.hosts)) as sockets:
        watch = Stopwatch()
        closing = watch.began + seconds
        while (now := time.monotonic()) < closing + settings.patience:
            for host, own in enumerate(waiting):
                while now < closing and len(own) < window and len(asked_at) < MAX_TENANTS:
                    tenant = len(asked_at) + 1
                    own[tenant], asked_at[tenant] = take(name, tenant, tenant=tenant), now
                sockets.send(host, list(own.values()))
            if not any(waiting):
                break
            for host, reply in sockets.replies(now + RETRY_PAUSE):
                for tenant in audit.add_reply(reply):
                    waiting[host].pop(tenant, None)
                    served_at.setdefault(tenant, time.monotonic())
        cpu = watch.cpu_share()
    longest = max(served_at.get(tenant, now) - asked for tenant, asked in asked_at.items())
    in_time = sum(at <= closing for at in served_at.values())
    result: Result = {"hosts": hosts, "tenants": len(served_at),
                      "tenants_per_s": round(in_time / (min(now, closing) - watch.began), 1),
                      "longest_wait_s": round(longest, 3), "repeats": audit.repeats(),
                      "generator_cpu": cpu}
    if len(served_at) < len(asked_at):
        result["failed"] = f"{len(served_at)} of {len(asked_at)} at {now - watch.began:.0f} s"
    return result


def tenants(settings: Settings, hosts: int, seconds: float, window: int) -> Result:
    parts = {"many": new_tenants(settings, hosts, seconds, window),
             "one": new_tenants(settings, 1, seconds, window)}
    many, one = (each["tenants_per_s"] for each in parts.values())
    return {"ratio": round(many / one, 2) if one else None, **parts}
