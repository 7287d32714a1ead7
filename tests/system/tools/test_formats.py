"""Ids of every format, against the public vectors and other people's readers."""
import csv
import json
import re
import sys
import time
import uuid

import pytest

from programs import ROOT, reference, run, snowgun

sys.path.append(str(ROOT / "bench"))
from harness.databases import postgres  # noqa: E402


def inspect(*arguments):
    return [json.loads(line)
            for line in snowgun("inspect", "--json", *arguments).stdout.splitlines()]


def vectors(name):
    return json.loads(reference(f"vectors/{name}.json").read_text())


@pytest.fixture
def psql(stack):
    return stack.enter_context(postgres()).sql


def test_rfc_9562_vectors():
    for vector in vectors("rfc9562"):
        [shown] = inspect(vector["uuid"])
        assert (shown["uuid"], shown["version"]) == (vector["uuid"], vector["version"])
        assert [shown.get(key) for key in ("unix_ms", "clock_sequence", "node")] == \
            [vector.get(key) for key in ("unix_ms", "clock_seq", "node_hex")]


def test_ulid_vectors():
    ulids = vectors("ulid")
    for vector in ulids["valid"]:
        [shown] = inspect(vector["ulid"])
        assert (shown["unix_ms"], uuid.UUID(shown["uuid"]).hex) == (vector["unix_ms"],
                                                                    vector["hex"])
    numbers = [uuid.UUID(each["uuid"]).int for each in inspect(*ulids["monotonic_run"])]
    assert numbers == list(range(numbers[0], numbers[0] + len(numbers)))
    for vector in ulids["invalid"]:
        assert "is not an id" in snowgun("inspect", vector["ulid"], status=1).stderr


def test_ksuid_vectors():
    for row in csv.DictReader(reference("vectors/ksuid.tsv").read_text().splitlines(),
                              delimiter="\t"):
        [shown] = inspect(row["ksuid"])
        assert (shown["unix_ms"], shown["payload"]) == (int(row["unix_s"]) * 1000,
                                                        row["payload_hex"].lower())


def test_typeid_vectors():
    for vector in vectors("typeid_valid"):
        [shown] = inspect(vector["typeid"])
        assert (shown.get("prefix", ""), shown["uuid"]) == (vector["prefix"], vector["uuid"])
        assert snowgun("convert", "--format", "typeid", "--prefix", vector["prefix"],
                       vector["uuid"]).stdout == vector["typeid"] + "\n"
    for vector in vectors("typeid_invalid"):
        assert snowgun("inspect", "--as", "typeid", vector["typeid"], status=1).stderr


@pytest.mark.parametrize("version", [1, 4, 6, 7, 8])
def test_python_reads_our_uuids(serve, version):
    made = serve().ids("--format", f"uuid{version}", "-n", 500)
    for texts in (made, snowgun("new", "--format", f"uuid{version}", "-n", 500).stdout.split()):
        read = [uuid.UUID(text) for text in texts]
        assert {(each.version, each.variant) for each in read} == {(version, uuid.RFC_4122)}
        assert len(set(read)) == 500 and (version in (1, 4) or read == sorted(read))
        if version == 1:
            assert abs(read[0].time / 1e7 - 12219292800 - time.time()) < 60
            assert read[0].node >> 40 & 1


def test_debians_ksuid_reads_ours(serve):
    [ours] = serve().ids("--format", "ksuid", "--prefix", "ord")
    [shown] = inspect("--expect-prefix", "ord", ours)
    theirs = run("ksuid", "-f", "inspect", ours.removeprefix("ord_")).stdout
    assert shown["payload"].upper() in theirs and abs(shown["unix_ms"] / 1000 - time.time()) < 60
    assert f"Timestamp: {shown['unix_ms'] // 1000 - 1400000000}" in theirs
    assert "prefix" in snowgun("inspect", "--expect-prefix", "user", ours, status=1).stderr


def test_postgresql_keeps_our_order_where_the_manual_says(serve, psql):
    daemon = serve()
    psql("CREATE COLLATION folded (provider = icu, locale = 'und-u-ks-level2', "
         "deterministic = false)")

    def keeps_order(ids, cast):
        values = ",".join(f"('{each}')" for each in ids)
        return psql(f"SELECT id FROM (VALUES {values}) v(id) ORDER BY id::{cast}").split() == ids
    assert keeps_order(daemon.ids("--format", "uuid7", "-n", 500), "uuid")
    ksuids = daemon.ids("--format", "ksuid", "-n", 500)
    assert keeps_order(ksuids, 'text COLLATE "C"')
    assert not keeps_order(ksuids, "text COLLATE folded")
    assert keeps_order(daemon.ids("--format", "typeid", "-n", 500), "text COLLATE folded")


def test_the_manuals_sql_runs(psql):
    examples = re.findall(r"```sql\n(.*?)```", (ROOT / "docs/kinds.md").read_text(), re.S)
    assert len(examples) >= 3
    assert psql("\n".join([*examples, "SELECT count(*) FROM documents;"])).split()[-1] == "1"


def test_spellings_convert_both_ways():
    plain = "017f22e2-79b0-7cc3-98c4-dc0c0c07398f"
    spellings = [plain.upper(), f"{{{plain}}}", f"URN:UUID:{plain}", plain.replace("-", ""),
                 "AX8i4nmwfMOYxNwMDAc5jw", "01FWHE4YDGFK1SHH6W1G60EECF"]
    assert snowgun("convert", "--format", "uuid", *spellings).stdout.split() == [plain] * 6
    assert snowgun("convert", "--format", "binary", plain, text=False).stdout == \
        uuid.UUID(plain).bytes
    assert "128 bits" in snowgun("convert", "--format", "decimal", plain, status=1).stderr
    assert "1 duplicates" in snowgun("verify", input="\n".join(spellings[-2:]), status=1).stdout


@pytest.mark.parametrize("first, spelling, back", [(2**100, "base62", "uuid"),
                                                   (0x0299100000150000, "hex", "decimal")])
def test_a_lists_clear_lines_settle_its_ambiguous_ones(first, spelling, back):
    ids = "".join(f"{uuid.UUID(int=n) if back == 'uuid' else n}\n"
                  for n in range(first, first + 999))
    spelt = snowgun("convert", "--format", spelling, input=ids).stdout
    assert snowgun("convert", "--format", back, input=spelt).stdout == ids
    assert "999 duplicates" in snowgun("verify", input=spelt + ids, status=1).stdout


def test_an_id_may_start_with_a_dash_and_a_long_line_stops_nothing():
    assert inspect("--", "-" + "A" * 21)[0]["uuid"].startswith("f8000000")
    assert "5  kind=" in snowgun("inspect", input="1" * 5000 + "\n5\n", status=1).stdout


def test_inspect_owns_up_to_ambiguity_and_reads_on_past_a_bad_line():
    assert "hex" in inspect("1234567890123456")[0]["ambiguous"]
    assert "ambiguous" not in inspect("--as", "hex", "1234567890123456")[0]
    result = snowgun("inspect", input="01ARYZ6S41TSV4RRFFQ69G5FAU\n5\n", status=1)
    assert ":1:" in result.stderr and '"u"' in result.stderr and "5  kind=" in result.stdout
