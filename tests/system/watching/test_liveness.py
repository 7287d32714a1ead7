"""When a log, a disk, a thread or the admin port is stuck, commands answer and alerts are true."""
import contextlib
import fcntl
import json
import os
import re
import signal
import socket
import subprocess
import time

import pytest

import wire
from load import Load
from programs import BUILD, eventually, run
from sanitizers import sanitized
from threads import frozen_thread

COUNTER = '[streams.default]\nkind = "counter"'


def stalled_threads(daemon):
    return re.findall(r'snowgun_alert{alert="SnowgunThreadStalled".*thread="(\w+)"',
                      daemon.get("/metrics")[1])


def start_with_full_log(stack, daemon):
    """Its standard error is a pipe with no room. Returns the end to read."""
    daemon.cluster()
    reading, writing = os.pipe()
    os.write(writing, b"\n" * fcntl.fcntl(writing, fcntl.F_SETPIPE_SZ, 4096))
    daemon.process = subprocess.Popen(daemon.command(), stderr=writing,
                                      env={**os.environ, **daemon.env})
    os.close(writing)
    return stack.enter_context(open(reading))


@sanitized
def test_a_log_that_nobody_reads_holds_nothing_up(stack, make, systemd):
    daemon = make(env=systemd.env)
    start_with_full_log(stack, daemon)
    daemon.wait()
    assert "Draining" in daemon.operate("drain", timeout=10).stdout
    daemon.answers("draining")
    daemon.operate("resume", timeout=10)
    assert "Reloaded" in daemon.operate("reload", timeout=10).stdout
    assert daemon.take() > 0 and systemd.is_fed()
    daemon.stop()


def test_lines_that_waited_are_written_once_the_log_is_read(stack, make):
    daemon = make()
    log = start_with_full_log(stack, daemon)
    daemon.wait().operate("drain")
    daemon.process.terminate()
    text = log.read()
    assert 0 < text.index("serving on") < text.index('"drain"') < text.index("stopping")


def test_a_daemon_that_cannot_start_exits_though_nobody_reads_why(stack, serve, make):
    second = make()
    second.listen = serve().listen
    start_with_full_log(stack, second)
    assert second.process.wait(10) == 1
    second.process = None


@pytest.fixture
def hung_disk(make, folder):
    """Makes a daemon, and gives a context in which its syncs do not return."""
    sign = folder / "hung"

    @contextlib.contextmanager
    def hung():
        sign.touch()
        try:
            yield
        finally:
            sign.unlink()

    def started(config, **env):
        return make(config, env={"LD_PRELOAD": str(BUILD / "tests/libslow_disk.so"),
                                 "SNOWGUN_HUNG_DISK": str(sign), **env}).start(), hung
    return started


@pytest.mark.parametrize("streams", ["", COUNTER], ids=["snowflake", "counter"])
def test_with_a_hung_disk_commands_answer_and_the_host_is_not_ready(hung_disk, systemd, streams):
    daemon, hung = hung_disk(streams, **systemd.env)
    before = daemon.take()
    with hung():
        eventually(lambda: stalled_threads(daemon) == ["leases"])
        status, reason = daemon.get("/readyz")
        assert status == 503 and "has waited for the disk" in reason
        for command in ("leases", "streams"):
            assert "has waited for the disk" in daemon.operate(command, status=1, timeout=10).stderr
        assert "Draining" in daemon.operate("drain", timeout=10).stdout
        daemon.operate("resume", timeout=10)
        assert systemd.is_fed(), "a restart would not mend the disk"
    assert daemon.wait().take() > before
    assert "CEILING" in daemon.operate("leases").stdout
    eventually(lambda: not daemon.alerts())


def test_a_command_whose_own_write_hangs_says_so_and_holds_up_no_other(hung_disk, systemd):
    daemon, hung = hung_disk(f'[store]\nlease = "1m"\n{COUNTER}', **systemd.env)

    def has_stopped_writing():
        before = daemon.state.stat().st_mtime_ns
        systemd.wait_for_snapshots(1)
        return daemon.state.stat().st_mtime_ns == before and not list(daemon.state.glob("*.new"))
    eventually(has_stopped_writing)
    with hung():
        advance = subprocess.Popen([BUILD / "snowgun", "advance", "--stream=default", "--to=5000",
                                    "--config", daemon.config], stderr=subprocess.PIPE, text=True)
        eventually((daemon.state / "state.new").exists)
        daemon.operate("drain")
        assert advance.poll() is None
        assert "may yet be made" in advance.communicate(timeout=30)[1]
        assert advance.returncode == 1
    daemon.operate("resume")
    eventually(lambda: daemon.wait().take() > 5000)


