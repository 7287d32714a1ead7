"""An HTTP relay before etcd, which can cut one host off, lie to it, or delay its calls."""
import contextlib
import http.server
import threading
import time

from programs import fetch


class Relay:
    def __init__(self, stack, target):
        self.cut = self.lying = False
        self.hold_next_write = False
        self.held = None
        self.delay = 0
        relay = self

        class Handler(http.server.BaseHTTPRequestHandler):
            def do_POST(self):
                body = self.rfile.read(int(self.headers["Content-Length"]))
                if relay.hold_next_write and b"request_put" in body:
                    relay.hold_next_write, relay.held, relay.cut = False, body, True
                if relay.cut:
                    return
                if relay.lying and self.path.endswith("keepalive"):
                    status, answer = 200, '{"result":{"TTL":"2"}}'
                else:
                    status, answer = fetch(target + self.path, data=body)
                time.sleep(relay.delay)
                with contextlib.suppress(ConnectionError):
                    self.send_response(status or 502)
                    self.end_headers()
                    self.wfile.write(answer.encode())

            def log_message(self, *_):
                pass

        server = stack.enter_context(http.server.ThreadingHTTPServer(("127.0.0.1", 0), Handler))
        threading.Thread(target=server.serve_forever, args=(0.05,)).start()
        stack.callback(server.shutdown)
        self.urls = [f"http://127.0.0.1:{server.server_port}"]
