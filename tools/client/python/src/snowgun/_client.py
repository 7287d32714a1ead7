"""The calls that applications make."""
import asyncio
import contextlib
import operator
import os
import secrets
import threading
import time
import uuid
import weakref
from time import monotonic
from typing import Callable, Iterable

from ._engine import Engine, Source
from ._ids import WIDE_FORMATS, Format, Shape, lead_for, tenant_number
from ._net.keys import KeyFile
from ._net.servers import parse_names, resolve
from ._process import MARK, generation, own_lock, watch_for_forks
from ._supply import Supply
from ._types import Call, Error, Event, Settings, Statistics, check_deadline


class _Shared:
    """What a client and its streams hold together. When the last is gone, the thread ends."""

    def __init__(self, engine: Engine) -> None:
        # A parent's descriptors stay open: the child may have reused their numbers.
        self._parents: list[Engine] = []
        self.closed = False
        self._adopt(engine)

    def _adopt(self, engine: Engine) -> None:
        self.latest = engine
        own = engine.generation
        ending = weakref.finalize(self, lambda: engine.close() if MARK[0] == own else None)
        ending.atexit = False  # the application's own exit handlers may want ids

    def engine(self) -> Engine:
        """This process's own."""
        if self.latest.generation != MARK[0]:
            own_lock().run(self._renew)
        return self.latest

    def _renew(self) -> None:
        if self.closed:
            raise Error("closed", "the client is closed")
        if self.latest.generation != generation():
            self._parents.append(self.latest)
            self._adopt(self.latest.for_child())


class Stream:
    """One stream, or one tenant's counter. Threads, tasks and forked children may share it.

    A call that gets no ids raises Error. `deadline` is how many seconds it may wait.
    """

    def __init__(self, shared: _Shared, source: Source) -> None:
        self._shared, self._source = shared, source
        self._generation = -1  # of its supply, while it has one
        engine = shared.latest
        if supply := engine.supplies.get(source):
            self._supply, self._generation = supply, engine.generation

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

    def next_after(self, other: int, deadline: float | None = None) -> int:
        """One Snowflake id above `other`, which any process may have made."""
        return self._wait(Call(after=operator.index(other)), deadline)[0]

    def warm_up(self, deadline: float | None = None) -> None:
        """Waits until `min_held` ids are held, or at least one, and takes none."""
        self._wait(Call(warms=True), deadline)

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
        """As next(), without blocking the event loop. Those below are alike."""
        call = Call(1)
        return self._held(call) or (await self._await(call, deadline))[0]

    async def next_after_async(self, other: int, deadline: float | None = None) -> int:
        return (await self._await(Call(after=operator.index(other)), deadline))[0]

    async def warm_up_async(self, deadline: float | None = None) -> None:
        await self._await(Call(warms=True), deadline)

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

    def _begin(self, call: Call, deadline: float | None) -> tuple[Engine, Supply, float]:
        engine = self._shared.engine()
        seconds = engine.settings.deadline if deadline is None else check_deadline(deadline)
        supply = self._supply = engine.lock.run(engine.begin, self._source, call)
        self._generation = engine.generation
        return engine, supply, seconds

    def _wait(self, call: Call, deadline: float | None) -> range:
        engine, supply, seconds = self._begin(call, deadline)
        if call.result is None:
            try:
                _wait_for(engine, call, seconds)
            finally:
                _end(engine, supply, call)
        return call.ids()

    async def _await(self, call: Call, deadline: float | None) -> range:
        loop, done = asyncio.get_running_loop(), asyncio.Event()

        def wake() -> None:
            with contextlib.suppress(RuntimeError):  # the loop has been closed
                loop.call_soon_threadsafe(done.set)

        call.wake = wake
        engine, supply, seconds = self._begin(call, deadline)
        if call.result is None:
            timer = loop.call_later(seconds, done.set)
            try:
                await done.wait()
            finally:
                timer.cancel()
                _end(engine, supply, call)
        return call.ids()


def _wait_for(engine: Engine, call: Call, seconds: float) -> None:
    if engine.is_this_thread():  # from on_event or a signal handler, so nothing could serve it
        return
    if engine.kind_of_lock is threading.Lock:
        done = threading.Lock()
        done.acquire()
        call.wake = done.release
        if call.result is None:  # if it came before `wake` was set, nothing will wake us
            done.acquire(timeout=seconds)
        return
    # A real thread cannot wake a green one, so after a late monkey patch the call must look.
    while call.result is None and engine.generation == MARK[0]:
        if (waited := monotonic() - call.began_at) >= seconds:
            break
        time.sleep(min(0.001 + waited / 8, seconds - waited))


def _end(engine: Engine, supply: Supply, call: Call) -> None:
    if engine.generation != MARK[0]:  # a green thread or a task that was copied as it waited
        call.result = Error("unavailable", "the process forked, and this call is the parent's")
    elif call.result is None:
        engine.lock.run(engine.abandon, supply, call)


class Client(Stream):
    """Takes ids ahead of need, in a thread of its own, from the first healthy one of `servers`.

    Each server is "host:port". Times are in seconds. A held id is good for `max_age` after a server
    last confirmed it, and `snowgun advance` outwaits the default. `cushion` is how long the ids
    held should last; by default a quarter of `max_age`, up to 0.25. `min_held` ids are held
    besides, for this stream and for any other after its warm_up(). `on_event` is called from the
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
        min_held: int = 0,
        on_event: Callable[[Event], object] | None = None,
    ) -> None:
        watch_for_forks()
        cushion = min(max_age / 4, 0.25) if cushion is None else cushion
        settings = Settings(deadline, max_age, cushion, prefetch, ordered, min_held, on_event)
        own, keys = (stream, tenant_number(tenant)), KeyFile(key_file)
        addresses = {name: resolve(name) for name in parse_names(servers)}
        own_lock().run(generation)
        engine = Engine(settings, addresses, keys, own, {}, [own] if min_held else [])
        super().__init__(_Shared(engine), own)

    def stream(self, name: str, tenant: int | str | uuid.UUID = 0) -> Stream:
        """Another stream, or a tenant's counter, with the same sockets and options."""
        return Stream(self._shared, (name, tenant_number(tenant)))

    def set_servers(self, servers: str | Iterable[str]) -> None:
        """Replaces the list. The ids held are kept."""
        found = {name: resolve(name) for name in parse_names(servers)}
        engine = self._shared.engine()
        engine.lock.run(engine.set_addresses, found)

    def set_key_file(self, key_file: str | os.PathLike[str] | None) -> None:
        """Reads the key now, and forgets those before. If that fails, nothing changes."""
        engine = self._shared.engine()
        engine.link.keys = KeyFile(key_file)
        engine.wake()

    def statistics(self) -> Statistics:
        engine = self._shared.engine()
        return engine.lock.run(engine.statistics)

    def close(self) -> None:
        """Ends the thread. Calls that are waiting fail, and the ids held are lost."""
        self._shared.closed = True
        engine = self._shared.latest
        if engine.generation == MARK[0]:
            engine.close()
            engine.join()

    def __enter__(self) -> "Client":
        return self

    def __exit__(self, *_: object) -> None:
        self.close()
