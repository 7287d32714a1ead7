"""Stands in for systemd's watchdog."""
import socket
import threading


class Systemd:
    """A healthy daemon feeds it after each snapshot: four times a second, with the alerts."""

    def __init__(self, stack, folder):
        self.env = {"NOTIFY_SOCKET": str(folder / "notify")}
        self._feeds, self._fed = 0, threading.Condition()
        listener = stack.enter_context(socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM))
        listener.bind(self.env["NOTIFY_SOCKET"])
        thread = threading.Thread(target=self._listen, args=[listener])
        thread.start()
        stack.callback(thread.join)
        stack.callback(listener.shutdown, socket.SHUT_RDWR)

    def _listen(self, listener):
        while message := listener.recv(4096):
            with self._fed:
                self._feeds += b"WATCHDOG=1" in message
                self._fed.notify_all()

    def is_fed(self, times=1, within=20):
        """One that was already on its way does not count."""
        with self._fed:
            wanted = self._feeds + times + 1
            return self._fed.wait_for(lambda: self._feeds >= wanted, within)

    def wait_for_snapshots(self, count):
        assert self.is_fed(count), "the daemon takes no snapshots, or has a stalled thread"
