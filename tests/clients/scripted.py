"""A server whose every answer a test decides, written from docs/protocol.md alone."""
import collections
import heapq
import itertools
import select
import socket
import struct
import threading
import time
import types

import wire
from programs import eventually, free_port
from siphash import signed

OK, BAD_REQUEST = (0, 0, 0, 0), (8, 0, 0, 0)
# By the kind that `describe` gives: the bits below the tick and below the worker, and a run's step.
LAYOUTS = {1: (22, 12, 1), 2: (22, 0, 1024), 3: (12, 53, 1)}
# A datagram that came, answered or not. `streams` holds the CRC of each one's name.
Heard = collections.namedtuple("Heard", "streams takes key_file")


def refusal(name, value=0):
    return wire.STATUSES.index(name), 0, value, 0


def message(tag, status, count, value, step):
    fields = b"SG\x01" + struct.pack("<BIQQI", 0x80 + status, count, tag % 2**64, value, step)
    return fields + struct.pack("<I", wire.crc(fields))


class Scripted:
    """It serves every stream alike. A test changes its fields, or replaces `deliver`."""

    def __init__(self, stack, kind="snowflake", cluster=1, **fields):
        self.kind, self.cluster = kind, cluster
        self.revision, self.fingerprint, self.links = 0, 7, set()
        self.layout, self.epoch, self.workers = 1, wire.EPOCH_MS, [(0, 1024)]
        self.start, self.step, self.max, self.max_batch = 1, 1, 2**63, 65536
        self.key_files, self.refusal, self.silent = [], None, False
        self.identify_refusal = None
        self.round_trip = 0  # in seconds
        self.heard = []
        self.position = self.granted = self.takes = 0
        self.tags, self.sources, self.arguments = [], set(), set()
        assert set(fields) <= set(vars(self))
        vars(self).update(fields)
        self.port = free_port()
        self.address = f"127.0.0.1:{self.port}"
        self._outbox, self._order, self._thread = [], itertools.count(), None
        self._idle_turns = 0
        self.revive()
        stack.callback(self.die)

    def revive(self):
        self.socket = socket.socket(type=socket.SOCK_DGRAM)
        self.socket.bind(("127.0.0.1", self.port))
        self._thread = threading.Thread(target=self._serve)
        self._alive = True
        self._thread.start()

    def die(self):
        self._alive = False
        self._thread.join()
        self.socket.close()

    def advance(self, to):
        self.position, self.revision = to, self.revision + 1

    def catch_up(self):
        """Waits until it has answered all that has come, and has no reply left to send."""
        before = self._idle_turns  # the turn that is under way may have begun too soon
        eventually(lambda: self._idle_turns > before + 1)

    def listen(self, seconds):
        """The datagrams that come in that time."""
        before = len(self.heard)
        time.sleep(seconds)
        return self.heard[before:]

    def deliver(self, reply):
        self.send(reply)

    def send(self, reply, datagram=None, after=0, through=None):
        heapq.heappush(self._outbox, (time.monotonic() + self.round_trip + after, next(self._order),
                                      datagram or self.encode(reply), reply.peer, through))

    def encode(self, reply, **changes):
        reply = types.SimpleNamespace(**{**vars(reply), **changes})
        body = b"".join(message(tag, *each) for tag, each in zip(reply.tags, reply.answers))
        return signed(body, reply.key_file) if reply.key_file else body

    def _serve(self):
        while self._alive:
            if select.select([self.socket], [], [], 0.001 if self._outbox else 0.02)[0]:
                self._answer(*self.socket.recvfrom(2048))
            elif not self._outbox:
                self._idle_turns += 1
            while self._outbox and self._outbox[0][0] <= time.monotonic():
                _, _, datagram, peer, through = heapq.heappop(self._outbox)
                (through or self.socket).sendto(datagram, peer)

    def _answer(self, datagram, peer):
        body = datagram[:len(datagram) // 32 * 32]
        key_file = next((each for each in self.key_files if signed(body, each) == datagram), None)
        requests = list(struct.iter_unpack("<3xBIQQ8x", body))
        self.heard.append(Heard({each for each, in struct.iter_unpack("<24xI4x", body)},
                                sum(request[0] == 1 for request in requests), key_file))
        if self.silent or not (key_file if self.key_files else body == datagram):
            return
        self.sources.add(peer)
        self.tags += [tag for _, _, tag, _ in requests]
        answers = [self._take(count, argument) if operation == 1 else
                   self._describe() if operation == 2 else self._identify(argument)
                   for operation, count, _, argument in requests]
        self.deliver(types.SimpleNamespace(
            peer=peer, key_file=key_file, answers=answers, tags=self.tags[-len(answers):],
            takes=[at for at, request in enumerate(requests) if request[0] == 1]))

    def _take(self, count, argument):
        self.takes += 1
        self.arguments.add(argument)
        if self.refusal:
            return self.refusal
        if count > self.max_batch:
            return refusal("too_many", self.max_batch)
        if self.kind == "snowflake":
            # Each grant has a tick of its own.
            self.position = max(self.position, argument >> 22) + 1
            tick_at, worker_at, step = LAYOUTS[self.layout]
            first = self.position << tick_at | self.workers[-1][0] << worker_at
            return 0, min(count, 4096), first, step
        count = 1 if self.kind == "code" else count
        first = self.start + self.position * self.step
        if first + (count - 1) * self.step > self.max:
            return refusal("exhausted")
        self.position += count
        self.granted += count
        return 0, count, first, self.step

    def _describe(self):
        if self.kind == "snowflake":
            return 0, 1_000_000, self.epoch, self.layout | 41 << 8 | 10 << 16 | 12 << 24
        if self.kind == "counter":
            return 0, self.step, self.start, 4
        return 0, 0, 0, int.from_bytes(bytes([5, 7, 62, 0]), "little")

    def _identify(self, part):
        if self.identify_refusal:
            return self.identify_refusal
        pool = [(0, size, first, 0) for first, size in self.workers]
        if self.kind != "snowflake":
            pool = [(0, 0, self.start, self.step), (0, 0, self.max, 0)]
        if part == 0:
            return 0, self.revision, 0xC << 60 | self.cluster, self.fingerprint
        if part == 2**32:
            return 0, len(pool), hash(tuple(pool)) % 2**64, 0
        if part >= 2**33:
            return 0, int(part ^ 0xC << 60 in {self.cluster, *self.links}), 0, 0
        if part <= len(pool):
            return pool[part - 1]
        return OK if self.kind == "snowflake" else BAD_REQUEST
