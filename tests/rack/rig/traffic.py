"""Clients of the rack. Every id that they are given is written down, to be verified at the end."""
import collections
import contextlib
import itertools
import select
import socket
import threading
import time

import wire
from programs import eventually
from server import PORT, V4

STREAMS = ("default", "tickets")
Exchange = collections.namedtuple("Exchange", "sent_at status waited")


class IdLog:
    def __init__(self, folder):
        self.files = {stream: folder / f"ids-of-{stream}" for stream in STREAMS}

    def add(self, stream, ids):
        with self.files[stream].open("a") as file:
            file.writelines(f"{each}\n" for each in ids)

    def add_reply(self, stream, reply):
        if reply.status == "ok":
            self.add(stream, range(reply.value, reply.value + reply.count * reply.step, reply.step))

    def take(self, host=V4, stream="default"):
        """From a source port of its own."""
        reply = wire.Peer(host, PORT).take(5, stream)
        self.add_reply(stream, reply)
        return reply.value


class Traffic(contextlib.AbstractContextManager):
    """Asks for ids of every stream at a steady rate, from many ports, and waits for no reply."""

    FLOWS, INTERVAL, LONGEST = 32, 0.02, 900
    LOST_AFTER = 1.5

    def __init__(self, ids, host=V4):
        self.ids, self.address = ids, (host, PORT)
        self.sent, self.outcomes = {}, {}  # by tag
        self.values = collections.defaultdict(list)  # by stream, as they came
        self._sockets = [socket.socket(socket.AF_INET6 if ":" in host else socket.AF_INET,
                                       socket.SOCK_DGRAM) for _ in range(self.FLOWS)]
        self._stop_at = time.monotonic() + self.LONGEST
        self._failure = None
        self._thread = threading.Thread(target=self._run)
        self._thread.start()

    def __exit__(self, *_):
        self._stop_at = time.monotonic()
        self._thread.join()
        for link in self._sockets:
            link.close()
        assert self._failure is None

    def _run(self):
        try:
            for link in itertools.cycle(self._sockets):
                if time.monotonic() > self._stop_at:
                    return self._receive_for(self.LOST_AFTER)
                datagram = b"".join(wire.request(3, stream) for stream in STREAMS)
                self.sent[datagram[8:16]] = time.monotonic()
                with contextlib.suppress(OSError):  # nobody answers ARP
                    link.sendto(datagram, socket.MSG_DONTWAIT, self.address)
                self._receive_for(self.INTERVAL)
        except Exception as error:
            self._failure = error

    def _receive_for(self, seconds):
        deadline = time.monotonic() + seconds
        while (left := deadline - time.monotonic()) > 0:
            for link in select.select(self._sockets, [], [], left)[0]:
                answer = link.recv(2048)
                replies = [wire.parse_reply(answer[at:at + 32]) for at in (0, 32)]
                for stream, reply in zip(STREAMS, replies):
                    self.ids.add_reply(stream, reply)
                    if reply.status == "ok":
                        self.values[stream].append(reply.value)
                # QEMU may hold a frame for as long as a cable is out.
                if (waited := time.monotonic() - self.sent[answer[8:16]]) < self.LOST_AFTER:
                    self.outcomes[answer[8:16]] = (replies[0].status, waited)

    def exchanges(self, since=0):
        """In order. The status is the first stream's, or "lost". The latest may be under way."""
        return [Exchange(at, *self.outcomes.get(tag, ("lost", None)))
                for tag, at in list(self.sent.items()) if at >= since]

    def failures(self, since=0):
        return [each for each in self.exchanges(since) if each.status != "ok"]

    def wait_for_requests(self, count):
        """Until so many more have been sent, and what came meanwhile has been read."""
        wanted = len(self.sent) + count
        eventually(lambda: len(self.sent) > wanted, 90)

    def wait_until_served(self, seconds=90):
        """Until every flow has been served twice running, from now on."""
        start = time.monotonic()
        eventually(lambda: "1" * 2 * self.FLOWS in "".join(
            "01"[each.status == "ok"] for each in self.exchanges(start)), seconds, every=0.2)
