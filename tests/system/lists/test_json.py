"""Ids in JSON."""
import json

import pytest

from programs import BUILD, run, snowgun

A, B = 209715200000151557, 209715200000151558
IDS = [A, B, A]
USERS = [{"name": "Ann", "id": each, "is_new": True, "price": 1.5} for each in IDS]


def verify(text, *flags, status=0):
    return snowgun("verify", *flags, input=text, status=status)


@pytest.mark.parametrize("saved", [
    json.dumps(IDS), json.dumps([str(each) for each in IDS], indent=2), json.dumps({"ids": IDS}),
    json.dumps(USERS), json.dumps({"status": "ok", "data": {"users": USERS}}, indent="\t"),
    "\n".join(map(json.dumps, USERS)), "".join(json.dumps({"id": str(each)}) for each in IDS),
    json.dumps([None, A, "", B, A]),
    json.dumps(USERS, indent=1).replace("\n", "\r\n").encode("utf-16"),
    json.dumps(USERS).encode("utf-8-sig"), f"```json\n{json.dumps(IDS)}\n```\n",
    f"// orders\n[{A}, // the first\n{B}, {A}]",
    f"window.YTD.likes.part0 = {json.dumps([{'like': {'id_str': str(each)}} for each in IDS])};",
], ids=lambda saved: repr(saved)[:50])
def test_the_only_ids_are_found(reads_as, saved):
    reads_as(saved, IDS)


def test_small_numbers_are_read_under_a_key_that_names_ids(reads_as):
    reads_as('[{"orderId": 7}, {"orderId": 8}]', [7, 8])


def test_large_numbers_are_read_exactly():
    ids = [2**53 + 1, 2**63 + 1, 2**64 - 1]
    assert snowgun("convert", "--format", "decimal", input=json.dumps(ids)).stdout.split() == \
        [str(each) for each in ids]
    result = verify(f"[{A},\n{2**64},\n2.09715e+17]", status=1)
    assert f':2: "{2**64}" is not an id: it needs more than 64 bits' in result.stderr
    assert ":3: " in result.stderr and "rounded" in result.stderr


def test_a_choice_of_keys_is_listed_and_then_made(reads_as):
    posts = json.dumps({"posts": [{"id": A, "user": {"id": 7, "karma": 1}},
                                  {"user": {"id": 8}, "id": B}]})
    assert '1 "posts.id", 2 "posts.user.id", 3 "posts.user.karma"' in verify(posts, status=2).stderr
    assert 'several columns "id"' in verify(posts, "--column", "id", status=2).stderr
    assert 'no column "di"' in verify(posts, "--column", "di", status=2).stderr
    reads_as(posts, [A, B], "--column", "posts.id")
    reads_as(posts, [7, 8], "--column", "user.id")
    reads_as(posts, [7, 8], "--column", 2)
    reads_as(json.dumps([[1, A], [2, B]]), [A, B], "--column", 2)
    reads_as(json.dumps([{"user": {"id": 7}, "id": A}]), [A], "--column", "id")
    assert 'reading column "id", and not "result.id"' in verify(
        json.dumps({"result": [{"id": A}, {"id": A}], "id": 1}), "--column", "id").stderr
    reads_as(snowgun("inspect", "--json", A, B).stdout, [A, B], "--column", "id")


def test_a_second_column_of_ids_is_noticed_however_late_it_comes(reads_as):
    late = json.dumps({"ids": list(range(5000)), "more": [A]})
    assert '1 "ids", 2 "more"' in verify(late, status=2).stderr
    reads_as(late, [A], "--column", "more")


@pytest.mark.parametrize("rows", [
    [{"id": 7}, {"id": {"$numberLong": str(A)}}, {"id": {"$numberLong": str(A)}}, {"id": 9}],
    [{"id": 7}, {"ID": A}, {"Id": A}, {"id": 9}]], ids=["MongoDB", "letter case"])
@pytest.mark.parametrize("flags", [[], ["--column", "id"]], ids=" ".join)
def test_a_key_is_read_however_its_rows_write_it(reads_as, rows, flags):
    reads_as("\n".join(map(json.dumps, rows)), [7, A, A, 9], *flags)
    reads_as(json.dumps(rows), [7, A, A, 9], *flags)


