"""The xdp driver, on an interface that the host keeps. The rack has bonds, VLANs and NICs."""
import json
import os
import signal
import socket
import tomllib

import pytest

import wire
from network import AF_PACKET, AF_XDP, dpdk_config, inside, transfer, xdp_config
from programs import BUILD, eventually, run, snowgun, spawn
from sanitizers import also_under
from tap import Tap, udp_frame

V4, V6 = "198.18.0.1", "fd00::1"
RIGHTS = ["bpf", "net_admin", "net_raw", "ipc_lock"]


class Host:
    """Its s0 has its addresses and its default route."""

    def __init__(self, network, make, queues=1):
        self.server, self.client = network.shared_pair(queues)
        self.make = make
        self.ip("route add default via 198.18.0.2")

    def ip(self, *lines):
        return "".join(run("ip", "-n", self.server, *line.split()).stdout for line in lines)

    def link(self, name="s0"):
        return json.loads(self.ip(f"-json link show {name}"))[0]

    def daemon(self, dataplane="", listen=(V4, f"[{V6}]"), config=None, **options):
        config = config or xdp_config(f"listen = {list(listen)}\n{dataplane}")
        return self.make(config, host=V4, listen=listen,
                         namespace=self.server, client_namespace=self.client, **options)


@pytest.fixture
def host(network, make):
    return Host(network, make)


def counts(daemon):
    """What came by XDP, and what by the fallback."""
    xdp = daemon.status()["xdp"]
    return xdp["datagrams"] - xdp["fallback_datagrams"], xdp["fallback_datagrams"]


def only(*capabilities):
    return ["setpriv", "--inh-caps=-all",
            "--bounding-set=-all" + "".join(f",+{each}" for each in capabilities)]


@pytest.fixture
def echo(host, stack):
    """A TCP connection to `cat`, at the daemon's address."""
    with inside(host.server), socket.create_server((V4, 0)) as listener, inside(host.client):
        near = socket.create_connection(listener.getsockname(), 20)
        with listener.accept()[0] as far:
            spawn(stack, "cat", stdin=far, stdout=far)
    return near


@also_under("asan", "tsan")
def test_it_takes_requests_while_the_host_keeps_its_traffic(host, echo):
    with transfer(echo) as goes_on:
        daemon = host.daemon().start()
        for address in (V4, V6):
            goes_on()
            assert daemon.peer(host=address).take(3).count == 3
            with inside(host.client):
                run("ping", "-c1", "-W5", address)
        daemon.process.send_signal(signal.SIGHUP)
        daemon.logs("Reloaded")
        assert daemon.take() > 0 and counts(daemon) == (3, 0)
        assert daemon.status()["xdp"]["nics"] == \
            [{"name": "s0", "mode": "copy", "link": "up", "queues": 1}]
        assert "ahead of the host's firewall" in daemon.log()
        daemon.stop()
        goes_on()


def test_a_kill_leaves_nothing_attached_and_it_starts_again_at_once(host):
    daemon = host.daemon()
    for _ in range(3):
        daemon.start()
        assert "xdp" in host.link() and daemon.take() > 0 and counts(daemon) == (1, 0)
        daemon.kill()
        assert "xdp" not in host.link()


def test_a_frozen_daemon_does_not_hold_up_the_host_and_counts_what_it_missed(host, echo):
    daemon = host.daemon().start()
    peer = daemon.peer()
    with transfer(echo) as goes_on:
        daemon.process.send_signal(signal.SIGSTOP)
        for _ in range(5000):
            peer.socket.send(wire.request())
        goes_on()
        daemon.process.send_signal(signal.SIGCONT)
    eventually(lambda: counts(daemon)[0] + daemon.status()["xdp"]["missed"] == 5000)
    assert daemon.status()["xdp"]["missed"] > 0 and daemon.take() > 0


def test_no_buffer_is_lost_to_replies_or_to_drops(host):
    daemon = host.daemon().start()
    peer = daemon.peer()
    for _ in range(3000):
        peer.socket.send(bytes(32))
        peer.take()
    assert counts(daemon)[1] == 0 and daemon.drops()["magic"] == 3000


