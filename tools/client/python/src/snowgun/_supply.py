"""Keeps one stream or tenant supplied: what to ask of which server, and what to make of replies."""
import collections
import dataclasses
import math
import operator
import random
from typing import Callable, Sequence

from ._belonging import HEAD, ROOM
from ._cache import Cache, Held, Window
from ._ids import CODE, COUNTER, WORKER_TIME_SEQUENCE, Shape
from ._link import Flight, Link
from ._record import Record
from ._servers import Backoff, Server
from ._types import Cause, Error, Settings
from ._wire import MASK, TAKE, Answer, Question

_FINAL: dict[str, Cause] = {
    "unknown_stream": "unknown_stream",
    "exhausted": "exhausted",
    "bad_request": "bad_request",
    "bad_version": "bad_request",
    "forbidden": "forbidden",
}
_MAX_BATCH = 65536
# A reload can raise `max_batch` or `max`, and no reply says that it has.
_LIMITS_LAST = 5.0
_MOST_IN_WINDOW = 4096
_SILENCES_FOR_A_TENANT = 4
_CLOCKS_BEHIND = (
    "the servers' clocks are behind the last id, as after `snowgun clock accept`; "
    "wait until they pass it, or open a new client to start a new order"
)


@dataclasses.dataclass(eq=False)
class Call:
    """A caller's wish. `wake` is called, from any thread, once it has its result."""

    count: int
    whole: bool = False
    wide: bool = False  # the id is for a 128-bit format
    wake: Callable[[], object] | None = None
    result: range | Error | None = None
    began_at: float = 0.0

    def __post_init__(self) -> None:
        if not 0 < operator.index(self.count) < 2**32:
            raise ValueError("the count must be 1 to 2**32 - 1")

    def ids(self) -> range:
        if isinstance(self.result, range):
            return self.result
        assert self.result is not None
        raise self.result


@dataclasses.dataclass
class _LastAnswer:
    """How a server last answered this supply."""

    backoff: Backoff = dataclasses.field(default_factory=Backoff)
    status: str = ""  # empty if it has been silent since
    tried_at: float = -math.inf
    max_batch: int = _MAX_BATCH


