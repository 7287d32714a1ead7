"""`verify` exits 0 only if it read every row and found no duplicate."""
import random

import pytest

from programs import BUILD, run, snowgun

A = 209715200000151557
TICKETS = range(4096, 4106)


@pytest.fixture
def verify(folder):
    def verified(*lists, status):
        for number, ids in enumerate(lists):
            (folder / f"{number}.txt").write_text("".join(f"{each}\n" for each in ids))
        return snowgun("verify", *(folder / f"{n}.txt" for n in range(len(lists))), status=status)
    return verified


def spelt(name, ids):
    return snowgun("convert", "--format", name, "--as", "decimal", *ids).stdout.split()


@pytest.mark.parametrize("empty", [[], [""], ["id,name"], ["[]"], ["id", "NULL"]], ids=str)
def test_a_file_with_no_ids_does_not_pass(verify, empty):
    assert "0.txt has no ids" in verify(empty, status=1).stderr
    result = verify([A], empty, status=1)
    assert "1.txt has no ids" in result.stderr and result.stdout == "1 ids, 0 duplicates\n"


@pytest.mark.parametrize("name", ["hex", "base62"])
def test_tickets_repeat_in_a_spelling_that_has_only_digits(verify, name):
    tickets = TICKETS if name == "hex" else range(3844, 3854)
    padded = spelt(name, tickets)
    assert all(each.isdigit() for each in padded)
    for lists in ([tickets, padded], [padded, tickets], [[*tickets, *padded]]):
        assert verify(*lists, status=1).stdout.endswith("20 ids, 10 duplicates\n")
    assert verify(padded, status=0).stdout == "10 ids, 0 duplicates\n"


def test_one_file_does_not_settle_the_format_of_the_next(verify):
    ids = range(2 * 10**15 + 1, 2 * 10**15 + 11)
    assert verify(spelt("hex", ids), ids, status=1).stdout.endswith("20 ids, 10 duplicates\n")
    assert verify(ids, TICKETS, status=0).stdout == "20 ids, 0 duplicates\n"


def test_a_guessed_format_beside_another_does_not_pass(verify):
    result = verify(TICKETS, [f"{each:016}" for each in TICKETS], status=1)
    assert "guessed format" in result.stderr and "--as" in result.stderr


def test_ids_beside_their_copy_from_a_spreadsheet_do_not_pass(verify):
    ids = [A + n * 7_777_777 for n in range(20)]
    copy = [each // 1000 * 1000 for each in ids]
    for lists in ([ids, copy], [ids + copy], [[*range(A + 1, A + 5000, 2), *copy]]):
        assert "spreadsheet" in verify(*lists, status=1).stderr
    verify(ids, status=0)


def test_a_dozen_ids_show_that_javascript_has_rounded_them(verify):
    assert "JavaScript" in verify([(A + n * 7_777_777) // 10 * 10 for n in range(12)],
                                  status=1).stderr


def test_more_ids_than_fit_in_memory_are_not_taken_for_a_duplicate():
    result = run("prlimit", f"--data={8 << 20}", BUILD / "snowgun", "verify", status=2,
                 input="\n".join(map(str, range(1_100_000))))
    assert "do not fit in memory" in result.stderr and "| sort | uniq -d" in result.stderr


def test_ids_that_are_often_round_by_chance_pass(verify):
    chance = random.Random(1)
    verify({(chance.randrange(2**35, 2**36) << 22) for _ in range(100_000)}, status=0)
