"""Steady requests in the background, through whatever happens to the servers."""
import collections
import contextlib
import threading
import time

import wire


class Load(contextlib.AbstractContextManager):
    def __init__(self, daemons, streams=("default",), count=50):
        self.granted = collections.defaultdict(list)  # by daemon and stream, in order
        self.refused = collections.Counter()
        self._running = True
        self._threads = [
            threading.Thread(target=self._run, args=(daemon, daemon.peer(0.2), streams, count))
            for daemon in daemons]
        for thread in self._threads:
            thread.start()

    def _run(self, daemon, peer, streams, count):
        while self._running:
            time.sleep(0.001)
            with contextlib.suppress(OSError):
                replies = peer.exchange(*(wire.request(count, stream) for stream in streams))
                for stream, reply in zip(streams, replies):
                    if reply.status == "ok":
                        self.granted[daemon, stream].append(reply)
                    else:
                        self.refused[reply.status] += 1

    def __exit__(self, *_):
        self._running = False
        for thread in self._threads:
            thread.join()

    def grants(self, daemon, stream="default"):
        return len(self.granted[daemon, stream])

    def check(self, scrambled=()):
        """No id came twice, and each daemon's ids rose."""
        assert self.granted
        by_stream = collections.defaultdict(list)
        for (_, stream), replies in self.granted.items():
            assert stream in scrambled or replies == sorted(replies, key=lambda each: each.value)
            by_stream[stream] += replies
        assert not any(wire.overlaps(replies) for replies in by_stream.values())