def test_a_core_that_returns_buffers_quicker_than_the_kernel_counts_them_lives(host):
    daemon = host.daemon('idle = "spin"').start()
    send = daemon.peer().socket.send
    for _ in range(1_000_000):
        send(bytes(32))
    eventually(lambda: daemon.drops()["magic"] + daemon.status()["xdp"]["missed"] == 1_000_000)
    assert daemon.take() > 0


@pytest.mark.parametrize("idle", ["sleep", "spin"])
def test_what_the_filter_passes_on_is_served_by_the_fallback(host, idle):
    daemon = host.daemon(f'idle = "{idle}"', listen=[V4, "127.0.0.1"]).start()
    with inside(host.server):
        for address in (V4, "127.0.0.1"):
            assert wire.Peer(address, daemon.port).take().count == 1
    with_options = daemon.peer()
    with_options.socket.setsockopt(socket.IPPROTO_IP, socket.IP_OPTIONS, bytes([1, 1, 1, 0]))
    assert with_options.take().count == 1
    run("ip", "-n", host.client, "route", "add", V4, "dev", "c0", "mtu", "lock", "600")
    assert len(daemon.peer().exchange(*(wire.request() for _ in range(32)))) == 32  # in fragments
    assert daemon.take() > 0 and counts(daemon) == (1, 4)

    shown = status_of(daemon)
    assert "s0, mode copy, link up" in shown and "4 of 5 datagrams came by the ordinary" in shown
    assert 'snowgun_xdp_fallback_datagrams_total{core="0"} 4' in daemon.get("/metrics")[1]


def status_of(daemon):
    with inside(daemon.namespace):
        return snowgun("status", "--admin", daemon.admin).stdout


def test_another_port_of_the_address_is_the_hosts(host):
    daemon = host.daemon().start()
    with inside(host.server), socket.socket(type=socket.SOCK_DGRAM) as other:
        other.bind((V4, daemon.port + 1))
        other.settimeout(5)
        daemon.peer().socket.sendto(b"for the host", (V4, daemon.port + 1))
        assert other.recv(100) == b"for the host"
    assert counts(daemon) == (0, 0)


def test_a_reply_keeps_its_tag_and_a_frame_for_another_mac_gets_none(host, stack, folder):
    daemon, tap = host.daemon().start(), Tap(stack, host.client, folder)
    own, clients = host.link()["address"], "02:00:00:00:00:02"
    for mac, vlan in ("02:00:00:00:00:77", 6), (own, 7):
        for source, address in ("198.18.0.2", V4), ("fd00::2", V6):
            tap.socket.send(udp_frame([mac, clients], source, address, daemon.port, wire.request(),
                                      vlan=vlan))
    good = f"vlan.id == 7 && udp.checksum.status == 1 && eth.src == {own} && eth.dst == {clients}"
    eventually(lambda: len(tap.read(good)) == 2)
    assert counts(daemon) == (2, 0)


def test_it_follows_a_new_mac_and_a_link_that_goes_down_and_up(host):
    daemon = host.daemon().start()
    host.ip("link set s0 down")
    eventually(lambda: daemon.status()["xdp"]["nics"][0]["link"] == "down")
    host.ip("link set s0 address 02:00:00:00:00:55 up")
    run("ip", "-n", host.client, "neighbour", "flush", "all")
    eventually(lambda: daemon.status()["xdp"]["nics"][0]["link"] == "up")
    assert daemon.take() > 0 and counts(daemon) == (1, 0)


def test_it_outlives_its_nic(host):
    daemon = host.daemon(listen=[V4, "127.0.0.1"]).start()
    host.ip("link delete s0")
    eventually(lambda: daemon.status()["xdp"]["nics"][0]["link"] == "absent")
    with inside(host.server):
        assert wire.Peer("127.0.0.1", daemon.port).take().count == 1
    assert daemon.sleeps_per_clock_sample() < 5


def test_a_nic_that_leaves_and_returns_is_served_by_the_fallback(host, network):
    daemon, away = host.daemon(listen=[V4]).start(), network.namespace()
    daemon.process.send_signal(signal.SIGSTOP)  # so it never sees the NIC absent
    host.ip(f"link set s0 netns {away}")
    run("ip", "-n", away, "link", "set", "s0", "netns", host.server)
    host.ip(f"address add {V4}/24 dev s0", "link set s0 up")
    daemon.process.send_signal(signal.SIGCONT)
    daemon.logs("NIC s0 is new, and uses the fallback socket until a restart")
    assert daemon.take() > 0 and counts(daemon) == (0, 1)


