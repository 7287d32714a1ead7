"""The bytes of the protocol: messages and their CRC.

A code takes a message to itself, and Python is slow at each step, so datagrams are handled whole.
"""
import functools
import hmac
import struct
from typing import NamedTuple, Sequence

from .keys import MASK, Key

TAKE, DESCRIBE, IDENTIFY = 1, 2, 3
MAX_MESSAGES = 32
_STATUSES = (
    "ok busy no_lease clock_fault draining unknown_stream too_many exhausted bad_request "
    "bad_version forbidden"
).split()
_OK = 128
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


def _message(question: Question, stream: int, tag: int) -> bytes:
    fields = _FIELDS.pack(b"SG", 1, question[0], question.wanted, tag, question.argument, stream)
    return fields + struct.pack("<I", crc32c(fields))


def _number(data: bytes) -> int:
    return int.from_bytes(data, "little")


# A CRC is linear but for a constant, which is the CRC of zeros.
_ZEROS = bytes(28) + struct.pack("<I", crc32c(bytes(28)))
_ZEROS_TIMES = [_number(_ZEROS * count) for count in range(MAX_MESSAGES + 1)]


@functools.lru_cache(256)
def _messages(questions: tuple[Question, ...], stream: int, tag: int) -> int:
    row = (_message(each, stream, tag + at & MASK) for at, each in enumerate(questions))
    return _number(b"".join(row))


def write_request(questions: Sequence[Question], stream: int, tag: int, key: Key | None) -> bytes:
    """The messages' tags count up from `tag`. It is fast if that is a multiple of MAX_MESSAGES."""
    count, common = len(questions), 0 if tag % MAX_MESSAGES else tag
    fields = struct.pack("<8xQ12x", common)
    tags = _number((fields + struct.pack("<I", crc32c(fields))) * count) ^ _ZEROS_TIMES[count]
    row = _messages(tuple(questions), stream, tag - common) ^ tags
    datagram = row.to_bytes(32 * count, "little")
    return key.sign(datagram) if key else datagram


def _fold_at(bit: int) -> tuple[int, int, list[int]]:
    """The bit, a mask of those below it, and the terms of x**bit modulo the CRC's polynomial."""
    rest = 1
    for _ in range(bit):
        rest = rest << 1 ^ (rest >> 31) * 0x105EC76F1
    return bit, (1 << bit) - 1, [term for term in range(32) if rest >> term & 1]


# Twice each is at least the one before plus 32. Among such numbers, these give few terms.
_FOLDS = [_fold_at(bit) for bit in (4121, 2212, 1238, 747, 528, 280, 162, 97, 64)]


def _is_undamaged(messages: bytes) -> bool:
    """Sound messages are multiples of the polynomial, and so is a row of them."""
    rest = _number(messages) ^ _ZEROS_TIMES[len(messages) // 32]
    for bit, mask, terms in _FOLDS:
        if high := rest >> bit:
            product = 0
            for term in terms:
                product ^= high << term
            rest = rest & mask ^ product
    return crc32c(rest.to_bytes(8, "little")) == _CRC_OF_NOTHING_LEFT


_CRC_OF_NOTHING_LEFT = crc32c(bytes(8))


class Reply:
    """The answers to a datagram's questions, a field at a time."""

    def __init__(self, body: bytes) -> None:
        words = struct.unpack(f"<{len(body) // 8}Q", body)
        self.tags, self._values, self._body = words[1::4], words[2::4], body

    def __getitem__(self, at: int) -> Answer:
        _, _, code, granted, _, value, step = _FIELDS.unpack_from(self._body, 32 * at)
        status = _STATUSES[code - _OK] if code - _OK < len(_STATUSES) else "unknown_status"
        return Answer(status, granted, value, step)

    def answers(self, start: int, stop: int) -> list[Answer]:
        return [self[at] for at in range(start, stop)]

    def codes(self, start: int) -> Sequence[int]:
        """The values of the answers from `start` on that grant one id."""
        body, values = self._body, list(self._values[start:])
        if body[3::32].count(_OK, start) == body[4::32].count(1, start) == len(values):
            return values
        return [got.value for got in self.answers(start, len(self.tags)) if got[:2] == ("ok", 1)]


def first_tag(datagram: bytes) -> int:
    return _number(datagram[8:16])


def read_reply(datagram: bytes, messages: int, tag: int, key: Key | None) -> Reply | None:
    """None unless it is the whole, undamaged reply to those messages."""
    body = datagram[: 32 * messages]
    if not (hmac.compare_digest(datagram, key.sign(body)) if key else datagram == body):
        return None
    if len(body) < 32 * messages or body[::32] + body[1::32] != b"S" * messages + b"G" * messages:
        return None
    reply, tags = Reply(body), range(tag, tag + messages)
    if min(body[3::32]) < _OK or reply.tags != tuple([each & MASK for each in tags]):
        return None
    return reply if _is_undamaged(body) else None