@pytest.mark.parametrize("odd", [{"name": "Bo"}, {}, {"data": {"id": A}}, {"id": {"low": A}}])
@pytest.mark.parametrize("before", [1, 2000])
def test_a_row_without_the_key_is_invalid(odd, before):
    rows = [*({"id": A + n} for n in range(before)), odd, {"id": 5}]
    for saved, key in (("\n".join(map(json.dumps, rows)), "id"), (json.dumps(rows), "id"),
                       (json.dumps({"all": rows}), "all.id")):
        result = verify(saved, "--column", key, status=1)
        assert result.stdout == f"{before + 1} ids, 0 duplicates, 1 invalid lines\n"
        assert f'the row has no "{key}"' in result.stderr


def test_a_null_or_an_empty_array_on_the_way_to_the_key_is_no_fault(reads_as):
    pages = [{"posts": []}, {"posts": [{"user": None}, {"user": {"id": A}}]}, {"posts": None}]
    reads_as("\n".join(map(json.dumps, pages)), [A], "--column", "user.id")


def test_arrays_that_could_be_rows_or_batches_are_refused():
    assert "rows or batches" in verify(f"[1,{A}]\n[2,{B}]\n", status=1).stderr


def test_json_without_ids(reads_as):
    assert "--column" in verify(json.dumps({A: 5}), status=2).stderr
    reads_as('{"ids": []}', [])
    assert "no column that clearly holds ids" in verify('{"error": "busy"}', status=2).stderr


@pytest.mark.parametrize("count, rest", [
    (10, {"archived": [{"id": A}]}), (1500, {"archived": [{"id": A}]}), (1500, {"id": A})])
def test_the_end_of_a_path_is_in_doubt_however_late_another_ends_so(count, rest):
    saved = json.dumps({"orders": [{"id": A + n} for n in range(count)], **rest})
    assert 'several columns "id"' in verify(saved, "--column", "id", status=2).stderr
    assert verify(saved, "--column", "orders.id").stdout == f"{count} ids, 0 duplicates\n"


def test_a_uuid_in_braces_is_not_json():
    assert verify("{017f22e2-79b0-7cc3-98c4-dc0c0c07398f}\n").stdout == "1 ids, 0 duplicates\n"


@pytest.mark.parametrize("text", [f"[{A},\n{B}", f"[{A},\n{B},]", f'[{A},\n{B} "x"]',
                                  f"[{A},\n{B}] end", f"[{A},\n{B}]\0"])
def test_a_fault_names_its_line_and_loses_no_earlier_id(text):
    result = snowgun("convert", "--format", "decimal", input=text, status=1)
    assert result.stdout == f"{A}\n{B}\n" and ":2: the JSON is not well formed" in result.stderr


def test_limits_of_json():
    assert verify('{"a":' * 64 + str(A) + "}" * 64).stdout == "1 ids, 0 duplicates\n"
    assert "64 deep" in verify("[" * 65 + str(A) + "]" * 65, status=1).stderr
    assert "1024 bytes" in verify(json.dumps([A, "7" * 1025]), status=1).stderr
    for filler in ('"' + "x" * 2**21, " " * 2**21):
        assert "1 MiB" in verify(f"[{A},{filler}", status=1).stderr
    assert "4096 different keys" in verify(json.dumps(
        {"id": A, **{f"k{n}": None for n in range(4096)}}), status=1).stderr


@pytest.mark.parametrize("start, row, end", [('{"ids":[', '"{}",', "1]}"),
                                             ("name,id\n", "Ann,{}\n", "Bo,1")])
def test_a_large_file_is_not_held_whole(start, row, end):
    text = start + "".join(row.format(A + n) for n in range(1_000_000)) + end
    limited = run("prlimit", f"--data={16 << 20}", BUILD / "snowgun", "convert", "--format", "hex",
                  input=text)
    assert len(text) > 20 << 20 and limited.stdout.count("\n") == 1_000_001
