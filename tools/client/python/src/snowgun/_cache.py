"""The ids that are held for one stream or tenant, oldest first, and how many should be."""
import collections
import dataclasses
import math
import time
from typing import Iterable

from ._process import is_jump, wall_offset
from ._record import Origin
from ._types import Settings

_MOST_RUNS = 512
_MOST_IDS = 2**24
_LEAST_SNOWFLAKE_IDS = 64


@dataclasses.dataclass
class Held:
    first: int
    count: int
    step: int
    origin: Origin
    expiry: float  # infinite for counter values and codes

    def usable_until(self) -> float:
        return min(self.expiry, self.origin.trusted_until())

    def ids(self) -> range:
        return range(self.first, self.first + self.count * self.step, self.step)

    def leads_to(self, later: "Held") -> bool:
        return later == Held(self.ids().stop, later.count, self.step, self.origin, self.expiry)


class Window:
    """A small part of the cache, which any thread may take from without the lock."""

    __slots__ = ("ids", "recheck_at", "_until", "_offset")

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
    def __init__(self, settings: Settings) -> None:
        self._settings = settings
        self._runs: collections.deque[Held] = collections.deque()
        self.held = self._used = self._skipped = 0
        self.has_had_ids = False
        self._newest_expiry = math.inf
        self._by_rate, self._sampled_at, self._used_then = 1, -math.inf, 0

    def add(self, run: Held) -> None:
        self.held += run.count
        self.has_had_ids, self._newest_expiry = True, run.expiry
        if self._runs and self._runs[-1].leads_to(run):
            self._runs[-1].count += run.count
        else:
            self._runs.append(run)

    def put_back(self, run: Held) -> None:
        self.held += run.count
        self._used -= run.count
        self._used_then = min(self._used_then, self._used)
        if self._runs and run.leads_to(self._runs[0]):
            run.count += self._runs.popleft().count
        self._runs.appendleft(run)

    def clear(self) -> None:
        self._runs.clear()
        self.held = 0

    def age(self, now: float) -> None:
        while self._runs and (self._runs[0].origin.obsolete or self._runs[0].expiry <= now):
            self.held -= self._runs.popleft().count

    def is_held_back(self, now: float) -> bool:
        """Whether the next run awaits a check."""
        return bool(self._runs) and self._runs[0].usable_until() <= now

    def take(self, count: int, whole: bool, now: float) -> Held | None:
        """Short runs before a whole block are skipped: used later, they would go back."""
        if whole and any(run.count >= count for run in self._runs):
            while self._runs[0].count < count:
                self._skipped += self._runs[0].count
                self.held -= self._runs.popleft().count
        self.age(now)
        if not self._runs or self.is_held_back(now) or whole and self._runs[0].count < count:
            return None
        rest = self._runs[0]
        run = Held(rest.first, min(count, rest.count), rest.step, rest.origin, rest.expiry)
        rest.first, rest.count = run.ids().stop, rest.count - run.count
        if rest.count == 0:
            self._runs.popleft()
        self.held -= run.count
        self._used += run.count
        return run

    def target(self, snowflake: bool) -> int:
        """An unused counter value is a gap, so at most half as many are held as have been used."""
        if snowflake:
            return max(self._by_rate, _LEAST_SNOWFLAKE_IDS)
        return max(min(self._by_rate, self._used // 2 - self._skipped), 1)

    def stale_at(self) -> float:
        """Ids in the last quarter of their life do not count, so that others arrive in time."""
        return self._newest_expiry - self._settings.max_age / 4

    def shortfall(self, snowflake: bool, now: float) -> int:
        """0 until a quarter of the target is missing."""
        fresh, target = self.held if now < self.stale_at() else 0, self.target(snowflake)
        return target - fresh if fresh * 4 < target * 3 and len(self._runs) < _MOST_RUNS else 0

    def retarget(self, snowflake: bool, now: float) -> None:
        """A burst says little of the rate, so one sample raises the target at most eightfold."""
        cushion, elapsed = self._settings.cushion, max(now - self._sampled_at, 1e-6)
        before = self.target(True) if snowflake else self._by_rate
        lately = self._used - self._used_then
        if lately >= before // 4 or elapsed >= cushion / 4:
            wanted = min(max(lately * cushion / elapsed, before / 2, 1), before * 8, _MOST_IDS)
            self._by_rate, self._sampled_at, self._used_then = int(wanted), now, self._used
