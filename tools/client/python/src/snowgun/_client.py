"""The calls that applications make."""
import asyncio
import contextlib
import os
import secrets
import threading
import uuid
import weakref
from time import monotonic
from typing import Callable, Iterable

from ._engine import Engine
from ._ids import WIDE_FORMATS, Format, Shape, lead_for, tenant_number
from ._process import MARK, generation, own_lock, watch_for_forks
from ._servers import parse_names, resolve
from ._supply import Call
from ._types import Error, Event, Settings, Statistics, check_deadline
from ._wire import Key


class _Shared:
    """What a client and its streams hold together. When the last is gone, the thread ends."""

    def __init__(self, engine: Engine) -> None:
        self._parents: list[Engine] = []
        self.closed = False
        with own_lock():
            self._adopt(engine)

    def _adopt(self, engine: Engine) -> None:
        self._engine, self.generation = engine, generation()
        own = self.generation
        ending = weakref.finalize(self, lambda: engine.close() if MARK[0] == own else None)
        ending.atexit = False  # the application's own exit handlers may want ids

    def engine(self) -> Engine:
        """A forked child starts afresh, but remembers whose ids its parent used."""
        if self.generation != MARK[0]:
            with own_lock():
                if self.closed:
                    raise Error("closed", "the client is closed")
                if self.generation != generation():
                    old = self._engine
                    # Its descriptors stay open: the child may have reused their numbers.
                    self._parents.append(old)
                    self._adopt(Engine(old.settings, old.link.addresses, old.link.key, old.used))
        return self._engine


class Stream:
    """One stream, or one tenant's counter. Threads, tasks and forked children may share it.

    A call that gets no ids raises Error. `deadline` is how many seconds it may wait.
    """

    def __init__(self, shared: _Shared, name: str, tenant: int) -> None:
        self._shared, self._name, self._tenant = shared, name, tenant
        self._generation = -1
        self._attach()

    def _attach(self) -> Engine:
        engine = self._shared.engine()
        if self._generation != MARK[0]:
            self._supply = engine.supply(self._name, self._tenant)
            self._generation = self._shared.generation
        return engine

    def next(self, deadline: float | None = None) -> int:
        """One id."""
        if self._generation == MARK[0]:
            window = self._supply.window
            if monotonic() < window.recheck_at or window.is_good():
                try:
                    return window.ids.popleft()
                except IndexError:
                    pass
        return self._wait(Call(1), deadline)[0]

    def take(self, count: int, deadline: float | None = None) -> range:
        """1 to `count` ids."""
        return self._wait(Call(count), deadline)

    def take_block(self, count: int, deadline: float | None = None) -> range:
        """Exactly `count` values of a counter, with no gap among them."""
        return self._wait(Call(count, whole=True), deadline)

    def next_text(
        self, format: Format | None = None, prefix: str = "", deadline: float | None = None
    ) -> str:
        """With no format, a code is written in its alphabet and any other id in decimal."""
        lead = lead_for(format, prefix)
        call = Call(1, wide=format in WIDE_FORMATS)
        number = self._held(call) or self._wait(call, deadline)[0]
        return lead + self._shape().spell(number, format, secrets.randbits(128))

    def next_uuid(self, deadline: float | None = None) -> uuid.UUID:
        """A UUIDv7, made from a Snowflake id."""
        return uuid.UUID(self.next_text("uuid7", "", deadline))

    async def next_async(self, deadline: float | None = None) -> int:
        """As next(), without blocking the event loop. The three below are alike."""
        call = Call(1)
        return self._held(call) or (await self._await(call, deadline))[0]

    async def take_async(self, count: int, deadline: float | None = None) -> range:
        return await self._await(Call(count), deadline)

    async def take_block_async(self, count: int, deadline: float | None = None) -> range:
        return await self._await(Call(count, whole=True), deadline)

    async def next_text_async(
        self, format: Format | None = None, prefix: str = "", deadline: float | None = None
    ) -> str:
        lead = lead_for(format, prefix)
        call = Call(1, wide=format in WIDE_FORMATS)
        number = self._held(call) or (await self._await(call, deadline))[0]
        return lead + self._shape().spell(number, format, secrets.randbits(128))

    def _shape(self) -> Shape:
        shape = self._supply.record.shape
        assert shape is not None  # it is known before any id is
        return shape

    def _held(self, call: Call) -> int | None:
        if self._generation == MARK[0]:
            window = self._supply.window
            is_good = monotonic() < window.recheck_at or window.is_good()
            if is_good and (not call.wide or self._shape().is_snowflake):
                with contextlib.suppress(IndexError):
                    return window.ids.popleft()
        return None

    def _patience(self, engine: Engine, deadline: float | None) -> float:
        return engine.settings.deadline if deadline is None else check_deadline(deadline)

    def _wait(self, call: Call, deadline: float | None) -> range:
        engine, done = self._attach(), threading.Lock()
        seconds, supply = self._patience(engine, deadline), self._supply
        done.acquire()
        call.wake = done.release
        engine.begin(supply, call)
        try:
            done.acquire(timeout=seconds)
        finally:
            engine.abandon(supply, call)
        return call.ids()

    async def _await(self, call: Call, deadline: float | None) -> range:
        engine, loop, done = self._attach(), asyncio.get_running_loop(), asyncio.Event()
        seconds, supply = self._patience(engine, deadline), self._supply

        def wake() -> None:
            with contextlib.suppress(RuntimeError):  # the loop has been closed
                loop.call_soon_threadsafe(done.set)

        call.wake = wake
        engine.begin(supply, call)
        if call.result is None:
            timer = loop.call_later(seconds, done.set)
            try:
                await done.wait()
            finally:
                timer.cancel()
                engine.abandon(supply, call)
        return call.ids()


