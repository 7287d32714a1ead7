"""The bytes of the protocol: messages and their CRC.

A code takes a message to itself, and Python is slow at each step, so datagrams are handled whole.
"""
import functools
import hmac
import operator
import struct
from typing import Callable, NamedTuple, Sequence

from .keys import MASK, Key

TAKE, DESCRIBE, IDENTIFY = 1, 2, 3
MAX_MESSAGES = 32
_OK = 128
_NAMES = (
    "ok busy no_lease clock_fault draining unknown_stream too_many exhausted bad_request "
    "bad_version forbidden"
)
_STATUSES = dict.fromkeys(range(256), "unknown_status") | dict(enumerate(_NAMES.split(), _OK))
_ANSWER = struct.Struct("<3xBI8xQI4x")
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


@functools.lru_cache(256)
def _messages(questions: tuple[Question, ...], stream: int, tag: int) -> int:
    row = (_message(each, stream, tag + at & MASK) for at, each in enumerate(questions))
    return _number(b"".join(row))


@functools.lru_cache(256)
def _tag_bits(bits: int, count: int) -> int:
    """What those bits of a tag change in a row of messages. A CRC is linear but for a constant."""
    tagged, untagged = _message(Question(0), 0, bits), _message(Question(0), 0, 0)
    return _number(tagged * count) ^ _number(untagged * count)


def write_request(questions: Sequence[Question], stream: int, tag: int, key: Key | None) -> bytes:
    """The messages' tags count up from `tag`. It is fast if that is a multiple of MAX_MESSAGES."""
    count, common = len(questions), 0 if tag % MAX_MESSAGES else tag
    row = _messages(tuple(questions), stream, tag - common)
    # From one datagram to the next, the high bits seldom change and the low ones soon repeat.
    row ^= _tag_bits(common & ~511, count) ^ _tag_bits(common & 511, count)
    datagram = row.to_bytes(32 * count, "little")
    return key.sign(datagram) if key else datagram


# In each, x**n = 1 + x**a + x**b + x**c + x**d modulo the CRC's polynomial, lowest bit first. Each
# shortens a number from the n before (at first, a whole datagram) to its own n bits.
_FOLDS = [
    (n, (1 << n) - 1, a, b, c, d)
    for n, a, b, c, d in [
        (4217, 13, 40, 88, 124),
        (2224, 43, 59, 218, 220),
        (1199, 12, 31, 103, 109),
        (730, 5, 106, 115, 226),
        (472, 17, 119, 136, 194),
        (343, 166, 180, 188, 207),
        (274, 44, 58, 69, 122),
    ]
]
# The remainder of each byte that the folds leave, by its place from the end.
_REMAINDERS = [_CRC_TABLE]
while 8 * len(_REMAINDERS) < _FOLDS[-1][0]:
    _REMAINDERS.append([crc >> 8 ^ _CRC_TABLE[crc & 255] for crc in _REMAINDERS[-1]])
_look_up: Callable[[list[int], int], int] = list.__getitem__


def _is_multiple(row: int) -> bool:
    """Of the polynomial. But for the constant, a sound message is one, and so is a row of them."""
    for n, mask, a, b, c, d in _FOLDS:
        if high := row >> n:
            row = row & mask ^ high ^ high << a ^ high << b ^ high << c ^ high << d
    left = row.to_bytes(len(_REMAINDERS), "big")
    return not functools.reduce(operator.xor, map(_look_up, _REMAINDERS, left))


class _Layout:
    """Of a reply with that many messages, read as one number."""

    def __init__(self, count: int) -> None:
        ones = _number(b"\1".ljust(32, b"\0") * count)
        counting = sum(at << 256 * at for at in range(count))
        self.crc_of_zeros = ones * crc32c(bytes(28)) << 224
        self.tag_ones, self.values = ones << 64, struct.Struct("<" + "16xQ8x" * count)
        # What is known beforehand: "SG", the bit that marks a reply, and the tag.
        self.known = ones * _number(b"SG\0\x80") | counting << 64
        self.known_mask = ones * (0x8000FFFF | MASK << 64)


_LAYOUTS = [_Layout(count) for count in range(MAX_MESSAGES + 1)]


class Reply:
    """The answers to a datagram's questions. Only those that are asked for are unpacked."""

    def __init__(self, body: bytes) -> None:
        self._body, self.count = body, len(body) // 32

    def answers(self, start: int, stop: int) -> list[Answer]:
        fields = _ANSWER.iter_unpack(self._body[slice(32 * start, 32 * stop)])
        return [Answer(_STATUSES[code], count, value, step) for code, count, value, step in fields]

    def codes(self, start: int) -> list[int]:
        """The values of the answers from `start` on that grant one id."""
        body = self._body
        if body[3::32].count(_OK, start) == body[4::32].count(1, start) == self.count - start:
            return list(_LAYOUTS[self.count - start].values.unpack_from(body, 32 * start))
        return [got.value for got in self.answers(start, self.count) if got[:2] == ("ok", 1)]


def first_tag(datagram: bytes) -> int:
    return _number(datagram[8:16])


def read_reply(datagram: bytes, messages: int, tag: int, key: Key | None) -> Reply | None:
    """None unless it is the whole, undamaged reply to those messages."""
    body = datagram[: 32 * messages]
    if not (hmac.compare_digest(datagram, key.sign(body)) if key else datagram == body):
        return None
    row, layout = _number(body), _LAYOUTS[messages]
    expected = layout.known + tag * layout.tag_ones
    if len(body) < 32 * messages or (row ^ expected) & layout.known_mask:
        return None
    return Reply(body) if _is_multiple(row ^ layout.crc_of_zeros) else None
