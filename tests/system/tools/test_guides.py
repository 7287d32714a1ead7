"""The operators' guides, run as they are written, and what they leave open to a stranger."""
import re
import socket
import ssl
import textwrap

import pytest

from machines import Office, at_once
from network import inside
from programs import ROOT, eventually, fetch, run

SERVERS = {"a": "10.0.0.11", "b": "10.0.0.12", "c": "10.0.0.13"}
MONITOR, STRANGER = "10.0.0.1", "10.0.0.99"
CONFIG = "/etc/snowgun/snowgun.toml"
NO_DIGITS = str.maketrans("", "", "0123456789")


def blocks(page, heading, language="sh"):
    section = (ROOT / "docs" / page).read_text().split(f"# {heading}\n")[1].split("\n## ")[0]
    return [textwrap.dedent(each)
            for each in re.findall(rf"```{language}\n(.*?)^ *```", section, re.S | re.M)]


@pytest.fixture
def office(stack, network):
    return Office(stack, network)


@pytest.fixture
def servers(office):
    return [office.machine(address) for address in SERVERS.values()]


@pytest.fixture
def own_key(folder):
    """A stranger's, made out to the same names as the servers'."""
    run("openssl", "req", "-x509", "-newkey", "ec", "-pkeyopt", "ec_paramgen_curve:P-256", "-nodes",
        "-subj", "/O=snowgun", "-addext", f"subjectAltName=IP:{STRANGER}",
        "-keyout", folder / "own.key", "-out", folder / "own.crt")
    return folder / "own.crt", folder / "own.key"


def open_ports(machine):
    listening = machine.run("ss -Hltn").splitlines()
    places = (line.split()[3].rsplit(":", 1) for line in listening)
    return {int(port) for address, port in places if "127.0.0.1" not in address}


def assert_needs_the_servers_key(address, port, own_key):
    """The handshake must end in the server's alert, with no certificate and with another."""
    for key in (None, own_key):
        context = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
        context.check_hostname, context.verify_mode = False, ssl.CERT_NONE
        if key:
            context.load_cert_chain(*key)
        with socket.create_connection((address, port), 20) as link, \
                pytest.raises(ssl.SSLError, match="ALERT"), context.wrap_socket(link) as secure:
            secure.recv(1)


def start_daemons(servers, block):
    servers[0].copy(CONFIG, *servers[1:])
    for server in servers:
        printed = server.run(block)
        assert "FAIL" not in printed and re.search(r"^ready\n\d{18}$", printed, re.M), printed
    assert "3 of 3 ready" in servers[0].run(f"snowgun status --config {CONFIG}")


def tickets(machine, server, count):
    return [int(each) for each in machine.run(
        f"snowgun get --server {server} --stream tickets -n {count} --timeout 100s").split()]


def recover_and_start(servers):
    """With a short lease, since counters rest for two."""
    def prints(shown):
        command, *lines = shown.removeprefix("$ ").splitlines()
        printed = servers[0].run(command)
        return [line for line in lines if line.split(":")[0].translate(NO_DIGITS)
                not in printed.translate(NO_DIGITS)]
    recover, account = blocks("recovery.md", "Recovering the store", "console")
    at_once(servers, [f"sed -i 's/^.store.$/&\\nlease = \"4s\"/' {CONFIG}"] * len(servers))
    # A file store has no other hosts to wait for.
    assert len(prints(recover)) == (0 if servers[1:] else 3)
    at_once(servers, ["systemctl start snowgund"] * len(servers))
    assert not servers[1:] or prints(account) == []


