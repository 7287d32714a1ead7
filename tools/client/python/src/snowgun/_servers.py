"""A server's address, its socket and its health."""
import ipaddress
import math
import random
import re
import socket
from typing import Any, Callable, Iterable

from ._types import EventKind, ServerStatistics

Report = Callable[[EventKind, str, str], None]
Name = tuple[str, int]
Address = tuple[socket.AddressFamily, tuple[Any, ...]]

_SILENT = "no answer (down, or wanting another key or source address)"
_DOWN_AFTER = 0.2
# So that a server which fails one stream and serves another is not reported at every reply.
_UP_AFTER = 1.0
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
        return [(each[0], each[4]) for each in socket.getaddrinfo(*name, type=socket.SOCK_DGRAM)]
    except (OSError, UnicodeError):
        return []


def text_of(host: str, port: int) -> str:
    return f"[{host}]:{port}" if ":" in host else f"{host}:{port}"


class Backoff:
    """A random pause that doubles with each failure in a row, up to a second."""

    def __init__(self) -> None:
        self.failures, self.until = 0, -math.inf

    def fail(self, now: float) -> None:
        self.until = now + 2 ** min(self.failures, 10) / 1024 * _jitter.uniform(0.5, 1)
        self.failures += 1

    def pause(self, until: float) -> None:
        self.failures, self.until = 0, until


class Server:
    """One address; or a name that has none, which fails like a server that is down."""

    def __init__(self, name: str, address: Address | None, report: Report) -> None:
        self.name, self.address, self._report = name, address, report
        self.socket: socket.socket | None = None
        self.backoff = Backoff()
        self.error = ""  # what the system said of the latest request
        self.trouble = ""  # empty while it is healthy
        self.requests = self.replies = 0
        self._round_trip, self._deviation = 0.0, 0.002
        self._silent_since = math.inf
        self._failed_at = -math.inf

    def send(self, datagram: bytes) -> bool:
        self.requests += 1
        self.error = ""
        try:
            if self.address is None:
                raise OSError(0, "its name does not resolve")
            if self.socket is None:
                self.socket = _connect(*self.address)
            self.socket.send(datagram)
        except OSError as error:
            self.error = error.strerror or str(error)
        return not self.error

    def patience(self) -> float:
        """How long to wait for its answer before also asking elsewhere."""
        return min(max(self._round_trip + 4 * self._deviation, 0.005), 0.5)

    def silence(self) -> str:
        return self.error or _SILENT

    def on_reply(self, round_trip: float) -> None:
        # TCP's estimator (RFC 6298), kept from counting a pause of this process in full.
        sample = min(round_trip, 4 * self.patience())
        self._deviation += (abs(sample - (self._round_trip or sample)) - self._deviation) / 4
        self._round_trip += (sample - self._round_trip) / (8 if self._round_trip else 1)
        self.replies += 1
        self._silent_since = math.inf
        self.backoff.pause(-math.inf)

    def on_silence(self, sent_at: float, now: float) -> None:
        self.backoff.fail(now)
        if self.error or sent_at - self._silent_since >= _DOWN_AFTER:
            self.on_failure(self.silence(), now)
        self._silent_since = min(self._silent_since, sent_at)

    def on_failure(self, trouble: str, now: float) -> None:
        if not self.trouble:
            self._report("server_down", self.name, f"{self.name} is down: {trouble}")
        self.trouble, self._failed_at = trouble, now

    def on_ids(self, now: float) -> None:
        if self.trouble and now >= self._failed_at + _UP_AFTER:
            self.trouble = ""
            self._report("server_up", self.name, f"{self.name} is up again")

    def statistics(self, set_aside: str) -> ServerStatistics:
        trouble = set_aside or self.trouble
        return ServerStatistics(
            self.name, not trouble, trouble, self._round_trip, self.requests, self.replies
        )


def _connect(family: socket.AddressFamily, address: tuple[Any, ...]) -> socket.socket:
    """Being connected, it hears only that server."""
    udp = socket.socket(family, socket.SOCK_DGRAM)
    try:
        udp.setblocking(False)
        udp.connect(address)
    except OSError:
        udp.close()
        raise
    return udp
