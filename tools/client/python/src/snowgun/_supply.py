"""Keeps one stream or tenant supplied: serves its calls, and decides how many ids to ask for."""
import collections
import itertools
import math
from typing import Sequence

from ._asker import Asker
from ._belonging import CODES_IN_A_DATAGRAM
from ._cache import Cache, Held, Window
from ._ids import CODE, COUNTER, WORKER_TIME_SEQUENCE, Shape
from ._net.link import Flight, Link
from ._record import Record
from ._types import Call, Cause, Error

_MOST_CALLS_ASKED_FOR = 512
_CLOCKS_BEHIND = (
    "the servers' clocks are behind the last id, as after `snowgun clock accept`; "
    "wait until they pass it, or open a new client to start a new order"
)


class Supply:
    def __init__(self, record: Record, tenant: int, link: Link) -> None:
        self.record, self.tenant, self._link, self._settings = record, tenant, link, link.settings
        self.window = Window()
        self.min_held, self.in_use_until = 0, -math.inf
        self._lent: Held | None = None
        self._cache = Cache()
        self._has_had_ids = False
        # Calls for a high id and calls that warm wait apart, so that they hold up no others.
        self._plain: collections.deque[Call] = collections.deque()
        self._high: collections.deque[Call] = collections.deque()
        self._warming: collections.deque[Call] = collections.deque()
        self._asker = Asker(self, link)
        self._high_asker: Asker | None = None  # for the lowest `after`, which will be met first

    def has_calls(self) -> bool:
        return bool(self._plain or self._high or self._warming)

    def use(self, now: float, seconds: float) -> None:
        """The background works for it for that long."""
        if self._settings.prefetch and now + seconds > self.in_use_until:
            if now >= self.in_use_until:
                self._link.agenda.wake(self, self.record)
            self.in_use_until = now + seconds
            self.record.in_use_until = max(self.record.in_use_until, self.in_use_until)

    def begin(self, call: Call, now: float) -> None:
        """Serves the call now if it can. Otherwise the call waits in line."""
        call.began_at = now
        self._line_of(call).append(call)
        self._serve(now)
        if call.result is None or self._is_low():
            self._link.waits += call.result is None and not call.warms
            self._link.agenda.wake(self)

    def _is_low(self) -> bool:
        """Ids that grow old are seen to by a timer."""
        base = self._cache.base(bool(self.record.shape and self.record.shape.is_snowflake))
        return (self._cache.held + self._asker.coming - self.min_held) * 4 < base * 3

    def abandon(self, call: Call) -> None:
        """Ends the call with an error, unless it has its result."""
        if call.result is None:
            call.wake = None
            self._fail(call, "unavailable")
            self._link.agenda.wake(self)

    def end(self) -> None:
        """It is evicted, or the client is closed."""
        self._close_window()
        self._cache.clear()
        self.in_use_until = -math.inf
        self.record.supplies.discard(self)
        self.record.held_back.discard(self)
        for call in [*self._plain, *self._high, *self._warming]:
            self._fail(call, "closed", "the client is closed")

    def _line_of(self, call: Call) -> collections.deque[Call]:
        return self._warming if call.warms else self._plain if call.after is None else self._high

    def _serve(self, now: float) -> None:
        cache, single = self._cache, False
        if self._lent and (self.has_calls() or self._lent.origin.obsolete):
            self._close_window()
        cache.age(now)
        for call in list(self._high) if self._high else ():
            if not self._refuse_misuse(call, self.record.shape):
                single |= self._give(call, cache.take_above(call.after or 0, now))
        while self._plain:
            call = self._plain[0]
            if not self._refuse_misuse(call, self.record.shape):
                count = 1 if self.record.shape and self.record.shape.kind == CODE else call.count
                if not self._give(call, cache.take(count, call.whole, now)):
                    break
                single = call.count == 1
        while self._warming and cache.has_usable(max(self.min_held, 1), now):
            self._finish(self._warming[0], range(0))
        cache.set_starved(bool(self._plain), now)
        if not self.has_calls() or not cache.is_held_back(now):
            self.record.held_back.discard(self)
        elif self not in self.record.held_back:
            self.record.held_back.add(self)
            self._link.agenda.wake(self.record)
        if not self._plain and not self._settings.prefetch:
            cache.clear()
        if single and not self._plain:
            self._open_window(now)

    def _give(self, call: Call, run: Held | None) -> bool:
        if run:
            ids = run.ids
            self._link.ids += len(ids)
            self._finish(call, ids if isinstance(ids, range) else range(ids[0], ids[0] + 1))
            if not self._settings.prefetch:
                self._cache.clear()
        return run is not None

    def _open_window(self, now: float) -> None:
        """Its ids count as used, so it is kept small enough not to sway the base."""
        assert self.record.shape
        size = min(self._cache.base(self.record.shape.is_snowflake) // 32, Window.MOST)
        self._lent = self._cache.take(size, False, now) if size else None
        if self._lent:
            self._link.ids += len(self._lent.ids)
            self.window = Window(self._lent.ids, self._lent.usable_until(), self._link.wall_offset)

    def _close_window(self) -> None:
        """Takers pop from the left, so what is popped here from the right is one run."""
        lent, self._lent, left = self._lent, None, 0
        try:
            while self.window.ids:
                self.window.ids.pop()
                left += 1
        except IndexError:
            pass
        if lent and left:
            self._link.ids -= left
            self._cache.put_back(Held(lent.ids[-left:], lent.origin, lent.expiry))

    def _finish(self, call: Call, result: range | Error) -> None:
        self._line_of(call).remove(call)
        call.result = result
        if call.wake:
            call.wake()

    def _fail(self, call: Call, cause: Cause, why: str = "") -> None:
        if not why:
            high = self._high_asker if call.after is not None else None
            why = (high or self._asker).troubles(cause)
            if cause == "bad_request" and self.tenant:
                why += "; the stream's max_tenants may leave no room for it"
            elif cause == "bad_request" and (call.after or 0) > self.record.highest:
                why += f"; {call.after} is ahead of the servers' clocks"
                why += ", or is not an id of this stream"
            elif cause == "bad_request" and self.record.highest:
                why += "; " + _CLOCKS_BEHIND
        tenant = f" for tenant {self.tenant}" if self.tenant else ""
        self._link.failures += 1
        self._finish(call, Error(cause, f'no ids from stream "{self.record.name}"{tenant}: {why}'))

    def _refuse_misuse(self, call: Call, shape: Shape | None) -> bool:
        """Fails the call if it does not suit the stream."""
        why = shape and self._misuse(shape, call)
        if why:
            self._fail(call, "bad_request", why)
        return bool(why)

    def _misuse(self, shape: Shape, call: Call | None = None) -> str:
        if self.tenant and shape.kind != COUNTER:
            return "only a counter has tenants"
        wants_order = self._settings.ordered or call and call.after is not None
        if wants_order and shape.kind >= WORKER_TIME_SEQUENCE:
            return "only Snowflake ids that start with their time can be ordered"
        if call and call.whole and shape.kind != COUNTER:
            return "only a counter gives whole blocks"
        if call and call.wide and not shape.is_snowflake:
            return "a 128-bit id is made from a Snowflake id, and this stream has none"
        return ""

    def run(self, now: float) -> float:
        """Serves calls, and asks for what is lacking. Returns when it is next due."""
        self._serve(now)
        argument = self.record.highest if self._settings.ordered else self.tenant
        due = self._asker.run(lambda shape: self._to_ask(shape, now), argument, now)
        if not self._high:
            self._high_asker = None
        else:
            after = min(call.after or 0 for call in self._high)
            if self._high_asker is None or self._high_asker.after != after:
                self._high_asker = Asker(self, self._link, after)
            argument = max(after, self.record.highest)
            due = min(due, self._high_asker.run(self._to_ask_above, argument, now))
        if now < self.in_use_until:
            due = min(due, self._cache.fresh(now + self._margin())[1] - self._margin())
        return due

    def _margin(self) -> float:
        """Ids this near to their expiry do not count, so that others arrive in time."""
        return self._settings.max_age / 4 + self._link.round_trip()

    def _lack(self, shape: Shape | None, now: float) -> int:
        """What the waiting calls want. Those behind a block would be skipped by it."""
        if not self._plain and not self._warming:
            return 0
        # Ids that only await their check need no others to be taken. If no server answers it, the
        # call asks for one more: a refusal then says why, and a grant confirms them all.
        if self._cache.is_held_back(now):
            return self.record.cut_off
        most = _MOST_CALLS_ASKED_FOR if self._settings.prefetch else 1
        calls = itertools.takewhile(lambda call: not call.whole, self._plain)
        # A call is served by the first reply, and so would leave the others unused.
        counts = [
            min(call.count, self._asker.longest_run) for call in itertools.islice(calls, most)
        ]
        return len(counts) if shape and shape.kind == CODE else min(sum(counts), 2**20)

    def _wanted(self, shape: Shape | None, now: float) -> int:
        cache, coming = self._cache, self._asker.coming
        if self._plain and self._plain[0].whole and not cache.is_held_back(now):
            return self._plain[0].count
        lack, base, floor = self._lack(shape, now), 0, 0
        if self._warming:
            floor = max(self.min_held, 1)
        if now < self.in_use_until:
            floor = max(floor, self.min_held)
        if now < self.in_use_until and not self._asker.refused:
            # A supply that has never had ids asks only for calls, or for min_held.
            if shape and (self._has_had_ids or lack or floor):
                base = cache.base(shape.is_snowflake)
            # A first call for one id fills the cache too, since the first refill is the slowest.
            if lack == 1 and not self._has_had_ids:
                base = base or 1
        fresh = cache.fresh(now + self._margin())[0]
        shortfall = max(floor + base - fresh, 0) + lack - coming
        if not lack and shortfall * 4 <= base:
            return 0
        odd = shortfall % CODES_IN_A_DATAGRAM
        if shape and shape.kind == CODE and odd < shortfall and odd * 4 <= base:
            return shortfall - odd  # those can wait for a full datagram
        return max(shortfall, 0)

    def _to_ask(self, shape: Shape | None, now: float) -> int:
        if shape and not self._has_had_ids:  # it may be known only now
            for call in [*self._plain, *self._warming]:
                self._refuse_misuse(call, shape)
            if self._misuse(shape):
                return 0
        count = self._wanted(shape, now)
        if not count or not shape or self._plain and self._plain[0].whole:
            return count
        lasting = self._settings.cushion + self._link.round_trip()
        self._cache.resize(shape.is_snowflake, lasting, now)
        count = self._wanted(shape, now)
        if count and self._asker.silences and not shape.is_snowflake:
            # A slow server grants every attempt, so all the retries together must take little.
            most = self._cache.base(False) or self._lack(shape, now)
            return max(min(count, most) >> self._asker.silences + 1, 1)
        return count

    def _to_ask_above(self, shape: Shape | None) -> int:
        """A whole target, since the ids before will be dropped."""
        for call in list(self._high):
            self._refuse_misuse(call, shape)
        if not self._high or self._high_asker is None or self._high_asker.coming:
            return 0
        return 1 + (self.min_held + self._cache.base(True) if self._settings.prefetch else 0)

    def _calls_of(self, asker: Asker) -> list[Call]:
        if asker.after is None:
            return [*self._plain, *self._warming]
        return [call for call in self._high if call.after == asker.after]

    def first_call(self, asker: Asker) -> Call | None:
        if asker.after is None:
            return next(iter(self._plain or self._warming), None)
        return next(iter(self._calls_of(asker)), None)

    def refuse(self, asker: Asker, cause: Cause) -> None:
        calls = self._calls_of(asker)
        for call in calls[:1] if calls and calls[0].whole else calls:
            self._fail(call, cause)

    def hold(self, flight: Flight, revision: int, runs: list[Sequence[int]], now: float) -> None:
        # Without prefetching, a call gets only ids that were asked for after it began.
        if not self._settings.prefetch:
            calls = self._plain or self._high
            if not calls or flight.sent_at < calls[0].began_at:
                return
        origin = self.record.use(flight, revision)
        if origin is None or self.record.shape is None:
            return
        self._link.on_ids(flight.server, now)
        self._has_had_ids = True
        life = self._settings.max_age if self.record.shape.is_snowflake else math.inf
        for ids in runs:
            if self._settings.ordered:
                if ids[0] <= self.record.highest:  # it was overtaken by a later reply
                    continue
                self.record.highest = ids[-1]
            self._cache.add(Held(ids, origin, flight.sent_at + life))
