"""The bytes of the protocol: messages, their CRC, and the trailer that signs a datagram."""
import dataclasses
import hmac
import os
import re
import struct
from typing import NamedTuple, Sequence

TAKE, DESCRIBE, IDENTIFY = 1, 2, 3
MAX_MESSAGES = 32
MASK = 2**64 - 1
_STATUSES = (
    "ok busy no_lease clock_fault draining unknown_stream too_many exhausted bad_request "
    "bad_version forbidden"
).split()
_FIELDS = struct.Struct("<2sBBIQQI")


class Question(NamedTuple):
    operation: int
    argument: int = 0
    wanted: int = 0


class Answer(NamedTuple):
    status: str
    granted: int
    value: int
    step: int


def _crc_of_byte(crc: int) -> int:
    for _ in range(8):
        crc = crc >> 1 ^ (crc & 1) * 0x82F63B78
    return crc


_CRC_TABLE = [_crc_of_byte(byte) for byte in range(256)]


def crc32c(data: bytes) -> int:
    crc = 0xFFFFFFFF
    for byte in data:
        crc = crc >> 8 ^ _CRC_TABLE[crc & 255 ^ byte]
    return crc ^ 0xFFFFFFFF


def _rounds(count: int, a: int, b: int, c: int, d: int) -> tuple[int, int, int, int]:
    for _ in range(count):
        a, c = a + b & MASK, c + d & MASK
        b, d = (b << 13 & MASK | b >> 51) ^ a, (d << 16 & MASK | d >> 48) ^ c
        a, c = (a << 32 | a >> 32) + d & MASK, c + b & MASK
        b, d = (b << 17 & MASK | b >> 47) ^ c, (d << 21 & MASK | d >> 43) ^ a
        c = c << 32 & MASK | c >> 32
    return a, b, c, d


def siphash(secret: bytes, data: bytes) -> bytes:
    """SipHash-2-4 of whole 8-byte words, which is all that a datagram has."""
    low, high = struct.unpack("<2Q", secret)
    a, b = low ^ 0x736F6D6570736575, high ^ 0x646F72616E646F6D
    c, d = low ^ 0x6C7967656E657261, high ^ 0x7465646279746573
    for word in (*struct.unpack(f"<{len(data) // 8}Q", data), len(data) << 56 & MASK):
        a, b, c, d = _rounds(2, a, b, c, d ^ word)
        a ^= word
    a, b, c, d = _rounds(4, a, b, c ^ 255, d)
    return struct.pack("<Q", a ^ b ^ c ^ d)


@dataclasses.dataclass(frozen=True)
class Key:
    number: int
    secret: bytes = dataclasses.field(repr=False)

    @staticmethod
    def read(path: str | os.PathLike[str]) -> "Key":
        with open(path, "rb") as file:
            if os.name == "posix" and os.fstat(file.fileno()).st_mode & 0o006:
                raise ValueError(f"the key {path} is open to every user; run: chmod o-rw {path}")
            # Without these bytes, UTF-16 and a byte order mark leave plain ASCII.
            text = file.read(256).translate(None, b"\0\xef\xbb\xbf\xfe\xff")
        found = re.fullmatch(rb"\s*([0-9]+)\s+([0-9a-fA-F]{32})\s*", text)
        if found is None or int(found[1]) >= 2**32:
            raise ValueError(
                f"{path}: a key is one line: its number, a space and 32 hexadecimal digits"
            )
        return Key(int(found[1]), bytes.fromhex(found[2].decode()))

    def sign(self, messages: bytes) -> bytes:
        head = messages + struct.pack("<Q", self.number)
        return head + siphash(self.secret, head)


def write_request(questions: Sequence[Question], stream: int, tag: int, key: Key | None) -> bytes:
    """The messages' tags count up from `tag`."""
    datagram = b""
    for at, (operation, argument, wanted) in enumerate(questions):
        fields = _FIELDS.pack(b"SG", 1, operation, wanted, tag + at & MASK, argument, stream)
        datagram += fields + struct.pack("<I", crc32c(fields))
    return key.sign(datagram) if key else datagram


def first_tag(datagram: bytes) -> int:
    return int.from_bytes(datagram[8:16], "little")


def read_reply(datagram: bytes, messages: int, tag: int, key: Key | None) -> list[Answer] | None:
    """None unless it is the whole, undamaged reply to those messages."""
    body = datagram[: 32 * messages]
    if len(body) < 32 * messages:
        return None
    if not hmac.compare_digest(datagram, key.sign(body) if key else body):
        return None
    answers = []
    for at in range(messages):
        fields, crc = struct.unpack_from("<28sI", body, 32 * at)
        magic, _, code, granted, echoed, value, step = _FIELDS.unpack(fields)
        if magic != b"SG" or code < 128 or echoed != tag + at & MASK or crc != crc32c(fields):
            return None
        status = _STATUSES[code - 128] if code - 128 < len(_STATUSES) else "unknown_status"
        answers.append(Answer(status, granted, value, step))
    return answers
