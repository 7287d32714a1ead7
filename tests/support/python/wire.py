"""The protocol, written apart from the product's codec."""
import collections
import functools
import random
import socket
import struct
import time

STATUSES = ("ok busy no_lease clock_fault draining unknown_stream too_many exhausted bad_request "
            "bad_version forbidden").split()
EPOCH_MS = 1735689600000
Reply = collections.namedtuple("Reply", "status count value step")


@functools.cache
def _shifted(byte):
    for _ in range(8):
        byte = (byte >> 1) ^ (byte & 1) * 0x82F63B78
    return byte


def crc(data):
    return functools.reduce(lambda sum, byte: (sum >> 8) ^ _shifted((sum ^ byte) & 255), data,
                            0xFFFFFFFF) ^ 0xFFFFFFFF


def request(count=1, stream="default", argument=0, operation=1, version=1):
    fields = b"SG" + struct.pack("<BBI8sQI", version, operation, count, random.randbytes(8),
                                 argument, crc(stream.encode()))
    return fields + crc(fields).to_bytes(4, "little")


def parse_reply(message):
    head, code, count, value, step, check = struct.unpack("<3sBI8xQII", message)
    assert (head, check) == (b"SG\x01", crc(message[:28]))
    return Reply(STATUSES[code - 0x80], count, value, step)


def unix_ms(snowflake):
    return (snowflake >> 22) + EPOCH_MS


def worker(snowflake):
    return snowflake >> 12 & 1023


def overlaps(replies):
    """How many runs of step 1 start inside an earlier one."""
    runs = sorted((reply.value, reply.value + reply.count) for reply in replies)
    return sum(later[0] < earlier[1] for earlier, later in zip(runs, runs[1:]))


class Peer:
    """One source port's conversation with one server."""

    def __init__(self, host, port, timeout=5):
        self.socket = socket.socket(socket.AF_INET6 if ":" in host else socket.AF_INET,
                                    socket.SOCK_DGRAM)
        self.socket.settimeout(timeout)
        self.socket.connect((host, port))

    def exchange(self, *messages):
        self.socket.send(b"".join(messages))
        while (answer := self.socket.recv(2048))[8:16] != messages[0][8:16]:
            pass
        assert len(answer) == 32 * len(messages)
        return [parse_reply(answer[at:at + 32]) for at in range(0, len(answer), 32)]

    def ask(self, *arguments, **fields):
        return self.exchange(request(*arguments, **fields))[0]

    def take(self, *arguments, **fields):
        """Waits out `busy`, and expects ids."""
        deadline = time.monotonic() + 20
        while (reply := self.ask(*arguments, **fields)).status == "busy":
            assert time.monotonic() < deadline
            time.sleep(reply.value / 1e6)
        assert reply.status == "ok"
        return reply

    def take_for_each(self, tenants):
        """Each tenant's reply, once it is no longer `busy`."""
        final = {}
        for at in range(0, len(tenants), 512):
            while left := [each for each in tenants[at:at + 512] if each not in final]:
                for part in (left[i:i + 32] for i in range(0, len(left), 32)):
                    replies = self.exchange(*(request(argument=each) for each in part))
                    final.update(pair for pair in zip(part, replies) if pair[1].status != "busy")
        return final
