"""A way to one server of a store, which can fall silent as a cut cable does."""
import contextlib
import select
import socket
import socketserver
import threading


class Link(socketserver.ThreadingTCPServer):
    daemon_threads = True

    def __init__(self, stack, url, address="127.0.0.1"):
        super().__init__((address, 0), None)
        start, _, port = url.replace("127.0.0.1", address).rpartition(":")
        self.port, self.url = int(port), f"{start}:{self.server_address[1]}"
        self.is_cut, self.connections = False, 0
        stack.enter_context(self)
        threading.Thread(target=self.serve_forever, args=(0.05,)).start()
        stack.callback(self.shutdown)

    def finish_request(self, client, _):
        """A connection that has lost bytes stays silent until one end closes it."""
        has_lost = False
        self.connections += 1
        with contextlib.suppress(OSError), \
                socket.create_connection(("127.0.0.1", self.port)) as server:
            ends = [client, server]
            for end in ends:
                end.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            while True:
                source = select.select(ends, [], [])[0][0]
                data = source.recv(65536)
                has_lost = has_lost or self.is_cut
                if not data and (source is client or not has_lost):
                    return
                if not data:
                    ends.remove(server)
                elif not has_lost:
                    (server if source is client else client).sendall(data)
