"""`snowgun doctor`, on listings of /proc and /sys, and on a real etcd."""
import glob
import http.server
import os
import re
import threading

import pytest

from etcd import Etcd
from network import AF_XDP, dpdk_config
from programs import eventually, fetch, free_port, run, snowgun, spawn

CPU = "sys/devices/system/cpu/"
NIC = "sys/bus/pci/devices/0000:3b:00.0/"
CLOCK = "sys/devices/system/clocksource/clocksource0/"
PAGES = "sys/devices/system/node/node0/hugepages/hugepages-2048kB/nr_hugepages"
GROUP = "sys/kernel/iommu_groups/41/"
OTHER = "sys/bus/pci/devices/0000:3b:00.1/"
RULES = "etc/udev/rules.d/90-snowgun.rules"
SHARED_GROUP = {GROUP + "devices/0000:3b:00.1": "", OTHER + "driver": "->../../drivers/ice"}
UIO = {NIC + "driver": "->../../drivers/uio_pci_generic"}
DPDK = '[dataplane]\ndriver = "dpdk"\nlisten = "10.1.0.11"\ncores = [2, 3]\n' \
       'eal = ["-a", "3b:00.0"]\nallow = "10.0.0.0/8"\n[streams.default]\nworkers = "0-63"'


@pytest.fixture
def examine(folder, lay_out):
    """The doctor's complaints about a listed host, after changes to its files."""
    def examined(host, config, changes=None, status=None):
        lay_out(folder, host, changes)
        (folder / "snowgun.toml").write_text(config)
        report = snowgun("doctor", "--config", folder / "snowgun.toml", "--root", folder,
                         status=status).stdout
        return "\n".join(line for line in report.splitlines() if not line.startswith("ok"))
    return examined


def test_a_tuned_server_has_no_problem(examine):
    assert examine("tuned-server", DPDK, status=0) == ""


@pytest.mark.parametrize("changes, status, words", [
    ({"proc/cpuinfo": "flags : tsc constant_tsc"}, 0, "+invtsc"),
    ({CLOCK + "current_clocksource": "hpet"}, 0, "echo tsc > /" + CLOCK),
    ({PAGES: "63"}, 1, "echo 256 > /" + PAGES),
    ({NIC + "iommu_group": None}, 1, "intel_iommu=on"),
    ({NIC + "driver": "->../../drivers/ice"}, 1, "set-override 0000:3b:00.0 vfio-pci"),
    (UIO | {GROUP + "type": "DMA-FQ"}, 1, "iommu=pt"),
    ({NIC + "class": "0x010802"}, 1, "grep -i ethernet"),
    (SHARED_GROUP, 1, "set-override 0000:3b:00.1 vfio-pci"),
    (SHARED_GROUP | {OTHER + "class": "0x010802"}, 1, "choose another NIC"),
    (SHARED_GROUP | {OTHER + "net/eno2/mtu": "1500", "proc/net/route": "eno2 0 0 0 0 0 0 00000000"},
     1, "choose another NIC"),
    ({"sys/devices/system/node/node0/cpulist": "0-2,8-10"}, 0, "from 0-2,8-10"),
    ({CPU + "isolated": "2,10-11"}, 0, "isolcpus=2,3"),
    ({CPU + "isolated": "2-3,10"}, 0, f"echo 0 > /{CPU}cpu11/online"),
    ({CPU + "online": "0-2,4-15"}, 1, f"echo 1 > /{CPU}cpu3/online"),
    ({CPU + "cpu2/cpufreq/scaling_governor": "powersave"}, 0, "echo performance"),
    ({RULES: 'SUBSYSTEM=="vfio", GROUP="snowgun", MODE="0660"\n'}, 0, "devices/0000:3b:00.0"),
    ({"proc/self/limits": "Max locked memory 8388608 8388608 bytes"}, 0, "ulimit -l"),
], ids=lambda value: str(value)[-30:])
def test_each_fault_alone_is_found_with_its_remedy(examine, changes, status, words):
    problem, remedy = examine("tuned-server", DPDK, changes, status).splitlines()
    assert problem.startswith("FAIL" if status else "warn") and words in remedy


