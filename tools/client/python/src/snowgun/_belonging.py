"""What a server says of itself, and whether its ids can be used beside another's."""
import itertools
import math
from typing import Iterable, Sequence

from ._ids import Shape
from ._net.keys import MASK
from ._net.wire import DESCRIBE, IDENTIFY, MAX_MESSAGES, Answer, Question

# Every datagram begins with this, since the server behind an address can be replaced.
CHECK = (Question(IDENTIFY, 0),)
# A code does not show its place in the pool, so the pool's digest is asked for with it.
CODE_CHECK = (*CHECK, Question(IDENTIFY, 2**32))
# These tell whether all of an identity still holds.
HEAD = (*CODE_CHECK, Question(DESCRIBE))
FIRST_PARTS = tuple(Question(IDENTIFY, part) for part in range(1, 9))
CODES_IN_A_DATAGRAM = MAX_MESSAGES - len(CODE_CHECK)
_ROOM = MAX_MESSAGES - len(HEAD)
LEAST_CLUSTER = 2**33
_MOST_PARTS = 4096

Digest = tuple[int, int, Answer, Answer]


def digest_in(head: Sequence[Answer]) -> Digest:
    """While this stays the same, so does the identity."""
    return head[0].value, head[0].step, head[1], head[2]


class Identity:
    def __init__(self, digest: Digest, shape: Shape) -> None:
        self.digest, self.shape = digest, shape
        self.cluster, self.fingerprint, summary, _ = digest
        self._part_count = summary.granted if summary.granted <= _MOST_PARTS else 0
        self._parts: list[Answer] = []
        self.links: dict[int, bool] = {}
        self.is_used = False  # a Store has it, so every later server is judged against it

    def learn(self, questions: Sequence[Question], answers: Sequence[Answer]) -> None:
        for (operation, part, _), answer in zip(questions, answers):
            if operation == IDENTIFY and part >= LEAST_CLUSTER:
                self.links[part] = answer.granted > 0
            elif operation == IDENTIFY and part == len(self._parts) + 1 <= self._part_count:
                self._parts.append(answer)

    def open_questions(self, used: Iterable["Store"]) -> list[Question]:
        """What it must still be asked before it can be judged."""
        parts = range(len(self._parts) + 1, self._part_count + 1)
        links = {each.cluster for each in used if self._is_apart_from(each)} - set(self.links)
        return [Question(IDENTIFY, part) for part in [*parts[:_ROOM], *links][:_ROOM]]

    def forget_denials(self) -> None:
        """A link can be made later, by `snowgun store adopt`."""
        self.links = {cluster: True for cluster, linked in self.links.items() if linked}

    def mismatch(self, used: "Store") -> str | None:
        """Why it does not belong with a store whose ids were used."""
        if self.shape != used.shape:
            return f"it serves {self.shape}, but ids were used from a server of {used.shape}"
        if self.fingerprint != used.fingerprint:
            return "its fingerprint differs from that of the ids used, as with another code key"
        if not self._is_apart_from(used):
            return None
        shared = self._shared_with(used)
        return shared and (
            f"it is of cluster {self.cluster:016x}, but ids were used from cluster "
            f"{used.cluster:016x}, and both may use {shared}"
        )

    def covers(self, run: Answer) -> bool:
        """Whether granted ids, other than codes, lie in its pool."""
        last = run.value + (run.granted - 1) * run.step
        if self.shape.is_snowflake:
            low, high = self.shape.worker_of(run.value), self.shape.worker_of(last)
            return any(first <= low <= high < end for first, end in self.workers())
        start, step, most = self.values()
        in_step = (run.value - start) % step == 0 == run.step % step
        return in_step and start <= run.value and last <= most

    def _is_apart_from(self, used: "Store") -> bool:
        if self.cluster == used.cluster:
            return False
        return not self.links.get(used.cluster) and self.cluster not in used.links

    def _has_pool(self) -> bool:
        return bool(self._parts) and all(part.status == "ok" for part in self._parts)

    def workers(self) -> list[tuple[int, int]]:
        if not self._has_pool():
            return [(0, MASK)]
        return [(part.value, part.value + part.granted) for part in self._parts]

    def values(self) -> tuple[int, int, int]:
        """Start, step and max. What the server does not say is taken at its widest."""
        if self._has_pool() and len(self._parts) > 1:
            return self._parts[0].value, max(self._parts[0].step, 1), self._parts[1].value
        return 0, 1, MASK

    def _shared_with(self, used: "Store") -> str | None:
        if self.shape.is_snowflake:
            for ours, theirs in itertools.product(self.workers(), used.workers):
                if (first := max(ours[0], theirs[0])) < min(ours[1], theirs[1]):
                    return f"worker {first}"
            return None
        for (start, step), most in used.values.items():
            if (value := _first_in_both(self.values(), (start, step, most))) is not None:
                return f"the value {value}"
        return None


class Store:
    """All that the servers of one cluster have said of it, when their ids were used."""

    def __init__(self, identity: Identity) -> None:
        self.cluster, self.fingerprint = identity.cluster, identity.fingerprint
        self.shape = identity.shape
        self.links: set[int] = set()
        self.workers: set[tuple[int, int]] = set()
        self.values: dict[tuple[int, int], int] = {}  # the widest max, by start and step

    def merge(self, identity: Identity) -> None:
        self.links |= {cluster for cluster, linked in identity.links.items() if linked}
        if self.shape.is_snowflake:
            self.workers.update(identity.workers())
        else:
            start, step, most = identity.values()
            self.values[start, step] = max(most, self.values.get((start, step), 0))
        identity.is_used = True


def _first_in_both(*values: tuple[int, int, int]) -> int | None:
    (low, low_step, low_max), (high, step, high_max) = sorted(values)
    divisor = math.gcd(step, low_step)
    if (high - low) % divisor:
        return None
    # The least k for which high + k * step is also low, modulo low_step.
    period = low_step // divisor
    value = high + (low - high) // divisor * pow(step // divisor, -1, period) % period * step
    return value if value <= min(low_max, high_max) else None
