"""What a client is told, and what it reports."""
import dataclasses
import operator
from typing import Callable, Literal

Cause = Literal[
    "unavailable", "unknown_stream", "too_many", "exhausted", "bad_request", "forbidden", "closed"
]
EventKind = Literal["server_down", "server_up", "failover", "set_aside", "taken_back"]


class Error(Exception):
    """A call got no ids. Only the cause "unavailable" is worth trying again at once."""

    def __init__(self, cause: Cause, message: str) -> None:
        super().__init__(cause, message)
        self.cause = cause

    def __str__(self) -> str:
        return str(self.args[1])


@dataclasses.dataclass(frozen=True)
class Event:
    """Something that happened to a server. `text` is a sentence for a log."""

    kind: EventKind
    server: str
    text: str


@dataclasses.dataclass(frozen=True)
class ServerStatistics:
    """A server, as the client last saw it. `trouble` says why it is not healthy."""

    server: str
    healthy: bool
    trouble: str
    round_trip: float
    requests: int
    replies: int


@dataclasses.dataclass(frozen=True)
class Statistics:
    """Totals over all of a client's streams. `waits` counts calls that waited for a server."""

    ids: int
    waits: int
    failures: int
    failovers: int
    servers: tuple[ServerStatistics, ...]


@dataclasses.dataclass(frozen=True)
class Settings:
    """Times are in seconds."""

    deadline: float
    max_age: float
    cushion: float
    prefetch: bool
    ordered: bool
    min_held: int
    on_event: Callable[[Event], object] | None

    def __post_init__(self) -> None:
        check_deadline(self.deadline)
        if not 0.001 <= self.max_age <= 86400:
            raise ValueError("max_age must be 0.001 to 86400 seconds")
        if not 0 < self.cushion <= self.max_age / 2:
            raise ValueError("the cushion must be above 0, and at most half of max_age")
        if not 0 <= operator.index(self.min_held) <= 1_000_000:
            raise ValueError("min_held must be 0 to 1,000,000")
        if self.min_held and not self.prefetch:
            raise ValueError("min_held needs prefetch")


@dataclasses.dataclass(eq=False, slots=True)
class Call:
    """A caller's wish. `wake` is called, from any thread, once it has its result."""

    count: int = 1
    whole: bool = False
    wide: bool = False  # the id is for a 128-bit format
    after: int | None = None
    warms: bool = False  # it takes no id
    wake: Callable[[], object] | None = None
    result: range | Error | None = None
    began_at: float = 0.0

    def __post_init__(self) -> None:
        if not 0 < operator.index(self.count) < 2**32:
            raise ValueError("the count must be 1 to 2**32 - 1")
        if self.after is not None and not 0 <= operator.index(self.after) < 2**64:
            raise ValueError("an id is 0 to 2**64 - 1")

    def ids(self) -> range:
        if isinstance(self.result, range):
            return self.result
        assert self.result is not None
        raise self.result


def check_deadline(seconds: float) -> float:
    if not 0 < seconds <= 86400:
        raise ValueError("the deadline must be above 0, and at most 86400 seconds")
    return seconds
