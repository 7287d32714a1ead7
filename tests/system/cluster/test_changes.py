"""Reloads, rotations and upgrades without an outage."""
import signal

import pytest

from application import Application
from load import Load
from programs import eventually, make_key, snowgun
from sanitizers import sanitized


@sanitized
def test_reload_adds_streams_and_networks_and_drops_nothing(serve):
    config = '[dataplane]\nallow = ["127.0.0.1"]\n[streams.default]\n'
    daemon = serve(config)
    with Load([daemon]) as load:
        for number in range(10):
            kind = ["snowflake", "counter"][number % 2]
            config += f'[streams.s{number}]\nkind = "{kind}"\n'
            daemon.configure(config.replace('"]', f'", "10.{number}.0.0/16"]'))
            if number < 5:
                daemon.operate("reload")
            else:
                daemon.process.send_signal(signal.SIGHUP)
            daemon.answers("ok", stream=f"s{number}")
    load.check()
    assert not load.refused and not any(daemon.drops().values())


def test_the_tests_own_load_notices_dropped_requests(serve):
    daemon = serve()
    with Load([daemon]) as load:
        for allowed in ("10.0.0.0/8", "127.0.0.1"):
            daemon.configure(f'[dataplane]\nallow = ["{allowed}"]')
            daemon.operate("reload")
            eventually(lambda: daemon.drops()["not_allowed"])
    assert load.refused == {"lost": daemon.drops()["not_allowed"]}


@pytest.mark.parametrize("config, words", [
    ("[streams.default]\n[streams.new]\nstpe = 1", "unknown key"),
    ("[streams.new]", '"default" has been changed or removed'),
    ('[store]\nlease = "9s"\n[streams.default]\n[streams.new]', "[store] has changed"),
    ('[dataplane]\nkey_files = "none"\n[streams.default]\n[streams.new]', "cannot read the key"),
])
def test_a_bad_file_leaves_the_running_configuration(serve, config, words):
    daemon = serve()
    daemon.configure(config)
    assert words in snowgun("reload", "--state-dir", daemon.state, status=2).stderr
    daemon.process.send_signal(signal.SIGHUP)
    eventually(lambda: daemon.log().count(words) == 2)
    assert daemon.take() > 0 and daemon.peer().ask(stream="new").status == "unknown_stream"


@sanitized
def test_a_key_rotation_under_load_fails_no_call(stack, etcd, serve, folder):
    old, new = (make_key(folder / f"{number}.key", number) for number in (1, 2))

    def with_keys(*keys):
        return etcd.store("10s") + f"[dataplane]\nkey_files = {[str(key) for key in keys]}"

    def reload_all(*keys):
        for daemon in daemons:
            daemon.configure(with_keys(*keys))
            daemon.operate("reload")
    daemons = [serve(with_keys(old)) for _ in range(3)]
    before = Application(stack, daemons, "--key-file", old, "--no-prefetch")
    reload_all(old, new)
    after = Application(stack, daemons, "--key-file", new, "--no-prefetch")
    before.finish()
    assert not any(daemons[0].drops().values())
    reload_all(new)
    after.finish()
    assert not before.ids & after.ids
    assert [key["number"] for key in daemons[0].status()["keys"]] == [2]
    daemons[0].ids("--key-file", old, "--timeout", "100ms", status=1)


def test_a_rolling_restart_under_load_fails_no_call(stack, etcd, serve):
    config = etcd.store("10s") + '[streams.default]\n[streams.tickets]\nkind = "counter"'
    daemons = [serve(config) for _ in range(3)]
    applications = [Application(stack, daemons, "--polling"),
                    Application(stack, daemons[::-1], "--no-prefetch", "--ordered"),
                    Application(stack, daemons[1:] + daemons[:1], "--stream", "tickets")]
    for daemon in daemons:
        assert "have moved" in daemon.operate("drain", "--wait").stdout
        daemon.stop()
        daemon.start()
    assert [each.finish()["rising"] for each in applications][1]
    assert not applications[0].ids & applications[1].ids


def test_drain_wait_owns_up_to_a_client_that_stays(serve):
    daemon = serve()
    with Load([daemon]):
        assert "still asking" in daemon.operate("drain", "--wait", "--timeout", "1s",
                                                status=1).stderr
