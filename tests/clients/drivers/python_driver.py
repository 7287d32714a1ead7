"""The Python client, steered as tests/clients/driver.py describes."""
import concurrent.futures
import sys
import time

import snowgun


class Session:
    def __init__(self, servers, *words):
        options, self.seen = {}, []
        for name, value in (word.split("=", 1) for word in words):
            if name.endswith("_ms"):
                options[name[:-3]] = int(value) / 1000
            elif name == "min_held":
                options[name] = int(value)
            else:
                options[name] = value == "1" if name in ("prefetch", "ordered") else value
        self.client = self.current = snowgun.Client(servers, on_event=self.seen.append, **options)

    def stream(self, name, tenant):
        self.current = self.client.stream(name, tenant)

    def next(self, count, threads, gap_ms):
        def take(_):
            ids = []
            for _ in range(int(count)):
                if ids and gap_ms != "0":
                    time.sleep(int(gap_ms) / 1000)
                ids.append(self.current.next())
            return ids
        with concurrent.futures.ThreadPoolExecutor(int(threads)) as pool:
            return [each for ids in pool.map(take, range(int(threads))) for each in ids]

    def warm(self):
        self.current.warm_up()

    def after(self, other):
        return [self.current.next_after(int(other))]

    def paced(self, count, per_second):
        began, ids = time.monotonic(), []
        for at in range(int(count)):
            if (early := began + at / int(per_second) - time.monotonic()) > 0:
                time.sleep(early)
            ids.append(f"{self.current.next()}@{int((time.monotonic() - began) * 1000)}")
        return ids

    def streams(self, count, prefix):
        for at in range(int(count)):
            self.client.stream(f"{prefix}{at}").next()

    def tenants(self, count, name):
        for tenant in range(1, int(count) + 1):
            self.client.stream(name, tenant).next()

    def oldest(self, for_ms):
        oldest, end = 0, time.time_ns() // 10**6 + int(for_ms)
        while (now := time.time_ns() // 10**6) < end:
            oldest = max(oldest, now - (self.current.next() >> 22))
        return [oldest]

    def take(self, count):
        run = self.current.take(int(count))
        return run.start, len(run), run.step

    def block(self, count):
        run = self.current.take_block(int(count))
        return run.start, len(run), run.step

    def text(self, format, prefix):
        return [self.current.next_text(format.strip("-") or None, prefix.strip("-"))]

    def servers(self, names):
        self.client.set_servers(names)

    def key(self, path):
        self.client.set_key_file(path)

    def statistics(self):
        now = self.client.statistics()
        return (now.ids, now.waits, now.failures, now.failovers,
                *(f"{each.server}={str(each.healthy).lower()}" for each in now.servers))

    def events(self):
        return [f"{each.kind}={each.server}" for each in self.seen]


def answer(work):
    try:
        print("ok", *(work() or ()), flush=True)
    except snowgun.Error as error:
        print("error", error.cause, error, flush=True)
    except (ValueError, OSError) as error:
        print("error misuse", error, flush=True)


def main():
    sys.setswitchinterval(1e-5)  # so that threads meet in as many places as they can
    sessions = []
    answer(lambda: sessions.append(Session(*sys.argv[1:])))
    for line in sys.stdin:
        command, *words = line.split()
        answer(lambda: getattr(sessions[0], command)(*words))


main()
