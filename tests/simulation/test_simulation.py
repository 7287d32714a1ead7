"""Fixed seeds of the simulator, and proof that its checks can fail."""
import pytest

from programs import BUILD, run

SABOTAGES = """ignore-ceiling ignore-floor blind-write lower-too-far ignore-halt return-too-much
    ignore-ticks keep-right
    ignore-host-state ignore-pin ignore-aliases ignore-identify skip-awaiting skip-confinement
    skip-handover skip-copy skip-followers forget-highest forget-move skip-change-log
    make-any-store ignore-copy ignore-log ignore-store-clock forget-reserved skip-rest
    forget-streams copy-right account-falsely""".split()


def simulate(*arguments, **options):
    return run(BUILD / "tests/snowgun-sim", *arguments, timeout=600, **options)


@pytest.mark.parametrize("seed", [1, 1_000_001])
def test_the_promises_hold_and_every_fault_was_tried(seed):
    summary, *faults = simulate("--seed", seed, "--runs", 3000).stdout.splitlines()
    assert summary.startswith("3000 runs passed")
    assert faults and all(int(line.split()[0]) > 0 for line in faults)


def test_no_request_is_refused_in_two_hours_without_the_store_or_at_its_return():
    assert simulate("--outage", "2h").stdout.startswith("0 of ")


def test_a_longer_outage_stops_the_hosts_once_their_cover_has_run_out():
    first = simulate("--outage", "150m").stdout.split("the first after ")[1]
    assert 7200 < int(first.split()[0]) < 7300


def test_a_seed_replays_exactly():
    first, again, other = (simulate("--seed", seed, "--runs", 3, "--trace").stdout
                           for seed in (5, 5, 6))
    assert first == again != other


def sabotages():
    return simulate("--sabotage", "?", status=2).stderr.split("none, ")[1].strip().split(", ")


@pytest.mark.parametrize("sabotage", SABOTAGES)
def test_a_broken_safeguard_yields_a_duplicate(sabotage):
    found = simulate("--runs", 20_000, "--sabotage", sabotage, status=1).stderr
    assert "a duplicate" in found
    replay = found.split("replay it with ")[1].replace("--trace", "").split()
    assert simulate(*replay, status=1).stderr == found


def cost_of(hosts, streams):
    """For each phase, one host's calls and bytes read."""
    lines = simulate("--fleet", hosts, "--streams", streams).stdout.splitlines()
    rows = [line.rsplit(maxsplit=5) for line in lines[2:]]
    return {row[0]: (float(row[2]), float(row[3])) for row in rows}


def test_an_idle_host_costs_no_more_in_a_larger_fleet():
    """A fleet of ten reads less still, since it cannot always fill a page."""
    (small_calls, small_bytes), (calls, read) = (cost_of(*size)["an idle minute"]
                                                 for size in ((40, 60), (80, 90)))
    assert 0 < calls <= small_calls * 1.1 and 0 < read <= small_bytes * 1.1


def test_every_sabotage_is_tried():
    assert sabotages() == SABOTAGES
