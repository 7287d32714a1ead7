"""Steady requests in the background, through whatever happens to the servers."""
import collections
import contextlib
import threading
import time

import wire
from programs import eventually

LOST_AFTER = 3  # seconds. A busy machine may answer late, and that is no loss.


class Load(contextlib.AbstractContextManager):
    def __init__(self, daemons, streams=("default",), count=50):
        self.granted = collections.defaultdict(list)  # by daemon and stream, in order
        self.refused = collections.Counter()  # by status; "lost" if no reply came
        self._daemons, self._streams, self._count = daemons, streams, count
        self._running = True
        self._threads = [threading.Thread(target=self._run, args=(daemon, daemon.peer(0.2).socket))
                         for daemon in daemons]
        for thread in self._threads:
            thread.start()

    def _run(self, daemon, link):
        awaited = {}  # when each tag was sent
        while self._running or awaited:
            time.sleep(0.001)  # the pace
            try:
                if self._running:
                    datagram = b"".join(wire.request(self._count, each) for each in self._streams)
                    awaited[datagram[8:16]] = time.monotonic()
                    link.send(datagram)
                self._receive(daemon, link, awaited)
                lost = []
            except TimeoutError:
                lost = [tag for tag, at in awaited.items() if time.monotonic() - at > LOST_AFTER]
            except OSError:
                lost = list(awaited)
            self._give_up(lost, awaited)

    def _receive(self, daemon, link, awaited):
        """Reads until nothing is awaited. A core answers in order, so what it skips is lost."""
        while awaited:
            answer = link.recv(2048)
            assert len(answer) == 32 * len(self._streams)
            for stream, at in zip(self._streams, range(0, len(answer), 32)):
                reply = wire.parse_reply(answer[at:at + 32])
                if reply.status == "ok":
                    self.granted[daemon, stream].append(reply)
                else:
                    self.refused[reply.status] += 1
            if (sent := awaited.pop(answer[8:16], None)) is not None:
                self._give_up([tag for tag, at in awaited.items() if at < sent], awaited)

    def _give_up(self, tags, awaited):
        for tag in tags:
            del awaited[tag]
            self.refused["lost"] += 1

    def __exit__(self, *_):
        self._running = False
        for thread in self._threads:
            thread.join()

    def grants(self, daemon, stream="default"):
        return len(self.granted[daemon, stream])

    def wait_until_served(self):
        """By every daemon, in every stream, from now on."""
        before = {(daemon, stream): self.grants(daemon, stream)
                  for daemon in self._daemons for stream in self._streams}
        eventually(lambda: all(self.grants(*key) > count for key, count in before.items()))

    def outlast_leases(self, count=1):
        """Until each daemon grants ids from over a lease later than now; so many times over."""
        stream = self._streams[0]
        leases = {daemon: daemon.status()["store"]["lease_s"] for daemon in self._daemons}

        def latest_ms(daemon):
            return wire.unix_ms(self.granted[daemon, stream][-1].value)
        self.wait_until_served()
        for _ in range(count):
            ends = {daemon: latest_ms(daemon) + 1000 * lease for daemon, lease in leases.items()}
            eventually(lambda: all(latest_ms(daemon) > end for daemon, end in ends.items()), 40)

    def check(self, scrambled=()):
        """No id came twice, and each daemon's ids rose."""
        assert self.granted
        by_stream = collections.defaultdict(list)
        for (_, stream), replies in self.granted.items():
            assert stream in scrambled or replies == sorted(replies, key=lambda each: each.value)
            by_stream[stream] += replies
        assert not any(wire.overlaps(replies) for replies in by_stream.values())
