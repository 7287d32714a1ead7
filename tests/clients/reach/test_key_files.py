"""A key file that is replaced under a running client, which nobody tells."""
import itertools
import time

import pytest

from driver import COMMANDS, Driver, Refused, at_once
from programs import eventually, make_key

PAST_A_READING = 1.5  # the file is read once a second


class Secret:
    """A file as Kubernetes mounts it: a link through a link to a folder, which is swapped."""

    def __init__(self, folder, text):
        self._folder, self._versions, self.path = folder, itertools.count(), folder / "key"
        folder.mkdir()
        self.replace(text)
        self.path.symlink_to("..data/key")

    def replace(self, text):
        """With None, the new folder lacks the file."""
        version = self._folder / f"..{next(self._versions)}"
        version.mkdir()
        if text is not None:
            (version / "key").touch(0o600)
            (version / "key").write_text(text)
        (self._folder / "..new").symlink_to(version.name)
        (self._folder / "..new").rename(self._folder / "..data")


def accepting(*keys):
    return f"[dataplane]\nkey_files = {[str(each) for each in keys]}"


def accept(daemon, *keys):
    daemon.configure(accepting(*keys))
    daemon.operate("reload")


def keys_in(datagrams):
    """None stands for a key that the server lacks."""
    return {each.key_file for each in datagrams}


def keep_calling(client, seconds):
    end = time.monotonic() + seconds
    while time.monotonic() < end:
        client.next()
        time.sleep(0.05)


@pytest.fixture
def old(folder):
    return make_key(folder / "old", 1)


@pytest.fixture
def new(folder):
    return make_key(folder / "new", 2)


@pytest.fixture
def secret(folder, old):
    return Secret(folder / "secret", old.read_text())


def test_the_servers_may_get_the_new_key_first(open_application, serve, secret, old, new):
    daemon = serve(accepting(old))
    client = open_application(daemon, key_file=secret.path, prefetch=0)
    client.next()
    accept(daemon, old, new)
    secret.replace(new.read_text())
    client.next()
    accept(daemon, new)
    keep_calling(client, 0.3)


def test_the_file_may_get_the_new_key_first(open_application, serve, secret, old, new):
    daemon = serve(accepting(old))
    client = open_application(daemon, key_file=secret.path, prefetch=0)
    client.next()
    secret.replace(new.read_text())
    keep_calling(client, PAST_A_READING)
    accept(daemon, new)
    keep_calling(client, 0.3)


def test_a_file_that_is_missing_or_wrong_changes_nothing(open_client, scripted, secret, old):
    server = scripted(key_files=[old])
    client = open_client(server, key_file=secret.path, prefetch=0, deadline_ms=1000)
    for text in (None, "2 not a key\n"):
        secret.replace(text)
        keep_calling(client, PAST_A_READING)
    assert keys_in(server.heard) == {old}
    server.silent = True
    with pytest.raises(Refused, match="^unavailable .*to key 1 .*32 hexadecimal"):
        client.next()


def test_setting_the_key_file_forgets_the_former_key(open_client, scripted, old, new):
    server = scripted(key_files=[old])
    client = open_client(server, key_file=old, prefetch=0, deadline_ms=1000)
    client.next()
    client.ask("key", new)
    with pytest.raises(Refused, match="^unavailable .*to key 2 "):
        client.next()


def test_every_client_moves_to_the_new_key_while_the_old_still_works(stack, scripted, folder, old,
                                                                     new):
    """Or else an operator who waits for the old key to fall out of use would wait for ever."""
    servers = {language: scripted(key_files=[old]) for language in COMMANDS}

    def scenario(language):
        server, secret = servers[language], Secret(folder / language, old.read_text())
        client = Driver(stack, language, [server], key_file=secret.path, prefetch=0)
        client.next()
        secret.replace(new.read_text())
        eventually(lambda: client.next() and None in keys_in(server.heard), every=0.1)
        server.key_files = [old, new]
        eventually(lambda: client.next() and keys_in(server.heard[-3:]) == {new}, every=0.1)
    at_once(scenario, COMMANDS)
