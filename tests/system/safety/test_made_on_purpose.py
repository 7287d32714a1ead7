"""No host or command makes a store by accident, and commands find their daemon's directory."""
import shutil

import pytest

import wire
from programs import BUILD, eventually, fetch, free_port, run, spawn

STREAMS = '[streams.default]\n[streams.tickets]\nkind = "counter"\n'
ADVANCE = ["advance", "--stream", "tickets", "--to", 41000]


def finds_no_store(daemon):
    """Its reason, which gives both ways out."""
    daemon.start("/healthz")
    assert {daemon.peer().ask(stream=name).status
            for name in ("default", "tickets")} == {"no_lease"}
    reason = daemon.get("/readyz")[1]
    assert "no store" in reason and "store init" in reason and "store recover" in reason
    assert daemon.alerts() == {"SnowgunWrongStore"}
    return reason


@pytest.fixture
def homeless(make, folder):
    """A daemon whose file names no state directory."""
    daemon = make(env={"HOME": str(folder / "home"), "XDG_STATE_HOME": ""}, init=False)
    daemon.config.write_text(STREAMS)
    return daemon


def test_a_new_host_serves_once_its_store_is_made_and_init_then_changes_nothing(make, store):
    daemon = make(store + STREAMS, init=False)
    finds_no_store(daemon)
    assert "store init" in daemon.operate("doctor", status=1).stdout
    cluster = daemon.cluster()
    assert daemon.wait().take(stream="tickets") == 1
    assert daemon.cluster() == cluster and daemon.take(stream="tickets") == 2


def test_a_lost_directory_gives_no_ids_until_it_is_recovered(serve):
    daemon = serve(STREAMS)
    last = daemon.take(5, "tickets") + 4
    daemon.stop()
    shutil.rmtree(daemon.state)
    assert str(daemon.state) in finds_no_store(daemon)
    daemon.stop()
    finds_no_store(daemon)
    daemon.operate("store", "recover", "--margin", 1000)
    assert daemon.wait().take(stream="tickets") > last


def test_a_file_under_another_home_finds_no_store(homeless, folder):
    homeless.operate("store", "init", env=homeless.env)
    assert homeless.start().take(stream="tickets") == 1
    homeless.stop()
    homeless.env["HOME"] = str(folder / "other")
    assert str(folder / "other") in finds_no_store(homeless)


def test_a_demonstration_makes_a_store_that_no_file_takes_for_its_own(stack, homeless):
    port, admin = free_port(), f"127.0.0.1:{free_port()}"
    demonstration = spawn(stack, BUILD / "snowgund", f"--listen=127.0.0.1:{port}", "--admin", admin,
                          env=homeless.env)
    eventually(lambda: fetch(f"http://{admin}/readyz")[0] == 200)
    last = wire.Peer("127.0.0.1", port).take().value
    demonstration.terminate()
    demonstration.wait()
    assert "no store" in homeless.operate(*ADVANCE, env=homeless.env, status=1).stderr
    assert "no configuration" in finds_no_store(homeless)
    homeless.operate("store", "init", env=homeless.env)
    assert homeless.wait().take() > last


def test_a_demonstration_takes_its_stream_for_no_rename(stack, homeless):
    homeless.config.write_text("[streams.ids]")
    homeless.operate("store", "init", env=homeless.env)
    homeless.start().stop()
    admin = f"127.0.0.1:{free_port()}"
    spawn(stack, BUILD / "snowgund", f"--listen=127.0.0.1:{free_port()}", "--admin", admin,
          env=homeless.env)
    assert eventually(lambda: fetch(f"http://{admin}/readyz")[0] == 200)


def test_a_new_host_joins_a_shared_store_and_makes_none_for_a_mistyped_name(shared, serve, make):
    last = serve(shared.store(namespace="prod") + STREAMS).take(stream="tickets")
    new = make(shared.store(namespace="prdo") + STREAMS, init=False)
    assert "prdo" in finds_no_store(new)
    for command in (ADVANCE, ["streams"], ["leases"], ["store", "adopt"]):
        assert "no store" in new.operate(*command, status=1).stderr
    assert "never served" in new.operate("store", "recover", "--margin", 9, status=2).stderr
    new.stop()
    finds_no_store(new)
    assert new.restart(shared.store(namespace="prod") + STREAMS).take(stream="tickets") > last


def test_a_host_from_a_file_store_makes_no_shared_one(etcd, serve):
    daemon = serve(STREAMS).restart(etcd.store() + STREAMS, "/healthz")
    eventually(lambda: "store adopt" in daemon.get("/readyz")[1])
    daemon.stop()
    assert not etcd.records()


def test_a_command_that_cannot_find_the_daemons_directory_fails_and_makes_none(homeless, folder):
    flag = ["--state-dir", homeless.state]
    homeless.operate("store", "init", *flag)
    command = homeless.command()
    homeless.command = lambda: [*command, *flag]
    homeless.start()
    for words in (ADVANCE, ["store", "recover", "--margin", 9], ["store", "adopt"], ["streams"],
                  ["streams", "retire", "tickets"], ["drain"]):
        assert "--state-dir" in homeless.operate(*words, env=homeless.env, status=1).stderr
    assert not (folder / "home").exists()
    homeless.operate("store", "init", env=homeless.env)  # one that no daemon uses
    assert "--state-dir" in homeless.operate(*ADVANCE, env=homeless.env, status=1).stderr
    homeless.operate(*ADVANCE, *flag)
    assert homeless.take(stream="tickets") == 41001


def test_every_command_finds_the_packaged_services_directory(root, homeless, folder):
    (folder / "lib").mkdir()
    private = ["unshare", "--mount", "sh", "-c", f'mount --bind {folder}/lib /var/lib && exec "$@"',
               "-"]

    def operate(*words, status=0):
        return run(*private, BUILD / "snowgun", *words, "--config", homeless.config,
                   env=homeless.env, status=status)
    operate("store", "init", "--state-dir", "/var/lib/snowgun")
    command = homeless.command()
    homeless.command = lambda: [*private, *command, "--state-dir", "/var/lib/snowgun"]
    homeless.start()
    operate(*ADVANCE)
    assert homeless.take(stream="tickets") == 41001
    for words in (["reload"], ["resume"], ["streams"], ["leases"], ["store", "init"]):
        operate(*words)
    homeless.stop()
    operate("store", "recover", "--margin", 5000)
    assert not (folder / "home").exists()

    shutil.copytree(folder / "lib/snowgun", folder / "home/.local/state/snowgun")
    assert "both" in operate(*ADVANCE, status=2).stderr
    assert homeless.start().take(stream="tickets") > 46000
    operate("resume")