@pytest.mark.parametrize("changes", [
    {GROUP + "name": "vfio-noiommu"}, {GROUP + "type": "DMA"}, UIO | {GROUP + "type": "identity"},
    {NIC + "driver": "->../../drivers/mlx5_core", NIC + "iommu_group": None},
    SHARED_GROUP | {OTHER + "driver": "->../../drivers/pcieport"}],
    ids=["no_iommu", "translated", "uio", "mlx5", "bridge"])
def test_other_sound_ways_to_have_a_nic(examine, changes):
    assert examine("tuned-server", DPDK, changes, status=0) == ""


@pytest.mark.parametrize("module, library", [
    ("ice", "net_ice"), ("iavf", "net_iavf"), ("ena", "net_ena"), ("bnxt_en", "net_bnxt"),
    ("igb", "net_e1000"), ("ice", "net_af_xdp"), ("ice", "mempool_ring")])
def test_names_the_debian_package_of_a_missing_driver(examine, module, library):
    """The listed host has this machine's drivers but one, which dpkg here knows the package of."""
    plugins = glob.glob("/usr/lib/*/dpdk/pmds-*/librte_*.so.*.*")
    [missing] = [path for path in plugins if f"librte_{library}.so" in path]
    changes = {path[1:]: "" for path in plugins if path != missing}
    changes["lib/modules/6.1.0/modules.alias"] = f"alias pci:v00008086d0000159B* {module}"
    package = run("dpkg", "--search", missing).stdout.split(":")[0]
    bond = "--vdev=net_bonding0,mode=4,member=3b:00.0,member=net_af_xdp0"
    config = DPDK.replace('"]', f'", "{AF_XDP}", "{bond}"]')
    report = examine("tuned-server", config, changes, status=1)
    assert report.splitlines()[1:] == [f"      fix: apt-get install {package}"]


@pytest.mark.parametrize("eal, words", [
    ([], "no network device is named"), (["-a", "3b:00.0", AF_XDP], "no bond of them"),
    (["--vdev=net_af_packet0"], 'has no "iface="'),
    (["--no-pci", "-a", "3b:00.0"], "hides the NIC"),
    (["-a", "3b:00.0", "--vdev=net_bonding0,mode=1"], "has no member"),
    (["-a", "3b:00.0", "--vdev=net_bonding0,mode=1,member=3b:00.1"], "is not named"),
    (["-a", "3b:00.0", "--vdev=net_bonding0,mode=1,member=3b:00.0,primary=3b:00.1"], "primary"),
    (["-a", "3b:00.0", *(f"--vdev=net_bonding{n},member=3b:00.0" for n in (0, 1))], "2 bonds"),
    *((["-a", "3b:00.0", "--vdev=net_bonding0,member=3b:00.0" + more], words) for more, words in [
        ("", "needs one mode"), (",mode=lacp", "needs one mode"), (",mode=7", "needs one mode"),
        (",mode=1,mode=4", "needs one mode"), (",mode=4,xmit_policy=layer3+4", "l2, l23 or l34"),
        (",mode=1,primary=3b:00.0,primary=0", "more than one primary")]),
    (["-a", "3b:00.0", AF_XDP, "--vdev=net_bonding0,mode=1,member=3b:00.0,primary=net_af_xdp0"],
     "is not among its members"),
    ([AF_XDP, "--vdev=net_bonding0,mode=1,member=net_af_xdp0"], "cannot change its MAC"),
    (["-a", "3b:00.0", "--vdev=net_bonding0,mode=1,member=3b:00.0,slave=0000:3b:00.0"], "twice")])
def test_fails_an_eal_line_that_can_work_nowhere(examine, eal, words):
    report = examine("tuned-server", DPDK.replace('["-a", "3b:00.0"]', str(eal)), status=1)
    assert re.search(f"FAIL +dataplane.eal: .*{words}", report)


def test_warns_of_a_port_that_the_bond_leaves_out(examine):
    bond = "--vdev=net_bonding0,mode=1,member=3b:00.0"
    config = DPDK.replace('"]', f'", "--vdev=net_null0", "{bond}"]')
    assert "net_null0 is named, but is not in the bond" in examine("tuned-server", config, status=0)


