"""`snowgun`, and what all the programs share."""
import csv
import json
import subprocess

import pytest

from programs import BUILD, ROOT, free_port, reference, run, snowgun, spawn
from sanitizers import sanitized

EXAMPLE = "209715200000151557"


@pytest.mark.parametrize("program", ["snowgund", "snowgun", "snowgun-bench", "snowgun-gateway"])
def test_help_version_and_wrong_usage(program):
    assert "Examples:" in run(BUILD / program, "--help").stdout
    assert run(BUILD / program, "--version").stdout.startswith(program)
    wrong = run(BUILD / program, "--nonsense", status=2)
    assert "--nonsense" in wrong.stderr and not wrong.stdout


def test_get_prints_rising_ids_past_a_dead_server(serve):
    servers = f"127.0.0.1:{free_port()},{serve().address}"
    lines = snowgun("get", "-n", 200_000, env={"SNOWGUN_SERVERS": servers}).stdout
    ids = [int(line) for line in lines.split()]
    assert len(ids) == 200_000 and ids == sorted(set(ids))


def test_get_names_why_it_failed(serve):
    dead = f"127.0.0.1:{free_port()}"
    assert dead in snowgun("get", "--server", dead, "--timeout", "200ms", status=1).stderr
    assert "unknown_stream" in snowgun("get", "--server", serve().address, "--stream", "x",
                                       status=1).stderr


def test_inspect_takes_an_id_apart():
    shown = json.loads(snowgun("inspect", "--json", EXAMPLE).stdout)
    assert shown == {"id": EXAMPLE, "kind": "snowflake", "time": "2026-08-02T16:53:20.000Z",
                     "unix_ms": 1785689600000, "worker": 37, "sequence": 5}


@pytest.mark.parametrize("text", [
    "2097152000002773001", "1d1a94a2002a5009", "0", "41000", "ord_41000", str(2**53 - 1)],
    ids=["tweet", "tweet in hex", "zero", "ticket", "prefixed ticket", "js53"])
def test_inspect_gives_no_implausible_time_unless_the_layout_is_stated(text):
    shown = json.loads(snowgun("inspect", "--json", text).stdout)
    assert (shown["kind"], shown["time"], shown["unix_ms"]) == ("number", None, None)
    assert "worker" not in shown and "--layout" in shown["no_time"]
    line = snowgun("inspect", input=text).stdout
    assert " time=" not in line and "--layout" in line
    assert " time=20" in snowgun("inspect", "--layout", "snowflake", text).stdout


@pytest.mark.parametrize("moment, kind", [
    ("2025-01-30T23:59:59.999Z", "number"), ("2025-01-31", "snowflake"), ("now", "snowflake"),
    ("+23h", "snowflake"), ("+25h", "number")])
def test_a_plausible_time_is_from_a_month_after_the_epoch_until_tomorrow(moment, kind):
    low, _ = snowgun("bounds", "--from", moment, "--to", moment).stdout.split()
    assert json.loads(snowgun("inspect", "--json", low).stdout)["kind"] == kind


@pytest.mark.parametrize("text, words", [
    ("da39a3ee5e6b4b0d3255bfef95601890afd80709", "hash"),
    ("e2227f01b079737c98c4dc0c0c07398f", "--byte-order"),
    ("4iJ/AbB5c3yYxNwMDAc5jw==", "--byte-order"),
    ("e2227f01b079107c98c4dc0c0c07398f", "--byte-order"),
    ("4HJ44FEMPH8CG9QB7R8YDM2J58", "a UUID")],
    ids=["SHA-1", "far ahead", "base64", "far behind", "UUIDv4 as a ULID"])
def test_inspect_gives_no_implausible_time_for_bytes_of_unknown_kind(text, words):
    shown = json.loads(snowgun("inspect", "--json", text).stdout)
    assert (shown["time"], shown["unix_ms"]) == (None, None) and words in shown["no_time"]


