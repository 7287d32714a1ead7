"""Lists with titles and headings, databases' tables, and CSV as spreadsheets save it."""
import csv
import io
import json
import random
import string
import subprocess
import sys
import time

import pytest

from programs import BUILD, ROOT, run, snowgun, spawn

sys.path.append(str(ROOT / "bench"))
from harness.databases import postgres  # noqa: E402

A, B = 209715200000151557, 209715200000151558
U = "017f22e2-79b0-7cc3-98c4-dc0c0c07398f"
IDS = [A, B, A]
LIST = f"{A}\n{B}\n{A}\n"
ORDERS = [["name", "id", "price", "day"], ["Ann Lee", A, "12.50", "2026-08-02"],
          ['Bo, "Jr."; the\nsecond', B, "1300.00", "2026-08-03"], ["Zoë", A, "7.25", "2026-08-04"]]


def as_csv(rows=ORDERS, **dialect):
    text = io.StringIO()
    csv.writer(text, **dialect).writerows(rows)
    return text.getvalue()


def verify(text, *flags, status=0):
    return snowgun("verify", *flags, input=text, status=status)


@pytest.mark.parametrize("heading", [
    "ApplicantId", "orderId", "CustomerKey", "Application", "applicantid", "ID", "Order ID", "Key",
    "?column?", "nextval", "Column1", "uuid_generate_v4", "InternalTransactionKey",
    "注文番号", "Número", '"ApplicantId"', "ApplicantId,", "ExternalApplicantIdentifier"])
@pytest.mark.parametrize("ids", [[A], [A, A], [U, U], [1, 2, 3], [10, 11]], ids=str)
def test_a_heading_is_not_an_id(reads_as, heading, ids):
    reads_as("".join(f"{each}\n" for each in [heading, *ids]), ids)


def test_the_heading_of_a_list_does_not_hide_its_duplicate():
    assert snowgun("convert", "--format", "decimal", input=f"ApplicantId\n{A}\n").stdout == f"{A}\n"
    assert verify(f"orderId\n{A}\n{A}\n", status=1).stdout == \
        f"{A} appears 2 times\n2 ids, 1 duplicates\n"


@pytest.mark.parametrize("heading", ["ApplicantId", "Application", "EmployeeNbr", "ConsigneeTo"])
def test_a_heading_that_is_valid_base62_above_such_ids_is_asked_about(reads_as, heading):
    ids = ["0FUUzcs9Bv7", "0FUUzcs9Bv8"]
    saved = "\n".join([heading, *ids])
    assert f':1: "{heading}" could be an id' in verify(saved, status=2).stderr
    assert "--skip-lines 0 to read it, or --skip-lines 1 to" in verify(saved, status=2).stderr
    reads_as(saved, ids, "--skip-lines", 1)
    reads_as(saved, ids, "--column", heading)
    assert verify(saved, "--skip-lines", 0).stdout == "3 ids, 0 duplicates\n"


@pytest.mark.parametrize("word", ["Voucher", "orderId"])
def test_a_word_as_long_as_the_codes_under_it_is_read_as_one(word):
    result = verify(f"{word}\n4fQz0Ab\n")
    assert result.stdout == "2 ids, 0 duplicates\n" and "give --skip-lines 1" in result.stderr
    assert verify(f"{word}\n4fQz0Ab\n", "--skip-lines", 1).stdout == "1 ids, 0 duplicates\n"


@pytest.mark.parametrize("lines, flags", [
    ("ZTXC ZTXC 3099", []), ("lnk_nmxqt lnk_ajed9 lnk_nmxqt lnk_01234", []),
    ("KfuzoId 3fQz0Ab KfuzoId", []), ("KfuzoId KfuzoId 3fQz0Ab", []),
    ("sku ord_pEwm ord_pEwm", []), ("pthrdzmkvebj pthrdzmkvebj 0fdvd5yry9dc", []),
    ("lnk_ZSNHVu3_Q7qB97-Ucdlg_A lnk_AX8i4nmwfMOYxNwMDAc5jw lnk_ZSNHVu3_Q7qB97-Ucdlg_A", []),
    ("code,items 4418,1 QVCX,2 QVCX,3", ["--column=code", "--as=code"]),
    ("slug,phone xtwnab,+1-555 abcdef,2 xtwnab,3", ["--column=1"])])