@pytest.mark.parametrize("more", [
    "--vdev=crypto_null0", "--vdev=net_bonding0,mode=4,member=0,member=1",
    "--vdev=net_bonding0,mode=1,member=3b:00.0_port0,member=3b:00.0_port1,primary=3b:00.0_port1"])
def test_passes_devices_that_are_no_port_or_several(examine, more):
    assert examine("tuned-server", DPDK.replace('"]', f'", "{more}"]'), status=0) == ""


@pytest.mark.parametrize("eal", [["-a", "3b:00.0"], ["--vdev=net_af_pakcet0,iface=s0"]])
def test_warns_of_a_device_whose_driver_it_does_not_know(examine, folder, eal):
    changes = {path[1:]: "" for path in glob.glob("/usr/lib/*/dpdk/pmds-*/librte_*.so.*.*")}
    changes["lib/modules/6.1.0/modules.alias"] = ""
    config = DPDK.replace('["-a", "3b:00.0"]', str(eal))
    assert re.search("warn .* driver for it is not known", examine("tuned-server", config, changes))
    (folder / "snowgun.toml").write_text(config.replace("eal = [", 'eal = ["-d", "/opt/own.so", '))
    assert "not known" not in snowgun("doctor", "--config", folder / "snowgun.toml", "--root",
                                      folder, status=None).stdout


@pytest.mark.parametrize("changes", [{}, {NIC + "iommu_group": None}])
def test_offers_uio_only_to_a_nic_without_an_iommu(examine, changes):
    report = examine("tuned-server", DPDK, changes | {NIC + "driver": None}, status=1)
    assert ("uio_pci_generic" in report) == bool(changes)


def test_never_advises_taking_the_nic_of_the_default_route(examine):
    report = examine("tuned-server", DPDK, {
        NIC + "driver": "->../../drivers/ice", NIC + "net/eno1/mtu": "1500",
        "sys/class/net/bond0/lower_eno1": "",
        "proc/net/route": "bond0 00000000 0100000A 0003 0 0 0 00000000 0 0 0"}, status=1)
    assert "default route" in report and "driverctl" not in report


def test_finds_an_address_or_a_directory_that_cannot_be_used(make):
    daemon = make()
    daemon.state = "/proc/nowhere"
    daemon.configure('[dataplane]\nlisten = "198.18.9.9"\n[streams.default]\nworkers = "0"')
    report = daemon.operate("doctor", status=1).stdout
    assert "FAIL  state directory" in report and "FAIL  address" in report


def test_warns_of_a_groups_address(make):
    daemon = make(dpdk_config(AF_XDP, dataplane='listen = ["223.255.255.254", "224.0.0.1"]'))
    report = daemon.operate("doctor", status=None).stdout
    assert re.findall(r"warn +address: (\S+) is a group's", report) == ["224.0.0.1"]


def test_a_recorded_virtual_machine_cannot_run_a_nic(examine):
    report = examine("virtual-machine", DPDK.replace("2, 3", "1"), status=1)
    assert all(words in report for words in ("no such device", "0 MiB reserved", "not isolated"))


def test_io_uring_turned_off_fails_only_if_it_was_asked_for(examine):
    assert "sysctl" in examine("virtual-machine", '[dataplane]\ndriver = "io_uring"',
                               {"proc/sys/kernel/io_uring_disabled": "2"}, status=1)


def test_looks_at_etcd_and_the_pool_and_changes_nothing(stack, folder, serve, make):
    etcd = Etcd(stack, folder, flags=["--quota-backend-bytes=1000000"]).start()
    config = etcd.store("1m") + '[streams.default]\nworkers = "0-15"'
    newcomer = make('name = "newcomer"\n' + config)
    assert "there is no store" in newcomer.operate("doctor", status=1).stdout
    assert not etcd.records() and newcomer.cluster()
    made = etcd.records()
    assert "the pool has room" in newcomer.operate("doctor").stdout
    assert etcd.records() == made and not newcomer.state.exists()
    running = serve('name = "running"\n' + config)
    assert "room for 0 of 1" in newcomer.operate("doctor", status=1).stdout
    etcd.ctl("put", "filler", input="x" * 850_000)
    eventually(lambda: "warn  etcd quota" in running.operate("doctor").stdout)
    running.stop()
    etcd.kill()
    assert "no endpoint answers" in newcomer.operate("doctor", status=1).stdout