class Client(Stream):
    """Takes ids ahead of need, in a thread of its own, from the first healthy one of `servers`.

    Each server is "host:port". Times are in seconds. A held id is good for `max_age` after a server
    last confirmed it, and `snowgun advance` outwaits the default. `cushion` is how long the ids
    held should last; by default a quarter of `max_age`, up to 0.25. `on_event` is called from the
    client's thread, and must not block or take ids.
    """

    def __init__(
        self,
        servers: str | Iterable[str],
        *,
        stream: str = "default",
        tenant: int | str | uuid.UUID = 0,
        key_file: str | os.PathLike[str] | None = None,
        deadline: float = 5.0,
        max_age: float = 1.0,
        cushion: float | None = None,
        prefetch: bool = True,
        ordered: bool = False,
        on_event: Callable[[Event], object] | None = None,
    ) -> None:
        watch_for_forks()
        cushion = min(max_age / 4, 0.25) if cushion is None else cushion
        settings = Settings(deadline, max_age, cushion, prefetch, ordered, on_event)
        number, key = tenant_number(tenant), Key.read(key_file) if key_file else None
        addresses = {name: resolve(name) for name in parse_names(servers)}
        super().__init__(_Shared(Engine(settings, addresses, key, {})), stream, number)

    def stream(self, name: str, tenant: int | str | uuid.UUID = 0) -> Stream:
        """Another stream, or a tenant's counter, with the same sockets and options."""
        return Stream(self._shared, name, tenant_number(tenant))

    def set_servers(self, servers: str | Iterable[str]) -> None:
        """Replaces the list. The ids held are kept."""
        self._shared.engine().set_addresses({name: resolve(name) for name in parse_names(servers)})

    def set_key_file(self, key_file: str | os.PathLike[str] | None) -> None:
        """Reads the key now, and signs with it from then on. If that fails, the old key stays."""
        self._shared.engine().set_key(Key.read(key_file) if key_file else None)

    def statistics(self) -> Statistics:
        return self._shared.engine().statistics()

    def close(self) -> None:
        """Ends the thread. Calls that are waiting fail, and the ids held are lost."""
        self._shared.closed = True
        if self._shared.generation == MARK[0]:
            engine = self._shared.engine()
            engine.close()
            if engine.thread is not threading.current_thread():
                engine.thread.join()

    def __enter__(self) -> "Client":
        return self

    def __exit__(self, *_: object) -> None:
        self.close()