def test_ids_that_look_like_words_still_show_their_duplicate(lines, flags):
    assert verify(lines.replace(" ", "\n"), *flags, status=1).stdout.endswith(" 1 duplicates\n")


def test_a_code_above_one_that_is_all_digits_is_read():
    assert verify("ZTXC\n3099\n", "--as=code").stdout == "2 ids, 0 duplicates\n"


@pytest.mark.parametrize("top, rows", [("error: connection refused", 1), ("undefined\nNaN", 2),
                                       ("orders_2025\n\nid", 2)])
def test_the_rows_above_the_first_id_are_counted(top, rows):
    result = verify(f"{top}\n{A}\n")
    assert result.stdout == "1 ids, 0 duplicates\n"
    assert f'skipped {rows} rows above the first id, from "{top[:9]}' in result.stderr


@pytest.mark.parametrize("name", ["Empty set (red)", "Time: 5 ms", "```x", "3 rows", "---"])
def test_a_row_that_starts_like_a_footer_is_a_row(reads_as, name):
    reads_as(f"name,id\n{name},{A}\nAl,{A}\n", [A, A])


@pytest.mark.parametrize("top, lines", [("2025\nid\n", 2), ("Orders\n20260802\nid\n", 3)])
def test_a_number_above_the_heading_is_asked_about(reads_as, top, lines):
    assert f"or --skip-lines {lines} to skip it" in verify(top + LIST, status=2).stderr
    reads_as(top + LIST, IDS, "--skip-lines", lines)


@pytest.mark.parametrize("top, rest", [
    (f"{A} Ann", LIST), (f"id: {A}", LIST), (f"Orders after {A}", LIST), (f"{U} first", U),
    ("17 Ann", "18\n17"), (f"{A} (test),Ann", f"{B},Bo\n{A},Cy"),
    (f"IN ({A},", LIST), ("aB3xYz Ann", "qW9rTy\nzX1cVb\naB3xYz"),
    ("kqzvbw first order", "x7kp2q\nkqzvbw"), ("Kqzvbw Ann", "x7Kp2q\nKqzvbw"),
    ("SKoQvID,x", "4pOfnSh,y\n4pOfnSh,x")])
def test_so_is_any_text_to_be_skipped_that_may_hold_one_of_the_ids(top, rest):
    saved = f"{top}\n{rest}"
    assert "--skip-lines 0 to read it" in verify(saved, "--column", 1, status=2).stderr
    assert verify(saved, "--column", 1, "--skip-lines", 1, status=None).stdout.count(
        f"{len(rest.split())} ids") == 1


@pytest.mark.parametrize("saved", [
    f"{A} Ann\nid,name\n{B},Bo\n{A},Cy", f"Ann\t{A}\nBo,{B}\nCy,{A}",
    "4096\n4097\nid,name\n4096,Bo\n4099,Ann"])
def test_so_is_such_text_in_a_row_that_is_narrower_than_the_table(saved):
    assert "--skip-lines 0 to read it" in verify(saved, status=2).stderr


@pytest.mark.parametrize("codes", ["abcDefg hijKlmn SKoQvID", "tm0qb4e 3pqrstv", "090 aZx Qrt",
                                   "0fdvd5yry9d pthrdzmkveb zzhrdzmkve1"])
@pytest.mark.parametrize("heading", ["", "link_id\n"])
def test_a_clean_list_of_codes_is_read_with_no_question(codes, heading):
    result = verify(heading + codes.replace(" ", "\n"))
    assert result.stdout == f"{len(codes.split())} ids, 0 duplicates\n"
    assert "--skip-lines" not in result.stderr


def test_so_are_ids_in_short_rows_at_the_top(reads_as):
    saved = "11\n11\n12,x\n13,y\n14,z\n"
    assert "--skip-lines 0 to read it" in verify(saved, "--column", 1, status=2).stderr
    reads_as(saved, [11, 11, 12, 13, 14], "--column", 1, "--skip-lines", 0)


def test_so_is_one_in_the_ids_column_of_a_title(reads_as):
    saved = as_csv([["Rows", 3, "", ""], ["By", "the shop", "", ""], *ORDERS])
    assert ':1: "3" could be an id' in verify(saved, status=2).stderr
    reads_as(saved, IDS, "--skip-lines", 3, "--column", "id")


