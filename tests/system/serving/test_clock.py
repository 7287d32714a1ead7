"""A daemon whose wall clock is faked."""
import datetime
import json
import random
import time

import pytest

import wire
from load import Load
from programs import eventually, snowgun

YEAR = 365 * 86400


def test_a_flickering_clock_causes_no_pause(serve):
    daemon, choices = serve(clock=0), random.Random(2)
    with Load([daemon]) as load:
        for _ in range(60):
            daemon.set_clock(choices.choice([0, -0.1]))
            time.sleep(0.03)  # the pace of the flicker
    load.check()
    assert not load.refused


def test_ids_rise_across_a_crash_and_a_clock_set_back(serve):
    daemon = serve(clock=0)
    before = daemon.take()
    daemon.kill()
    daemon.set_clock(-1)
    assert daemon.start("/healthz").take() > before


def test_a_long_step_back_is_refused_promptly_and_can_be_accepted(serve):
    daemon = serve(clock=0)
    before = daemon.take()
    with Load([daemon]) as load:
        eventually(lambda: load.grants(daemon))
        daemon.set_clock(-8 * 3600)
        daemon.answers("clock_fault")
    load.check()
    assert "stepped back" in daemon.get("/readyz")[1] and "SnowgunClockStepped" in daemon.alerts()
    assert "Dry run" in daemon.operate("clock", "accept", "--dry-run").stdout
    assert daemon.peer().ask().status == "clock_fault"
    daemon.operate("clock", "accept")
    after = daemon.wait().take()
    assert after < before and wire.worker(after) // 16 != wire.worker(before) // 16


def test_accept_is_refused_when_no_range_is_clear(serve):
    daemon = serve('[streams.default]\nworkers = "0-15"', clock=0)
    daemon.take()
    daemon.set_clock(-3600)
    daemon.answers("clock_fault")
    assert "could repeat" in daemon.operate("clock", "accept", status=1).stderr
    assert daemon.peer().ask().status == "clock_fault"


def test_a_step_forward_is_neither_followed_nor_stored(serve):
    daemon = serve('[store]\nlease = "600ms"', clock=0)
    daemon.set_clock(YEAR)
    daemon.answers("clock_fault")
    daemon.wait_for_renewals(2)
    daemon.set_clock(0)
    assert abs(wire.unix_ms(daemon.wait().take()) / 1000 - time.time()) < 2
    daemon.kill()
    assert abs(wire.unix_ms(daemon.start().take()) / 1000 - time.time()) < 2


def test_an_accepted_step_forward_does_not_wait_for_the_next_renewal(serve):
    daemon = serve('[store]\nlease = "1h"', clock=0)
    daemon.set_clock(86400)
    daemon.answers("clock_fault")
    daemon.operate("clock", "accept")
    assert abs(wire.unix_ms(daemon.wait().take()) / 1000 - time.time() - 86400) < 2


def test_a_start_far_behind_the_last_ceiling_issues_nothing(serve):
    daemon = serve(clock=0)
    daemon.take()
    daemon.stop()
    daemon.set_clock(-3600)
    daemon.start("/healthz").answers("clock_fault")
    assert "last ceiling" in daemon.get("/readyz")[1]


@pytest.mark.parametrize("step", ["while it runs", "while it is stopped"])
def test_a_restart_does_not_make_a_step_forward_right(serve, step):
    daemon = serve('[store]\nlease = "600ms"', clock=0)
    before = daemon.take()
    if step == "while it runs":
        daemon.set_clock(YEAR)
        daemon.answers("clock_fault")
    for end in (daemon.stop, daemon.kill):
        end()
        daemon.set_clock(YEAR)
        daemon.start("/healthz")
        eventually(lambda: daemon.status()["store"]["renewals"] > 2)
        assert daemon.peer().ask().status == "clock_fault"
        assert "stepped forward" in daemon.get("/readyz")[1]
    daemon.set_clock(0)
    assert 0 < wire.unix_ms(daemon.wait().take()) - wire.unix_ms(before) < 60_000