def test_each_core_has_its_queues(network, make):
    cpus = sorted(os.sched_getaffinity(0))[:2]
    daemon = Host(network, make, queues=5).daemon(f"cores = {cpus}").start()
    assert {wire.worker(daemon.take()) // 16 for _ in range(100)} == {0, 1}
    assert counts(daemon) == (100, 0) and daemon.status()["xdp"]["warnings"] == []


def test_queues_beyond_those_that_the_cores_take_lose_no_request(network, make):
    daemon = Host(network, make, queues=24).daemon().start()
    assert len({daemon.take() for _ in range(200)}) == 200
    assert min(counts(daemon)) > 20 and sum(counts(daemon)) == 200
    assert "has 24 queues, and the cores take only 16" in status_of(daemon)
    daemon.stop()
    assert "ethtool -L s0 combined 16" in daemon.operate("doctor").stdout


def test_an_address_on_loopback_is_served_by_the_named_interface_until_it_is_withdrawn(host):
    host.ip("address add 198.18.9.9 dev lo")
    run("ip", "-n", host.client, "route", "add", "198.18.9.9", "via", V4)
    lost = host.daemon(listen=["198.18.9.9"]).launch()
    assert lost.process.wait(20) == 1 and "dataplane.interface" in lost.log()
    lost.process = None
    assert "no listen address is on an Ethernet" in lost.operate("doctor", status=1).stdout
    host.ip("link property add dev s0 altname other")
    daemon = host.daemon('interface = "other"', listen=["198.18.9.9"]).start()
    peer = daemon.peer(host="198.18.9.9")
    assert peer.take().count == 1 and counts(daemon) == (1, 0)

    host.ip("address delete 198.18.9.9/32 dev lo")
    daemon.logs("no listen address is on")
    peer.socket.settimeout(0.3)
    with pytest.raises(TimeoutError):
        peer.take()


def test_it_warns_when_the_named_interface_is_not_the_one_with_the_address(host):
    host.ip("link add o0 up type veth peer name o1")
    daemon = host.daemon('interface = "o0"').start()
    assert daemon.take() > 0 and counts(daemon) == (0, 1)
    assert f"{V4} is on s0" in status_of(daemon)
    assert f"warn  XDP: {V4} is on s0" in daemon.operate("doctor").stdout


@pytest.fixture
def bridged(host):
    host.ip("link add br0 type bridge", "address flush s0", "link set s0 master br0",
            f"address add {V4}/24 dev br0", "link set br0 up")
    return host.daemon(listen=[V4]).start()


def test_a_nic_under_a_bridge_merges_no_requests(host, bridged):
    with inside(host.server):
        run("ethtool", "-K", "s0", "gro", "on")
    with inside(host.client):
        run("ethtool", "-K", "c0", "tx", "on", "tso", "off", "tx-udp-segmentation", "off")
    peer = bridged.peer()
    peer.socket.setsockopt(socket.SOL_UDP, 103, 32)  # UDP_SEGMENT, so that they come at once
    peer.socket.send(b"".join(wire.request() for _ in range(8)))
    assert [len(peer.socket.recv(2048)) for _ in range(8)] == [32] * 8


def test_where_the_driver_cannot_run_the_filter_it_runs_in_generic_mode(bridged):
    daemon = bridged
    assert daemon.take() > 0 and counts(daemon) == (1, 0)
    assert [(nic["name"], nic["mode"]) for nic in daemon.status()["xdp"]["nics"]] == \
        [("br0", "generic")]


def test_it_needs_only_the_rights_of_its_drop_in_and_names_each_that_it_lacks(host):
    daemon = host.daemon(wrapper=only(*RIGHTS)).start()
    assert daemon.take() > 0 and counts(daemon) == (1, 0)
    daemon.stop()
    for lacking in RIGHTS:
        daemon.wrapper = ["prlimit", "--memlock=65536", *only(*{*RIGHTS} - {lacking})]
        said = daemon.refusal(1)
        assert f"XDP takes CAP_{lacking.upper()};" in said and "xdp.conf" in said


def test_a_nic_that_has_another_program_is_refused(host):
    first, second = host.daemon().start(), host.daemon()
    second.operate("store", "init")
    assert "s0 has another XDP program" in second.refusal(1)
    assert first.take() > 0 and counts(first) == (1, 0)
    assert "NIC s0: has the XDP program of a running snowgund" in second.operate("doctor").stdout


def test_the_doctor_knows_a_foreign_program_from_ours(network, serve, make):
    server, client = network.pair()
    serve(dpdk_config(AF_XDP), host=V4, namespace=server, client_namespace=client)
    run("ip", "-n", server, "address", "add", "198.18.0.7/24", "dev", "s0")
    daemon = make(xdp_config('listen = "198.18.0.7"'), host="198.18.0.7", namespace=server)
    assert "FAIL  NIC s0: has another XDP program" in daemon.operate("doctor", status=1).stdout
    with inside(server):
        unable = run(*only(*RIGHTS), BUILD / "snowgun", "doctor", "--config", daemon.config,
                     status=None)
    assert "warn  NIC s0: has an XDP program, and only root can tell" in unable.stdout


@pytest.mark.parametrize("config, complaint", [
    ('driver = "xdp"\nlisten = "0.0.0.0"', "list the addresses that clients ask"),
    ('driver = "xdp"', "an address that other hosts can reach"),
    ('interface = "s0"', "only XDP takes this")])
def test_wrong_settings_are_named(folder, build, config, complaint):
    (folder / "config").write_text(f"[dataplane]\n{config}\n")
    assert complaint in run(*build.command("snowgund"), "--check", "--config", folder / "config",
                            status=2).stderr


def test_what_setup_writes_passes_the_doctor_and_serves(host, folder):
    def setup(*arguments, **options):
        with inside(host.server):
            return snowgun("setup", "--driver", "xdp", "--out", folder / "plan", *arguments,
                           **options)
    for arguments, complaint in [([], "--listen"), (["--listen", "127.0.0.1"], "no address is on"),
                                 (["--listen", V4, "--listen", "198.18.7.7"], "has no address"),
                                 (["--listen", V4, "--nic", "s9"], 'no Ethernet interface "s9"'),
                                 (["--listen", V4, "--bond", "lacp"], "are for DPDK")]:
        assert complaint in setup(*arguments, status=2).stderr
    assert "ahead of this host's firewall" in setup("--listen", V4).stderr
    assert sorted(os.listdir(folder / "plan")) == ["dataplane.toml", "xdp.conf"]
    table = (folder / "plan/dataplane.toml").read_text()
    assert tomllib.loads(table)["dataplane"]["listen"] == f"{V4}:7460"

    daemon = host.daemon(config=table + '[streams.default]\nworkers = "0-63"').start()
    assert daemon.take() > 0 and counts(daemon) == (1, 0)
    report = daemon.operate("doctor").stdout
    assert "requests come by s0" in report and "XDP runs ahead of it" in report


@pytest.mark.parametrize("device", [AF_XDP, AF_PACKET, AF_XDP.replace("=s0", "=other"),
                                    AF_PACKET.replace("net_", "eth_")])
@pytest.mark.parametrize("steps", [
    ["address add 198.18.0.7/24 dev s0"], ["address add fd00::7/64 dev s0"],
    ["link add br0 type bridge", "link set s0 master br0", "address add 198.18.0.7/24 dev br0"]])
def test_dpdk_refuses_an_interface_through_which_the_host_has_an_address(network, make, device,
                                                                         steps):
    server, _ = network.pair()
    for line in ["link property add dev s0 altname other", *steps]:
        run("ip", "-n", server, *line.split())
    daemon = make(dpdk_config(device, dataplane=f'listen = "{V4}"'), host=V4, namespace=server)
    daemon.operate("store", "init")
    assert 'driver = "xdp"' in daemon.refusal(2)
    assert "carries this host's own address" in daemon.operate("doctor", status=1).stdout


def test_dpdk_takes_an_interface_that_has_only_its_link_local_address(network, serve):
    server, client = network.pair()
    run("ip", "-n", server, "address", "add", "fe80::7/64", "dev", "s0")
    assert serve(dpdk_config(AF_PACKET), host=V4, namespace=server,
                 client_namespace=client).take() > 0
