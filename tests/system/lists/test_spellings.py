"""Ids as databases, programming languages and spreadsheets spell them."""
import base64
import json
import random
import uuid

import pytest

from programs import snowgun

A = 209715200000151557
U = uuid.UUID("017f22e2-79b0-7cc3-98c4-dc0c0c07398f")
HIGH = 2**63 + A  # in `compact`, of worker 8


def convert(name, *arguments, **options):
    return snowgun("convert", "--format", name, *arguments, **options).stdout.split()


def inspect(*arguments):
    return json.loads(snowgun("inspect", "--json", *arguments).stdout)


@pytest.mark.parametrize("text", [
    "AX8i4nmwfMOYxNwMDAc5jw==", f"\\x{U.hex}", f"\\\\x{U.hex}", f"X'{U.hex.upper()}'",
    f"0x{U.hex.upper()}", "user_AX8i4nmwfMOYxNwMDAc5jw=="])
def test_a_uuids_bytes_as_databases_print_them(text):
    assert convert("uuid", text) == convert("uuid", input=f"key\n{text}\n") == [str(U)]
    assert inspect(text)["uuid"] == str(U)
    assert "2 ids, 1 duplicates" in snowgun("verify", input=f"{text}\n{U}\n", status=1).stdout


@pytest.mark.parametrize("encode", [base64.b64encode, base64.urlsafe_b64encode])
@pytest.mark.parametrize("padding", ["==", ""])
def test_base64_in_either_alphabet(encode, padding):
    chance = random.Random(64)
    ids = [uuid.UUID(int=2**128 - 1), uuid.UUID(int=0),
           *(uuid.UUID(int=chance.getrandbits(128)) for _ in range(999))]
    lines = "".join(f"{encode(each.bytes).decode()[:22]}{padding}\n" for each in ids)
    for flags in ([], ["--as", "base64"]):
        assert convert("uuid", *flags, input=lines) == [str(each) for each in ids]


@pytest.mark.parametrize("text", ["AX8i4nmwfMOYxNwMDAc5jw=", "AX8i4nmwfMOYxNwMDAc5j==", "\\x017f",
                                  "AX8i4nmwfMOYxNwMDAc5j+==", f"{A}nn", f"{2**64}n", "-0", "--5",
                                  f"{-2**63 - 1}"])
def test_a_near_miss_is_refused(text):
    refusal = snowgun("inspect", "--layout", "compact", "--", text, status=1)
    assert "is not an id" in refusal.stderr


@pytest.mark.parametrize("suffix", ["L", "n", "l", "UL", "ULL", "i64"])
def test_a_number_with_its_types_suffix(reads_as, suffix):
    reads_as(f"{A}{suffix},\n5{suffix},\n{A}{suffix}\n", [A, 5, A])
    assert convert("decimal", "--as", "decimal", f"{A}{suffix}") == [str(A)]


def test_base62_that_ends_like_a_suffix_is_still_base62():
    assert "ambiguous" not in inspect("0123456789L") and "decimal" in inspect("0123456789L")
    assert "base62" in inspect("1234567890L")["ambiguous"]


@pytest.mark.parametrize("layout", ["compact", "discord"])
@pytest.mark.parametrize("unsigned", [2**63, HIGH, 2**64 - 1])
def test_a_negative_number_is_the_unsigned_id_of_a_64_bit_layout(layout, unsigned):
    signed = unsigned - 2**64
    assert inspect("--layout", layout, signed) == inspect("--layout", layout, unsigned)
    assert convert("decimal", "--layout", layout, input=f"id\n{signed}L\n") == [str(unsigned)]
    assert "1 duplicates" in snowgun("verify", "--layout", layout, input=f"[{signed}, {unsigned}]",
                                     status=1).stdout


def test_a_negative_number_without_such_a_layout():
    assert convert("decimal", HIGH - 2**64) == [str(HIGH)]
    assert "--layout" in snowgun("verify", input=f"{A}\n-1\n", status=1).stderr
    assert "--layout" in snowgun("inspect", HIGH - 2**64, status=1).stderr
    assert "63 bits" in snowgun("verify", "--layout", "twitter", input=f"{HIGH - 2**64}",
                                status=1).stderr


def swapped(value):
    """As MySQL's UUID_TO_BIN(value, 1)."""
    low, middle, high, *rest = str(value).split("-")
    return bytes.fromhex("".join([high, middle, low, *rest]))


@pytest.mark.parametrize("order, stored", [("dotnet", U.bytes_le), ("mysql", swapped(U)),
                                           ("rfc", U.bytes)])
def test_byte_orders_are_read_and_written(order, stored):
    flags = ["--byte-order", order]
    padded = base64.b64encode(stored).decode()
    for text in (stored.hex(), f"0x{stored.hex()}", f"\\x{stored.hex()}", padded, str(U)):
        assert convert("uuid", *flags, text) == [str(U)]
        assert inspect(*flags, text)["unix_ms"] == 1645557742000
    assert convert("ulid", *flags, "--as", "uuid7", stored.hex()) == convert("ulid", U)
    assert "version is not 4" in snowgun("inspect", *flags, "--as", "uuid4", stored.hex(),
                                         status=1).stderr
    assert convert("hex", *flags, U, A) == [stored.hex(), f"{A:016x}"]
    assert convert("base64", *flags, U) == [base64.urlsafe_b64encode(stored).decode()[:22]]
    assert snowgun("convert", "--format", "binary", *flags, U, text=False).stdout == stored
    assert "1 duplicates" in snowgun("verify", *flags, input=f"{padded}\n{U}\n", status=1).stdout


def test_an_unknown_byte_order_lists_the_known():
    assert "dotnet or mysql" in snowgun("inspect", "--byte-order", "little", U, status=2).stderr


def spread(start, count=200):
    chance = random.Random(start)
    return [start + chance.getrandbits(40) for _ in range(count)]


def warnings(ids):
    text = "".join(f"{each}\n" for each in ids)
    return [snowgun(*command, "--as", "decimal", input=text, status=None).stderr
            for command in (["inspect"], ["convert", "--format", "hex"], ["verify"])]


@pytest.mark.parametrize("start", [2 * 10**15, 2 * 10**16, A, 10 * A])
def test_a_list_that_a_spreadsheet_has_rounded_gets_a_warning(start):
    kept = [int(str(each)[:15].ljust(len(str(each)), "0")) for each in spread(start)]
    for ids in (kept, [start + 1, *kept]):
        assert all("warning" in each and "spreadsheet" in each for each in warnings(ids))
    assert warnings(spread(start)) == [""] * 3


def test_so_does_one_that_javascript_has_rounded():
    kept = [repr(float(each)).split("e")[0].replace(".", "").ljust(18, "0") for each in spread(A)]
    assert all("JavaScript" in each for each in warnings(kept))


@pytest.mark.parametrize("ids", [range(1000, 900_000, 1000), [A // 1000 * 1000],
                                 [each >> 22 << 22 for each in spread(A)]],
                         ids=["a counter", "one id", "worker and sequence 0"])
def test_round_numbers_alone_get_no_warning(ids):
    assert warnings(ids) == [""] * 3
