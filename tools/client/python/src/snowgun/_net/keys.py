"""The key that signs datagrams, and the file that it comes from."""
import dataclasses
import os
import re
import struct

MASK = 2**64 - 1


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


class KeyFile:
    """The key that a file holds, and the one before, which some servers may still want."""

    def __init__(self, path: str | os.PathLike[str] | None) -> None:
        self.key = Key.read(path) if path else None
        self.old_key: Key | None = None
        self.failure = ""  # of the last look
        # A pipe can be read only once.
        self.path = os.path.abspath(path) if path and os.path.isfile(path) else ""

    def look(self) -> None:
        try:
            if os.path.exists(self.path) and not os.path.isfile(self.path):
                raise ValueError(f"{self.path} is no longer a regular file")
            key, self.failure = Key.read(self.path), ""
        except (OSError, ValueError) as error:
            self.failure = str(error)
        else:
            if key != self.key:
                self.old_key, self.key = self.key, key
