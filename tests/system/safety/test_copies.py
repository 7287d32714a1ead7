"""State directories that were copied or restored, and ones that only seem so."""
import shutil

import pytest

from application import Gateway
from load import Load
from programs import eventually, run

STREAMS = '[streams.default]\n[streams.tickets]\nkind = "counter"\n'
# How a backup is taken, and how it is put back.
BACKUPS = {
    "tar": ("tar -cf backup state", "rm -r state && tar -xf backup"),
    "tar over it": ("tar -cf backup state", "tar -xf backup"),
    "cp into its files": ("cp -a state backup", "cp -a backup/. state"),
    "hard links": ("cp -al state backup", "rm -r state && mv backup state"),
}


def shell(daemon, line):
    run("sh", "-c", line, cwd=daemon.folder)


def is_refused_as_a_copy(daemon):
    message = daemon.refusal(1)
    return all(words in message
               for words in (str(daemon.state), "store recover", "store moved", "store init"))


@pytest.mark.parametrize("back_up, restore", BACKUPS.values(), ids=BACKUPS)
def test_a_restored_file_store_is_refused_until_it_is_recovered(serve, back_up, restore):
    daemon = serve(STREAMS)
    daemon.stop()
    shell(daemon, back_up)
    last = daemon.start().take(1000, "tickets") + 999
    daemon.stop()
    shell(daemon, restore)
    for command in (["store", "init"], ["advance", "--stream", "tickets", "--to", 5]):
        assert "is a copy" in daemon.operate(*command, status=1).stderr
    assert "is a copy" in daemon.operate("doctor", status=1).stdout
    assert "tickets" in daemon.streams()
    daemon.operate("store", "recover", "--margin", 5000, "--dry-run")
    daemon.operate("store", "moved", "--dry-run")
    assert is_refused_as_a_copy(daemon)
    daemon.operate("store", "recover", "--margin", 5000)
    assert daemon.start("/healthz").take(stream="tickets") > last


def test_a_running_gateway_gives_no_ticket_twice_across_a_restore(stack, build, serve):
    daemon = serve(STREAMS)
    gateway = Gateway(stack, build, [daemon])
    daemon.stop()
    shell(daemon, BACKUPS["tar"][0])
    daemon.start()
    tickets = [gateway.redis.incr("tickets") for _ in range(1000)]
    daemon.stop()
    shell(daemon, BACKUPS["tar"][1])
    assert is_refused_as_a_copy(daemon)
    daemon.operate("store", "recover", "--margin", 5000)
    daemon.start()
    tickets += [gateway.redis.incr("tickets") for _ in range(1000)]
    assert len(set(tickets)) == 2000


def test_a_file_store_on_a_second_host_is_refused_until_it_has_moved_there(serve, make):
    first, second = serve(STREAMS), make(STREAMS, init=False)
    last = first.take(stream="tickets")
    first.stop()
    run("cp", "-a", first.state, second.state)
    assert is_refused_as_a_copy(second)
    assert "no copy" in first.operate("store", "moved").stdout
    second.operate("store", "moved")
    assert second.start().take(stream="tickets") == last + 1


def test_renaming_the_directory_or_changing_its_owner_is_no_copy(root, serve):
    daemon = serve(STREAMS)
    last = daemon.take(stream="tickets")
    daemon.kill()
    shell(daemon, "mkdir other && mv state other/new && chown -R nobody other && chmod -R g+r other"
                  " && touch other/new/*")
    daemon.state = daemon.folder / "other/new"
    daemon.configure(STREAMS)
    assert daemon.start().take(stream="tickets") > last


def test_a_volume_that_is_mounted_again_elsewhere_is_no_copy(root, stack, make, folder):
    run("mkfs.ext4", "-q", folder / "volume", "8M")
    daemon, values = make(), []
    for place in (folder / "here", folder / "there"):
        place.mkdir()
        # The last device stays taken, so that the volume has another device number.
        device = run("losetup", "--find", "--show", folder / "volume").stdout.strip()
        stack.callback(run, "losetup", "--detach", device)
        run("mount", device, place)
        try:
            daemon.state = place / "state"
            daemon.configure(STREAMS)
            values.append(daemon.start().take(stream="tickets"))
            daemon.stop()
        finally:
            run("umount", "--lazy", place)
    assert values == [1, 2]


def test_with_a_shared_store_a_copy_joins_as_a_new_host(shared, serve, make):
    config = shared.store() + STREAMS
    first, second = serve(config), make(config, init=False)
    shutil.copytree(first.state, second.state, ignore=shutil.ignore_patterns("*.sock", "*.new"))
    with Load([first, second.start()], ["default", "tickets"]) as load:
        renewals = first.status()["store"]["renewals"]
        eventually(lambda: first.status()["store"]["renewals"] > renewals + 3)
    load.check()
    assert first.status()["store"]["leases_lost"] == 0 and not first.alerts() | second.alerts()
    assert len(first.streams()["tickets"]["hosts"]) == 2
    second.stop()
    assert len(first.streams()["tickets"]["hosts"]) == 1 and second.start().take()


def test_a_copy_keeps_what_its_original_knew(zookeeper, serve, make, folder):
    """ZooKeeper, since a restored etcd shows it by itself."""
    config = zookeeper.store() + STREAMS
    first, second = serve(config), make(config, init=False)
    zookeeper.back_up(folder / "backup")
    last = first.take(50_000, "tickets") + 49_999
    first.stop()
    run("cp", "-a", first.state, second.state)
    zookeeper.replace_data(folder / "backup")
    second.start("/healthz")
    eventually(lambda: "SnowgunStoreRolledBack" in second.alerts())
    second.recover("--margin", 0)
    assert second.wait().take(stream="tickets") > last
