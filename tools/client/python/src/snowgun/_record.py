"""What a client knows of one stream: whose ids it has used, and whether they are still good.

Invariant: no server's ids are used unless it belongs with every store in `used`.
"""
import dataclasses
import math
from typing import Sequence

from ._agenda import Job
from ._belonging import CHECK, CODE_CHECK, FIRST_PARTS, HEAD, LEAST_CLUSTER
from ._belonging import Identity, Store, digest_in
from ._ids import CODE, Shape
from ._net.link import Flight, Link
from ._net.servers import Server
from ._net.wire import Answer, Question, Reply, crc32c

# However long max_age is, a check comes at least this often.
_LONGEST_UNCHECKED = 1.0
_CHECK_PAUSE = 0.1
_CHECK_STEPS = 3
_MOST_USED = 256
_UNIDENTIFIED = "it cannot identify itself, and must be upgraded"


@dataclasses.dataclass(eq=False)
class Origin:
    """A cluster at one revision. `snowgun advance` makes it obsolete, and its ids with it."""

    revision: int
    server: Server
    max_age: float
    confirmed_at: float  # when the request that last confirmed it was sent
    unanswered_at: float = -math.inf  # and the last one of a check in vain
    unchecked: float = _LONGEST_UNCHECKED  # how long it is trusted after either
    obsolete: bool = False
    due: float = -math.inf  # of the next step of a check
    steps: list[list[Flight]] = dataclasses.field(default_factory=list)

    def rest(self, since: float) -> None:
        self.due, self.steps = since + min(self.max_age, _LONGEST_UNCHECKED) / 2, []
        # Over a long link a check takes longer, and a longer max_age must allow for that.
        slower_by = max(self.server.patience() - _CHECK_PAUSE, 0)
        self.unchecked = _LONGEST_UNCHECKED + _CHECK_STEPS * slower_by

    def trusted_until(self) -> float:
        if self.obsolete:
            return -math.inf
        checked_at = max(self.confirmed_at, self.unanswered_at)
        return min(self.confirmed_at + self.max_age, checked_at + self.unchecked)


