"""pandas heads columns that have no names with 0, 1 and so on, which are valid ids."""
import pytest

from programs import snowgun

A, B = 209715200000151557, 209715200000151558
U = "017f22e2-79b0-7cc3-98c4-dc0c0c07398f"


def verify(text, *flags, status=0):
    return snowgun("verify", *flags, input=text, status=status)


@pytest.mark.parametrize("saved, flags, each", [
    ("0\n{0}\n{0}\n", [], U),
    (",0\n0,{0}\n1,{0}\n", ["--column=2"], A), ("\t0\n0\t{0}\n1\t{0}\n", ["--column=2"], U),
    ("0,1\n{0},Ann\n{0},Bo\n", ["--column=1"], A), ("row,0\n0,{0}\n1,{0}\n", ["--column=2"], A),
    (",0,1\n0,Ann,{0}\n1,Bo,{0}\n", ["--column=3"], A),
    (",,0\na,b,\na,c,{0}\nb,c,{0}\n", ["--column=3"], A),
    ("0,1\n{1},{0}\n{1},{0}\n", ["--column=2"], 7), ("| 0 |\n|--:|\n| {0} |\n| {0} |\n", [], A)])
def test_the_numbers_are_asked_about(saved, flags, each):
    saved = saved.format(each, A)
    assert "or --skip-lines 1 to skip it" in verify(saved, *flags, status=2).stderr
    assert verify(saved, *flags, "--skip-lines=1", status=1).stdout == \
        f"{each} appears 2 times\n2 ids, 1 duplicates\n"


def test_above_codes_they_do_not_pass():
    saved = "0\nBanana\n4fQz0A\nBanana\n"
    assert "--skip-lines" in verify(saved, status=1).stderr
    assert verify(saved, "--skip-lines=1", status=1).stdout.endswith("3 ids, 1 duplicates\n")


@pytest.mark.parametrize("saved, column", [(f"0,1\n{A},Ann\n{B},Bo\n0,Cy\n", 1),
                                           (f"0,1\n{A},1\n{B},2\n", 2)])
def test_they_are_ids_if_the_user_says_so(saved, column):
    assert "1 duplicates" in verify(saved, "--column", column, "--skip-lines=0", status=1).stdout


@pytest.mark.parametrize("saved, count", [
    ("0\n1\n2\n", 3), (f"0\n{A}\n", 2), (f"0\n{A}\n{B}\n", 3), ("0\n5L\n", 2), ("0\n", 1),
    ("0\nNULL\n\\N\n", 1), ("0,1\n2,3\n", 2), (f"1,{A}\n2,{B}\n", 2)])
def test_other_small_numbers_in_the_first_row_are_ids(saved, count):
    assert verify(saved, "--column=1").stdout == f"{count} ids, 0 duplicates\n"
