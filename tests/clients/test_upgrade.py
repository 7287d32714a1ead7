"""A cluster of the last release is upgraded under load, by the steps in the changelog."""
import concurrent.futures
import threading

import pytest

from driver import COMMANDS, Driver
from programs import eventually, run

STREAMS = '[streams.default]\n[streams.tickets]\nkind = "counter"\nmax = 2147483647\n'


def keep_taking(client, done):
    """The driver raises if a call fails, or an id comes twice."""
    while not done.is_set():
        client.next(50, gap_ms=1)
    return client.statistics().failures


@pytest.mark.parametrize("kind", ["etcd", "file"])
def test_no_call_fails_while_each_host_is_upgraded(request, stack, previous, kind):
    def config(number):
        if kind == "etcd":
            return request.getfixturevalue("etcd").store("10s") + STREAMS
        return f'[streams.default]\nworkers = "{number * 64}-{number * 64 + 63}"\n' \
               f'[streams.tickets]\nkind = "counter"\nstart = {number + 1}\nstep = 3\n'
    daemons = [previous(config(number)).start() for number in range(3)]
    clients = [Driver(stack, language, daemons, stream=stream)
               for language in COMMANDS for stream in ("default", "tickets")]

    def all_get_on():
        before = [sum(map(len, each.seen.values())) for each in clients]
        eventually(lambda: all(sum(map(len, each.seen.values())) > count + 100 or call.done()
                               for each, count, call in zip(clients, before, calls)), 60)
    done = threading.Event()
    with concurrent.futures.ThreadPoolExecutor(len(clients)) as pool:
        calls = [pool.submit(keep_taking, each, done) for each in clients]
        try:
            for daemon in daemons:
                all_get_on()
                daemon.program = None
                run(*daemon.command(), "--check")
                daemon.operate("drain", "--wait")
                daemon.stop()
                daemon.start()
            all_get_on()
        finally:
            done.set()
        assert [each.result() for each in calls] == [0] * len(clients)
    for stream in ("default", "tickets"):
        taken = [value for each in clients for value in each.seen.get((stream, "0"), ())]
        assert len(set(taken)) == len(taken) > 0
    assert not any(each.alerts() for each in daemons)


def test_questions_do_not_hold_up_a_drain(serve):
    daemon = serve()
    with concurrent.futures.ThreadPoolExecutor() as pool:
        drain, peer = pool.submit(daemon.operate, "drain", "--wait", "--timeout=2s"), daemon.peer()
        while concurrent.futures.wait([drain], 0.05).not_done:
            assert peer.ask(operation=2).status == "ok"
    assert "have moved" in drain.result().stdout


def test_a_host_can_go_back_and_come_again(previous):
    daemon, values = previous(STREAMS), []
    for program in [daemon.program, None] * 2:
        daemon.program = program
        values.append(daemon.start().take(stream="tickets"))
        daemon.stop()
    assert values == [1, 2, 3, 4]