def assert_a_restore_repeats_nothing(servers, heading, service):
    back_up, restore = (f". /etc/profile\n{each}" for each in blocks("recovery.md", heading))
    # Hosts remember one that has left for up to a lease, and a recovery would wait for it.
    eventually(lambda: all("host14" not in each.run("cat /var/lib/snowgun/host")
                           for each in servers), 60, 1)
    servers[0].run(back_up)
    issued = set(tickets(servers[1], SERVERS["b"], 20_000))
    for unit in (service, "snowgund"):
        at_once(servers, [f"systemctl stop {unit}"] * 3)
    servers[0].copy(re.search(r"/root/\S+", back_up)[0], *servers[1:])
    at_once(servers, [restore] * 3)
    at_once(servers, [f"systemctl start {service}"] * 3)
    eventually(lambda: "tickets" in servers[0].run(f"snowgun streams --config {CONFIG}",
                                                   status=None), 90)
    recover_and_start(servers)
    assert all(issued.isdisjoint(tickets(servers[0], each, 30_000)) for each in SERVERS.values())


def assert_a_host_joins_and_leaves(office, first):
    new = office.machine("10.0.0.14")
    first.copy("/etc/snowgun", new)
    new.run("chown snowgun /etc/snowgun/etcd.*")
    assert new.run(*blocks("changing.md", "Adding a host")).endswith("ready\n")
    leases, status = (f"snowgun {each} --config {CONFIG}" for each in ("leases", "status"))
    assert "4 of 4 ready" in first.run(status)
    [remove] = blocks("changing.md", "Removing a host")
    [forget] = blocks("outages.md", "A host that is out of touch")
    new.run(remove)
    assert "host14" not in first.run(leases) and "3 of 3 ready" in first.run(status)

    new.run(f"sed -i 's/^.store.$/&\\nlease = \"4s\"/' {CONFIG}; systemctl start snowgund")
    tickets(new, "10.0.0.14", 1)
    new.run("kill -9 $(cat /run/snowgund.pid)")
    eventually(lambda: re.search("covered +host14", first.run(leases)), 60)
    assert "3 of 4 ready" in first.run(status, status=1)
    first.run(forget.replace("FILE", CONFIG).replace("NAME", "host14:7460"))
    assert "3 of 3 ready" in first.run(status)


def test_one_host_serves_other_machines_and_repeats_nothing_after_a_restore(office):
    server, client = office.machine(SERVERS["a"]), office.machine(STRANGER)
    server.run(*blocks("deploy.md", "One host alone"))
    [config] = blocks("deploy.md", "One host alone", "toml")
    server.run(f"cat >{CONFIG}; snowgun doctor --config {CONFIG}; systemctl restart snowgund",
               input=config)
    assert int(client.run(f"snowgun get --server {SERVERS['a']}")) > 0
    assert tickets(client, SERVERS["a"], 2) == [1, 3]
    back_up, restore = blocks("recovery.md", "A file store")
    server.run(back_up)
    highest = max(tickets(client, SERVERS["a"], 20_000))
    server.run(f"systemctl stop snowgund; rm -r /var/lib/snowgun\n{restore}")
    assert "is a copy" in server.run(f"snowgund --config {CONFIG}", status=1)
    recover_and_start([server])
    assert tickets(client, SERVERS["a"], 1)[0] > highest


def test_one_host_serves_only_once_its_store_is_made_and_opens_no_port(office):
    server = office.machine(SERVERS["a"])
    [block] = blocks("deploy.md", "One host alone")
    server.run("systemctl restart snowgund")
    eventually(lambda: "store init" in server.run("curl -s http://127.0.0.1:7461/readyz"))
    first, again = (int(server.run(block).split()[-1]) for _ in range(2))
    assert again > first and open_ports(server) == set()


