"""A configuration with two named clients, and the means to ask as either."""
import contextlib

import wire
from programs import BUILD, make_key, spawn
from siphash import signed

STREAMS = """[streams.default]
[streams.invoices]
kind = "counter"
max = 2147483647
"""


class Teams:
    """Billing has the invoices. The load test has the default stream, and a limit."""

    def __init__(self, folder):
        self.billing = make_key(folder / "billing.key", 1)
        self.loadtest = make_key(folder / "loadtest.key", 2)

    def config(self, limit=5000, streams=("default",)):
        return (f'{STREAMS}[clients.billing]\nkey_files = ["{self.billing}"]\n'
                f'streams = ["invoices"]\n[clients.loadtest]\nkey_files = ["{self.loadtest}"]\n'
                f"streams = {list(streams)}\n" + (f"max_ids_per_s = {limit}\n" if limit else ""))


class SigningPeer(wire.Peer):
    def __init__(self, daemon, key):
        super().__init__(daemon.host, daemon.port)
        self.key = key

    def exchange(self, *messages):
        self.socket.send(signed(b"".join(messages), self.key))
        answer = self.socket.recv(2048)
        assert answer == signed(answer[:-16], self.key) and answer[8:16] == messages[0][8:16]
        return [wire.parse_reply(answer[at:at + 32]) for at in range(0, len(answer) - 16, 32)]


@contextlib.contextmanager
def flood(daemon, *arguments):
    """The load generator, for as long as the context lasts, and two minutes at most."""
    with contextlib.ExitStack() as stack:
        process = spawn(stack, BUILD / "snowgun-bench", "--server", daemon.address,
                        "--duration=120s", "--window=16", *arguments)
        yield
        assert process.poll() is None
