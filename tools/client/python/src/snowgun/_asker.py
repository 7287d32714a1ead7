"""Asks the servers for ids, on a supply's behalf: which to ask, and what to make of its answer."""
import collections
import dataclasses
import functools
import math
import time
from typing import Callable, Protocol, Sequence

from ._agenda import Job
from ._belonging import HEAD
from ._ids import CODE, Shape
from ._net.keys import MASK
from ._net.link import Flight, Link
from ._net.servers import Backoff, Server
from ._net.wire import MAX_MESSAGES, TAKE, Answer, Question, Reply
from ._record import Record
from ._types import Call, Cause

_FINAL: dict[str, Cause] = {
    "unknown_stream": "unknown_stream",
    "exhausted": "exhausted",
    "bad_request": "bad_request",
    "bad_version": "bad_request",
    "forbidden": "forbidden",
}
_NO_LEASE = "no_lease (it is up, but not ready: see its /readyz)"
_MAX_BATCH = 65536
_LEAST_TAKES = MAX_MESSAGES - len(HEAD)  # in a full datagram
# A reload can raise `max_batch` or `max`, and no reply says that it has.
_LIMITS_LAST = 5.0
_MOST_AWAITED = 16
_PAUSE_IN_NEED = 0.05


class Owner(Job, Protocol):
    record: Record

    def first_call(self, asker: "Asker") -> Call | None:
        """Of those that wait for its ids."""

    def hold(self, flight: Flight, revision: int, runs: list[Sequence[int]], now: float) -> None:
        """The server belongs, and has granted these."""

    def refuse(self, asker: "Asker", cause: Cause) -> None:
        """No server will grant what was asked."""


@dataclasses.dataclass
class _LastAnswer:
    """How a server last answered this asker."""

    backoff: Backoff = dataclasses.field(default_factory=Backoff)
    status: str = ""  # empty if it has been silent since
    tried_at: float = -math.inf
    max_batch: int = _MAX_BATCH


