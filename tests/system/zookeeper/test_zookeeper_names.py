"""ZooKeeper's names, for a daemon whose only source of names is an /etc/hosts of its own."""
import os

import pytest

from programs import eventually, free_port

OWN_HOSTS = 'mount --bind "$0/hosts" /etc/hosts; ' \
            'mount --bind "$0/nsswitch.conf" /etc/nsswitch.conf; exec "$@"'


@pytest.fixture
def start(root, make, folder):
    (folder / "nsswitch.conf").write_text("hosts: files\n")
    return lambda: make(f'[store]\nzookeeper = "zk.test:{free_port()}"', init=False,
                        wrapper=["unshare", "--mount", "sh", "-ec", OWN_HOSTS, folder]
                        ).start("/healthz")


def test_a_name_is_asked_for_again_until_it_resolves(start, folder):
    (folder / "hosts").write_text("")
    daemon = start()
    eventually(lambda: "its name cannot be resolved" in daemon.get("/readyz")[1])
    (folder / "hosts").write_text("127.0.0.1 zk.test\n")
    eventually(lambda: "Connection refused" in daemon.get("/readyz")[1])


def test_a_lookup_that_never_ends_is_named_and_does_not_hold_up_a_stop(start, folder):
    os.mkfifo(folder / "hosts")
    daemon = start()
    eventually(lambda: "cannot be resolved: no answer within" in daemon.get("/readyz")[1], 30)
    daemon.stop()
