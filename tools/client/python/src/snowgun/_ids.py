"""What a stream's ids are, how they are written, and a tenant's number."""
import dataclasses
import hashlib
import re
import string
import typing
import uuid

from ._net.wire import Answer

Format = typing.Literal["decimal", "hex", "base62", "uuid7", "ulid", "typeid", "ksuid"]
WIDE_FORMATS = ("uuid7", "ulid", "typeid", "ksuid")
TIME_WORKER_SEQUENCE, TIME_SEQUENCE_WORKER, WORKER_TIME_SEQUENCE, COUNTER, CODE = range(1, 6)

_BASE32 = "0123456789abcdefghjkmnpqrstvwxyz"
_BASE62 = string.digits + string.ascii_uppercase + string.ascii_lowercase
_KSUID_EPOCH = 1_400_000_000


@dataclasses.dataclass(frozen=True)
class Shape:
    """The answer to `describe`. For a code, the first two of `bits` are its length and radix."""

    kind: int
    bits: tuple[int, ...]
    epoch_ms: int = 0
    tick_ns: int = 0

    @staticmethod
    def read(answer: Answer) -> "Shape | None":
        """None if this client cannot use the stream."""
        kind, *bits = answer.step.to_bytes(4, "little")
        if answer.status != "ok" or not 1 <= kind <= CODE:
            return None
        if kind >= COUNTER:
            return Shape(kind, tuple(bits)) if kind == COUNTER or bits[1] in (32, 62) else None
        sound = sum(bits) <= 64 and max(bits[1:]) <= 24 and answer.granted > 0
        return Shape(kind, tuple(bits), answer.value, answer.granted) if sound else None

    @property
    def is_snowflake(self) -> bool:
        return self.kind < COUNTER

    def __str__(self) -> str:
        if self.is_snowflake:
            return (
                f"Snowflake ids of kind {self.kind}, with {self.bits} bits, "
                f"a tick of {self.tick_ns} ns and the epoch {self.epoch_ms}"
            )
        if self.kind == COUNTER:
            return "a counter"
        return f"codes of {self.bits[0]} characters in base {self.bits[1]}"

    def worker_of(self, number: int) -> int:
        time_bits, worker_bits, sequence_bits = self.bits
        below = (sequence_bits, 0, time_bits + sequence_bits)[self.kind - 1]
        return number >> below & (1 << worker_bits) - 1

    def widen(self, number: int, unit_ns: int, tail_bits: int, random: int) -> tuple[int, int]:
        """The id's time in units, and a tail: the rest of its time, its other bits, `random`."""
        time_bits, worker_bits, sequence_bits = self.bits
        own_bits = worker_bits + sequence_bits
        if self.kind == WORKER_TIME_SEQUENCE:
            high, sequence = divmod(number, 1 << sequence_bits)
            worker, tick = divmod(high, 1 << time_bits)
            own = worker << sequence_bits | sequence
        else:
            tick, own = divmod(number, 1 << own_bits)
        units, rest_ns = divmod(self.epoch_ms * 1_000_000 + tick * self.tick_ns, unit_ns)
        random_bits = tail_bits - ((unit_ns - 1) // self.tick_ns).bit_length() - own_bits
        head = rest_ns // self.tick_ns << own_bits | own
        return units, head << random_bits | random % (1 << random_bits)

    def uuid7(self, number: int, random: int) -> uuid.UUID:
        ms, tail = self.widen(number, 1_000_000, 74, random)
        return uuid.UUID(int=ms << 80 | 7 << 76 | tail >> 62 << 64 | 2 << 62 | tail % 2**62)

    def spell(self, number: int, format: Format | None, random: int) -> str:
        if format == "uuid7":
            return str(self.uuid7(number, random))
        if format == "typeid":
            return _digits(self.uuid7(number, random).int, _BASE32, 26)
        if format == "ulid":
            ms, tail = self.widen(number, 1_000_000, 80, random)
            return _digits(ms << 80 | tail, _BASE32, 26).upper()
        if format == "ksuid":
            seconds, tail = self.widen(number, 1_000_000_000, 128, random)
            if not 0 <= seconds - _KSUID_EPOCH < 2**32:
                raise ValueError("a KSUID holds only times from 2014 to 2150")
            return _digits(seconds - _KSUID_EPOCH << 128 | tail, _BASE62, 27)
        if format == "base62":
            return _digits(number, _BASE62, 11)
        if format is None and self.kind == CODE:
            return _digits(number, _BASE62 if self.bits[1] == 62 else _BASE32, self.bits[0])
        return f"{number:016x}" if format == "hex" else str(number)


def _digits(number: int, alphabet: str, length: int) -> str:
    text = ""
    for _ in range(length):
        number, digit = divmod(number, len(alphabet))
        text = alphabet[digit] + text
    return text


def lead_for(format: Format | None, prefix: str) -> str:
    """What stands before the id. Raises ValueError for a wrong format or prefix."""
    if format is not None and format not in typing.get_args(Format):
        names = ", ".join(typing.get_args(Format))
        raise ValueError(f"there is no format {format!r}; use one of {names}")
    if prefix and not re.fullmatch("[a-z]([a-z_]{0,61}[a-z])?", prefix):
        raise ValueError(
            f'{prefix!r} cannot be a prefix; use up to 63 of a-z and "_", with a letter at each end'
        )
    return prefix + "_" if prefix else ""


def tenant_number(tenant: int | str | uuid.UUID) -> int:
    """The number by which servers know a tenant. It is the same in every client."""
    if isinstance(tenant, int):
        if not 0 <= tenant < 2**64:
            raise ValueError("a tenant's number must be 0 to 2**64 - 1")
        return tenant
    if not isinstance(tenant, (str, uuid.UUID)):
        raise TypeError(f"a tenant is an int, a str or a UUID, not {type(tenant).__name__}")
    text = str(tenant)
    if not text:
        raise ValueError("a tenant's name cannot be empty")
    if (found := re.fullmatch("0*([0-9]{1,20})", text)) and int(found[1]) < 2**64:
        return int(found[1])
    if re.fullmatch("[0-9a-fA-F]{8}(-[0-9a-fA-F]{4}){3}-[0-9a-fA-F]{12}", text):
        text = text.lower()
    return int.from_bytes(hashlib.sha256(text.encode()).digest()[:8], "big") | 2**63