@pytest.mark.parametrize("length, alphabet", [
    (5, string.digits + string.ascii_letters), (7, string.digits + string.ascii_letters),
    (7, string.ascii_lowercase), (8, "0123456789abcdefghjkmnpqrstvwxyz")])
@pytest.mark.parametrize("prefix", ["", "lnk_"])
@pytest.mark.parametrize("heading", [[], ["code"]], ids=str)
def test_no_random_first_code_is_lost_as_a_heading(folder, length, alphabet, prefix, heading):
    chance = random.Random(length)
    for number in range(300):
        codes = [prefix + "".join(chance.choices(alphabet, k=length))
                 for _ in range(1 + number % 5)]
        (folder / str(number)).write_text("\n".join(heading + codes))
    shown = snowgun("verify", "--as", "code", *folder.iterdir()).stdout
    assert shown == "900 ids, 0 duplicates\n"


@pytest.mark.parametrize("ids", [["ord_1", "ord_2", "ord_1"], ["ord_1", "usr_1"], ["ord_1", A]])
def test_a_small_number_with_a_prefix_is_no_heading(reads_as, ids):
    assert verify("\n".join(map(str, ids)), status=None).stdout.count(f"{len(ids)} ids") == 1
    reads_as("\n".join(map(str, ["ticket", *ids])), ids)


@pytest.mark.parametrize("top", [
    "Orders\nid", "Orders export 2026-08-02\n\nApplicantId", "sep=,\nid", '"sep=;"\nid',
    "sep=\t\nid", "Orders, March 2026\nid", "Orders\n======\n\nid", "# exported today",
    "Exported 2026-08-02T12:00:00.123456Z\nRows: 3\nOrder ID", "```",
    "Order IDs\nid", "[Export]\nid", "shop=# select id from orders;\n id\n----"])
def test_a_title_is_skipped(reads_as, top):
    reads_as(f"{top}\n{LIST}", IDS)


@pytest.mark.parametrize("first", [
    "2.09715E+17", "2,09715E+17", "209,715,200,000,151,557", f"{A}000", f"{A}.0", U[:-1], f"{A}x",
    "2.0971520000015155e+17", f"ord_{A}x", "01ARYZ6S41TSV4RRFFQ69G5FAU"])
@pytest.mark.parametrize("top", ["", "id\n", "Orders\nKey\n"])
def test_a_damaged_first_id_is_no_title(top, first):
    result = verify(f"{top}{first}\n{A}\n", status=1)
    assert result.stdout == "1 ids, 0 duplicates, 1 invalid lines\n"
    assert f":{top.count(chr(10)) + 1}: " in result.stderr


@pytest.mark.parametrize("word", ["Application", "error: no id", "#VALUE!", "Total"])
def test_a_word_among_the_ids_is_invalid(word):
    result = snowgun("convert", "--format", "decimal", input=f"id\n{word}\n{A}\n{word}\n", status=1)
    assert result.stdout == f"{A}\n" and ":2: " in result.stderr and ":4: " in result.stderr


def test_counter_values_that_look_like_years_are_no_title(reads_as):
    assert verify("2024\n2025\nid\n2026\n", status=1).stdout == \
        "3 ids, 0 duplicates, 1 invalid lines\n"
    reads_as(f"2025\n{A}\n", [2025, A])


def test_text_with_no_id_in_it_is_invalid():
    assert "has no ids" in verify("no server answered\ntry again later\n", status=1).stderr
    assert "--as code" in verify("Forbidden\n", status=1).stderr


def test_joined_files_may_repeat_their_heading(reads_as):
    reads_as(f"ApplicantId\n{A}\nApplicantId\n{B}\n\ufeffApplicantId\n{A}\n", IDS)
    assert ":3: " in verify(f"{A}\n{B}\nApplicantId\n", status=1).stderr
    reads_as(("\ufeff" + as_csv(quoting=csv.QUOTE_ALL)) * 2, IDS * 2)
    assert "1 invalid" in verify(f"id,user_id\n{A},1\nuser_id,id\n", "--column=id", status=1).stdout


def test_an_absent_id_is_left_out(reads_as):
    reads_as(f"id,name\n{A},Ann\n,Bo\nNULL,Cy\n\\N,Di\n{B},Ed\n", [A, B])


