"""One process's part of a client: the lock, and the thread that does all the input and output.

Under gevent or eventlet the thread may be a green one. So `select`, `socket` and `threading` are
looked into at each use, and nothing that could switch threads is done under the lock.
"""
import _thread
import collections
import contextlib
import logging
import math
import select
import socket
import threading
import time
from typing import Iterable

from ._belonging import Store
from ._net.keys import KeyFile
from ._net.link import Link
from ._net.servers import Address, Name, resolve
from ._net.wire import crc32c
from ._process import MARK, Lock
from ._record import Record
from ._supply import Supply
from ._types import Call, Error, Settings, Statistics

Addresses = dict[Name, list[Address]]
Source = tuple[str, int]  # a stream and a tenant

_MOST_STREAMS = 4096
_MOST_SUPPLIES = 1024
_LOOKUP_EVERY, _LOOKUP_IN_TROUBLE = 10.0, 1.0
_KEY_EVERY = 1.0
_IN_USE_FOR = 60.0


class Engine:
    def __init__(
        self,
        settings: Settings,
        addresses: Addresses,
        keys: KeyFile,
        own: Source,
        used: dict[int, dict[int, Store]],
        warmed: Iterable[Source],
    ) -> None:
        self.settings, self.link, self.generation = settings, Link(settings, keys), MARK[0]
        self.link.set_addresses(addresses)
        self.lock, self.kind_of_lock = Lock(), threading.Lock
        self.supplies: dict[Source, Supply] = {}
        self._own, self._used, self._warmed = own, used, set(warmed)
        self._evictable: collections.OrderedDict[Source, Supply] = collections.OrderedDict()
        self._records: dict[int, Record] = {}
        self._closed = self._woken = False
        self._key_read_at = time.monotonic()
        self._looked_up_at = time.monotonic()  # infinite during a lookup
        for source in self._warmed:
            self._keep_warm(source, time.monotonic())
        self._wake_writer, self._wake_reader = socket.socketpair()
        self._wake_writer.setblocking(False)
        self._wake_reader.setblocking(False)
        self._running, self._thread_id = threading.Lock(), 0
        self._running.acquire()
        # A threading.Thread cannot end cleanly after a monkey patch, or a fork that it survives.
        _thread.start_new_thread(self._run, ())

    def for_child(self) -> "Engine":
        """A forked child starts afresh, but remembers whose ids its parent used."""
        addresses, keys = self.link.addresses, self.link.keys
        return Engine(self.settings, addresses, keys, self._own, self._used, self._warmed)

    def _supply(self, source: Source) -> Supply:
        if source in self._evictable:
            self._evictable.move_to_end(source)
        elif source not in self.supplies:
            crc = crc32c(source[0].encode())  # by which servers know it
            if crc not in self._records:
                if len(self._records) == _MOST_STREAMS:
                    raise Error("bad_request", f"a client serves at most {_MOST_STREAMS} streams")
                self._records[crc] = Record(source[0], self.link, self._used.setdefault(crc, {}))
            self._make_room()
            supply = self.supplies[source] = Supply(self._records[crc], source[1], self.link)
            supply.record.supplies.add(supply)
            if source != self._own:
                self._evictable[source] = supply
        return self.supplies[source]

    def _make_room(self) -> None:
        while len(self.supplies) >= _MOST_SUPPLIES and self._evictable:
            source, oldest = next(iter(self._evictable.items()))
            if oldest.has_calls():
                return self._evictable.move_to_end(source)
            del self._evictable[source], self.supplies[source]
            oldest.end()

    def _keep_warm(self, source: Source, now: float) -> None:
        supply = self._supply(source)
        supply.min_held = self.settings.min_held
        supply.use(now, math.inf)
        self._evictable.pop(source, None)
        self._warmed.add(source)

    def begin(self, source: Source, call: Call) -> Supply:
        """Call it, and the next three, under the lock."""
        if self._closed:
            raise Error("closed", "the client is closed")
        if call.warms and not self.settings.prefetch:
            raise Error("bad_request", "without prefetch, there is no cache to warm up")
        self._check_for_jump()
        supply, now = self._supply(source), time.monotonic()
        if call.warms and self.settings.min_held:
            self._keep_warm(source, now)
        supply.use(now, math.inf if source == self._own else _IN_USE_FOR)
        supply.begin(call, now)
        self._wake_for_work()
        return supply

    def abandon(self, supply: Supply, call: Call) -> None:
        supply.abandon(call)
        self._wake_for_work()

    def set_addresses(self, found: Addresses, if_still: Addresses | None = None) -> None:
        before = self.link.servers
        if if_still is None or if_still is self.link.addresses:
            self.link.set_addresses(found)
        if self.link.servers != before:
            for record in self._records.values():
                record.forget_departed()
            self.link.agenda.wake(*self._records.values(), *self.supplies.values())
        self.wake()

    def statistics(self) -> Statistics:
        link = self.link
        aside = {
            server: f'set aside for stream "{record.name}": {why}'
            for record in self._records.values()
            for server, why in record.set_aside.items()
        }
        lent = sum(len(supply.window.ids) for supply in self.supplies.values())
        servers = tuple(each.statistics(aside.get(each, "")) for each in link.servers)
        return Statistics(link.ids - lent, link.waits, link.failures, link.failovers, servers)

    def close(self) -> None:
        """Takes no lock, since the garbage collector may call it from anywhere."""
        self._closed = True
        self.wake()

    def is_this_thread(self) -> bool:
        return self._thread_id == threading.get_ident()

    def join(self) -> None:
        """Waits for the thread to end, unless on_event or a signal handler is holding it up."""
        if not self.is_this_thread() and not self.lock.is_held_here():
            with self._running:
                pass

    def _wake_for_work(self) -> None:
        if self.link.agenda.has_work() and not self._woken:
            self.wake()
            self._woken = True

    def wake(self) -> None:
        with contextlib.suppress(OSError):
            self._wake_writer.send(b"!")

    def _run(self) -> None:
        try:
            due, self._thread_id = -math.inf, threading.get_ident()
            while not self._closed:
                ready = self._wait_until(due)
                # A green thread lives on in a forked child, where the replies are not its own.
                if self.generation != MARK[0]:
                    return
                self._thread_id = threading.get_ident()  # a monkey patch changes it
                key_due = self._read_key()
                due = min(key_due, self.lock.run(self._turn, ready), self._look_up())
                self._tell_events()
        finally:
            self.lock.run(self._end)
            self._running.release()

    def _end(self) -> None:
        self._closed = True
        for supply in self.supplies.values():
            supply.end()
        if self.generation == MARK[0]:  # a child may have reused the descriptors' numbers
            self.link.close_departed()
            for server in self.link.servers:
                server.close_socket()
            self._wake_writer.close()
            self._wake_reader.close()

    def _wait_until(self, due: float) -> list[int]:
        """Returns the descriptors that can be read."""
        sockets = [self._wake_reader, *(each.socket for each in self.link.servers if each.socket)]
        seconds = min(max(due - time.monotonic(), 0), 3600)
        # Windows and eventlet have no poll. Elsewhere select fails on high descriptors.
        if (poll := getattr(select, "poll", None)) is None:
            return select.select([each.fileno() for each in sockets], [], [], seconds)[0]
        watch = poll()
        for each in sockets:
            watch.register(each, select.POLLIN)
        return [descriptor for descriptor, _ in watch.poll(seconds * 1000)]

    def _turn(self, ready: list[int]) -> float:
        self._woken, self.link.heard_until = False, time.monotonic()
        if self._wake_reader.fileno() in ready:
            with contextlib.suppress(BlockingIOError):
                self._wake_reader.recv(4096)
        self.link.close_departed()
        heard = {server: server.receive() for server in self.link.servers}
        self._check_for_jump()
        now = time.monotonic()
        for server, (datagrams, error) in heard.items():
            for datagram in datagrams:
                self.link.on_datagram(server, datagram, now)
            if error:
                self.link.on_error(server, error, now)
        return self.link.agenda.run(self.link.heard_until)

    def _check_for_jump(self) -> None:
        if self.link.check_for_jump():
            for record in self._records.values():
                record.drop_ids()

    def _tell_events(self) -> None:
        while self.link.events:
            event = self.link.events.popleft()
            try:
                if self.settings.on_event:
                    self.settings.on_event(event)
            except BaseException:
                logging.getLogger("snowgun").exception("on_event failed")

    def _read_key(self) -> float:
        keys = self.link.keys
        if keys.path and time.monotonic() >= self._key_read_at + _KEY_EVERY:
            keys.look()
            self._key_read_at = time.monotonic()
        return self._key_read_at + _KEY_EVERY if keys.path else math.inf

    def _look_up(self) -> float:
        """Names are resolved again in a thread of their own, since that may block."""
        names, now = self.link.addresses, time.monotonic()
        if not self.link.has_names:
            return math.inf
        troubled = any(server.trouble or not server.address for server in self.link.servers)
        due = self._looked_up_at + (_LOOKUP_IN_TROUBLE if troubled else _LOOKUP_EVERY)
        if now < due:
            return due
        self._looked_up_at = math.inf
        try:
            _thread.start_new_thread(self._resolve, (names,))
        except RuntimeError:  # the process may have no more threads just now
            self._looked_up_at = now
        return self._looked_up_at + _LOOKUP_IN_TROUBLE

    def _resolve(self, names: Addresses) -> None:
        found = {name: resolve(name) for name in names}
        if self.generation == MARK[0]:
            self._looked_up_at = time.monotonic()
            self.lock.run(self.set_addresses, found, names)
