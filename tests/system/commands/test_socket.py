"""The daemon's socket: what it refuses, and both ends of it during an upgrade."""
import json
import socket

import pytest

STREAMS = '[streams.default]\n[streams.tickets]\nkind = "counter"\nmax_tenants = 9\n'
ADVANCE = {"stream": "tickets", "to": "5000"}


def send(daemon, name, arguments, dry_run=False):
    with socket.socket(socket.AF_UNIX) as connection:
        connection.connect(str(daemon.state / "admin.sock"))
        request = {"name": name, "dry_run": dry_run, "arguments": arguments}
        connection.sendall(json.dumps(request).encode())
        connection.shutdown(socket.SHUT_WR)
        return json.load(connection.makefile())


def test_a_daemon_refuses_what_it_does_not_understand_and_changes_nothing(serve):
    daemon = serve(STREAMS)
    for words, *request in [
            ('know the argument "later"', "advance", {**ADVANCE, "later": ""}),
            ('--force cannot be "no"', "advance", {**ADVANCE, "force": "no"}),
            ("--stream NAME is required", "advance", {"to": "5000"}),
            ('cannot be "-1"', "recover", {"margin": "-1"}),
            ('know the argument "store"', "drain", {"store": "other"}),
            ("has no dry run", "drain", {}, True),
            ("does not run in a daemon", "store moved", {}),
            ('no command "later"', "later", {})]:
        answer = send(daemon, *request)
        assert answer["usage"] and words in answer["error"]
    assert daemon.take(stream="tickets") == 1
    assert "text" in send(daemon, "advance", ADVANCE) and daemon.take(stream="tickets") == 5001


def test_an_argument_that_would_have_no_effect_is_refused(serve):
    daemon = serve(STREAMS)
    for flags in (["--to", 5000, "--forget", ""],
                  ["--from-state-dir", daemon.state, "--tenant", 7]):
        daemon.operate("advance", "--stream", "tickets", *flags, status=2)
    assert daemon.take(stream="tickets") == 1


@pytest.mark.parametrize("release", ["previous", "make"], ids=["last", "this"])
def test_the_daemons_of_this_release_and_the_last_read_every_argument_alike(request, release):
    def advance(*flags, **options):
        return operate("advance", "--stream", "tickets", *flags, **options)
    daemon = request.getfixturevalue(release)(STREAMS).start()
    operate = daemon.operate
    assert "have moved" in operate("drain", "--wait").stdout
    operate("resume")
    assert "Reloaded" in operate("reload").stdout
    assert "nothing to accept" in operate("clock", "accept", "--dry-run").stdout
    assert json.loads(operate("whose", daemon.take(), "--stream", "default", "--json").stdout)
    assert json.loads(operate("leases", "--json").stdout)["state"] == "held"

    assert "Dry run" in advance("--to", 9000, "--dry-run").stdout
    advance("--to", 5000, "--tenant", 7)
    assert daemon.take(1, "tickets") < 5000 < daemon.take(1, "tickets", 7)
    assert '"tenant":"7"' in operate("streams", "--tenants", "tickets", "--json").stdout
    assert '"gone"' in advance("--to", 1, "--forget", "gone", status=2).stderr
    assert "no file store" in advance("--from-state-dir", daemon.folder / "absent", status=2).stderr
    operate("advance", "--stream", "default", "--to", 1_700_000_000_000, "--as-id")
    far = ["advance", "--stream", "default", "--to", "2060-01-01", "--dry-run"]
    assert "--force" in operate(*far, status=2).stderr and operate(*far, "--force")
    assert "is served by" in operate("streams", "retire", "tickets", "--force", status=1).stderr

    assert len(operate("store", "init").stdout.strip()) == 16
    assert "nothing to move" in operate("store", "adopt", "--last").stdout
    assert "absent.toml" in operate("store", "adopt", "--from-config", "absent.toml",
                                    status=2).stderr
    text = operate("store", "recover", "--margin", "2k", "--to", "2090-01-01", "--dry-run").stdout
    assert "skips 2000" in text and "raised to 2090" in text
