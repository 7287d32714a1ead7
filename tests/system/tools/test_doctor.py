"""`snowgun doctor`, on listings of /proc and /sys, and on a real etcd."""
import pytest

from etcd import Etcd
from programs import ROOT, eventually, snowgun

CPU = "sys/devices/system/cpu/"
NIC = "sys/bus/pci/devices/0000:3b:00.0/"
CLOCK = "sys/devices/system/clocksource/clocksource0/"
PAGES = "sys/devices/system/node/node0/hugepages/hugepages-2048kB/nr_hugepages"
DPDK = '[dataplane]\ndriver = "dpdk"\nlisten = "10.1.0.11"\ncores = [2, 3]\n' \
       'eal = ["-a", "3b:00.0"]\n[streams.default]\nworkers = "0-63"'


@pytest.fixture
def examine(folder):
    """The doctor's complaints about a listed host, after changes to its files."""
    def examined(host, config, changes=None, status=None):
        lines = (ROOT / f"tests/fixtures/hosts/{host}.txt").read_text().splitlines()
        files = dict(line.split("=", 1) for line in lines if line[0] != "#") | (changes or {})
        for name, content in files.items():
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
            if content is not None and content.startswith("->"):
                (folder / name).symlink_to(content[2:])
            elif content is not None:
                (folder / name).write_text(content + "\n")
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
    ({"sys/devices/system/node/node0/cpulist": "0-2,8-10"}, 0, "from 0-2,8-10"),
    ({CPU + "isolated": "2,10-11"}, 0, "isolcpus=2,3"),
    ({CPU + "isolated": "2-3,10"}, 0, f"echo 0 > /{CPU}cpu11/online"),
    ({CPU + "online": "0-2,4-15"}, 1, f"echo 1 > /{CPU}cpu3/online"),
    ({CPU + "cpu2/cpufreq/scaling_governor": "powersave"}, 0, "echo performance"),
    ({"proc/self/limits": "Max locked memory 8388608 8388608 bytes"}, 0, "ulimit -l"),
], ids=lambda value: str(value)[-30:])
def test_each_fault_alone_is_found_with_its_remedy(examine, changes, status, words):
    problem, remedy = examine("tuned-server", DPDK, changes, status).splitlines()
    assert problem.startswith("FAIL" if status else "warn") and words in remedy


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
    assert "the pool has room" in newcomer.operate("doctor").stdout
    assert not etcd.ctl("get", "--prefix", "").stdout and not newcomer.state.exists()
    running = serve('name = "running"\n' + config)
    assert "room for 0 of 1" in newcomer.operate("doctor", status=1).stdout
    etcd.ctl("put", "filler", input="x" * 850_000)
    eventually(lambda: "warn  etcd quota" in running.operate("doctor").stdout)
    running.stop()
    etcd.kill()
    assert "no endpoint answers" in newcomer.operate("doctor", status=1).stdout
