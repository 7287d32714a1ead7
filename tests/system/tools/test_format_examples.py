"""Each 128-bit format, on examples of our own that an independent program reads alike."""
import base64
import json
import re
import uuid

import pytest

import wire
from programs import ROOT, run, snowgun

MS = 1772600767891
V7 = "019cb73d35937e5a9c41e07b5d23a6f8"
V4 = "fbff3e0d4c2a41b7a05d6e93c8f1274e"
# The format, the text, the 128 bits that it holds, and its time in Unix milliseconds.
EXAMPLES = [
    ("uuid1", "da7e0302-1787-11f1-9c41-e07b5d23a6f8", "da7e0302178711f19c41e07b5d23a6f8", MS),
    ("uuid4", "fbff3e0d-4c2a-41b7-a05d-6e93c8f1274e", V4, None),
    ("uuid6", "1f11787d-a7e0-6302-9c41-e07b5d23a6f8", "1f11787da7e063029c41e07b5d23a6f8", MS),
    ("uuid7", "019cb73d-3593-7e5a-9c41-e07b5d23a6f8", V7, MS),
    ("uuid8", "019cb73d-3593-8e5a-9c41-e07b5d23a6f8", "019cb73d35938e5a9c41e07b5d23a6f8", None),
    ("ulid", "01KJVKTDCKFSD9RGF0FDEJ79QR", V7, MS),
    ("ulid", "7ZZZZZZZZZZZZZZZZZZZZZZZZZ", "f" * 32, 2**48 - 1),
    ("typeid", "order_01kjvktdckfsd9rgf0fdej79qr", V7, MS),
    ("typeid", "order_7vzwz0tk1a86vt0qbejf4f29te", V4, None),
    ("base64", "AZy3PTWTflqcQeB7XSOm-A", V7, MS),
    ("base64", "-_8-DUwqQbegXW6TyPEnTg", V4, None),
    ("base62", "032bv8MP4bhcmU1of93s7M", V7, MS),
    ("base62", "7fVieLAkOHh0OBHIyyKxiQ", V4, None),
    ("ksuid", "3ASzTbZCqRmgkUMedzXHPX9aMak", V4, MS // 1000 * 1000),
]


@pytest.fixture(scope="module")
def read_ulid(tmp_path_factory):
    """The bits and the time, by the oklog library."""
    folder = tmp_path_factory.mktemp("go")
    run("go", "build", "-o", folder / "read_ulid", ROOT / "tests/support/read_ulid/main.go",
        env={"GO111MODULE": "off", "GOPATH": "/usr/share/gocode", "CGO_ENABLED": "0"}, timeout=300)

    def read(text):
        ms, bits = run(folder / "read_ulid", text).stdout.split()
        return bits, int(ms)
    return read


def read_ksuid(text):
    shown = run("ksuid", "-f", "inspect", text).stdout
    seconds = int(re.search(r"Timestamp: (\d+)", shown)[1]) + 1_400_000_000
    return re.search(r"Payload: (\w+)", shown)[1].lower(), seconds * 1000


def time_of(value):
    """Python reads the time of version 1. Version 6 has the same fields, highest first."""
    if value.version == 7:
        return value.int >> 80
    if value.version == 6:
        stamp = value.int >> 80 << 12 | value.time_hi_version & 0xFFF
        value = uuid.UUID(fields=(stamp & 0xFFFFFFFF, stamp >> 32 & 0xFFFF, stamp >> 48, 0, 0, 0),
                          version=1)
    return value.time // 10_000 - 12_219_292_800_000 if value.version == 1 else None


@pytest.fixture
def read_elsewhere(read_ulid):
    def read(name, text):
        if name in ("ulid", "ksuid"):
            return read_ulid(text) if name == "ulid" else read_ksuid(text)
        if name == "typeid":  # after its prefix, a UUID spelt as a ULID
            value = uuid.UUID(read_ulid(text.rpartition("_")[2])[0])
        elif name == "base62":  # a KSUID with no time
            value = uuid.UUID(read_ksuid(text.zfill(27))[0])
        elif name == "base64":
            value = uuid.UUID(bytes=base64.urlsafe_b64decode(text + "=="))
        else:
            value = uuid.UUID(text)
            assert f"uuid{value.version}" == name
        return value.hex, time_of(value)
    return read


def read_here(name, text):
    shown = json.loads(snowgun("inspect", "--json", "--as", name, "--", text).stdout)
    return shown["payload"] if name == "ksuid" else uuid.UUID(shown["uuid"]).hex, shown["unix_ms"]


@pytest.mark.parametrize("name, text, bits, ms", EXAMPLES)
def test_an_example_reads_alike_here_and_elsewhere(read_elsewhere, name, text, bits, ms):
    assert read_here(name, text) == read_elsewhere(name, text) == (bits, ms)
    if name != "ksuid":
        prefix = ["--prefix", "order"] if name == "typeid" else []
        assert snowgun("convert", "--format", "uuid" if name.startswith("uuid") else name, *prefix,
                       uuid.UUID(bits)).stdout == text + "\n"


@pytest.mark.parametrize("name", ["uuid1", "uuid6", "uuid7", "ulid", "typeid", "ksuid"])
def test_an_id_from_a_server_holds_the_time_at_which_it_was_taken(serve, read_elsewhere, name):
    daemon = serve()
    [before], [text], [after] = daemon.ids(), daemon.ids("--format", name), daemon.ids()
    unit = 1000 if name == "ksuid" else 1
    bits, ms = read_elsewhere(name, text)
    assert wire.unix_ms(int(before)) // unit <= ms // unit <= wire.unix_ms(int(after)) // unit
    assert read_here(name, text) == (bits, ms)
