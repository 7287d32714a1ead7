"""What the engine has to do, by when it is due, so that no step looks at what is idle."""
import collections
import heapq
import itertools
import math
import time
from typing import Protocol

# Replies are read between turns, before they can overflow a socket's buffer.
_MOST_IN_A_TURN = 64


class Job(Protocol):
    def run(self, now: float) -> float:
        """Does what is due, if anything. Returns when it is next due."""


class Agenda:
    def __init__(self) -> None:
        self._ready: collections.OrderedDict[Job, None] = collections.OrderedDict()
        self._heap: list[tuple[float, int, Job]] = []
        self._entries: dict[Job, tuple[float, int, Job]] = {}  # the heap's others are void
        self._order = itertools.count()

    def wake(self, *jobs: Job) -> None:
        for job in jobs:
            self._ready[job] = None

    def has_work(self) -> bool:
        return bool(self._ready)

    def wake_by(self, job: Job, due: float) -> None:
        if due < (self._entries[job][0] if job in self._entries else math.inf):
            self._entries[job] = due, next(self._order), job
            heapq.heappush(self._heap, self._entries[job])
            if len(self._heap) > 2 * len(self._entries) + _MOST_IN_A_TURN:
                self._heap = sorted(self._entries.values())

    def run(self, until: float) -> float:
        """Runs the jobs that were due by then. Returns when the next is."""
        while self._heap and self._heap[0][0] <= until:
            entry = heapq.heappop(self._heap)
            if self._entries.get(entry[2]) is entry:
                self.wake(entry[2])
                del self._entries[entry[2]]
        for _ in range(_MOST_IN_A_TURN):
            if not self._ready:
                return self._heap[0][0] if self._heap else math.inf
            job = self._ready.popitem(last=False)[0]
            self._entries.pop(job, None)
            self.wake_by(job, job.run(time.monotonic()))
        return until


class Line:
    """Jobs that wait their turn. Each may close the line again before the next is let through."""

    def __init__(self, agenda: Agenda) -> None:
        self._agenda, self._opens_at = agenda, -math.inf
        self._jobs: collections.OrderedDict[Job, None] = collections.OrderedDict()

    def join(self, job: Job) -> None:
        self._jobs[job] = None
        self._agenda.wake_by(self, self._opens_at)

    def open_at(self, when: float) -> None:
        self._opens_at = when
        if self._jobs:
            self._agenda.wake_by(self, when)

    def run(self, now: float) -> float:
        if self._jobs and now >= self._opens_at:
            self._agenda.wake(self._jobs.popitem(last=False)[0], self)
        return self._opens_at if self._jobs else math.inf