@pytest.fixture(scope="module")
def psql():
    with postgres() as database:
        database.sql(f"""CREATE TABLE orders (name text, id bigint, key uuid, items int);
            INSERT INTO orders VALUES ('Ann', {A}, '{U}', 1), (E'Bo\\nLee, Jr.', {B}, '{U}', 2),
                                      ('', NULL, NULL, 3), ('Zoë', {A}, '{U}', 4)""")
        client = [each for each in database.client if each != "-XAtq"]
        yield lambda query, *flags: run(*client, "-X", *flags, "-c", query,
                                        env={"PGCLIENTENCODING": "UTF8"}).stdout


@pytest.mark.parametrize("style", [
    [], ["-Pborder=2"], ["-Pborder=2", "-Plinestyle=unicode"], ["-Plinestyle=unicode"], ["-t"],
    ["--csv"], ["-Ptitle=Orders of 2026"], ["-q", "-c", r"\timing"],
    ["-Pborder=2", "-Plinestyle=unicode", "-Punicode_border_linestyle=double"]], ids=" ".join)
def test_what_psql_prints(reads_as, psql, style):
    reads_as(psql("SELECT id FROM orders", *style), IDS)
    reads_as(psql("SELECT key FROM orders", *style), [U] * 3)
    reads_as(psql("SELECT * FROM orders", *style), IDS, "--column", 2 if style == ["-t"] else "id")
    reads_as(psql("SELECT id, name FROM orders WHERE items > 9", *style), [])


def test_psqls_other_outputs(reads_as, psql):
    reads_as(psql("SELECT items, id FROM orders", "-A"), IDS, "--column", "id")
    reads_as(psql("COPY orders TO STDOUT"), IDS, "--column", 2)
    reads_as(psql("SELECT row_to_json(orders) FROM orders", "-At"), IDS, "--column", "id")
    for query in ("SELECT uuid_send(key) FROM orders",
                  "COPY (SELECT uuid_send(key) FROM orders) TO STDOUT",
                  "SELECT encode(uuid_send(key), 'base64') FROM orders"):
        assert snowgun("convert", "--format", "uuid", input=psql(query)).stdout.split() == [U] * 3
    assert "expanded" in verify(psql("SELECT * FROM orders", "-x"), status=1).stderr


@pytest.mark.parametrize("table", [
    f"+----+\n| id |\n+----+\n| {A} |\n| {B} |\n| {A} |\n+----+\n3 rows in set (0.00 sec)\n",
    f"+----+\n| {A} |\n+----+\n| {B} |\n+----+\n| {A} |\n+----+\n",
    f"| id | name |\n|:---|---:|\n| {A} | Ann |\n| {B} | Bo \\| Lee |\n| `{A}` | |\n",
    f"┌───────┐\n│  key  │\n│ int64 │\n├───────┤\n│ {A} │\n│ {B} │\n│ {A} │\n└───────┘\n",
    f"id\n--------------------\n{LIST}\n(3 rows affected)\n",
    f"        ID\n----------\n{LIST}\n3 rows selected.\n",
    f" id\n----\n{LIST}(3 Zeilen)\n", f" id\n----\n{LIST}(3 行记录)\n",
], ids=["mysql", "grid", "markdown", "duckdb", "sqlcmd", "sqlplus", "German", "Chinese"])
def test_other_tables(reads_as, table):
    reads_as(table, IDS)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252", "mac-roman"])
@pytest.mark.parametrize("end", ["\r\n", "\n", "\r"], ids=repr)
def test_a_list_and_a_csv_in_each_encoding_and_line_end(reads_as, encoding, end):
    reads_as(f"Número\n{LIST}".replace("\n", end).encode(encoding), IDS)
    for separator in ",;\t":
        reads_as(as_csv(delimiter=separator).replace("\r\n", end).encode(encoding), IDS)


def test_utf16_needs_its_byte_order_mark(reads_as):
    for order in ("utf-16-le", "utf-16-be"):
        reads_as(f"\ufeff{LIST}".encode(order), IDS)
        assert b"byte order mark" in verify(LIST.encode(order), status=1).stderr
    assert b"1 invalid" in verify(f"{A}\n{B}".encode("utf-16")[:-1], status=1).stdout