def test_says_that_etcds_gateway_is_off_and_so_does_the_daemon(stack, folder, make):
    url, peer = (f"http://127.0.0.1:{free_port()}" for _ in range(2))
    (folder / "etcd.yml").write_text(
        f"data-dir: {folder}/etcd\nlisten-client-urls: {url}\nadvertise-client-urls: {url}\n"
        f"listen-peer-urls: {peer}\nenable-grpc-gateway: false\n")
    spawn(stack, "etcd", "--config-file", folder / "etcd.yml")
    eventually(lambda: fetch(url + "/version")[0] == 200)
    daemon = make(f'[store]\netcd = "{url}"', init=False)
    assert re.search(r"FAIL .* JSON gateway off\n +fix: .*enable-grpc-gateway: true",
                     daemon.operate("doctor", status=1).stdout)
    daemon.start("/healthz")
    eventually(lambda: "its JSON gateway is off" in daemon.get("/readyz")[1])


@pytest.mark.parametrize("version, is_enough", [
    ("3.3.25", False), ("3.4.9", False), ("3.4.16", False), ("3.4.17", True), ("3.5.0", True),
    ("3.10.0-rc.1", True), (None, None)])
def test_wants_etcd_3_4_17_and_blames_no_other_server_for_a_gateway(stack, make, version,
                                                                    is_enough):
    class Versioned(http.server.BaseHTTPRequestHandler):
        def do_GET(self):
            self.send_response(200 if version else 404)
            self.end_headers()
            self.wfile.write(f'{{"etcdserver":"{version}"}}'.encode() if version else b"not here")

        def do_POST(self):
            self.rfile.read(int(self.headers["Content-Length"]))
            self.send_error(404)

    server = stack.enter_context(http.server.HTTPServer(("127.0.0.1", 0), Versioned))
    threading.Thread(target=server.serve_forever).start()
    stack.callback(server.shutdown)
    report = make(f'[store]\netcd = "http://127.0.0.1:{server.server_port}"').operate(
        "doctor", status=1).stdout
    assert re.findall(r"(\w+) +etcd: \S+ is version", report) == \
        {True: ["ok"], False: ["FAIL"], None: []}[is_enough]
    assert ("gateway" in report) == bool(version)


@pytest.mark.parametrize("settings, is_its_file, verdict", [
    ({}, True, "ok    service: has what"),
    ({"RestrictAddressFamilies": "~AF_PACKET"}, True, "ok    service: has what"),
    ({"RestrictAddressFamilies": "~AF_XDP"}, True, "FAIL  service: lacks the drop-in af_xdp.conf"),
    ({"AmbientCapabilities": "cap_net_raw"}, True, "FAIL  service: lacks the drop-in af_xdp.conf"),
    ({"AmbientCapabilities": ""}, False, "warn  service: lacks the drop-in af_xdp.conf"),
    ({"AmbientCapabilities": "", "User": ""}, True, "ok    service: has what"),
    ({"User": "nobody-at-all"}, True, "FAIL  service: there is no user")])
def test_judges_the_service_by_what_systemd_loaded(make, folder, settings, is_its_file, verdict):
    """A stand-in answers for systemd. The emulated server has the real one."""
    daemon = make(dpdk_config(AF_XDP, dataplane='listen = "198.18.0.1"'))
    granted = "cap_net_admin cap_net_raw cap_ipc_lock cap_sys_admin"
    unit = {"LoadState": "loaded", "User": "nobody", "ProtectKernelTunables": "no",
            "ExecStart": f"{{ argv[]=x --config {daemon.config if is_its_file else '/'} ; }}",
            "CapabilityBoundingSet": granted, "AmbientCapabilities": granted,
            "RestrictAddressFamilies": "AF_INET AF_XDP"} | settings
    (folder / "systemctl").write_text(
        "#!/bin/sh\n" + "".join(f"echo '{key}={value}'\n" for key, value in unit.items()))
    (folder / "systemctl").chmod(0o755)
    assert verdict in daemon.operate("doctor", env={"PATH": f"{folder}:{os.environ['PATH']}"},
                                     status=None).stdout
