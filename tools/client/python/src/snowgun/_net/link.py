"""The servers that all of a client's streams share, and the datagrams that await their replies.

Invariant: a reply is passed on once, and only if it is from the server that was asked.
"""
import collections
import dataclasses
import secrets
import time
from typing import Callable, Sequence

from .._agenda import Agenda, Job, Line
from .._process import is_jump, wall_offset
from .._types import Event, EventKind, Settings
from . import wire
from .keys import MASK, Key, KeyFile
from .servers import Address, Name, Server, needs_lookup, text_of
from .wire import MAX_MESSAGES, Question, Reply

# A late reply is still worth its ids.
_AWAITED_FOR = 5.0
_MOST_EVENTS = 1024


@dataclasses.dataclass(eq=False)
class Flight:
    server: Server
    job: Job  # which is woken when it is answered or fails
    on_reply: Callable[["Flight", Reply, float], object]
    questions: Sequence[Question]
    takes: Sequence[Question] = ()  # which follow the questions
    sent_at: float = 0.0
    key: Key | None = None
    answered: bool = False
    failed: bool = False  # its socket has been closed, so no reply will come


class Link:
    def __init__(self, settings: Settings, keys: KeyFile) -> None:
        self.settings, self.keys, self.agenda = settings, keys, Agenda()
        self.addresses: dict[Name, list[Address]] = {}
        self.servers: list[Server] = []
        self.has_names = False
        self.events: collections.deque[Event] = collections.deque(maxlen=_MOST_EVENTS)
        self.ids = self.waits = self.failures = self.failovers = 0
        self.wall_offset = wall_offset()  # as last read
        self.heard_until = 0.0  # replies that came before this have been read
        self._in_use: Server | None = None
        self._departed: list[Server] = []
        self._flights: dict[Server, collections.OrderedDict[int, Flight]]
        self._flights = collections.defaultdict(collections.OrderedDict)
        self._next_tag = secrets.randbits(64) & -MAX_MESSAGES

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
        self.servers = [known.get(at) or self._new_server(at, wanted[at]) for at in wanted]
        self._departed += [known[at] for at in known if at not in wanted]

    def _new_server(self, name: str, address: Address | None) -> Server:
        return Server(name, address, self.settings, self.report, Line(self.agenda))

    def close_departed(self) -> None:
        """Only the engine's thread closes sockets, since it may be waiting on them."""
        while self._departed:
            self._close_socket(self._departed.pop())

    def round_trip(self) -> float:
        return self._in_use.round_trip if self._in_use else 0

    def send(self, stream: int, flight: Flight) -> None:
        server, now = flight.server, time.monotonic()
        if server.is_socket_stale(now):
            self._close_socket(server)
        flights = self._flights[server]
        while flights and next(iter(flights.values())).sent_at < now - _AWAITED_FOR:
            flights.popitem(last=False)
        tag, self._next_tag = self._next_tag, self._next_tag + MAX_MESSAGES & MASK
        flights[tag] = flight
        flight.sent_at, flight.key = now, server.key_from(self.keys, now)
        messages = (*flight.questions, *flight.takes)
        try:
            server.send(wire.write_request(messages, stream, tag, flight.key), now)
        except OSError as error:
            self.on_error(server, error, now)

    def _close_socket(self, server: Server) -> None:
        server.close_socket()
        for flight in self._flights.pop(server, {}).values():
            flight.failed = True
            self.agenda.wake(flight.job)

    def check_for_jump(self) -> bool:
        """True if the wall clock has jumped. Replies on their way are then no longer awaited."""
        before, self.wall_offset = self.wall_offset, wall_offset()
        if jumped := is_jump(before, self.wall_offset):
            self._flights.clear()
        return jumped

    def on_datagram(self, server: Server, datagram: bytes, now: float) -> None:
        tag = wire.first_tag(datagram)
        flight = self._flights[server].get(tag)
        if flight is None:
            return
        messages = len(flight.questions) + len(flight.takes)
        if reply := wire.read_reply(datagram, messages, tag, flight.key):
            self._flights[server].pop(tag).answered = True
            server.on_reply(now - flight.sent_at, flight.key)
            flight.on_reply(flight, reply, now)
            self.agenda.wake(flight.job)

    def on_error(self, server: Server, error: OSError, now: float) -> None:
        server.on_error(error, now)
        self._close_socket(server)

    def on_ids(self, server: Server, now: float) -> None:
        """A server that was merely overtaken stays the one in use."""
        server.on_ids(now)
        before = self._in_use
        if server is before:
            return
        if before is None or before not in self.servers:
            self._in_use = server
        elif before.trouble and not server.trouble:
            self._in_use = server
            self.failovers += 1
            text = f"ids now come from {server.name}, in place of {before.name}: {before.trouble}"
            self.report("failover", server.name, text)
        elif not server.trouble and server in self.servers[: self.servers.index(before)]:
            self._in_use = server
