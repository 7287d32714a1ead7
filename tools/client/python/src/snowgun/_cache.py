"""The ids that are held for one stream or tenant, oldest first, and how many should be."""
import bisect
import collections
import dataclasses
import math
import time
from typing import Iterable, Sequence

from ._process import is_jump, wall_offset
from ._record import Origin

_MOST_IDS = 2**24
_LEAST_SNOWFLAKE_IDS = 64


@dataclasses.dataclass(slots=True)
class Held:
    ids: Sequence[int]  # a range, unless they are codes
    origin: Origin
    expiry: float  # infinite for counter values and codes

    def usable_until(self) -> float:
        return min(self.expiry, self.origin.trusted_until())

    def is_dead(self, now: float) -> bool:
        return self.origin.obsolete or self.expiry <= now

    def absorb(self, later: "Held") -> bool:
        """Adds ids that go on from its own."""
        ours, theirs = self.ids, later.ids
        if self.origin is not later.origin or self.expiry != later.expiry:
            return False
        if isinstance(ours, range) and isinstance(theirs, range):
            if (ours.stop, ours.step) != (theirs.start, theirs.step):
                return False
            self.ids = range(ours.start, theirs.stop, ours.step)
        elif isinstance(ours, list) and len(ours) < Window.MOST:
            ours += theirs
        else:
            return False
        return True


class Window:
    """A small part of the cache, which any thread may take from without the lock."""

    __slots__ = ("ids", "recheck_at", "_until", "_offset")
    MOST = 4096

    def __init__(
        self, ids: Iterable[int] = (), until: float = -math.inf, offset: float = 0
    ) -> None:
        self.ids, self._until, self._offset = collections.deque(ids), until, offset
        self.recheck_at = -math.inf  # before this time, a call need not ask is_good()

    def is_good(self) -> bool:
        now = time.monotonic()
        if now >= self._until or is_jump(self._offset, wall_offset()):
            return False
        self.recheck_at = min(now + 0.001, self._until)
        return True


class Cache:
    def __init__(self) -> None:
        self._runs: collections.deque[Held] = collections.deque()
        self.held = self._used = self._skipped = 0
        self._by_rate, self._sampled_at, self._used_then = 1, -math.inf, 0
        self._starved_since = math.inf

    def add(self, run: Held) -> None:
        self.held += len(run.ids)
        if not (self._runs and self._runs[-1].absorb(run)):
            self._runs.append(run)

    def put_back(self, run: Held) -> None:
        self.held += len(run.ids)
        self._used -= len(run.ids)
        self._used_then = min(self._used_then, self._used)
        if self._runs and run.absorb(self._runs[0]):
            self._runs.popleft()
        self._runs.appendleft(run)

    def clear(self) -> None:
        self._runs.clear()
        self.held = 0

    def _cut(self, count: int) -> Held:
        """Removes up to `count` ids of the first run."""
        rest = self._runs[0]
        run = Held(rest.ids[:count], rest.origin, rest.expiry)
        if count < len(rest.ids):
            rest.ids = rest.ids[count:]
        else:
            self._runs.popleft()
        self.held -= len(run.ids)
        return run

    def _drop_run(self) -> int:
        count = len(self._runs.popleft().ids)
        self.held -= count
        return count

    def age(self, now: float) -> None:
        while self._runs and self._runs[0].is_dead(now):
            self._drop_run()

    def is_held_back(self, now: float) -> bool:
        """Whether the next run awaits a check."""
        return bool(self._runs) and self._runs[0].usable_until() <= now

    def has_usable(self, count: int, now: float) -> bool:
        if self.held < count:
            return False
        self._runs = collections.deque(run for run in self._runs if not run.is_dead(now))
        self.held = sum(len(run.ids) for run in self._runs)
        return sum(len(run.ids) for run in self._runs if run.usable_until() > now) >= count

    def take(self, count: int, whole: bool, now: float) -> Held | None:
        """Short runs before a whole block are skipped: used later, they would go back."""
        if whole and any(len(run.ids) >= count for run in self._runs):
            while len(self._runs[0].ids) < count:
                self._skipped += self._drop_run()
        if not self._runs or self.is_held_back(now):
            self.age(now)
            if not self._runs or self.is_held_back(now):
                return None
        if whole and len(self._runs[0].ids) < count:
            return None
        run = self._cut(count)
        self._used += len(run.ids)
        return run

    def take_above(self, other: int, now: float) -> Held | None:
        """The first usable id that is higher. Only if there is one are those before it dropped."""
        for run in self._runs:
            if run.ids[-1] > other and run.usable_until() > now:
                while self._runs[0] is not run:
                    self._drop_run()
                self._cut(bisect.bisect(run.ids, other))
                return self.take(1, False, now)
        return None

    def fresh(self, until: float) -> tuple[int, float]:
        """How many ids will outlast that time, and when the first of those expires."""
        count = self.held
        for run in self._runs:
            if run.expiry > until:
                return count, run.expiry
            count -= len(run.ids)
        return 0, math.inf

    def base(self, snowflake: bool) -> int:
        """An unused counter value is a gap, so at most half as many are held as have been used."""
        if snowflake:
            return max(self._by_rate, _LEAST_SNOWFLAKE_IDS)
        most = (self._used + 1) // 2 - self._skipped
        return max(min(self._by_rate, most), 1) if self._used else 0

    def set_starved(self, starved: bool, now: float) -> None:
        """The rate is what callers would take, so the time that they wait does not count."""
        if self._starved_since < now:
            self._sampled_at += now - self._starved_since
        self._starved_since = now if starved else math.inf

    def resize(self, snowflake: bool, lasting: float, now: float) -> None:
        """A burst says little of the rate, so one sample raises the base at most eightfold."""
        self.set_starved(self._starved_since <= now, now)
        elapsed, lately = max(now - self._sampled_at, 1e-6), self._used - self._used_then
        before = self.base(True) if snowflake else self._by_rate
        if lately >= max(before // 4, 1) or elapsed >= lasting / 4:
            wanted = min(max(lately * lasting / elapsed, before / 2, 1), before * 8, _MOST_IDS)
            self._by_rate, self._sampled_at, self._used_then = int(wanted), now, self._used
