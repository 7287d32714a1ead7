"""`snowgun bounds`, and the ways to write a time."""
import datetime
import json
import time
import uuid

import pytest

import wire
from programs import BUILD, run, snowgun

FROM, TO = "2026-08-02T16:53:20Z", "2026-08-02T16:53:21.500Z"
FROM_MS, TO_MS = 1785689600000, 1785689601500


def bounds(start, end, *flags):
    return snowgun("bounds", "--from", start, "--to", end, *flags).stdout.split()


def test_bounds_enclose_exactly_the_period():
    low, high = map(int, bounds(FROM, "2026-08-02T16:53:20.001Z"))
    assert (low, high) == (50_000_000_000 << 22, (50_000_000_002 << 22) - 1)
    assert bounds(FROM, FROM, "--format", "hex", "--prefix", "ord")[0] == f"ord_{low:016x}"


@pytest.mark.parametrize("day", ["2026-03-01", "20260301", " 2026-3-1\r"])
@pytest.mark.parametrize("name", ["decimal", "uuid7", "ulid", "ksuid"])
def test_a_date_alone_ends_a_period_with_that_whole_day(day, name):
    assert bounds(day, day, "--format", name) == \
        bounds("2026-03-01T00:00:00Z", "2026-03-01T23:59:59.999Z", "--format", name)


def test_the_periods_of_two_days_meet_and_midnight_is_still_an_instant():
    first, second = ([*map(int, bounds(day, day))] for day in ("2026-02-28", "2026-03-01"))
    assert first[1] + 1 == second[0]
    assert int(bounds("2026-03-01 12:00", "2026-03-01")[1]) == second[1]
    assert int(bounds("2026-03-01", "2026-03-01T00:00")[1]) == second[0] + 2**22 - 1


@pytest.mark.parametrize("text", ["202503011200", "20250301120000", "20250301T120000Z",
                                  "20250301 1200", "20250301T1300+0100", "1740830400000"])
def test_a_packed_date_is_a_date(text):
    assert bounds(text, "2026-01-01")[0] == "21562078003200000"


@pytest.mark.parametrize("text, words", [
    ("202513011200", "ambiguous"), ("250301120000", "ambiguous"), ("010320251200", "ambiguous"),
    ("2025030112", "too small"), ("20250230", "too small"), ("7d", "not a time"), ("-7", "unit"),
    ("now-", "unit"), ("nowhere", "not a time"), ("-1M", "months"),
    ("-99999d", "duration")])
def test_a_time_that_could_be_misread_is_refused(text, words):
    assert words in snowgun("bounds", "--from", text, "--to", "now", status=2).stderr


def test_a_packed_epoch_is_refused_as_a_flag_and_warned_of_in_a_file(folder):
    refusal = snowgun("inspect", "--epoch", "202503011200", 5, status=2)
    assert "2025-03-01T12:00:00" in refusal.stderr
    (folder / "snowgun.toml").write_text("[streams.default]\nepoch = 202503011200")
    checked = run(BUILD / "snowgund", "--check", "--config", folder / "snowgun.toml")
    assert "epoch 1976-06-01" in checked.stdout and "be 2025-03-01T12:00:00" in checked.stderr


@pytest.mark.parametrize("text, span", [
    ("now", {}), ("NOW", {}), ("-7d", {"days": -7}), ("now-90m", {"minutes": -90}),
    ("now - 1.5h", {"hours": -1.5}), ("-2w", {"weeks": -2}), ("+1h", {"hours": 1})])
def test_now_and_spans_from_it(text, span):
    shift = datetime.timedelta(**span).total_seconds()
    before = time.time()
    low, high = (wire.unix_ms(int(each)) for each in bounds(text, text))
    assert int((before + shift) * 1000) <= low == high <= (time.time() + shift) * 1000


def test_the_bounds_of_wide_formats():
    low, high = bounds(FROM, TO, "--format", "uuid7")
    assert uuid.UUID(low).hex == f"{FROM_MS:012x}70008000000000000000"
    assert uuid.UUID(high).hex == f"{TO_MS:012x}7fffbfffffffffffffff"
    typed = bounds(FROM, TO, "--format", "typeid", "--prefix", "ord")
    assert typed == snowgun("convert", "--format=typeid", "--prefix=ord", low, high).stdout.split()

    def in_hex(name):
        ends = bounds(FROM, TO, "--format", name)
        return snowgun("convert", "--format=hex", *ends).stdout.split()
    assert in_hex("ulid") == [f"{FROM_MS:012x}" + "0" * 20, f"{TO_MS:012x}" + "f" * 20]
    seconds = FROM_MS // 1000 - 1_400_000_000
    assert in_hex("ksuid") == [f"{seconds:08x}" + "0" * 32, f"{seconds + 1:08x}" + "f" * 32]
    assert bounds("1970-01-01", "2200-01-01", "--format", "ksuid") == \
        ["0" * 27, "aWgEPTl1tmebfsQzFP4bxwgy80V"]


@pytest.mark.parametrize("name", ["uuid7", "uuid8", "ulid", "typeid", "ksuid", "base62"])
def test_a_servers_ids_sort_inside_their_period_and_outside_the_next(serve, name):
    daemon = serve()
    [first], ids, [last] = daemon.ids(), daemon.ids("--format", name, "-n", 999), daemon.ids()
    start, end = wire.unix_ms(int(first)), wire.unix_ms(int(last))
    low, high = bounds(start, end, "--format", name)
    assert low <= min(ids) and max(ids) <= high
    assert max(ids) < bounds(end + 1000, "+1h", "--format", name)[0]
    assert min(ids) > bounds("-1h", start - 1000, "--format", name)[1]


@pytest.mark.parametrize("flags, words", [
    *((["--format", name], "has no bounds") for name in ("uuid4", "uuid1", "uuid", "base64")),
    (["--format", "ulid", "--layout", "twitter"], "leave the layout out"),
    (["--format", "ksuid"], "2014 to 2150")])
def test_what_has_no_bounds_is_refused(flags, words):
    refusal = snowgun("bounds", "--from", "2001-01-01", "--to", "2002-01-01", *flags, status=2)
    assert words in refusal.stderr and not refusal.stdout


@pytest.mark.parametrize("layout", ["mastodon", "baidu"])
def test_the_bounds_of_other_fleets_hold_their_period(layout):
    low, high = bounds("2020-01-01", "2020-01-02T00:00:00Z", "--layout", layout)
    shown = snowgun("inspect", "--json", "--layout", layout, int(low) - 1, low, high, int(high) + 1)
    times = [json.loads(line)["time"] for line in shown.stdout.splitlines()]
    assert times[0] < times[1] == "2020-01-01T00:00:00.000Z"
    assert times[3] > times[2] == "2020-01-02T00:00:00.000Z"
