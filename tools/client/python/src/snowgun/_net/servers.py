"""A server's address, its socket and its health."""
import errno
import ipaddress
import math
import random
import re
import socket
from typing import Any, Callable, Iterable

from .._agenda import Line
from .._types import EventKind, ServerStatistics, Settings
from .keys import Key, KeyFile

Report = Callable[[EventKind, str, str], None]
Name = tuple[str, int]
Address = tuple[socket.AddressFamily, tuple[Any, ...]]

_DOWN_AFTER = 0.2
# One that has never answered may only be far away.
_NEW_DOWN_AFTER = 1.0
# So that a server which fails one stream and serves another is not reported at every reply.
_UP_AFTER = 1.0
# Linux sends only about one ICMP error a second.
_ERROR_LASTS = 3.0
_MOST_RECEIVED = 128
_OLD_KEY_FOR = 10.0
_LEAST_PATIENCE, _MOST_PATIENCE = 0.005, 0.5
_SILENCES = {  # by whether it has ever answered, and whether there is a key
    (False, False): "no answer (it is down, wants a key, or refuses this address)",
    (False, True): "no answer to key {} (it is down, or refuses that key or this address)",
    (True, False): "no answer any more (it is down, cut off, or now wants a key)",
    (True, True): "no answer any more to key {} (it is down, cut off, or has retired that key)",
}
_jitter = random.SystemRandom()


def parse_names(servers: str | Iterable[str]) -> list[Name]:
    names = []
    for text in re.findall(r"[^,\s]+", servers if isinstance(servers, str) else ",".join(servers)):
        found = re.fullmatch(r"(?:\[(.+)\]|([^:\[\]]+))(?::([0-9]{1,5}))?|([\w.]*:.*:[\w.]*)", text)
        port = int(found[3] or 7460) if found else 0
        if found is None or not 0 < port < 65536:
            raise ValueError(f"{text!r} is not an address and a port, such as 127.0.0.1:7460")
        names.append((found[1] or found[2] or found[4], port))
    if not names:
        raise ValueError("no server is named")
    return names


def needs_lookup(name: Name) -> bool:
    try:
        ipaddress.ip_address(name[0])
    except ValueError:
        return True
    return False


def resolve(name: Name) -> list[Address]:
    """Empty if the name does not resolve. It may block."""
    try:
        # The one of eventlet 0.33 has other names for its parameters.
        return [(each[0], each[4]) for each in socket.getaddrinfo(*name, 0, socket.SOCK_DGRAM)]
    except (OSError, UnicodeError):
        return []


def text_of(host: str, port: int) -> str:
    return f"[{host}]:{port}" if ":" in host else f"{host}:{port}"


class Backoff:
    """A random pause that doubles with each failure in a row, up to a second."""

    def __init__(self) -> None:
        self.failures, self.until, self._failed_at = 0, -math.inf, -math.inf

    def fail(self, sent_at: float, now: float) -> None:
        """Requests that were on their way together fail as one."""
        if sent_at > self._failed_at:
            self.failures, self._failed_at = self.failures + 1, now
        pause = 2 ** min(self.failures - 1, 10) / 1024 * _jitter.uniform(0.5, 1)
        self.until = max(min(now + pause, sent_at + 1), now + 0.0005, self.until)

    def pause(self, until: float) -> None:
        self.failures, self.until, self._failed_at = 0, until, -math.inf


