"""What a fleet reads from its store, when it is idle and after a power cut."""
import time

from fleet_parts.hosts import Settings, Shape, serving
from fleet_parts.network import bytes_from_store
from fleet_parts.wire import Audit, take_from_each
from harness.servers import Result


def idle(settings: Settings, shape: Shape, seconds: float) -> Result:
    with serving(settings, shape) as fleet:
        time.sleep(seconds / 6)  # for whatever follows a start
        before, began = bytes_from_store(), time.monotonic()
        cpu_before = sum(host.cpu_seconds() for host in fleet.hosts)
        time.sleep(seconds)
        cpu = sum(host.cpu_seconds() for host in fleet.hosts) - cpu_before
        took = time.monotonic() - began
        rate = (bytes_from_store() - before) / took
        # A host that has stopped serving would flatter the figure.
        count = sum(host.serves() for host in fleet.hosts)
    result: Result = {"hosts": shape.hosts, "streams": shape.streams,
                      "bytes_per_host_per_s": round(rate / shape.hosts),
                      "percent_of_a_cpu": round(100 * cpu / took / shape.hosts, 2)}
    if count < shape.hosts:
        result["failed"] = f"{count} of {shape.hosts} at {seconds:.0f} s"
    return result


def growth(settings: Settings, large: Shape, small: Shape, seconds: float) -> Result:
    parts = {"large": idle(settings, large, seconds), "small": idle(settings, small, seconds)}
    more, less = (each["bytes_per_host_per_s"] for each in parts.values())
    return {"ratio": round(more / less, 2) if less else None, **parts}


def power_cut(settings: Settings, shape: Shape, dark_seconds: float) -> Result:
    """Its time is from when the store answers."""
    audit = Audit()
    with serving(settings, shape) as fleet:
        take_from_each(fleet.hosts, shape.names(), audit, fleet.deadline())
        fleet.cut_power()
        time.sleep(dark_seconds)
        before = bytes_from_store()
        fleet.restore_power()
        fleet.await_store()
        began = time.monotonic()
        count = fleet.await_serving()
        seconds = time.monotonic() - began
        result: Result = {"hosts": shape.hosts, "streams": shape.streams, "serving": count,
                          "seconds": round(seconds, 1),
                          "megabytes_read": round((bytes_from_store() - before) / 1e6, 3)}
        if count < shape.hosts:
            result["failed"] = f"{count} of {shape.hosts} at {seconds:.0f} s"
        else:
            take_from_each(fleet.hosts, shape.names(), audit, fleet.deadline())
    return {**result, "repeats": audit.repeats()}