def test_the_guides_cluster_serves_and_a_stranger_reaches_neither_etcd_nor_the_admin_port(
        office, servers, own_key):
    first = servers[0]
    make_key, start_etcd = blocks("deploy.md", "3. etcd")
    example, give_key, make_store, start = blocks("deploy.md", "4. The daemon")
    first.run(make_key)
    first.copy("/root/etcd.crt /root/etcd.key", *servers[1:])
    at_once(servers, [f"name={name} address={address}\n" + start_etcd.split("\n", 1)[1]
                      for name, address in SERVERS.items()], status=None)
    assert first.run(make_key + start_etcd).count("is healthy") == 3
    first.run(example)
    at_once(servers, [give_key] * 3)
    first.run(make_store * 2)
    start_daemons(servers, start)
    assert first.run("snowgund --check --config /usr/share/doc/snowgun/examples/dpdk.toml")
    assert first.run(f"{example}grep -c '^cluster = ' {CONFIG}") == "1\n"

    monitor = office.machine(MONITOR)
    monitor.run(*blocks("deploy.md", "5. Prometheus"))
    query = "curl -s 'http://127.0.0.1:9090/api/v1/query?query=sum(snowgun_ready)'"
    eventually(lambda: '"3"' in monitor.run(query, status=None), 90)
    assert monitor.run("curl -s http://127.0.0.1:9093/-/ready").strip() == "OK"
    assert open_ports(monitor) == set()
    with inside(office.plug(STRANGER)):
        for server, address in zip(servers, SERVERS.values()):
            assert open_ports(server) == {2379, 2380, 7461}
            assert fetch(f"http://{address}:7461/status")[0] == 0
            for port in (2379, 2380):
                assert fetch(f"http://{address}:{port}/version")[0] != 200
                assert_needs_the_servers_key(address, port, own_key)
    # Nor can another user of a server read the key.
    assert first.run("setpriv --reuid=nobody --regid=nogroup --clear-groups "
                     "cat /root/etcd.key /etc/*/etcd.key", status=1).count("denied") == 3

    assert_a_host_joins_and_leaves(office, first)
    assert_a_restore_repeats_nothing(servers, "etcd", "etcd")


def test_the_guides_ensemble_serves_and_a_stranger_reaches_none_of_its_ports(office, servers):
    first = servers[0]
    [table] = blocks("zookeeper.md", "ZooKeeper", "toml")
    make_password, close_ports, start_zookeeper = blocks("zookeeper.md", "Setting up an ensemble")
    example, _, make_store, start = blocks("deploy.md", "4. The daemon")
    first.run(make_password)
    first.copy("/root/zookeeper.password", *servers[1:])
    at_once(servers, [close_ports * 2] * 3)
    at_once(servers, [f"number={number}\n" + start_zookeeper.split("\n", 1)[1]
                      for number in (1, 2, 3)])
    ask = "exec 3<>/dev/tcp/127.0.0.1/2181; echo srvr >&3; cat <&3"
    eventually(lambda: all("Mode: " in each.run(ask, status=None) for each in servers), 90)
    config = re.sub(r"(?ms)^\[store\]\n.*?^(?=\[)", table.replace("cluster =", "# cluster ="),
                    first.run(f"{example}cat {CONFIG}"))
    first.run(f"cat >{CONFIG}\n{make_store}", input=config)
    start_daemons(servers, start)
    assert first.run("ls /var/lib/zookeeper/version-2/log.*")

    first.run("nft flush ruleset; nft -f /etc/nftables.conf")  # as a reboot does
    with inside(office.plug(STRANGER)):
        for server, address in zip(servers, SERVERS.values()):
            assert fetch(f"http://{address}:7461/status")[0] == 0
            ports = open_ports(server) - {7461}
            assert ports >= {2181, 3888}
            for port in ports:
                with pytest.raises(ConnectionRefusedError):
                    socket.create_connection((address, port), 20)
    # Another client of the ensemble gets as far as the password.
    assert "NoAuthError" in first.run("/usr/bin/python3 -", status=1, input=textwrap.dedent("""
        from kazoo.client import KazooClient
        client = KazooClient("127.0.0.1")
        client.start()
        client.set("/snowgun/records/ledger/meta=", b"{}")"""))

    assert_a_restore_repeats_nothing(servers, "ZooKeeper", "zookeeper")
