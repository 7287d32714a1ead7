"""Takes ids over UDP with the standard library alone. Usage: take.py HOST PORT"""
import os
import secrets
import socket
import struct
import sys
import time

FIELDS = struct.Struct("<2sBBIQQI")
OK, BUSY, LAST_PASSING_STATUS = 0, 1, 4


def crc32c(data: bytes) -> int:
    crc = 0xFFFFFFFF
    for byte in data:
        crc ^= byte
        for _ in range(8):
            crc = (crc >> 1) ^ (crc & 1) * 0x82F63B78
    return crc ^ 0xFFFFFFFF


class Client:
    """For one thread. It holds no ids between calls."""

    def __init__(self, host: str, port: int, stream: str = "default") -> None:
        self.server = socket.getaddrinfo(host, port, type=socket.SOCK_DGRAM)[0]
        self.stream = crc32c(stream.encode())
        self.open()

    def open(self) -> None:
        self.pid = os.getpid()
        self.tag = secrets.randbits(64)  # rule 1: tags start at random
        self.socket = socket.socket(*self.server[:2])
        self.socket.connect(self.server[4])  # rule 2: hear only this server
        self.socket.settimeout(0.1)

    def take(self, count: int) -> range:
        """1 to `count` ids."""
        if self.pid != os.getpid():  # rule 3: a forked child starts afresh
            self.open()
        for _ in range(50):
            self.tag = (self.tag + 1) % 2**64  # rule 1: a retry has a new tag too
            request = FIELDS.pack(b"SG", 1, 1, count, self.tag, 0, self.stream)
            try:
                self.socket.send(request + struct.pack("<I", crc32c(request)))
                status, granted, value, step = self.receive()
            except TimeoutError:
                continue
            if status == OK:
                return range(value, value + granted * step, step)
            if status > LAST_PASSING_STATUS:
                raise RuntimeError(f"the server refuses with status {status}")
            time.sleep(value / 1e6 if status == BUSY else 0.1)
        raise TimeoutError("no ids after 50 attempts")

    def receive(self) -> tuple[int, int, int, int]:
        """Rule 2: only an undamaged reply to the latest tag counts."""
        while True:
            reply = self.socket.recv(64)
            if len(reply) == 32 and reply[28:] == struct.pack("<I", crc32c(reply[:28])):
                _, _, code, granted, tag, value, step = FIELDS.unpack(reply[:28])
                if tag == self.tag and code >= 0x80:
                    return code - 0x80, granted, value, step


if __name__ == "__main__":
    client = Client(sys.argv[1], int(sys.argv[2]))
    for _ in range(10):
        print(client.take(1)[0])
