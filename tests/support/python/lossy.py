"""A UDP relay that repeats, delays and damages datagrams, in both directions."""
import contextlib
import random
import select
import socket
import threading


class LossyRelay:
    def __init__(self, stack, port):
        self.target = ("127.0.0.1", port)
        self.front = stack.enter_context(socket.socket(type=socket.SOCK_DGRAM))
        self.front.bind(("127.0.0.1", 0))
        self.port = self.front.getsockname()[1]
        self.address = f"127.0.0.1:{self.port}"
        self.running = True
        thread = threading.Thread(target=self._run)
        thread.start()
        stack.callback(thread.join)
        stack.callback(setattr, self, "running", False)

    def _run(self):
        chance, client, held = random.Random(31), None, []
        while self.running:
            if not select.select([self.front], [], [], 0.05)[0]:
                continue
            data, sender = self.front.recvfrom(2048)
            client = client if sender == self.target else sender
            to = client if sender == self.target else self.target
            if chance.random() < 0.1:
                at = chance.randrange(len(data))
                data = data[:at] + bytes([data[at] ^ 1 << chance.randrange(8)]) + data[at + 1:]
            held += [(data, to)] * chance.choice([1, 1, 2])
            chance.shuffle(held)
            for _ in range(len(held) - (chance.random() < 0.3)):
                with contextlib.suppress(OSError):
                    self.front.sendto(*held.pop())
