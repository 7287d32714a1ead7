"""What `meson install` installs, and the daemon as systemd runs it."""
import os
import re
import socket
import tomllib

import pytest

from network import dpdk_config
from programs import BUILD, ROOT, run
from threads import frozen_thread

DEPLOY = ROOT / "tools/deploy"


@pytest.fixture
def installed(folder):
    run("meson", "install", "-C", BUILD, "--no-rebuild", "--destdir", folder / "root")
    return folder / "root/usr/local"


def test_a_c_program_builds_against_the_installed_library(installed, serve, folder):
    [description] = installed.glob("**/snowgun.pc")
    flags = run("pkg-config", f"--define-variable=prefix={installed}", "--cflags", "--libs",
                description).stdout.split()
    run("cc", installed / "share/doc/snowgun/examples/take.c", *flags, "-o", folder / "take")
    assert len(set(run(folder / "take", serve().address,
                       env={"LD_LIBRARY_PATH": str(description.parents[1])}).stdout.split())) == 10


@pytest.mark.parametrize("drop_in", ["", *sorted(each.name for each in DEPLOY.glob("*/*.conf"))])
def test_the_unit_is_clean(installed, folder, drop_in):
    unit = (installed / "lib/systemd/system/snowgund.service").read_text()
    extra = (DEPLOY / "examples" / drop_in).read_text() if drop_in else ""
    (folder / "snowgund.service").write_text(unit.replace("/usr/local", str(installed)) + extra)
    result = run("systemd-analyze", "verify", folder / "snowgund.service",
                 env={"MANPATH": str(installed / "share/man")})
    assert result.stdout + result.stderr == ""


@pytest.mark.parametrize("driver", ["af_xdp", "af_packet"])
def test_a_drop_ins_capabilities_suffice(network, make, folder, driver):
    names = re.search("AmbientCapabilities=(.*)", (DEPLOY / f"examples/{driver}.conf").read_text())
    granted = "-all," + ",".join("+" + name[4:].lower() for name in names[1].split())
    server, client = network.pair()
    daemon = make(dpdk_config(f"--vdev=net_{driver}0,iface=s0"), host="198.18.0.1",
                  namespace=server, client_namespace=client,
                  wrapper=["setpriv", "--inh-caps=-all", f"--bounding-set={granted}"])
    assert daemon.start().take() > 0


def test_man_pages_and_completion(installed):
    page = run("man", "--warnings", installed / "share/man/man1/snowgun.1", env={"MANWIDTH": "300"})
    assert "snowgun store recover" in page.stdout and "--margin" in page.stdout and not page.stderr

    def complete(*words):
        script = f'source "$0"; COMP_WORDS=("$@"); COMP_CWORD={len(words)}; _snowgun; ' \
                 'echo "${COMPREPLY[@]}"'
        return run("bash", "-c", script, installed / "share/bash-completion/completions/snowgun",
                   installed / "bin/snowgun", *words).stdout.split()
    assert (complete("clock", ""), complete("get", "--ten")) == (["accept"], ["--tenant"])


def test_every_example_is_valid_and_states_its_directory_and_who_may_ask(installed, folder):
    for name in ("etcd.crt", "etcd.key"):
        (folder / name).touch()
    examples = list((installed / "share/doc/snowgun/examples").glob("*.toml"))
    assert examples
    for example in examples:
        text = example.read_text()
        (folder / example.name).write_text(text.replace("/etc/snowgun", str(folder)))
        assert "capacity" in run(BUILD / "snowgund", "--check", "--config",
                                 folder / example.name).stdout
        tables = tomllib.loads(text)
        assert tables["state_dir"] == "/var/lib/snowgun"
        assert all("allow" in tables[name] for name in ("dataplane", "admin") if name in tables)


def test_notifies_and_feeds_the_watchdog_only_while_the_cores_advance(root, stack, make, folder):
    manager = stack.enter_context(socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM))
    manager.bind(str(folder / "notify"))
    manager.settimeout(10)
    daemon = make(env={"NOTIFY_SOCKET": os.fspath(folder / "notify")}).start()
    while manager.recv(99) != b"READY=1":
        pass
    assert manager.recv(99) == b"WATCHDOG=1\nSTATUS=ready"
    with frozen_thread(daemon, "poll-0"), pytest.raises(TimeoutError):
        manager.settimeout(2)
        for _ in range(20):
            manager.recv(99)
    manager.settimeout(10)
    assert manager.recv(99).startswith(b"WATCHDOG=1")