def test_a_reload_that_meets_a_hung_disk_changes_nothing_and_can_be_tried_again(hung_disk):
    daemon, hung = hung_disk("[streams.default]")
    daemon.configure("[streams.default]\nmax_batch = 5\n[streams.extra]")
    with hung():
        eventually(lambda: stalled_threads(daemon))
        assert "has waited for the disk" in daemon.operate("reload", status=1).stderr
    peer = daemon.wait().peer()
    assert peer.take(6).count == 6 and peer.ask(stream="extra").status == "unknown_stream"
    daemon.operate("reload")
    daemon.answers("ok", stream="extra")
    assert peer.ask(6).status == "too_many"


def test_sigterm_ends_a_daemon_whose_disk_hangs_and_no_id_repeats(hung_disk):
    daemon, hung = hung_disk("")
    before = daemon.take()
    with hung():
        eventually(lambda: stalled_threads(daemon))
        daemon.process.send_signal(signal.SIGTERM)
        assert daemon.process.wait(10) == 1
    assert "has waited for the disk" in daemon.log().splitlines()[-1]
    assert daemon.start().take() > before


@pytest.mark.parametrize("thread", ["clock", "leases", "watch"])
def test_a_frozen_control_thread_alerts_and_is_not_ready(root, serve, systemd, thread):
    daemon = serve('[store]\nlease = "1m"', env=systemd.env)
    assert systemd.is_fed()
    with frozen_thread(daemon, thread):
        eventually(lambda: stalled_threads(daemon) == [thread])
        status, reason = daemon.get("/readyz")
        assert status == 503 and f'the thread "{thread}"' in reason
        daemon.operate("drain", timeout=10)
        daemon.operate("resume", timeout=10)
        assert not systemd.is_fed(within=3)
    assert daemon.wait().take() > 0
    eventually(lambda: not daemon.alerts())


def test_a_pause_of_the_whole_process_is_blamed_on_no_thread(serve, systemd):
    daemon = serve('[store]\nlease = "1m"', env=systemd.env)
    daemon.process.send_signal(signal.SIGSTOP)
    time.sleep(6)  # the pause: longer than any thread may take over one step
    daemon.process.send_signal(signal.SIGCONT)
    systemd.wait_for_snapshots(4)
    assert daemon.wait().take() > 0 and "Stalled" not in daemon.log()


def test_a_store_that_does_not_answer_is_no_stalled_thread(etcd, serve):
    daemon = serve(etcd.store(lease="30s"))
    etcd.processes[0].send_signal(signal.SIGSTOP)
    eventually(lambda: daemon.status()["store"]["failures"] >= 3, 30)
    etcd.processes[0].send_signal(signal.SIGCONT)
    assert "Stalled" not in daemon.log()


@sanitized
def test_idle_connections_to_the_admin_port_harm_neither_it_nor_issuing(stack, serve):
    daemon = serve(wrapper=["prlimit", "--nofile=128"])
    host, port = daemon.admin.split(":")
    with Load([daemon]) as load:
        for number in range(300):
            idle = stack.enter_context(socket.create_connection((host, int(port))))
            idle.send(b"GET /status HTTP/1.1\r\n"[:number % 2 * 20])
        daemon.wait_for_renewals(4)
        run("curl", "--fail", "--noproxy", "*", "--max-time", "3", f"{daemon.admin}/healthz")
        daemon.operate("reload")
    assert set(load.refused) <= {"busy"} and daemon.status()["store"]["failures"] == 0
    load.check()


def test_a_full_state_disk_alerts_and_an_etcd_host_goes_on_issuing(disk, etcd, make):
    daemon = make()
    daemon.state = disk / "state"
    daemon.configure(etcd.store(lease="6s"))
    daemon.start()

    def fill():
        run("dd", "if=/dev/zero", f"of={disk}/filler", "oflag=append", "conv=notrunc", status=1)
        return [each for each in daemon.status()["alerts"]
                if each["name"] == "SnowgunStoreOutOfSpace"]
    with Load([daemon]) as load:
        [alert] = eventually(fill)
        assert str(daemon.state) in alert["summary"] and "No space left" in alert["summary"]
        renewals = daemon.status()["store"]["renewals"]
        eventually(lambda: fill() and daemon.status()["store"]["renewals"] > renewals + 7)
    assert set(load.refused) <= {"busy"}

    last = daemon.take()
    daemon.kill()
    saved = json.loads((daemon.state / "host").read_text().split("\n", 1)[1])
    assert int(saved["ceiling"]) // 10**6 >= wire.unix_ms(last)
    assert daemon.start().take() > last
    (disk / "filler").unlink()
    eventually(lambda: "SnowgunStoreOutOfSpace" not in daemon.alerts())
