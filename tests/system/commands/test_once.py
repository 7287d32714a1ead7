"""A command happens once, whole, or not at all, and no stop waits for one."""
import http.server
import os
import signal
import subprocess
import threading

import pytest

from programs import BUILD, eventually, fetch, frozen, spawn
from threads import frozen_thread

TICKETS = '[streams.tickets]\nkind = "counter"\n'
STREAMS = "[streams.default]\n" + TICKETS


@pytest.fixture
def forgetful(stack, etcd):
    """The address of a relay before etcd that loses the reply to each write that is carried out."""
    class Handler(http.server.BaseHTTPRequestHandler):
        def do_POST(self):
            body = self.rfile.read(int(self.headers["Content-Length"]))
            status, answer = fetch(etcd.urls[0] + self.path, data=body)
            if "response_put" not in answer and "response_delete_range" not in answer:
                self.send_response(status)
                self.end_headers()
                self.wfile.write(answer.encode())

        def log_message(self, *_):
            pass

    server = stack.enter_context(http.server.ThreadingHTTPServer(("127.0.0.1", 0), Handler))
    threading.Thread(target=server.serve_forever, args=(0.05,)).start()
    stack.callback(server.shutdown)
    return [f"http://127.0.0.1:{server.server_port}"]


def test_a_recovery_whose_reply_is_lost_adds_its_margin_once(etcd, forgetful, make):
    daemon = make(etcd.store(urls=forgetful) + TICKETS)
    daemon.cluster()
    daemon.operate("store", "recover", "--margin", 1000)
    assert etcd.records()["snowgun/ledger/meta"]["skipped"] == 1000


def test_a_host_is_forgotten_though_the_reply_is_lost(etcd, forgetful, serve, make):
    serve('name = "gone"\n' + etcd.store() + TICKETS).kill()
    eventually(lambda: not etcd.ctl("get", "--prefix", "snowgun/ledger/live/").stdout)
    make(etcd.store(urls=forgetful) + TICKETS).operate(
        "advance", "--stream", "tickets", "--to", 5000, "--forget", "gone")
    assert not etcd.records("snowgun/hosts/")


def test_an_advance_that_is_refused_forgets_no_host(etcd, serve):
    daemon = serve('name = "gone"\n' + etcd.store() + TICKETS)
    daemon.kill()
    eventually(lambda: not etcd.ctl("get", "--prefix", "snowgun/ledger/live/").stdout)
    before = etcd.records()
    for flags in (["--to", "soon", "--forget", "gone"], ["--to", 5000, "--forget", "other"]):
        daemon.operate("advance", "--stream", "tickets", *flags, status=2)
        assert etcd.records() == before


def test_a_clock_that_cannot_be_accepted_leaves_the_hosts_floor(root, serve):
    daemon = serve(clock=0)
    last = daemon.take()
    daemon.stop()
    daemon.set_clock(-3600)
    daemon.start("/healthz").answers("clock_fault")
    with frozen_thread(daemon, "clock"):
        eventually(lambda: 'the thread "clock"' in str(daemon.status()["alerts"]).replace("\\", ""))
        assert 'the thread "clock"' in daemon.operate("clock", "accept", status=1).stderr
    daemon.restart("", "/healthz").answers("clock_fault")
    assert "may sort before" in daemon.operate("clock", "accept").stdout
    assert daemon.wait().take() < last


def start(stack, daemon, *words):
    """Returns once the daemon has the command."""
    process = spawn(stack, BUILD / "snowgun", *words, "--config", daemon.config,
                    stderr=subprocess.PIPE, text=True)
    eventually(lambda: "an operator has asked" in daemon.log())
    return process


def is_cut_short(process):
    message = process.communicate(timeout=30)[1]
    return "the daemon is stopping" in message and process.returncode == 1


@pytest.mark.parametrize("by_signal", [True, False], ids=["signal", "socket"])
def test_a_stop_does_not_wait_for_a_reload_on_a_silent_store(stack, etcd, serve, by_signal):
    daemon = serve(etcd.store("1m") + TICKETS)
    daemon.configure(etcd.store("1m") + STREAMS)
    with frozen(etcd.processes[0]):
        if by_signal:
            daemon.process.send_signal(signal.SIGHUP)
            eventually(lambda: "reload" in daemon.log().lower())
        else:
            command = start(stack, daemon, "reload")
        daemon.stop()
    assert "stays: the daemon is stopping" in daemon.log() and "Reloaded" not in daemon.log()
    assert by_signal or is_cut_short(command)


def test_a_stop_does_not_wait_for_a_reload_whose_file_never_comes(etcd, serve):
    daemon = serve(etcd.store("1m"))
    daemon.config.unlink()
    os.mkfifo(daemon.config)
    daemon.process.send_signal(signal.SIGHUP)
    with open(daemon.config, "w"):
        daemon.stop()
    assert "released workers" in daemon.log()


@pytest.mark.parametrize("silent", ["old", "new"])
def test_a_stop_does_not_wait_for_a_move_on_a_silent_store(stack, etcd, other_etcd, serve, silent):
    daemon = serve(etcd.store("1m") + STREAMS)
    last = daemon.take(stream="tickets")
    daemon.restart(other_etcd.store("1m", namespace="new") + STREAMS, "/healthz")
    eventually(lambda: "store adopt" in daemon.get("/readyz")[1])
    with frozen((etcd if silent == "old" else other_etcd).processes[0]):
        command = start(stack, daemon, "store", "adopt")
        daemon.stop()
    assert is_cut_short(command)
    assert "is finished" in daemon.operate("store", "adopt").stdout
    assert daemon.start().take(stream="tickets") > last
