"""Broken set-ups. The doctor fails, the daemon names the same cause, and the printed fix works."""
import pytest

from programs import eventually
from server import CONFIG, eal_for

PACKAGE = "$(dpkg-query -Wf '${{db:Status-Status}} ${{Package}}\\n' '{}*' | " \
          "sed -n 's/^installed //p')"
FAULTS = {
    "driver_package": (f"dpkg --remove {PACKAGE.format('librte-net-e1000')}",
                       "DPDK's driver, librte-net-e1000-", "DPDK's driver, librte-net-e1000-"),
    "pool_package": (f"dpkg --remove --force-depends {PACKAGE.format('librte-mempool-ring')}",
                     "DPDK's driver, librte-mempool-ring", "DPDK's driver, librte-mempool-ring"),
    "drop_in": ("rm /etc/systemd/system/snowgund.service.d/*; systemctl daemon-reload",
                "lacks the drop-in vfio.conf", "is hidden from this process"),
    "locked_memory": ("sed -i /MEMLOCK/d /etc/systemd/system/snowgund.service.d/vfio.conf; "
                      "systemctl daemon-reload",
                      "which sets LimitMEMLOCK", "may not lock enough memory"),
    "vfio_group": ("rm /etc/udev/rules.d/90-snowgun.rules; udevadm control --reload; "
                   "chown root: /dev/vfio/[0-9]*; chmod 600 /dev/vfio/[0-9]*",
                   "snowgun may not open /dev/vfio/", "this user may not open /dev/vfio/"),
    "unbound": ("driverctl unset-override 0000:3b:00.0", "bound to igb", "bound to igb"),
}
ETCD_FILE = "/etc/etcd.yml"
MAKE_LONE_STORE = f"snowgun store init --config {CONFIG}; rm -rf /root/lone"


@pytest.mark.parametrize("fault", FAULTS)
def test_a_host_that_cannot_serve(server, ids, fault):
    """Nobody restarts the daemon after the fix."""
    breakage, doctors_words, daemons_words = FAULTS[fault]
    server.configure()
    server.stop()
    server.run(breakage)
    [(problem, fix)] = server.doctor(1)
    log = server.watch_log()
    assert doctors_words in problem and server.run("systemctl start snowgund", None).status == 1
    eventually(lambda: daemons_words in log() and f"fix: {fix}" in log())
    server.run(fix)
    assert server.doctor(0) == []
    server.wait_until_ready()
    assert ids.take() > 0


def test_an_eal_line_without_in_memory(server):
    server.configure(eal_for("igb0")[1:])
    [(_, fix)] = server.doctor(1)
    log = server.watch_log()
    assert '"--in-memory"' in fix and server.run("systemctl restart snowgund", None).status == 1
    eventually(lambda: 'add "--in-memory"' in log())
    server.stop()


def test_our_package_brings_the_driver_of_buffer_pools(server):
    assert "librte-mempool-ring" in server.read("dpkg-query -Wf '${Depends}' snowgund")


@pytest.fixture
def lone_etcd(server, machine, undo):
    """For a while, this server's etcd is a new one, with a file, and the only one that it names."""
    server.configure()
    undo(server.run, f"""mv /etc/default/etcd{{.kept,}}; mv {CONFIG}{{.kept,}}
        rm -r /var/lib/etcd/lone; systemctl restart etcd""")
    server.run(f"""systemctl stop snowgund; cp /etc/default/etcd{{,.kept}}; cp {CONFIG}{{,.kept}}
        echo ETCD_CONFIG_FILE={ETCD_FILE} >/etc/default/etcd
        printf 'data-dir: /var/lib/etcd/lone\\nauto-compaction-mode: periodic' >{ETCD_FILE}
        printf '\\nauto-compaction-retention: 1h' >>{ETCD_FILE}
        sed -i 's,^etcd = .*,etcd = "http://127.0.0.1:2379",; /^cluster/d' {CONFIG}
        sed -i -E '/^(ca|cert|key)_file/d' {CONFIG}
        sed -i 's,^state_dir = .*,state_dir = "/root/lone",' {CONFIG}""")


def test_an_etcd_with_its_gateway_off(server, lone_etcd):
    # That is what 3.4 does with any file. Later ones must be told.
    server.run(f"""etcd --version | grep -q 'etcd Version: 3.4' ||
        printf '\\nenable-grpc-gateway: false' >>{ETCD_FILE}; systemctl restart etcd""")
    problem, fix = server.doctor(1)[0]
    assert "JSON gateway off" in problem
    assert "JSON gateway is off" in server.run(f"snowgun leases --config {CONFIG}", 1).output
    server.run(fix.replace("FILE", ETCD_FILE))
    server.run(MAKE_LONE_STORE)
    assert server.doctor(0) == []


def test_an_etcd_that_is_too_old(server, lone_etcd):
    """Debian has none so old, so its own is relabelled, in the program and for dpkg."""
    server.run(f"""printf '\\nenable-grpc-gateway: true' >>{ETCD_FILE}
        version=$(etcd --version | sed -n 's/etcd Version: //p')
        sed -i "s/${{version//./[.]}}/3.4.16/g" /usr/bin/etcd
        sed -i '/^Package: etcd-server$/,/^$/s/^Version: .*/Version: 3.4.16/' /var/lib/dpkg/status
        systemctl restart etcd; {MAKE_LONE_STORE}""")
    [(problem, fix)] = server.doctor(1)
    assert "version 3.4.16, and 3.4.17 or later is needed" in problem
    server.run(fix)
    assert server.doctor(0) == []