class Supply:
    def __init__(self, record: Record, tenant: int, link: Link, settings: Settings) -> None:
        self.record, self.tenant, self._link, self._settings = record, tenant, link, settings
        self.calls: collections.deque[Call] = collections.deque()
        self.window = Window()
        self._lent: Held | None = None
        self._cache = Cache(settings)
        self._last_answers: dict[Server, _LastAnswer] = collections.defaultdict(_LastAnswer)
        self._awaited: Flight | None = None
        self._retry_at = self._limited_until = -math.inf
        self._only_for_calls = False
        self._silences = self._highest = 0

    def pump(self, now: float) -> float:
        """Serves calls, and asks for what is lacking. Returns when it is next due."""
        self._serve(now)
        while True:
            if flight := self._awaited:
                if now < self._retry_at and not flight.failed:
                    return self._retry_at
                flight.server.on_silence(flight.sent_at, now)
                self._last_answers[flight.server].status = ""
                # Slow questions have used up nothing, so they do not shrink the first take.
                if flight.questions[-1].operation == TAKE or self._cache.has_had_ids:
                    self._silences += 1
                self._awaited = None
            if self._wanted(self.record.shape, now) == 0:
                stale_at = self._cache.stale_at()
                return stale_at if stale_at > now and self._settings.prefetch else math.inf
            server, at = self._next_server(now)
            if at > now:
                return at
            self._ask(server, now)

    def _serve(self, now: float) -> None:
        if self.calls or self._lent and self._lent.origin.obsolete:
            self.close_window()
        if not self.calls and not self._settings.prefetch:
            self._cache.clear()
        self._cache.age(now)
        single = False
        while self.calls and not self._refuse_misuse(self.record.shape):
            call = self.calls[0]
            run = self._cache.take(call.count, call.whole, now)
            if run is None:
                return
            self._link.ids += run.count
            self._finish(run.ids())
            single = call.count == 1
            if not self._settings.prefetch:
                return self._cache.clear()
        if single and self.record.shape:
            size = min(self._cache.target(self.record.shape.is_snowflake) // 32, _MOST_IN_WINDOW)
            self._lent = self._cache.take(size, False, now) if size else None
            if self._lent:
                self._link.ids += self._lent.count
                until = self._lent.usable_until()
                self.window = Window(self._lent.ids(), until, self._link.wall_offset)

    def close_window(self) -> None:
        """Takers pop from the left, so what is popped here from the right is one run."""
        lent, self._lent, left = self._lent, None, 0
        try:
            while True:
                self.window.ids.pop()
                left += 1
        except IndexError:
            if lent and left:
                self._link.ids -= left
                self._cache.put_back(dataclasses.replace(lent, first=lent.ids()[-left], count=left))

    def _finish(self, result: range | Error) -> None:
        call = self.calls.popleft()
        call.result = result
        self._link.failures += isinstance(result, Error)
        if call.wake:
            call.wake()

    def _refuse_misuse(self, shape: Shape | None) -> bool:
        """Fails the first calls that do not suit the stream. True if that leaves none."""
        while self.calls and shape:
            if self.tenant and shape.kind != COUNTER:
                why = "only a counter has tenants"
            elif self._settings.ordered and shape.kind >= WORKER_TIME_SEQUENCE:
                why = "only Snowflake ids that start with their time can be ordered"
            elif self.calls[0].whole and shape.kind != COUNTER:
                why = "only a counter gives whole blocks"
            elif self.calls[0].wide and not shape.is_snowflake:
                why = "a 128-bit id is made from a Snowflake id, and this stream has none"
            else:
                break
            self._finish(self.error("bad_request", why))
        return not self.calls

    def fail_all(self, cause: Cause, why: str = "") -> None:
        while self.calls:
            self._finish(self.error(cause, why))

    def error(self, cause: Cause, why: str = "") -> Error:
        troubles = "; ".join(
            f"{each.name}: {self._trouble(each, cause)}" for each in self._link.servers
        )
        if cause == "bad_request" and self.tenant:
            troubles += "; the stream's max_tenants may leave no room for it"
        elif cause == "bad_request" and self._highest:
            troubles += "; " + _CLOCKS_BEHIND
        tenant = f" for tenant {self.tenant}" if self.tenant else ""
        return Error(cause, f'no ids from stream "{self.record.name}"{tenant}: {why or troubles}')

    def _trouble(self, server: Server, cause: Cause) -> str:
        last = self._last_answers[server]
        if server in self.record.set_aside:
            return f"set aside: {self.record.set_aside[server]}"
        if last.status == "too_many":
            return f"too_many: it grants at most {last.max_batch} at once"
        if last.status == "ok" and cause == "unavailable":
            return "no answer in time"
        return last.status or server.silence()

    def _wanted(self, shape: Shape | None, now: float) -> int:
        need = self.calls[0].count if self.calls else 0
        # Ids that only await their check need no others to be taken. If no server answers it, the
        # call asks for one more: a refusal then says why, and a grant confirms them all.
        if need and self._cache.is_held_back(now):
            need = 1 if self.record.cut_off else 0
        # A supply that has never had ids asks only while a call waits.
        if shape is None or not (need or self._cache.has_had_ids):
            return need
        # Tenants are many, so they do not all keep asking through an outage.
        given_up = self.tenant and self._silences >= _SILENCES_FOR_A_TENANT
        if not self._settings.prefetch or self._only_for_calls or given_up:
            return need
        shortfall = self._cache.shortfall(shape.is_snowflake, now)
        # A first call for one id fills the cache too, since the first refill is the slowest.
        if need == 1 and not self._cache.has_had_ids:
            return need + shortfall
        return max(need, shortfall)

    def _next_server(self, now: float) -> tuple[Server, float]:
        """The first that is not being avoided; or else the one that can be tried soonest."""
        soonest = []
        for server in self._link.servers:
            last = self._last_answers[server]
            until = max(server.backoff.until, last.backoff.until)
            if until <= now:
                return server, now
            soonest.append((server, min(until, last.tried_at + (0.05 if self.calls else 1))))
        return min(soonest, key=lambda each: each[1])

    def _ask(self, server: Server, now: float) -> None:
        questions, patience = self.record.questions_for(server), server.patience()
        head: Sequence[Question] = HEAD
        if isinstance(questions, Shape):
            if self.calls and self._refuse_misuse(questions):
                return
            # Each retry to a lone server that was only slow leaves a gap, which a counter shows.
            if len(self._link.servers) == 1 and not questions.is_snowflake:
                patience = max(patience, 0.2)
            head = self.record.head_of_takes(server)
            questions = self._takes(questions, self._last_answers[server].max_batch, now)
        self._last_answers[server].tried_at = now
        self._awaited = Flight(server, [*head, *questions], now, self._on_reply)
        self._retry_at = now + min(patience, self._settings.deadline / 4)
        self._link.send(self.record.crc, self._awaited)

    def _takes(self, shape: Shape, max_batch: int, now: float) -> list[Question]:
        argument = self._highest if self._settings.ordered else self.tenant
        if self.calls and self.calls[0].whole and not self._cache.is_held_back(now):
            return [Question(TAKE, argument, self.calls[0].count)]
        self._cache.retarget(shape.is_snowflake, now)
        # A slow server grants every attempt. Halved, all the retries take less than the first did.
        count = max(self._wanted(shape, now) >> (0 if shape.is_snowflake else self._silences), 1)
        size = 1 if shape.kind == CODE else max_batch
        return [Question(TAKE, argument, min(size, left)) for left in range(count, 0, -size)[:ROOM]]

    def _on_reply(self, flight: Flight, answers: list[Answer], now: float) -> None:
        if flight is self._awaited:
            self._awaited = None
        last, verdict = self._last_answers[flight.server], self.record.read(flight, answers)
        takes = [each for each in zip(flight.questions, answers) if each[0].operation == TAKE]
        runs = [
            got
            for asked, got in takes
            if got.status == "ok" and 0 < got.granted <= asked.wanted and got.step > 0
            if got.value + (got.granted - 1) * got.step <= MASK
        ]
        if takes:
            self._silences = 0
        if verdict == "set_aside":
            last.status = ""
            last.backoff.pause(now + 1)
        elif verdict not in ("ok", "undecided"):
            self._on_refusal(flight.server, Answer(verdict, 0, 0, 0), 0, now)
        elif verdict == "ok" and runs:
            last.status = "ok"
            last.backoff.pause(-math.inf)
            self._hold(flight, answers[0].granted, runs, now)
        elif verdict == "ok" and takes:
            self._on_refusal(flight.server, takes[0][1], takes[0][0].wanted, now)

    def _hold(self, flight: Flight, revision: int, runs: list[Answer], now: float) -> None:
        if now >= self._limited_until:
            self._only_for_calls = False
            self._last_answers[flight.server].max_batch = _MAX_BATCH
        # Without prefetching, a call gets only ids that were asked for after it began.
        if not self._settings.prefetch:
            if not self.calls or flight.sent_at < self.calls[0].began_at:
                return
        origin = self.record.use(flight, revision)
        if origin is None or self.record.shape is None:
            return
        self._link.on_ids(flight.server, now)
        life = self._settings.max_age if self.record.shape.is_snowflake else math.inf
        for _, count, first, step in runs:
            if self._settings.ordered:
                if first <= self._highest:  # it was overtaken by a later reply
                    continue
                self._highest = first + (count - 1) * step
            self._cache.add(Held(first, count, step, origin, flight.sent_at + life))
        self._serve(now)

    def _on_refusal(self, server: Server, answer: Answer, asked: int, now: float) -> None:
        last, status = self._last_answers[server], answer.status
        block = self.calls[0].count if self.calls and self.calls[0].whole else 0
        last.status = status
        if status == "busy":
            last.backoff.pause(now + min(answer.value / 1e6, 1))
        elif status == "too_many" and 0 < answer.value < asked:
            last.max_batch, self._limited_until = answer.value, now + _LIMITS_LAST
            if block > answer.value:
                self._finish(self.error("too_many"))
        elif status == "exhausted" and asked > max(block, 1):
            # A counter's last values can still be had, a few at a time.
            last.max_batch, self._limited_until = asked // 2, now + _LIMITS_LAST
            self._only_for_calls = True
        elif status in _FINAL:
            last.backoff.fail(now)
            # One server may lack a stream that the others have, as while it is being rolled out.
            since = self.calls[0].began_at if self.calls else -math.inf
            votes = [self._last_answers[each] for each in self._link.servers if each.address]
            if all(each.status in _FINAL and each.tried_at >= since for each in votes):
                self._only_for_calls = True
                if block:
                    self._finish(self.error(_FINAL[status]))
                else:
                    self.fail_all(_FINAL[status])
        else:
            last.backoff.fail(now)
            server.on_failure(status, now)
            if status == "draining":  # long enough for `snowgun drain --wait` to see us gone
                last.backoff.pause(now + random.SystemRandom().uniform(10, 20))
