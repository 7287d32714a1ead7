"""Frames and capture files, written apart from the product's code so that they can check it."""
import ctypes
import ctypes.util
import dataclasses
import functools
import ipaddress
import pathlib
import struct
from typing import Iterable

Address = ipaddress.IPv4Address | ipaddress.IPv6Address

MESSAGE = struct.Struct("<3sBIQQI")  # all of a message but its CRC
MESSAGE_SIZE, TRAILER_SIZE, UDP = 32, 16, 17


@dataclasses.dataclass(frozen=True)
class Station:
    mac: bytes
    address: Address
    port: int


@functools.cache
def crc_of_byte(byte: int) -> int:
    for _ in range(8):
        byte = (byte >> 1) ^ (0x82F63B78 if byte & 1 else 0)
    return byte


def crc32c(data: bytes) -> int:
    crc = 0xFFFFFFFF
    for byte in data:
        crc = (crc >> 8) ^ crc_of_byte((crc ^ byte) & 0xFF)
    return crc ^ 0xFFFFFFFF


def message(code: int, count: int, tag: int, wide: int, narrow: int) -> bytes:
    fields = MESSAGE.pack(b"SG\x01", code, count, tag, wide, narrow)
    return fields + crc32c(fields).to_bytes(4, "little")


@functools.cache
def sodium() -> ctypes.CDLL:
    return ctypes.CDLL(ctypes.util.find_library("sodium"))


def secret(key: int) -> bytes:
    """Of the key with that number."""
    return bytes(range(12)) + key.to_bytes(4, "big")


def write_key(path: pathlib.Path, key: int) -> None:
    path.write_text(f"{key} {secret(key).hex()}\n")
    path.chmod(0o600)


def with_trailer(messages: bytes, key: int) -> bytes:
    text, digest = messages + key.to_bytes(8, "little"), ctypes.create_string_buffer(8)
    sodium().crypto_shorthash_siphash24(digest, text, ctypes.c_ulonglong(len(text)), secret(key))
    return text + digest.raw


def checksum(data: bytes) -> int:
    """The one's complement sum of 16-bit words is their number's remainder by 0xFFFF."""
    return -int.from_bytes(data, "big") % 0xFFFF


def udp_frame(source: Station, target: Station, vlan: int, payload: bytes) -> bytes:
    size = 8 + len(payload)
    addresses = source.address.packed + target.address.packed
    ports = struct.pack(">3H", source.port, target.port, size)
    udp_sum = checksum(addresses + struct.pack(">2H", UDP, size) + ports + payload) or 0xFFFF
    if source.address.version == 6:
        network = struct.pack(">HIHBB", 0x86DD, 6 << 28, size, UDP, 64)
    else:
        front = struct.pack(">4H2B", 0x4500, 20 + size, 0, 0x4000, 64, UDP)
        network = b"\x08\x00" + front + checksum(front + addresses).to_bytes(2, "big")
    tag = struct.pack(">2H", 0x8100, vlan) if vlan else b""
    return (target.mac + source.mac + tag + network + addresses + ports
            + udp_sum.to_bytes(2, "big") + payload)


def write_capture(path: pathlib.Path, frames: Iterable[bytes]) -> None:
    head = struct.pack("<I2H4I", 0xA1B2C3D4, 2, 4, 0, 0, 65535, 1)
    path.write_bytes(head + b"".join(struct.pack("<4I", 0, 0, len(frame), len(frame)) + frame
                                     for frame in frames))


def read_capture(path: pathlib.Path) -> list[bytes]:
    data, frames, at = path.read_bytes(), [], 24
    while at + 16 <= len(data):
        end = at + 16 + int.from_bytes(data[at + 8:at + 12], "little")
        frames.append(data[at + 16:end])
        at = end
    return frames