@pytest.mark.parametrize("layout, expected", [
    ("discord", lambda row: (row["unix_ms"], row["worker"] * 32 + row["process"],
                             row["increment"])),
    ("twitter", lambda row: (row["unix_ms"], row["datacenter"] * 32 + row["worker"],
                             row["sequence"])),
    ("instagram", lambda row: (row["unix_ms"], row["shard"], row["sequence"])),
    ("sonyflake", lambda row: (row["time_10ms"] * 10 + 1409529600000, row["machine_id"],
                               row["sequence"])),
])
def test_inspect_reads_real_ids_of_other_fleets(layout, expected):
    lines = reference(f"vectors/{layout}.tsv").read_text().splitlines()
    rows = [{key: int(value) for key, value in row.items() if value.isdigit()}
            for row in csv.DictReader((line for line in lines if line[:1] != "#"), delimiter="\t")]
    shown = snowgun("inspect", "--json", "--layout", layout, *(row["id"] for row in rows)).stdout
    assert [(each["unix_ms"], each["worker"], each["sequence"])
            for each in map(json.loads, shown.splitlines())] == [expected(row) for row in rows]


@pytest.mark.parametrize("flags, halves", [
    (["--layout", "twitter"], {"datacenter": 21, "machine": 5}),
    (["--layout", "twitter", "--epoch", "2020-01-01"], {"datacenter": 21, "machine": 5}),
    (["--layout", "discord"], {"internal_worker": 21, "process": 5}),
    (["--layout", "snowflake"], {})])
def test_inspect_shows_the_halves_of_a_worker_where_a_fleet_has_them(flags, halves):
    shown = json.loads(snowgun("inspect", "--json", *flags, 21 << 17 | 5 << 12 | 9).stdout)
    assert {key: shown[key] for key in list(shown)[4:]} == {"worker": 677, "sequence": 9, **halves}


@pytest.mark.parametrize("layout, text, expected", [
    ("mastodon", 1785689600000 << 16 | 54321, {"unix_ms": 1785689600000, "sequence": 54321}),
    # Ten days after its epoch, which is midnight at UTC+8.
    ("baidu", 864000 << 35 | 4_000_000 << 13 | 8191,
     {"unix_ms": 1464537600000, "worker": 4_000_000, "sequence": 8191})])
def test_inspect_reads_mastodon_and_baidu(layout, text, expected):
    shown = json.loads(snowgun("inspect", "--json", "--layout", layout, text).stdout)
    assert {key: shown[key] for key in list(shown)[3:]} == expected


@pytest.mark.parametrize("saved", [b"11\n22\n11\n", b"\xef\xbb\xbf11\r\n22\r\n\r\n11",
                                   "11\r\n22\r\n11\r\n".encode("utf-16"), b"11\r22\r11\r",
                                   b'id\n "11",\n\'22\'\t\n="11"\n'])
def test_verify_finds_a_duplicate_however_the_list_was_saved(saved):
    assert snowgun("verify", input=saved, status=1).stdout == \
        b"11 appears 2 times\n3 ids, 1 duplicates\n"


def test_verify_names_bad_lines_and_refuses_endless_ones():
    assert snowgun("verify", input="1\n2\n").stdout == "2 ids, 0 duplicates\n"
    result = snowgun("verify", input="1\n2.09715E+17\n3\n", status=1)
    assert ":2:" in result.stderr and "spreadsheet" in result.stderr and "2 ids" in result.stdout
    assert "is not text" in snowgun("verify", "/dev/zero", status=1).stderr


@sanitized
def test_status_and_the_admin_endpoints(serve):
    daemon = serve()
    daemon.take(5)
    assert "0-15" in snowgun("status", "--admin", daemon.admin).stdout
    assert [daemon.get(path)[0] for path in ("/healthz", "/readyz", "/x")] == [200, 200, 404]


def test_run_script_serves_and_shows_ids(stack, folder):
    script = spawn(stack, ROOT / "tools/run.sh", "--listen", f"127.0.0.1:{free_port()}", "--admin",
                   f"127.0.0.1:{free_port()}", "--state-dir", folder, stdout=subprocess.PIPE)
    assert len({int(script.stdout.readline()) for _ in range(5)}) == 5
    script.terminate()
    assert script.wait(20) == 0
