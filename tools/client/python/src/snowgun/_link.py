"""The servers that all of a client's streams share, and the datagrams that await their replies.

Invariant: a reply is passed on once, and only if it is from the server that was asked.
"""
import collections
import dataclasses
import secrets
from typing import Callable, Sequence

from . import _wire
from ._process import is_jump, wall_offset
from ._servers import Address, Name, Server, needs_lookup, text_of
from ._types import Event, EventKind
from ._wire import Answer, Key, Question

# A late reply is still worth its ids.
_AWAITED_FOR = 5.0
_MOST_EVENTS = 1024


@dataclasses.dataclass(eq=False)
class Flight:
    server: Server
    questions: Sequence[Question]
    sent_at: float
    on_reply: Callable[["Flight", list[Answer], float], object]
    key: Key | None = None
    failed: bool = False  # the system has said that no reply will come


class Link:
    def __init__(self, key: Key | None) -> None:
        self.key = key
        self.addresses: dict[Name, list[Address]] = {}
        self.servers: list[Server] = []
        self.has_names = False
        self.events: collections.deque[Event] = collections.deque(maxlen=_MOST_EVENTS)
        self.ids = self.waits = self.failures = self.failovers = 0
        self.wall_offset = wall_offset()  # as last read
        self._in_use: Server | None = None
        self._flights: dict[int, Flight] = {}
        self._next_tag = secrets.randbits(64)

    def report(self, kind: EventKind, server: str, text: str) -> None:
        self.events.append(Event(kind, server, text))

    def set_addresses(self, found: dict[Name, list[Address]]) -> None:
        """A name that does not resolve now keeps the addresses that it had."""
        for name, addresses in found.items():
            before = self.addresses.get(name, [])
            if not addresses or set(addresses) == set(before):
                found[name] = before
        wanted: dict[str, Address | None] = {}
        for name, addresses in found.items():
            wanted |= {text_of(*each[1][:2]): each for each in addresses}
            if not addresses:
                wanted[text_of(*name)] = None
        known = {server.name: server for server in self.servers}
        self.addresses, self.has_names = found, any(map(needs_lookup, found))
        self.servers = [known.get(at) or Server(at, wanted[at], self.report) for at in wanted]

    def send(self, stream: int, flight: Flight) -> None:
        while self._flights:
            oldest = next(iter(self._flights))
            if self._flights[oldest].sent_at > flight.sent_at - _AWAITED_FOR:
                break
            del self._flights[oldest]
        tag, self._next_tag = self._next_tag, self._next_tag + len(flight.questions) & _wire.MASK
        flight.key = self.key
        self._flights[tag] = flight
        if not flight.server.send(_wire.write_request(flight.questions, stream, tag, self.key)):
            self.on_error(flight.server, flight.server.error)

    def check_for_jump(self) -> bool:
        """True if the wall clock has jumped. Replies on their way are then no longer awaited."""
        before, self.wall_offset = self.wall_offset, wall_offset()
        if jumped := is_jump(before, self.wall_offset):
            self._flights.clear()
        return jumped

    def on_datagram(self, server: Server, datagram: bytes, now: float) -> None:
        tag = _wire.first_tag(datagram)
        flight = self._flights.get(tag)
        if flight is None or flight.server is not server:
            return
        if answers := _wire.read_reply(datagram, len(flight.questions), tag, flight.key):
            del self._flights[tag]
            server.on_reply(now - flight.sent_at)
            flight.on_reply(flight, answers, now)

    def on_error(self, server: Server, error: str) -> None:
        server.error = error
        for flight in self._flights.values():
            flight.failed |= flight.server is server

    def on_ids(self, server: Server, now: float) -> None:
        """A server that was merely overtaken stays the one in use."""
        server.on_ids(now)
        before = self._in_use
        if before is None or before not in self.servers:
            self._in_use = server
        elif before.trouble and not server.trouble:
            self._in_use = server
            self.failovers += 1
            text = f"ids now come from {server.name}, in place of {before.name}: {before.trouble}"
            self.report("failover", server.name, text)
        elif not server.trouble and server in self.servers[: self.servers.index(before)]:
            self._in_use = server
