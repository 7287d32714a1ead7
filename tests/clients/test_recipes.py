"""docs/leaving.md, run as it is written while the old generator's users are at work."""
import concurrent.futures
import contextlib
import os
import re
import threading
import time

import psycopg2.errors
import pytest
import redis

from application import Gateway
from postgres import Postgres
from programs import BUILD, ROOT, eventually, free_port, run, spawn


def blocks(heading):
    page = (ROOT / "docs/leaving.md").read_text()
    section = page.split(f"\n## {heading}\n")[1].split("\n## ")[0]
    return re.findall(r"```\w+\n(.*?)```", section.replace("\n   ", "\n"), re.S)


def shell(script, daemon, **variables):
    run("bash", "-euc", script, cwd=daemon.folder,
        env={"PATH": f"{BUILD}:{os.environ['PATH']}", **variables})


@contextlib.contextmanager
def at_work(*writers):
    """Calls each again and again. Gives the list of what they return, which must not repeat."""
    ids, stop = [], threading.Event()

    def work(writer):
        while not stop.wait(0.001):
            if (value := writer()) is not None:
                ids.append(value)
    with concurrent.futures.ThreadPoolExecutor(len(writers)) as pool:
        running = [pool.submit(work, each) for each in writers]
        try:
            eventually(lambda: len(ids) > 200)
            yield ids
            so_far = len(ids)
            eventually(lambda: len(ids) > so_far + 200)
        finally:
            stop.set()
    assert [each.result() for each in running] == [None] * len(writers)
    assert len(set(ids)) == len(ids)


def test_leaving_redis(stack, build, serve, folder):
    config, move = blocks("A Redis counter")
    daemon, port = serve(config), free_port()
    spawn(stack, "redis-server", "--bind", "127.0.0.1", "--port", port, "--save", "", cwd=folder)
    eventually(lambda: run("redis-cli", "-p", port, "PING", status=None).stdout == "PONG\n")
    old, new = redis.Redis("127.0.0.1", port), Gateway(stack, build, [daemon]).redis
    new.incr("orders")  # so that it holds a low value, as after a trial
    moved, refused = threading.Event(), []

    def old_writer():
        try:
            return old.incr("orders")
        except redis.ResponseError as error:
            refused.append(str(error))
    with at_work(old_writer, old_writer, lambda: new.incr("orders") if moved.is_set() else None):
        shell(move, daemon, REDIS_URL=f"redis://127.0.0.1:{port}")
        moved.set()
    assert refused and all("not an integer" in each for each in refused)
    shell(move, daemon, REDIS_URL=f"redis://127.0.0.1:{port}")


def test_leaving_a_sequence(stack, serve, folder):
    config, *steps = blocks("A PostgreSQL sequence")
    daemon = serve(config)
    database = Postgres(stack, folder, snowgun_servers=daemon.address)
    database.sql("CREATE TABLE tickets (id bigserial PRIMARY KEY)")
    sessions = [database.session() for _ in range(3)]
    with at_work(lambda: sessions[0]("INSERT INTO tickets DEFAULT VALUES RETURNING id")[0],
                 lambda: sessions[1]("INSERT INTO tickets DEFAULT VALUES RETURNING id")[0],
                 lambda: sessions[2]("SELECT nextval('tickets_id_seq')")[0]) as ids:
        shell("\n".join(steps), daemon, DATABASE_URL=database.url)
    assert min(ids) == 1 and max(ids) > 1_000_000
    with pytest.raises(psycopg2.errors.SequenceGeneratorLimitExceeded):
        database.sql("SELECT nextval('tickets_id_seq') FROM generate_series(1, 1100000)")
    shell("\n".join(steps), daemon, DATABASE_URL=database.url)
    with pytest.raises(psycopg2.errors.SequenceGeneratorLimitExceeded):
        database.sql("SELECT nextval('tickets_id_seq')")


class Library:
    """A Snowflake generator as applications embed it, with a clock that may be ahead."""

    def __init__(self, worker, ahead_ms):
        self.worker, self.ahead_ms, self.last, self.stopped = worker, ahead_ms, 0, False

    def __call__(self):
        ms = time.time_ns() // 10**6 + self.ahead_ms - 1288834974657
        if not self.stopped:
            self.last = max(ms << 22 | self.worker << 12, self.last + 1)
            return self.last


def test_leaving_a_library(serve):
    beside, advance, everything = blocks("A Snowflake library")
    daemon, libraries = serve(beside), [Library(0, 0), Library(1, 4000)]
    peer = daemon.peer()
    with at_work(*libraries, lambda: peer.take(stream="tweets").value) as ids:
        for each in libraries:
            each.stopped = True
    highest = max(each.last for each in libraries)
    assert {each >> 12 & 1023 for each in ids} > {0, 1}
    shell(advance, daemon, HIGHEST=str(highest))
    daemon.restart(everything.replace("0-1023", "0-15"))
    assert daemon.take(stream="tweets") > highest and daemon.take(stream="tweets") >> 12 & 1023 < 16
