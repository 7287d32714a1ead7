"""One process's part of a client: the lock, and the thread that reads replies and keeps time."""
import collections
import contextlib
import logging
import math
import selectors
import socket
import threading
import time

from ._belonging import Digest, Identity
from ._link import Link
from ._record import LONGEST_UNCHECKED, Record
from ._servers import Address, Name, Server, resolve
from ._supply import Call, Supply
from ._types import Error, Settings, Statistics
from ._wire import Key, crc32c

Used = dict[int, dict[Digest, Identity]]

_MOST_STREAMS = 4096
_MOST_SUPPLIES = 1024
_LOOKUP_EVERY, _LOOKUP_IN_TROUBLE = 10.0, 1.0


class Engine:
    def __init__(
        self, settings: Settings, addresses: dict[Name, list[Address]], key: Key | None, used: Used
    ) -> None:
        self.settings, self.used, self.link = settings, used, Link(key)
        self.link.set_addresses(addresses)
        self._lock = threading.Lock()
        self._records: dict[int, Record] = {}
        self._supplies: collections.OrderedDict[tuple[int, int], Supply] = collections.OrderedDict()
        self._active: dict[Supply, None] = {}
        self._closed = False
        self._wakes_at = -math.inf
        self._looked_up_at = time.monotonic()  # infinite during a lookup
        self._wake_writer, self._wake_reader = socket.socketpair()
        self._wake_writer.setblocking(False)
        self._selector = selectors.DefaultSelector()
        self._selector.register(self._wake_reader, selectors.EVENT_READ)
        self._watched: dict[Server, socket.socket] = {}
        self.thread = threading.Thread(target=self._run, name="snowgun", daemon=True)
        self.thread.start()

    def supply(self, stream: str, tenant: int) -> Supply:
        crc = crc32c(stream.encode())  # by which servers know it
        with self._lock:
            if crc not in self._records:
                if len(self._records) == _MOST_STREAMS:
                    raise Error("bad_request", f"a client serves at most {_MOST_STREAMS} streams")
                used = self.used.setdefault(crc, {})
                self._records[crc] = Record(stream, self.link, used, self.settings.max_age)
            supply = self._supplies.pop((crc, tenant), None)
            supply = supply or Supply(self._records[crc], tenant, self.link, self.settings)
            self._supplies[crc, tenant] = supply
            if len(self._supplies) > _MOST_SUPPLIES:
                if oldest := next((each for each in self._supplies if each[1]), None):
                    self._supplies.pop(oldest).close_window()
            return supply

    def begin(self, supply: Supply, call: Call) -> None:
        """Serves the call now if it can. Otherwise the call waits in line."""
        with self._lock:
            if self._closed:
                raise Error("closed", "the client is closed")
            self._check_for_jump()
            now = call.began_at = time.monotonic()
            supply.calls.append(call)
            self._active[supply] = None
            due = supply.pump(now)
            self.link.waits += call.result is None
            if due < self._wakes_at or call.result is None:
                self._wake_thread()

    def abandon(self, supply: Supply, call: Call) -> None:
        """Ends the call with an error, unless it has its result."""
        with self._lock:
            if call.result is None:
                supply.calls.remove(call)
                call.result = supply.error("unavailable")
                self.link.failures += 1
                self._wake_thread()

    def set_addresses(self, found: dict[Name, list[Address]], if_still: object = None) -> None:
        with self._lock:
            if if_still is None or if_still is self.link.addresses:
                self.link.set_addresses(found)
                for record in self._records.values():
                    record.forget_departed()
            if if_still is not None:
                self._looked_up_at = time.monotonic()
            self._wake_thread()

    def set_key(self, key: Key | None) -> None:
        with self._lock:
            self.link.key = key

    def statistics(self) -> Statistics:
        with self._lock:
            link = self.link
            aside = {
                server: f'set aside for stream "{record.name}": {why}'
                for record in self._records.values()
                for server, why in record.set_aside.items()
            }
            lent = sum(len(supply.window.ids) for supply in self._supplies.values())
            servers = tuple(each.statistics(aside.get(each, "")) for each in link.servers)
            return Statistics(link.ids - lent, link.waits, link.failures, link.failovers, servers)

    def close(self) -> None:
        """Takes no lock, since the garbage collector may call it from anywhere."""
        self._closed = True
        self._wake_thread()

    def _wake_thread(self) -> None:
        with contextlib.suppress(OSError):
            self._wake_writer.send(b"!")

    def _run(self) -> None:
        try:
            while not self._closed:
                self._turn()
        finally:
            with self._lock:
                self._closed = True
                for supply in [*self._supplies.values(), *self._active]:
                    supply.close_window()
                    supply.fail_all("closed", "the client is closed")
                self._watch_sockets()
                self._selector.close()
                for each in (self._wake_writer, self._wake_reader, *self._watched.values()):
                    each.close()

    def _turn(self) -> None:
        ready = self._selector.select(min(max(self._wakes_at - time.monotonic(), 0), 3600))
        with self._lock:
            self._check_for_jump()
            for key, _ in ready:
                self._receive(key.data)
            now = time.monotonic()
            self._wakes_at = min(self._check(now), self._pump(now), self._look_up(now))
            self._watch_sockets()
        while self.link.events:
            event = self.link.events.popleft()
            try:
                if self.settings.on_event:
                    self.settings.on_event(event)
            except BaseException:
                logging.getLogger("snowgun").exception("on_event failed")

    def _check_for_jump(self) -> None:
        if self.link.check_for_jump():
            for record in self._records.values():
                record.drop_ids()

    def _receive(self, server: Server | None) -> None:
        if server is None:
            self._wake_reader.recv(4096)
            return
        try:
            for _ in range(64):
                self.link.on_datagram(server, self._watched[server].recv(2048), time.monotonic())
        except BlockingIOError:
            pass
        except OSError as error:
            self.link.on_error(server, error.strerror or str(error))

    def _check(self, now: float) -> float:
        due = math.inf
        if not self.settings.prefetch and not any(supply.calls for supply in self._active):
            return due
        lasts_long = self.settings.max_age > LONGEST_UNCHECKED
        for record in self._records.values():
            # Snowflake ids are usually too old before they need a check.
            if lasts_long or record.shape and not record.shape.is_snowflake:
                due = min(due, record.check(now))
        return due

    def _pump(self, now: float) -> float:
        soonest = math.inf
        for supply in list(self._active):
            due = supply.pump(now)
            soonest = min(soonest, due)
            # A stream's own supply stays, so that it refills after an advance.
            stays = supply.tenant == 0 and supply.record.shape and self.settings.prefetch
            if due == math.inf and not supply.calls and not stays:
                del self._active[supply]
        return soonest

    def _look_up(self, now: float) -> float:
        """Names are resolved again in a thread of their own, since that may block."""
        names = self.link.addresses
        if not self.link.has_names:
            return math.inf
        troubled = any(server.trouble or not server.address for server in self.link.servers)
        due = self._looked_up_at + (_LOOKUP_IN_TROUBLE if troubled else _LOOKUP_EVERY)
        if now < due:
            return due
        try:
            threading.Thread(
                target=lambda: self.set_addresses({name: resolve(name) for name in names}, names),
                name="snowgun-lookup",
                daemon=True,
            ).start()
        except RuntimeError:  # the process may have no more threads just now
            return now + _LOOKUP_IN_TROUBLE
        self._looked_up_at = math.inf
        return math.inf

    def _watch_sockets(self) -> None:
        for server in set(self._watched) - set(self.link.servers):
            self._selector.unregister(self._watched[server])
            self._watched.pop(server).close()
        for server in self.link.servers:
            if server.socket and server not in self._watched:
                self._watched[server] = server.socket
                self._selector.register(server.socket, selectors.EVENT_READ, server)
