"""What a client knows of one stream: whose ids it has used, and whether they are still good.

Invariant: no server's ids are used unless it belongs with every identity in `used`.
"""
import dataclasses
import math
from typing import Sequence

from ._belonging import CHECK, FIRST_PARTS, HEAD, LEAST_CLUSTER, Digest, Identity, digest_in
from ._ids import CODE, Shape
from ._link import Flight, Link
from ._servers import Server
from ._wire import TAKE, Answer, Question, crc32c

# However long max_age is, a check comes at least this often.
LONGEST_UNCHECKED = 1.0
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
    obsolete: bool = False
    asked_at: list[float] = dataclasses.field(default_factory=list)  # the steps of a check

    def checked_at(self) -> float:
        return max(self.confirmed_at, self.unanswered_at)

    def check_due(self) -> float:
        return self.checked_at() + min(self.max_age, LONGEST_UNCHECKED) / 2

    def trusted_until(self) -> float:
        if self.obsolete:
            return -math.inf
        return min(self.confirmed_at + self.max_age, self.checked_at() + LONGEST_UNCHECKED)


class Record:
    def __init__(self, name: str, link: Link, used: dict[Digest, Identity], max_age: float) -> None:
        self.name, self.crc, self.used, self._link = name, crc32c(name.encode()), used, link
        self.shape: Shape | None = next((each.shape for each in used.values()), None)
        self.set_aside: dict[Server, str] = {}
        self._identities: dict[Server, Identity] = {}
        self._origins: dict[int, Origin] = {}
        self._max_age, self._heard_at = max_age, -math.inf
        self.cut_off = False  # a check has run its course, and no cluster has answered since
        self._pools_change = False  # ids have come from outside the pool that a server had stated

    def questions_for(self, server: Server) -> Sequence[Question] | Shape:
        """The stream's shape if the server may be asked for ids; or else what to ask it first."""
        identity = self._identities.get(server)
        if identity is None:
            return FIRST_PARTS
        questions = identity.open_questions(self.used.values())
        return questions if questions or server in self.set_aside else identity.shape

    def head_of_takes(self, server: Server) -> Sequence[Question]:
        """Once a pool has given ids, those that show their place in it need no question."""
        identity = self._identities[server]
        proven = identity.digest in self.used and not self._pools_change
        return CHECK if proven and identity.shape.kind != CODE else HEAD

    def _read_origin(self, flight: Flight, answers: list[Answer]) -> str:
        """Notes the cluster and its revision. Returns "ok", or why the server did not tell."""
        # `bad_request` is how a server says that it has no such part.
        if answers[0].status == "bad_request":
            return "unidentified"
        for question, answer in zip(flight.questions, answers):
            if question.operation != TAKE and answer.status not in ("ok", "bad_request"):
                return answer.status
        if answers[0].value < LEAST_CLUSTER:
            return "no_lease"
        self._confirm(answers[0].value, answers[0].granted, flight)
        return "ok"

    def read(self, flight: Flight, answers: list[Answer]) -> str:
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
        if flight.questions[1].operation == TAKE:
            if identity is None or not self._still_holds(identity, answers):
                self._identities.pop(flight.server, None)
                return "undecided"
        elif identity is None or identity.digest != digest_in(answers):
            shape = Shape.read(answers[2])
            if shape is None:
                return "bad_request"
            identity = self._identities[flight.server] = Identity(digest_in(answers), shape)
        identity.learn(flight.questions, answers)
        if identity.open_questions(self.used.values()):
            return "undecided"
        return self._judge(flight.server, identity)

    def _still_holds(self, identity: Identity, answers: list[Answer]) -> bool:
        """By the answers to a check and to takes."""
        if (answers[0].value, answers[0].step) != (identity.cluster, identity.fingerprint):
            return False
        covered = all(identity.covers(each) for each in answers[1:] if each.status == "ok")
        self._pools_change |= not covered
        return covered

    def _judge(self, server: Server, identity: Identity) -> str:
        why = next(filter(None, map(identity.mismatch, self.used.values())), None)
        if len(self.used) >= _MOST_USED and identity.digest not in self.used:
            why = f"ids were used from {_MOST_USED} other servers, and no more can be remembered"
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
        if origin is None:
            origin = Origin(revision, flight.server, self._max_age, flight.sent_at)
            self._origins[identity.cluster] = origin
        if origin.revision != revision:
            return None
        remembered = self.used.setdefault(identity.digest, identity)
        remembered.links |= {cluster: True for cluster, yes in identity.links.items() if yes}
        self.shape = identity.shape
        return origin

    def _confirm(self, cluster: int, revision: int, flight: Flight) -> None:
        self._heard_at, self.cut_off = max(self._heard_at, flight.sent_at), False
        origin = self._origins.get(cluster)
        # Revisions have no order, so only the times of the requests say which is out of date.
        if origin is None or flight.sent_at < origin.confirmed_at:
            return
        if origin.revision != revision:
            origin.obsolete = True
            self._origins[cluster] = Origin(revision, flight.server, self._max_age, flight.sent_at)
        else:
            origin.server, origin.confirmed_at, origin.asked_at = flight.server, flight.sent_at, []

    def check(self, now: float) -> float:
        """Confirms the origins. Returns when it is next due."""
        origins = list(self._origins.items())
        return min((self._check(*each, now) for each in origins), default=math.inf)

    def _check(self, cluster: int, origin: Origin, now: float) -> float:
        asked_at = origin.asked_at
        due = asked_at[-1] + _CHECK_PAUSE if asked_at else origin.check_due()
        if now < due:
            return due
        if len(asked_at) < _CHECK_STEPS:
            for server in self._link.servers:
                if asked_at or server is origin.server:
                    flight = Flight(server, CHECK, now, lambda *got: self._read_origin(*got[:2]))
                    self._link.send(self.crc, flight)
            asked_at.append(now)
            return now + _CHECK_PAUSE
        if self._heard_at >= asked_at[0]:  # by another cluster, so nothing can confirm these ids
            origin.obsolete = True
            del self._origins[cluster]
        else:
            origin.unanswered_at, origin.asked_at, self.cut_off = asked_at[-1], [], True
        return now

    def drop_ids(self) -> None:
        """Makes every origin obsolete."""
        while self._origins:
            self._origins.popitem()[1].obsolete = True

    def forget_departed(self) -> None:
        """Drops what it knows of servers that have left the list."""
        for server in {*self._identities, *self.set_aside} - set(self._link.servers):
            self._identities.pop(server, None)
            self.set_aside.pop(server, None)