def test_the_manuals_way_out_of_a_stored_false_time(serve):
    daemon = serve('[streams.default]\nworkers = "0-15"', clock=YEAR)
    false = daemon.take()
    daemon.set_clock(0)
    daemon.restart('[streams.default]\nworkers = "0-15"', "/healthz").answers("clock_fault")
    assert "widen its workers" in daemon.operate("clock", "accept", status=1).stderr
    daemon.restart('[streams.default]\nworkers = "0-31"', "/healthz").operate("clock", "accept")
    after = daemon.wait().take()
    assert abs(wire.unix_ms(after) / 1000 - time.time()) < 2
    assert wire.worker(false) < 16 <= wire.worker(after)
    daemon.kill()
    assert daemon.start().take() > after


def test_a_host_that_starts_behind_resumes_by_itself_when_its_clock_is_corrected(serve):
    daemon = serve(clock=0)
    before = daemon.take()
    daemon.stop()
    daemon.set_clock(-3600)
    with Load([daemon.start("/healthz")]) as load:
        eventually(lambda: load.refused["clock_fault"] > 200)
        assert not load.grants(daemon)
        daemon.set_clock(0)
        eventually(lambda: load.grants(daemon))
    assert load.granted[daemon, "default"][0].value > before and not daemon.alerts()


@pytest.mark.parametrize("end", ["stop", "kill", "lose_power"])
def test_shortening_the_lease_is_no_clock_fault(etcd, serve, end):
    daemons = [serve(etcd.store("10m")) for _ in range(3)]
    # Until the last ballots are older than the short lease allows.
    eventually(lambda: all(each.status()["store"]["renewed_s_ago"] > 4.5 for each in daemons))
    for daemon in daemons:
        getattr(daemon, end)()
        daemon.configure(etcd.store("2s"))
        daemon.start("/healthz")
        eventually(lambda: daemon.status()["store"]["renewals"] > 1)
        # After a power cut it must wait out the mark that the long lease left.
        assert daemon.peer().ask().status == ("busy" if end == "lose_power" else "ok")
        assert not {"SnowgunClockApart", "SnowgunClockStepped"} & daemon.alerts()


def test_holdover_alerts_and_goes_on(serve):
    daemon = serve('[clock]\non_step = "holdover"', clock=0)
    with Load([daemon]) as load:
        daemon.set_clock(-3600)
        eventually(lambda: "SnowgunClockStepped" in daemon.alerts())
        load.outlast_leases()
    load.check()
    assert not load.refused


def test_the_layout_ends_with_exhausted(make):
    daemon = make(clock=(wire.EPOCH_MS + 2**41) / 1000 - 3 - time.time()).start()
    assert "SnowgunLayoutEnding" in daemon.alerts()
    with Load([daemon]) as load:
        daemon.answers("exhausted")
    load.check()
    assert 2**63 - 2**34 < load.granted[daemon, "default"][-1].value < 2**63


def test_serves_from_clock_gettime_and_says_so(serve):
    daemon = serve('[clock]\ncounter = "clock_gettime"')
    assert abs(wire.unix_ms(daemon.take()) / 1000 - time.time()) < 2
    assert daemon.logs("counted with clock_gettime")


def test_time_zones_and_spellings_of_the_epoch_change_nothing(make):
    daemon = make()
    for zone, epoch in [("JST-9", "2024-01-01"), ("PST8", "2024-01-01T00:00:00"),
                        ("UTC", "2024-01-01T09:00:00+09:00"), ("JST-9", '"2024-01-01"')]:
        daemon.env["TZ"] = zone
        daemon.configure(f"[streams.default]\nepoch = {epoch}")
        shown = snowgun("inspect", "--json", "--epoch", "2024-01-01", daemon.start().take(),
                        env=daemon.env)
        stamp = datetime.datetime.fromisoformat(json.loads(shown.stdout)["time"])
        assert abs(stamp.timestamp() - time.time()) < 10
        daemon.stop()