class Server:
    """One address; or a name that has none, which fails like a server that is down."""

    def __init__(
        self, name: str, address: Address | None, settings: Settings, report: Report, line: Line
    ) -> None:
        self.name, self.address, self._settings, self._report = name, address, settings, report
        self.socket: socket.socket | None = None
        self.backoff = Backoff()  # it has failures while the server is silent
        self.line = line  # the background work that waits for the pause to end
        self.trouble = ""  # empty while it is healthy
        self.requests = self.replies = 0
        self.sent_at = -math.inf
        self.round_trip, self._deviation = 0.0, 0.002
        self.silent_since = self._unanswered_since = self._missed_since = math.inf
        self.draining_until = self.asked_at = self._failed_at = -math.inf
        self._error, self._error_until = "", -math.inf  # what the system said of it
        self._refused_key: Key | None = None
        self._refused_until = -math.inf

    def send(self, datagram: bytes, now: float) -> None:
        """Raises OSError, unless the datagram is merely lost."""
        self.requests += 1
        self.sent_at = now
        if self.backoff.failures:
            self._back_off(now, now)
        if self.address is None:
            raise OSError(0, "its name does not resolve")
        if self.socket is None:
            self.socket = socket.socket(self.address[0], socket.SOCK_DGRAM)
            self.socket.setblocking(False)
            self.socket.connect(self.address[1])  # so that it hears only this server
        self._unanswered_since = min(self._unanswered_since, now)
        try:
            self.socket.send(datagram)
        except OSError as error:
            if not isinstance(error, BlockingIOError) and error.errno != errno.ENOBUFS:
                raise

    def receive(self) -> tuple[list[bytes], OSError | None]:
        """The datagrams that have come, and the error that followed them."""
        datagrams: list[bytes] = []
        try:
            while self.socket and len(datagrams) < _MOST_RECEIVED:
                datagrams.append(self.socket.recv(2048))
        except BlockingIOError:
            pass
        except OSError as error:
            return datagrams, error
        return datagrams, None

    def is_socket_stale(self, now: float) -> bool:
        """Our address may have changed, or a translation of the server's. A new port mends both."""
        return now - self._unanswered_since >= min(max(self._settings.max_age, 1) + 0.5, 5)

    def close_socket(self) -> None:
        if self.socket:
            self.socket.close()
        self.socket, self._unanswered_since = None, math.inf

    def key_from(self, keys: KeyFile, now: float) -> Key | None:
        refused = now < self._refused_until and self._refused_key is keys.key
        return keys.old_key if refused and keys.old_key else keys.key

    def patience(self) -> float:
        """How long to wait for its answer before also asking elsewhere."""
        margin = min(4 * self._deviation, _MOST_PATIENCE, self._settings.deadline / 4)
        return self.round_trip + max(margin, _LEAST_PATIENCE, self.round_trip / 4)

    def error(self, now: float) -> str:
        return self._error if now < self._error_until else ""

    def silence(self, key: Key | None, now: float) -> str:
        return self.error(now) or _SILENCES[self.replies > 0, bool(key)].format(key and key.number)

    def on_error(self, error: OSError, now: float) -> None:
        self._error, self._error_until = error.strerror or str(error), now + _ERROR_LASTS
        if isinstance(error, ConnectionRefusedError):
            self._error += " (no daemon is listening there)"

    def on_reply(self, round_trip: float, key: Key | None) -> None:
        if self.replies == 0:
            self.round_trip = round_trip
        # TCP's estimator (RFC 6298), kept from counting a pause of this process in full.
        sample = min(round_trip, 4 * self.patience())
        self._deviation += (abs(sample - self.round_trip) - self._deviation) / 4
        self.round_trip += (sample - self.round_trip) / 8
        self.replies += 1
        self.silent_since = self._unanswered_since = self._missed_since = math.inf
        self._error = ""
        if key is self._refused_key:  # it was only slow
            self._refused_key = None
        if self.backoff.failures:
            self.backoff.pause(-math.inf)
            self.line.open_at(-math.inf)

    def on_silence(self, key: Key | None, sent_at: float, now: float) -> None:
        self._back_off(sent_at, now)
        self.silent_since = min(self.silent_since, sent_at)
        self._refused_key, self._refused_until = key, now + _OLD_KEY_FOR

    def _back_off(self, sent_at: float, now: float) -> None:
        self.backoff.fail(sent_at, now)
        self.line.open_at(self.backoff.until)

    def on_missed_ids(self, key: Key | None, sent_at: float, now: float) -> None:
        """Only ids bring a server up again, so only a want of them takes it down."""
        down_after = _DOWN_AFTER if self.replies else _NEW_DOWN_AFTER
        if self.error(now) or sent_at - self._missed_since >= down_after:
            self.on_failure(self.silence(key, now), now)
        self._missed_since = min(self._missed_since, sent_at)

    def on_draining(self, now: float) -> None:
        """It is avoided long enough for `snowgun drain --wait` to see us gone."""
        self.draining_until = now + _jitter.uniform(10, 20)

    def on_failure(self, trouble: str, now: float) -> None:
        if not self.trouble:
            self._report("server_down", self.name, f"{self.name} is down: {trouble}")
        self.trouble, self._failed_at = trouble, now

    def on_ids(self, now: float) -> None:
        self.draining_until = -math.inf
        if self.trouble and now >= self._failed_at + _UP_AFTER:
            self.trouble = ""
            self._report("server_up", self.name, f"{self.name} is up again")

    def statistics(self, set_aside: str) -> ServerStatistics:
        trouble = set_aside or self.trouble
        return ServerStatistics(
            self.name, not trouble, trouble, self.round_trip, self.requests, self.replies
        )