@pytest.mark.parametrize("saved", [
    as_csv(), as_csv(quoting=csv.QUOTE_ALL), as_csv().rstrip(), as_csv() + ",,,\r\n,,,\r\n\x1a",
    "sep=;\r\n" + as_csv(delimiter=";"), as_csv(delimiter=";").replace(".", ","),
    as_csv([row + [""] for row in ORDERS]), as_csv([row[::-1] for row in ORDERS]),
    as_csv([["Orders of 2026", "", "", ""], [""] * 4, *ORDERS]),
    as_csv([["Orders"], ["Rows", 3], ["Exported", "2026-08-02"], [], *ORDERS]),
    as_csv([["Exported", "2026-08-02", "", ""], ["By", "the shop", "", ""], *ORDERS]),
    as_csv([["orders_2025", "", "", ""], *ORDERS]), as_csv(delimiter="|"),
    as_csv().replace("Lee", "Lee\0"),
    as_csv([["Customer", "", "Sale", ""], *ORDERS]), as_csv().replace("id", " ID "),
    as_csv().replace(str(A), f'="{A}"'), as_csv().replace(str(A), f'"=""{A}"""'),
    as_csv().replace(str(A), f"'{A}"), as_csv().replace(str(A), f'"\t{A}"'),
    "#TYPE System.Management.Automation.PSCustomObject\r\n" + as_csv(quoting=csv.QUOTE_ALL),
], ids=lambda saved: repr(saved)[:60])
@pytest.mark.parametrize("flags", [[], ["--column", "id"]], ids=" ".join)
def test_a_csv_however_it_is_laid_out(reads_as, saved, flags):
    reads_as(saved, IDS, *flags)


def test_a_choice_of_columns_is_listed_and_then_made(reads_as):
    table = f"order_id,Número,Customer Id\n{A},Ann,7\n{B},Bo,8\n"
    for command in (["inspect"], ["convert", "--format", "hex"], ["verify"]):
        refusal = snowgun(*command, input=table, status=2)
        assert '--column NAME_OR_NUMBER among 1 "order_id", 2 "Número", 3 "Customer Id"' in \
            refusal.stderr and not refusal.stdout
    reads_as(table, [A, B], "--column", "order_id")
    reads_as(table, [7, 8], "--column", "customer id")
    reads_as(table, [7, 8], "--column", 3)
    reads_as(f"{A},7\n{B},8\n", [7, 8], "--column", 2)
    assert f'1 (such as "{A}"), 2' in verify(f"{A},7\n{B},8\n", status=2).stderr


@pytest.mark.parametrize("key", ["2.09715E+17", "4fQz0Ab", "lnk_4fqz0a", "abcdef", f"{A}.0", "17.0",
                                 "INV-0001", "NULL", ""])
def test_a_column_of_counts_is_not_taken_for_the_ids_unasked(key):
    for saved in (f"key,items\n{key},1\n{key},2\n", json.dumps([{"key": key, "items": 1}])):
        assert 'among 1 "key", 2 "items"' in verify(saved, status=2).stderr


@pytest.mark.parametrize("heading", ["id", "ref"])
def test_it_says_which_column_it_read(heading):
    for saved in (f"name,{heading}\nAnn,{A}\n", json.dumps([{"name": "Ann", heading: A}])):
        result = verify(saved)
        assert result.stdout == "1 ids, 0 duplicates\n"
        assert result.stderr == f'standard input: reading column 2 "{heading}"\n'


@pytest.mark.parametrize("name, cells", [("public_id", [""] * 70 + [A, A]),
                                         ("code", ["pear", "fig", "pear"]),
                                         ("slug", ["banana", "cherry", "banana"])])
def test_a_second_column_that_could_hold_ids_is_asked_about(name, cells):
    saved = as_csv([["id", name], *enumerate(cells, 1)])
    assert f'among 1 "id", 2 "{name}"' in verify(saved, status=2).stderr


@pytest.mark.parametrize("heading", ["Order Id", "ORDER-ID", "orderId"])
def test_a_heading_matches_however_its_words_are_joined(reads_as, heading):
    reads_as(f"items,{heading}\n1,{A}\n", [A], "--column", "order_id")


