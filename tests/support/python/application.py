"""Programs that take ids through the client library."""
import ctypes
import json
import os
import subprocess
import time

import redis

from programs import BUILD, eventually, fetch, free_port, spawn


class Application:
    """Takes ids at a steady pace."""

    def __init__(self, stack, servers, *flags):
        self.process = spawn(stack, BUILD / "bench/snowgun-client-load", "--duration", "2m",
                             *(f"--server={each.address}" for each in servers), "--list", *flags,
                             stdout=subprocess.PIPE, stderr=None)
        assert self.process.stdout.readline() == b"warm\n"

    def finish(self, after=0.5):
        """Lets the load run on for so long. Expects that no call failed and no id came twice."""
        time.sleep(after)
        self.process.terminate()
        summary, *ids = self.process.stdout.read().split()
        result, self.ids = json.loads(summary), set(ids)
        assert result["ids"] > 0 and (result["failed"], result["duplicates"]) == (0, 0)
        return result


class Gateway:
    def __init__(self, stack, build, daemons, *flags, until="/readyz"):
        self.daemon, self.http, self.resp = daemons[0], free_port(), free_port()
        self.url = f"http://127.0.0.1:{self.http}"
        self._log = self.daemon.folder / f"gateway-{self.http}.log"
        with open(self._log, "w") as log:
            self.process = spawn(stack, *build.command("snowgun-gateway"), *flags,
                                 *(f"--server={each.address}" for each in daemons),
                                 f"--http=127.0.0.1:{self.http}", f"--resp=127.0.0.1:{self.resp}",
                                 stderr=log, env={**os.environ, **build.env})
        stack.callback(lambda: print(self.log()[-4000:]))
        eventually(lambda: self.get(until)[0] == 200)
        self.redis = redis.Redis(port=self.resp, host="127.0.0.1", decode_responses=True)
        stack.callback(self.stop)

    def stop(self):
        self.process.terminate()
        assert self.process.wait(10) == 0

    def get(self, path, **options):
        return fetch(self.url + path, **options)

    def metric(self, name, **labels):
        series = "snowgun_gateway_" + name + "".join(f'{{{k}="{v}"}}' for k, v in labels.items())
        return float(self.get("/metrics")[1].split(f"\n{series} ")[1].split()[0])

    def log(self):
        return self._log.read_text()

    def logs(self, words):
        """Waits for them, since a thread of its own writes the log."""
        return eventually(lambda: words in self.log())


class CClient:
    """A snowgun_client of the default stream in this process, which works only when called."""

    def __init__(self, stack, daemons):
        self._library = ctypes.CDLL(str(BUILD / "tools/client/libsnowgun.so"))
        self._library.snowgun_open.restype = ctypes.c_void_p
        self._library.snowgun_error.restype = ctypes.c_char_p
        servers = ",".join(each.address for each in daemons)
        self._handle = ctypes.c_void_p(self._library.snowgun_open(servers.encode(), None))
        assert self._handle, self.error()
        stack.callback(self._library.snowgun_close, self._handle)

    def next(self):
        """None if the call fails."""
        value = ctypes.c_uint64()
        failed = self._library.snowgun_next(self._handle, ctypes.byref(value))
        return None if failed else value.value

    def error(self):
        return self._library.snowgun_error().decode()

    def set_aside(self):
        text = ctypes.create_string_buffer(4096)
        count = self._library.snowgun_set_aside(self._handle, text, ctypes.c_size_t(len(text)))
        lines = text.value.decode().splitlines()
        assert len(lines) == count
        return lines