@functools.lru_cache(64)
def _takes(argument: int, size: int, count: int) -> tuple[Question, ...]:
    rest = (Question(TAKE, argument, count % size),) if count % size else ()
    return (Question(TAKE, argument, size),) * (count // size) + rest


class Asker:
    def __init__(self, owner: Owner, link: Link, after: int | None = None) -> None:
        self._owner, self._record, self._link, self.after = owner, owner.record, link, after
        self._last_answers: dict[Server, _LastAnswer] = collections.defaultdict(_LastAnswer)
        # For each datagram, when it is late and how many ids it asks for.
        self._awaited: dict[Flight, tuple[float, int]] = {}
        self.coming = self.silences = 0
        self.refused = False  # so only calls and min_held are worth asking for
        self.longest_run = _MAX_BATCH * _LEAST_TAKES  # that one datagram can bring
        self._limited_until = -math.inf

    def run(self, wanted: Callable[[Shape | None], int], argument: int, now: float) -> float:
        """Asks for what is `wanted` of a stream of that shape. Returns when it is next due."""
        due = math.inf
        self._write_off(now)
        if self._room() > 0 and (count := wanted(self._record.shape)):
            server, due = self._next_server(now)
            if due <= now:
                shape, due = self._record.questions_for(server), math.inf
                if isinstance(shape, Shape):
                    longest_run = self._last_answers[server].max_batch * _LEAST_TAKES
                    if longest_run != self.longest_run or not self._record.shape:
                        self.longest_run = longest_run
                        count = wanted(shape)
                    self._take(server, shape, count, argument, now)
                elif not self._awaited:
                    self._send(server, [*HEAD, *shape], [], 0, server.patience(), now)
        return min(due, next(iter(self._awaited.values()), (due,))[0])

    def _room(self) -> int:
        call = self._owner.first_call(self)
        alone = self.silences or call and call.whole
        return (1 if alone else _MOST_AWAITED) - len(self._awaited)

    def _write_off(self, now: float) -> None:
        """When the oldest datagram is late, all count as one silence. Their replies still serve."""
        if not self._awaited:
            return
        flight, (late_at, _) = next(iter(self._awaited.items()))
        if flight.failed or late_at <= self._link.heard_until:
            flight.server.on_silence(flight.key, flight.sent_at, now)
            flight.server.on_missed_ids(flight.key, flight.sent_at, now)
            self._last_answers[flight.server].status = ""
            # Slow questions have used up nothing, so they do not shrink the first take.
            self.silences += bool(flight.takes)
            self._awaited, self.coming = {}, 0

    def _next_server(self, now: float) -> tuple[Server, float]:
        """The first that is not being avoided; or else the one that can be tried soonest."""
        for server in self._link.servers:
            own_pause = self._last_answers[server].backoff.until
            if max(own_pause, server.backoff.until, server.draining_until) <= now:
                return server, now
        soonest = {}
        for server in self._link.servers:
            last = self._last_answers[server]
            until = max(last.backoff.until, min(server.draining_until, server.asked_at + 1))
            if self._owner.first_call(self):
                until = min(max(until, server.backoff.until), last.tried_at + _PAUSE_IN_NEED)
            elif server.backoff.until > now:
                server.line.join(self._owner)
                until = math.inf
            soonest[server] = until
        return min(soonest.items(), key=lambda each: each[1])

    def _take(self, server: Server, shape: Shape, count: int, argument: int, now: float) -> None:
        patience, call = server.patience(), self._owner.first_call(self)
        # Each retry to a lone server that was only slow leaves a gap, which a counter shows.
        if len(self._link.servers) == 1 and not shape.is_snowflake:
            patience = max(patience, min(0.2, self._link.settings.deadline / 4))
        size = 1 if shape.kind == CODE else self._last_answers[server].max_batch
        if call and call.whole and count == call.count:
            size = count
        head = self._record.head_of_takes(server)
        # One datagram is enough to learn whether a server is back.
        refuses = self._last_answers[server].status not in ("", "ok")
        doubted = refuses or server.backoff.failures or now < server.draining_until
        full = _takes(argument, size, (MAX_MESSAGES - len(head)) * size)
        most = len(full) * size
        datagrams = 1 if doubted else self._room()
        for left in range(count, 0, -most)[:datagrams]:
            takes = full if left >= most else _takes(argument, size, left)
            self._send(server, head, takes, min(left, most), patience, now)

    def _send(
        self,
        server: Server,
        questions: Sequence[Question],
        takes: Sequence[Question],
        count: int,
        patience: float,
        now: float,
    ) -> None:
        flight = Flight(server, self._owner, self._on_reply, questions, takes)
        self._last_answers[server].tried_at = server.asked_at = now
        self._link.send(self._record.crc, flight)
        self._awaited[flight] = time.monotonic() + patience, count
        self.coming += count

    def _on_reply(self, flight: Flight, reply: Reply, now: float) -> None:
        if flight in self._awaited:
            self.coming -= self._awaited.pop(flight)[1]
            self.silences = 0 if flight.takes else self.silences
        last, head = self._last_answers[flight.server], reply.answers(0, len(flight.questions))
        verdict = self._record.read(flight, reply, head)
        if verdict == "set_aside":
            last.status = ""
            last.backoff.pause(now + 1)
        elif verdict not in ("ok", "undecided"):
            self._on_refusal(flight, Answer(verdict, 0, 0, 0), now)
        elif verdict == "ok" and (runs := self._runs_in(flight, reply)):
            last.status = "ok"
            last.backoff.pause(-math.inf)
            if now >= self._limited_until:
                self.refused, last.max_batch = False, _MAX_BATCH
            self._owner.hold(flight, head[0].granted, runs, now)
        elif verdict == "ok" and flight.takes:
            self._on_refusal(flight, reply.answers(len(head), reply.count)[0], now)

    def _runs_in(self, flight: Flight, reply: Reply) -> list[Sequence[int]]:
        start = len(flight.questions)
        shape = self._record.shape or self._record.questions_for(flight.server)
        if isinstance(shape, Shape) and shape.kind == CODE:
            return [codes] if (codes := reply.codes(start)) else []
        return [
            range(got.value, got.value + got.granted * got.step, got.step)
            for asked, got in zip(flight.takes, reply.answers(start, reply.count))
            if got.status == "ok" and 0 < got.granted <= asked.wanted and got.step > 0
            if got.value + (got.granted - 1) * got.step <= MASK
            if self.after is None or got.value > self.after
        ]

    def _on_refusal(self, flight: Flight, answer: Answer, now: float) -> None:
        server, status, call = flight.server, answer.status, self._owner.first_call(self)
        asked = flight.takes[0].wanted if flight.takes else 0
        block = call.count if call and call.whole else 0
        last = self._last_answers[server]
        last.status = status
        if status == "busy":
            last.backoff.pause(now + min(answer.value / 1e6, 1))
        elif status == "too_many" and 0 < answer.value < asked:
            last.max_batch, self._limited_until = answer.value, now + _LIMITS_LAST
            if block > answer.value:
                self._owner.refuse(self, "too_many")
        elif status == "exhausted" and asked > max(block, 1):
            # A counter's last values can still be had, a few at a time.
            last.max_batch, self._limited_until = asked // 2, now + _LIMITS_LAST
            self.refused = True
        elif status in _FINAL:
            last.backoff.fail(flight.sent_at, now)
            # One server may lack a stream that the others have, as while it is being rolled out.
            since = call.began_at if call else -math.inf
            votes = [self._last_answers[each] for each in self._link.servers if each.address]
            if all(each.status in _FINAL and each.tried_at >= since for each in votes):
                self.refused = True
                self._owner.refuse(self, _FINAL[status])
        else:
            last.backoff.fail(flight.sent_at, now)
            server.on_failure(status, now)
            if status == "draining":
                server.on_draining(now)

    def troubles(self, cause: Cause) -> str:
        """Each server's last answer."""
        servers, keys, now = self._link.servers, self._link.keys, time.monotonic()
        said = {server: self._said(server, cause, now) for server in servers}
        text = "; ".join(f"{at.name}: {said[at] or at.silence(keys.key, now)}" for at in servers)
        if keys.failure and not all(said.values()):
            text += f"; the key file cannot be used: {keys.failure}"
        return text

    def _said(self, server: Server, cause: Cause, now: float) -> str:
        last = self._last_answers[server]
        if server in self._record.set_aside:
            return f"set aside: {self._record.set_aside[server]}"
        if last.status == "too_many":
            return f"too_many: it grants at most {last.max_batch} at once"
        if last.status == "ok" and cause == "unavailable":
            return server.error(now) or "no answer in time"
        return _NO_LEASE if last.status == "no_lease" else last.status
