"""The state directory through crashes, rivals and failing disks."""
import random
import time

import pytest

import wire
from load import Load
from programs import eventually, run


def test_200_crashes_under_load_repeat_nothing(make):
    daemon, choices = make('[store]\nlease = "100ms"'), random.Random(3)
    with Load([daemon]) as load:
        for _ in range(200):
            grants = load.grants(daemon)
            daemon.launch()
            if choices.random() < 0.7:  # the others die while they start
                eventually(lambda: load.grants(daemon) > grants + 1)
            time.sleep(choices.random() * 0.05)  # so that the crash falls at any moment
            daemon.kill()
    load.check()


def test_a_restart_after_a_clean_stop_does_not_wait_for_the_lease(serve):
    daemon = serve('[store]\nlease = "1h"')
    before = daemon.take()
    daemon.stop()
    assert daemon.start().take() > before


def test_a_second_daemon_on_the_same_directory_or_port_is_refused(serve, make):
    first = serve("[dataplane]\ncores = [0, 1]")
    second = make()
    second.config.write_text(first.config.read_text())
    assert "in use by another daemon" in second.refusal(1)
    third = make("[dataplane]\ncores = [0, 1]")
    third.listen = first.listen
    assert "Address already in use" in third.refusal(1)
    assert first.take() > 0


@pytest.mark.parametrize("change, values", [("epoch = 2024-01-01", ("2025-01-01", "2024-01-01")),
                                            ('layout = "js53"', ("41 time", "40 time"))])
def test_a_used_stream_cannot_be_changed(serve, change, values):
    daemon = serve()
    daemon.stop()
    daemon.configure(f"[streams.default]\n{change}")
    message = daemon.refusal(2)
    assert all(value in message for value in values)


@pytest.mark.parametrize("name", ["state", "host"])
def test_a_damaged_file_is_refused_and_left_alone(serve, name):
    daemon = serve()
    before = daemon.take()
    daemon.stop()
    path = daemon.state / name
    whole = path.read_bytes()
    for damaged in (b"", whole[:10], whole[:-1], whole + b"x", whole.replace(b"1", b"2"),
                    bytes(len(whole))):
        path.write_bytes(damaged)
        assert str(path) in daemon.refusal(1)
        assert path.read_bytes() == damaged
    path.write_bytes(whole)
    assert daemon.start().take() > before


def test_a_missing_store_is_not_taken_for_a_new_one(serve):
    daemon = serve()
    before = daemon.take()
    daemon.stop()
    (daemon.state / "state").unlink()
    daemon.start("/healthz").answers("no_lease")
    daemon.operate("store", "recover")
    assert daemon.wait().take() > before


def test_ids_do_not_go_back_when_the_host_file_is_lost(serve):
    daemon = serve(clock=0)
    daemon.kill()
    (daemon.state / "host").unlink()
    daemon.set_clock(-60)
    assert daemon.start("/healthz").peer().ask().status == "clock_fault"


def test_a_shorter_lease_after_a_crash_is_not_taken_for_a_clock_fault(serve):
    daemon = serve('[store]\nlease = "60s"')
    daemon.lose_power()
    daemon.configure("")
    assert daemon.start("/healthz").peer().ask().status == "busy" and not daemon.alerts()


@pytest.mark.parametrize("fault", ["No space left", "Read-only"])
def test_a_failing_disk_stops_issuing_until_it_is_mended(disk, make, fault):
    daemon = make()
    daemon.state = disk / "state"
    daemon.configure('[store]\nlease = "600ms"')
    before = daemon.start().take()

    def fail():
        if fault == "Read-only":
            return run("mount", "-o", "remount,ro", disk, status=None).returncode == 0
        run("dd", "if=/dev/zero", f"of={disk}/filler", "oflag=append", "conv=notrunc", status=1)
        return fault in daemon.get("/readyz")[1]
    eventually(fail)
    daemon.answers("no_lease")
    assert fault in daemon.get("/readyz")[1]
    run("mount", "-o", "remount,rw,size=1m", disk)
    after = daemon.wait().take()
    assert after > before and wire.worker(after) < 32
