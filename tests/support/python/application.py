"""A program that takes ids steadily through the client library."""
import json
import subprocess
import time

from programs import BUILD, spawn


class Application:
    def __init__(self, stack, servers, *flags):
        self.process = spawn(stack, BUILD / "bench/snowgun-client-load", "--duration", "2m",
                             *(f"--server={each.address}" for each in servers), "--list", *flags,
                             stdout=subprocess.PIPE, stderr=None)
        assert self.process.stdout.readline() == b"warm\n"

    def finish(self, after=0.5):
        """Expects that no call failed and no id came twice."""
        time.sleep(after)
        self.process.terminate()
        summary, *ids = self.process.stdout.read().split()
        result, self.ids = json.loads(summary), set(ids)
        assert result["ids"] > 0 and (result["failed"], result["duplicates"]) == (0, 0)
        return result
