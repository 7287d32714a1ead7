"""What clients meet while the store is down, and when hosts crash."""
import collections
import contextlib
import json
import subprocess
import time

from fleet_parts.hosts import Failed, Fleet, Host, Settings, Shape, kill, serving, wait_until
from fleet_parts.wire import OK, Audit, Sockets, statuses, take, take_from_each
from harness.servers import Result

PACE = 0.02  # the seconds between datagrams to each host
TENANTS = (1, 2, 3)
RESTART_DELAY = 0.5  # as in the systemd unit


def every_kind(hosts: int) -> Shape:
    return Shape(hosts, streams=2, counters=1, max_tenants=len(TENANTS), codes=1)


def load(fleet: Fleet, audit: Audit, seconds: float) -> Result:
    """Each host is asked for ten Snowflake ids, ten values of each counter, and a code."""
    (counter, snowflake), [codes] = fleet.shape.names(), fleet.shape.code_names()
    messages = [take(counter, 0, 10), take(snowflake, 1, 10), take(codes, 2),
                *(take(counter, 2 + tenant, 10, tenant) for tenant in TENANTS)]
    answers = collections.Counter[int]()
    rounds, began = int(seconds / PACE), time.monotonic()
    with contextlib.closing(Sockets(fleet.hosts)) as sockets:
        for number in range(rounds):
            for host in range(len(fleet.hosts)):
                sockets.send(host, messages)
            until = began + (number + 1) * PACE if number + 1 < rounds else time.monotonic() + 1
            for _, reply in sockets.replies(until):
                answers.update(statuses(reply))
                audit.add_reply(reply)
    requests = rounds * len(fleet.hosts) * len(messages)
    return {"requests": requests, "not_granted": requests - answers[OK]}


def crash(fleet: Fleet, host: Host, audit: Audit) -> float:
    """The seconds from a kill until it has granted in every stream, and to every tenant."""
    began = time.monotonic()
    kill([host])
    time.sleep(RESTART_DELAY)
    host.start()
    if not wait_until(host.serves, fleet.deadline()):
        raise host.failure("did not serve again")
    take_from_each([host], fleet.shape.names() + fleet.shape.code_names(), audit,
                   fleet.deadline(), TENANTS)
    return round(time.monotonic() - began, 2)


def outage(settings: Settings, hosts: int, seconds: float) -> Result:
    audit = Audit()
    with serving(settings, every_kind(hosts)) as fleet:
        # A reserve follows the use of the last ten minutes, so this buys about twice the outage.
        load(fleet, audit, max(seconds / 6, settings.lease))
        kill([fleet.store])
        without = load(fleet, audit, seconds)
        restart = crash(fleet, fleet.hosts[0], audit)
        fleet.store.start()
        afterwards = load(fleet, audit, 2 * settings.lease)
        if any(each["name"] == "SnowgunRenewalFailing"
               for host in fleet.hosts for each in host.status()["alerts"]):
            raise Failed("a host had not found the store again after two leases")
    return {"seconds": seconds, "without_the_store": without, "crash_to_serving_s": restart,
            "as_it_returns": afterwards, "repeats": audit.repeats()}


def crashes(settings: Settings, hosts: int) -> Result:
    """One host at a time; and then all at once, under a client with the default deadline."""
    audit = Audit()
    with serving(settings, every_kind(hosts)) as fleet:
        load(fleet, audit, settings.lease / 3)
        times = [crash(fleet, host, audit) for host in fleet.hosts]
        command = [str(settings.build / "bench/snowgun-client-load"), "--duration=6s",
                   f"--stream={fleet.shape.names()[1]}",
                   *(f"--server=127.0.0.1:{host.port}" for host in fleet.hosts)]
        with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as client:
            time.sleep(2)
            kill(fleet.hosts)
            time.sleep(RESTART_DELAY)
            for host in fleet.hosts:
                host.start()
            calls = json.loads(client.communicate(timeout=settings.patience)[0].splitlines()[-1])
    return {"slowest_to_serving_s": max(times), "calls": calls["ids"] + calls["failed"],
            "failed_calls": calls["failed"], "repeats": audit.repeats() + calls["duplicates"]}