class Record:
    def __init__(self, name: str, link: Link, used: dict[int, Store]) -> None:
        self.name, self.crc, self.used, self._link = name, crc32c(name.encode()), used, link
        self.shape: Shape | None = next((each.shape for each in used.values()), None)
        self.set_aside: dict[Server, str] = {}
        self.supplies: set[Job] = set()
        self.held_back: set[Job] = set()  # the supplies whose calls await a check
        self.in_use_until = -math.inf
        self.highest = 0  # if ordered. It is kept here, since a supply can be evicted
        self._identities: dict[Server, Identity] = {}
        self._origins: dict[int, Origin] = {}
        self._max_age, self._heard_at = link.settings.max_age, -math.inf
        self.cut_off = False  # a check has run its course, and no cluster has answered since
        self._pools_change = False  # ids have come from outside the pool that a server had stated

    def questions_for(self, server: Server) -> Sequence[Question] | Shape:
        """The stream's shape if the server may be asked for ids; or else what to ask it first."""
        identity = self._identities.get(server)
        if identity is None:
            return FIRST_PARTS
        questions = () if identity.is_used else identity.open_questions(self.used.values())
        return questions if questions or server in self.set_aside else identity.shape

    def head_of_takes(self, server: Server) -> Sequence[Question]:
        """Once a pool has given ids, those that show their place in it need no question."""
        identity = self._identities[server]
        if not identity.is_used or self._pools_change:
            return HEAD
        return CODE_CHECK if identity.shape.kind == CODE else CHECK

    def _read_origin(self, flight: Flight, answers: list[Answer]) -> str:
        """Notes the cluster and its revision. Returns "ok", or why the server did not tell."""
        # `bad_request` is how a server says that it has no such part.
        if answers[0].status == "bad_request":
            return "unidentified"
        for answer in answers:
            if answer.status not in ("ok", "bad_request"):
                return answer.status
        if answers[0].value < LEAST_CLUSTER:
            return "no_lease"
        self._confirm(answers[0].value, answers[0].granted, flight)
        return "ok"

    def read(self, flight: Flight, reply: Reply, answers: list[Answer]) -> str:
        """Returns "ok", "set_aside", "undecided", or the status that kept the server silent."""
        status = self._read_origin(flight, answers)
        if status == "unidentified":
            self._identities.pop(flight.server, None)
            return self._put_aside(flight.server, _UNIDENTIFIED)
        if status != "ok":
            # A server that lacks `identify` would not have refused it in this way.
            if self.set_aside.get(flight.server) == _UNIDENTIFIED:
                self._take_back(flight.server)
            return status
        identity = self._identities.get(flight.server)
        if len(answers) < len(HEAD):
            if identity is None or not self._still_holds(identity, answers, reply):
                self._identities.pop(flight.server, None)
                return "undecided"
        elif identity is None or identity.digest != digest_in(answers):
            shape = Shape.read(answers[2])
            if shape is None:
                return "bad_request"
            identity = self._identities[flight.server] = Identity(digest_in(answers), shape)
        if identity.is_used:
            return "ok"
        identity.learn(flight.questions, answers)
        if identity.open_questions(self.used.values()):
            return "undecided"
        return self._judge(flight.server, identity)

    def _still_holds(self, identity: Identity, head: list[Answer], reply: Reply) -> bool:
        """By the answers to a check and to takes."""
        if head[0].value != identity.cluster or head[0].step != identity.fingerprint:
            return False
        if len(head) == len(CODE_CHECK):
            return head[1] == identity.digest[2]
        grants = reply.answers(len(head), reply.count)
        covered = all(identity.covers(each) for each in grants if each.status == "ok")
        self._pools_change |= not covered
        return covered

    def _judge(self, server: Server, identity: Identity) -> str:
        why = next(filter(None, map(identity.mismatch, self.used.values())), None)
        if len(self.used) >= _MOST_USED and identity.cluster not in self.used:
            why = f"ids were used from {_MOST_USED} other stores, and no more can be remembered"
        if why is None:
            self._take_back(server)
            return "ok"
        identity.forget_denials()
        return self._put_aside(server, why)

    def _put_aside(self, server: Server, why: str) -> str:
        if self.set_aside.get(server) != why:
            text = f'{server.name} is set aside for stream "{self.name}": {why}'
            self._link.report("set_aside", server.name, text)
        self.set_aside[server] = why
        return "set_aside"

    def _take_back(self, server: Server) -> None:
        if self.set_aside.pop(server, None):
            text = f'{server.name} is taken back for stream "{self.name}"'
            self._link.report("taken_back", server.name, text)

    def use(self, flight: Flight, revision: int) -> Origin | None:
        """For a reply just found to be ok. None if a later one has shown another revision."""
        identity = self._identities[flight.server]
        origin = self._origins.get(identity.cluster)
        origin = origin or self._add_origin(identity.cluster, revision, flight)
        if origin.revision != revision:
            return None
        if not identity.is_used:
            self.used.setdefault(identity.cluster, Store(identity)).merge(identity)
        self.shape = identity.shape
        return origin

    def _add_origin(self, cluster: int, revision: int, flight: Flight) -> Origin:
        origin = Origin(revision, flight.server, self._max_age, flight.sent_at)
        origin.rest(flight.sent_at)
        self._origins[cluster] = origin
        self._link.agenda.wake(self)
        return origin

    def _drop_origin(self, cluster: int) -> None:
        self._origins.pop(cluster).obsolete = True
        self._link.agenda.wake(*self.supplies)

    def _confirm(self, cluster: int, revision: int, flight: Flight) -> None:
        self._heard_at, self.cut_off = max(self._heard_at, flight.sent_at), False
        origin = self._origins.get(cluster)
        # Revisions have no order, so only the times of the requests say which is out of date.
        if origin is None or flight.sent_at < origin.confirmed_at:
            return
        if origin.revision != revision:
            self._drop_origin(cluster)
            self._add_origin(cluster, revision, flight)
        else:
            origin.server, origin.confirmed_at = flight.server, flight.sent_at
            origin.rest(flight.sent_at)
            self._link.agenda.wake(*self.held_back)

    def run(self, now: float) -> float:
        """Confirms the origins. Returns when it is next due."""
        # Snowflake ids are usually too old before they need a check.
        if self._max_age <= _LONGEST_UNCHECKED and self.shape and self.shape.is_snowflake:
            return math.inf
        if not self.held_back and not (self.supplies and now < self.in_use_until):
            for origin in self._origins.values():
                origin.steps = []  # a check that is taken up later must start anew
            return math.inf
        origins = list(self._origins.items())
        return min((self._check(*each, now) for each in origins), default=math.inf)

    def _check(self, cluster: int, origin: Origin, now: float) -> float:
        if self._link.heard_until < origin.due:
            return origin.due
        servers, steps = self._link.servers, origin.steps
        # Silence lengthens the trust up to max_age, so until then it must be recent.
        recent = _CHECK_PAUSE / 2 if now < origin.confirmed_at + self._max_age else math.inf
        free = [each for each in servers if min(each.backoff.until, each.sent_at + recent) <= now]
        for flight in steps[-1] if steps else ():
            if not flight.answered:
                flight.server.on_silence(flight.key, flight.sent_at, now)
        if len(steps) == _CHECK_STEPS:
            if self._heard_at >= steps[0][0].sent_at:  # by another cluster, so nothing can confirm
                self._drop_origin(cluster)
                return math.inf
            self._in_vain(origin, steps[-1][0].sent_at)
            origin.rest(origin.unanswered_at)
        elif free:
            asked = [origin.server] if not steps and origin.server in free else free
            steps.append([Flight(server, self, self._on_check, CHECK) for server in asked])
            for flight in steps[-1]:
                self._link.send(self.crc, flight)
            origin.due = now + max(_CHECK_PAUSE, *(server.patience() for server in asked))
        else:
            return self._await_a_server(origin, now)
        return origin.due

    def _on_check(self, flight: Flight, reply: Reply, _: float) -> None:
        self._read_origin(flight, reply.answers(0, 1))

    def _await_a_server(self, origin: Origin, now: float) -> float:
        """All are being spared. Their silence to others stands for their silence to this check."""
        origin.steps = []
        for server in self._link.servers:
            server.line.join(self)
        proven_at = max(each.silent_since for each in self._link.servers) + 2 * _CHECK_PAUSE
        if now < proven_at:
            return proven_at
        self._in_vain(origin, now)
        lasts = self._max_age > _LONGEST_UNCHECKED and now < origin.confirmed_at + self._max_age
        return now + 0.8 * _LONGEST_UNCHECKED if lasts else math.inf

    def _in_vain(self, origin: Origin, asked_at: float) -> None:
        origin.unanswered_at, self.cut_off = asked_at, True
        self._link.agenda.wake(*self.held_back)

    def drop_ids(self) -> None:
        """Makes every origin obsolete."""
        for cluster in list(self._origins):
            self._drop_origin(cluster)

    def forget_departed(self) -> None:
        """Drops what it knows of servers that have left the list."""
        for server in {*self._identities, *self.set_aside} - set(self._link.servers):
            self._identities.pop(server, None)
            self.set_aside.pop(server, None)
