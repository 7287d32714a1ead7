"""pandas heads columns that have no names with 0, 1 and so on, which are valid ids."""
import random
import string

import pytest

from programs import snowgun

A, B = 209715200000151557, 209715200000151558
U = "017f22e2-79b0-7cc3-98c4-dc0c0c07398f"


def verify(text, *flags, status=0):
    return snowgun("verify", *flags, input=text, status=status)


@pytest.mark.parametrize("saved, flags, each", [
    ("0\n{0}\n{0}\n", [], U), ("0\n{0}\n{0}\n", [], "4fQz0Ab"),
    (",0\n0,{0}\n1,{0}\n", ["--column=2"], A), ("\t0\n0\t{0}\n1\t{0}\n", ["--column=2"], U),
    ("0,1\n{0},Ann\n{0},Bo\n", [], A), (",0,1\n0,Ann,{0}\n1,Bo,{0}\n", ["--column=3"], A),
    (",,0\na,b,\na,c,{0}\nb,c,{0}\n", ["--column=3"], A),
    ("0,1\n{1},{0}\n{1},{0}\n", ["--column=2"], 7), ("| 0 |\n|--:|\n| {0} |\n| {0} |\n", [], A)])
def test_the_numbers_are_a_heading(saved, flags, each):
    result = verify(saved.format(each, A), *flags, status=1)
    assert result.stdout == f"{each} appears 2 times\n2 ids, 1 duplicates\n"
    assert result.stderr.count("is taken for a column's number") == 1


@pytest.mark.parametrize("saved, column", [(f"0,1\n{A},Ann\n{B},Bo\n0,Cy\n", 1),
                                           (f"0,1\n{A},1\n{B},2\n", 2)])
def test_no_duplicate_hides_behind_them(saved, column):
    assert "repeats it" in verify(saved, "--column", column, status=1).stderr


@pytest.mark.parametrize("rows", [
    "bakomir,api key\n4fQz0Ab,Bo\nbakomir,Cy\n9fQzA1c,Di\n", f"missing\nmissing\n{U}\n",
    "Banana\nBanana\n4fQz0Ab\n9fQzA1c\n", f"pending,Ann\n{A},Bo\npending,Cy\n{B},Di\n"])
def test_the_row_under_them_is_no_second_heading(rows):
    heading = "0,1\n" if "," in rows else "0\n"
    shown = verify(heading + rows, "--column=1", status=1).stdout
    assert "appears 2 times" in shown or "2 invalid" in shown


@pytest.mark.parametrize("alphabet", [string.ascii_lowercase, string.digits + string.ascii_letters])
def test_random_codes_under_them_are_all_read(folder, alphabet):
    chance = random.Random(alphabet)
    for number in range(300):
        codes = ["".join(chance.choices(alphabet, k=7)) for _ in range(1 + number % 5)]
        (folder / str(number)).write_text("\n".join(["0", *codes]))
    assert snowgun("verify", "--as", "code", *folder.iterdir()).stdout == "900 ids, 0 duplicates\n"


@pytest.mark.parametrize("saved, count", [
    ("0\n1\n2\n", 3), (f"0\n{A}\n", 2), ("0\n5L\n", 2), ("0\n", 1), (f"1\n{U}\n", 2),
    ("0\nNULL\n\\N\n", 1), ("0,1\n2,3\n", 2), (f"0,2\n{A},3\n", 2), (f"0,Ann\n{A},Bo\n", 2)])
def test_other_small_numbers_in_the_first_row_are_ids(saved, count):
    result = verify(saved, "--column=1")
    assert (result.stdout, result.stderr) == (f"{count} ids, 0 duplicates\n", "")


@pytest.mark.parametrize("saved, column", [
    (f"0\n{A}\n{B}\n", 1), (f"1\n{A}\n{B}\n", 1), (f"row,0\n0,{A}\n1,{B}\n", 2),
    (f"0,name\n{A},Ann\n{U},Bo\n", 1)])
def test_a_digit_that_may_be_either_is_kept_with_a_note(saved, column):
    result = verify(saved, "--column", column)
    assert result.stdout == "3 ids, 0 duplicates\n" and "header=False" in result.stderr
