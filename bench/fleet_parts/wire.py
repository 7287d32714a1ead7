"""Takes over UDP, cheaply enough for a load, and a record of every value that they were granted."""
import collections
import contextlib
import selectors
import socket
import struct
import time
from typing import Iterator, Sequence

from fleet_parts.hosts import Failed, Host
from harness.packets import crc32c

OK, BUSY = 0x80, 0x81
MAX_MESSAGES, MESSAGE_SIZE = 32, 32
REQUEST = struct.Struct("<2sBBIQQI")
REPLY = struct.Struct("<3xBIQQ8x")  # status, count, tag, value


def take(stream: str, tag: int, count: int = 1, tenant: int = 0) -> bytes:
    """Loopback delivers nothing twice, so a message can be sent again with the same tag.

    The tag therefore names the sequence that is asked: a stream, or a tenant.
    """
    fields = REQUEST.pack(b"SG", 1, 1, count, tag, tenant, crc32c(stream.encode()))
    return fields + struct.pack("<I", crc32c(fields))


def statuses(reply: bytes) -> bytes:
    return reply[3::MESSAGE_SIZE]


class Audit:
    """Runs of step 1, by the tag of their sequence."""

    def __init__(self) -> None:
        self.runs: dict[int, list[tuple[int, int]]] = collections.defaultdict(list)

    def add(self, tag: int, first: int, count: int = 1) -> None:
        self.runs[tag].append((first, first + count))

    def add_reply(self, reply: bytes) -> list[int]:
        """Returns the tags that were granted."""
        if OK not in statuses(reply):
            return []
        grants = [each for each in REPLY.iter_unpack(reply) if each[0] == OK]
        for _, count, tag, value in grants:
            self.add(tag, value, count)
        return [tag for _, _, tag, _ in grants]

    def repeats(self) -> int:
        count = 0
        for runs in self.runs.values():
            reached = 0
            for first, end in sorted(runs):
                count += max(0, min(end, reached) - first)
                reached = max(reached, end)
        return count


class Sockets:
    """One for each host, known by its place in the list."""

    def __init__(self, hosts: Sequence[Host]) -> None:
        self.selector = selectors.DefaultSelector()
        self.sockets = [socket.socket(type=socket.SOCK_DGRAM) for _ in hosts]
        for number, (host, each) in enumerate(zip(hosts, self.sockets)):
            each.connect(("127.0.0.1", host.port))
            self.selector.register(each, selectors.EVENT_READ, number)

    def send(self, host: int, messages: Sequence[bytes]) -> None:
        for at in range(0, len(messages), MAX_MESSAGES):
            self.sockets[host].send(b"".join(messages[at:at + MAX_MESSAGES]))

    def replies(self, until: float) -> Iterator[tuple[int, bytes]]:
        """It looks at least once, so that a load which runs late still reads its replies."""
        while True:
            for key, _ in self.selector.select(until - time.monotonic()):
                yield key.data, self.sockets[key.data].recv(MAX_MESSAGES * MESSAGE_SIZE)
            if time.monotonic() >= until:
                return

    def close(self) -> None:
        self.selector.close()
        for each in self.sockets:
            each.close()


def take_from_each(hosts: Sequence[Host], streams: Sequence[str], audit: Audit,
                   deadline: float, tenants: Sequence[int] = ()) -> None:
    """A value of every stream from every host, and of these tenants of the first stream."""
    wanted_of = [(stream, 0) for stream in streams] + [(streams[0], each) for each in tenants]
    messages = {tag: take(stream, tag, 1, tenant) for tag, (stream, tenant) in enumerate(wanted_of)}
    lacking = [dict(messages) for _ in hosts]
    with contextlib.closing(Sockets(hosts)) as sockets:
        while any(lacking):
            if time.monotonic() >= deadline:
                raise Failed(f"{lacking.count({})} of {len(hosts)} gave a value of every stream")
            for host, wanted in enumerate(lacking):
                sockets.send(host, list(wanted.values()))
            for host, reply in sockets.replies(time.monotonic() + 0.1):
                for tag in audit.add_reply(reply):
                    lacking[host].pop(tag, None)