@pytest.mark.parametrize("saved, column", [
    (f'note\tid\n"Hi" said Bo\t{A}\nfine\t{B}\n3" nail\t{A}\n', "id"),
    (f'{A},"nail 3\\""\n{B},"a, b"\n{A},"two\nlines"\n', 1),
    (f'name,id\n"Ann,{A}\n"Cy",{B}\n"Di,{A}\n', "id")], ids=["batch", "outfile", "stray"])
def test_a_quote_that_is_only_text_loses_no_row(reads_as, saved, column):
    reads_as(saved, IDS, "--column", column)


@pytest.mark.parametrize("column, words", [("nome", 'no column "nome"'), (5, 'no column "5"'),
                                           (0, "number from 1"), ("", "name")])
def test_a_wrong_column_is_refused(column, words):
    assert words in verify(as_csv(), "--column", column, status=2).stderr


def test_a_file_given_as_an_id_gets_a_hint(folder):
    (folder / "orders.csv").write_text(as_csv())
    assert "< FILE" in snowgun("inspect", folder / "orders.csv", status=1).stderr
    assert "< FILE" in snowgun("inspect", "--column", "id", folder / "orders.csv", status=2).stderr


@pytest.mark.parametrize("row, words", [
    (f"Lee, Ann,{B}", "this row has 3"), ("Ann", "this row has 1"),
    ('Ann,"2097', "is not an id"), (f'"Ann,{B}\nBo,{B}\nCy",{B}', ":3: a quote opens here")])
def test_a_broken_row_is_reported_and_hides_no_id(row, words):
    assert words in verify(f"name,id\nDi,{A}\n{row}\n", "--column", "id", status=1).stderr


def test_limits_of_a_table():
    assert verify(f"id,note\n{A},{'x ' * 500_000}\n").stdout == "1 ids, 0 duplicates\n"
    assert "1 MiB" in verify(f"id,note\n{A},{'x ' * 530_000}\n", status=1).stderr
    unclosed = f'id,note\n{A},x\n{B},"' + f"{'x' * 999}\n" * 1100
    assert verify(unclosed, status=1).stdout == "2 ids, 0 duplicates, 1099 invalid lines\n"
    assert verify(",".join(["7"] * 4096), "--column", 4096).stdout == "1 ids, 0 duplicates\n"
    assert "4096 columns" in verify(",".join(["7"] * 4097), "--column", 1, status=1).stderr


@pytest.mark.parametrize("start, words", [(b"PK\x03\x04\x14\x00", "save the sheet as CSV"),
                                          (b"\x1f\x8b\x08\x00", "zcat")])
def test_a_workbook_or_an_archive_is_named_as_one(start, words):
    assert words in verify(start + bytes(range(256)), status=1).stderr.decode()


@pytest.mark.parametrize("table, words", [
    (f"id                  name\n------------------  ----\n{A}  Ann\n", "only spaces"),
    (f"{'*' * 27} 1. row {'*' * 27}\n  id: {A}\n", "expanded")])
def test_a_display_that_is_not_read_is_named(table, words):
    assert words in verify(table, "--column", "id", status=1).stderr


@pytest.mark.parametrize("top", ["", "id\n", "OrderNumber\n", " id\n----\n"])
@pytest.mark.parametrize("first", [B, f"ord_{B}"])
def test_each_line_of_a_slow_pipe_is_answered_before_the_next_comes(stack, top, first):
    inspect = spawn(stack, "timeout", 30, BUILD / "snowgun", "inspect", "--json", text=True,
                    stdin=subprocess.PIPE, stdout=subprocess.PIPE)
    inspect.stdin.write(top)
    for each in (first, 5, U):
        print(each, file=inspect.stdin, flush=True)
        assert json.loads(inspect.stdout.readline())["id"] == str(each)
    inspect.stdin.close()
    assert inspect.wait() == 0


def test_a_pause_after_the_title_changes_nothing(stack):
    command = spawn(stack, BUILD / "snowgun", "verify", text=True, stdin=subprocess.PIPE,
                    stdout=subprocess.PIPE)
    print("orders_2025", file=command.stdin, flush=True)
    time.sleep(1)  # the pause itself
    assert command.communicate(as_csv())[0] == verify("orders_2025\n" + as_csv(), status=1).stdout \
        == f"{A} appears 2 times\n3 ids, 1 duplicates\n"
