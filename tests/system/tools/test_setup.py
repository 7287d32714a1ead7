"""`snowgun setup`, on listings of /proc and /sys."""
import re
import tomllib

import pytest

from programs import BUILD, ROOT, run, snowgun

CPU = "sys/devices/system/cpu/"
NIC = "sys/bus/pci/devices/0000:3b:00.0/"
OTHER = "sys/bus/pci/devices/0000:3b:00.1/"
FRESH = {CPU + "isolated": "", NIC + "driver": "->../../drivers/ice", NIC + "net/eno1/mtu": "1500",
         OTHER + "class": "0x020000", OTHER + "numa_node": "0",
         OTHER + "modalias": "pci:v00008086d0000159Bsv00008086sd00000003bc02sc00i00"}
USUAL = ["--nic", "3B:00.0", "--listen", "10.1.0.11"]


@pytest.fixture
def set_up(folder, lay_out):
    """Returns how the command ended, and the files that it wrote."""
    def done(*arguments, changes=None, status=0):
        if not (folder / "host").exists():
            lay_out(folder / "host", "tuned-server", FRESH | (changes or {}))
        result = snowgun("setup", "--root", folder / "host", *arguments, cwd=folder, status=status)
        return result, {path.name: path.read_text() for path in folder.glob("snowgun-setup/*")}
    return done


def table_in(files):
    return tomllib.loads(files["dataplane.toml"])["dataplane"]


def example(name):
    return (ROOT / "tools/deploy/examples" / name).read_text()


def test_writes_all_that_a_nic_needs_and_says_how_to_install_it(set_up, folder):
    result, files = set_up(*USUAL)
    assert table_in(files) == {"driver": "dpdk", "eal": ["--in-memory", "-a", "0000:3b:00.0"],
                               "listen": "10.1.0.11:7460", "cores": [1, 2]}
    assert re.fullmatch(r"driverctl\nlibrte-net-ice\d+\n", files["packages"])
    assert run("sh", "-c", 'GRUB_CMDLINE_LINUX=kept; . "$0"; echo $GRUB_CMDLINE_LINUX',
               folder / "snowgun-setup/snowgun.cfg").stdout.split() == [
        "kept", "intel_iommu=on", "iommu=pt", "hugepagesz=2M", "hugepages=512",
        "isolcpus=1,2,9,10", "nohz_full=1,2,9,10", "rcu_nocbs=1,2,9,10"]
    assert files["vfio.conf"] == example("vfio.conf")
    assert '/%k/devices/0000:3b:00.0", GROUP="snowgun"' in files["90-snowgun.rules"]
    assert all(name in result.stdout for name in files) and result.stderr == ""
    assert "driverctl set-override 0000:3b:00.0 vfio-pci" in result.stdout
    (folder / "whole.toml").write_text(
        files["dataplane.toml"] + 'allow = "10.0.0.0/8"\n[streams.default]\nworkers = "0-63"')
    run(BUILD / "snowgund", "--check", "--config", folder / "whole.toml")


@pytest.mark.parametrize("changes, arguments, cores", [
    ({CPU + "isolated": "2-3,10-11"}, [], [2, 3]),
    ({NIC + "numa_node": "1"}, [], [4, 5]),
    ({NIC + "numa_node": "-1"}, ["--cores", 4], [1, 2, 3, 4]),
    ({CPU + "online": "0,3-8"}, [], [3]),
])
def test_chooses_whole_cores_near_the_nic_and_never_the_first(set_up, changes, arguments, cores):
    assert table_in(set_up(*USUAL, *arguments, changes=changes)[1])["cores"] == cores


def test_reserves_enough_huge_pages_on_each_node(set_up):
    files = set_up(*USUAL, "--cores", 30, changes={
        CPU + "online": "0-63", "sys/devices/system/node/node0/cpulist": "0-63"})[1]
    assert " hugepages=1024 " in files["snowgun.cfg"]  # 1,024 MiB on each of two nodes


@pytest.mark.parametrize("mode, settings", [("lacp", "4,xmit_policy=l34"), ("active-backup", "1")])
def test_bonds_nics_however_they_are_named(set_up, mode, settings):
    files = set_up("--nic", "eno1,3b:00.1", "--bond", mode, "--listen", "10.1.0.11:9",
                   "--listen", "fd00::11")[1]
    assert table_in(files)["eal"][-3:] == [
        "-a", "0000:3b:00.1",
        f"--vdev=net_bonding0,mode={settings},member=0000:3b:00.0,member=0000:3b:00.1"]
    assert table_in(files)["listen"] == ["10.1.0.11:9", "[fd00::11]:7460"]


def test_a_machine_without_an_iommu(set_up):
    result, files = set_up(*USUAL, "--no-iommu")
    assert "set-override 0000:3b:00.0 uio_pci_generic" in result.stdout
    assert files["no_iommu.conf"] == example("no_iommu.conf") and "vfio.conf" not in files
    assert "intel_iommu=on" not in files["snowgun.cfg"]
    assert "iommu=pt" not in files["snowgun.cfg"]


@pytest.mark.parametrize("changes", [{}, {NIC + "iommu_group": None}])
def test_warns_against_doing_without_an_iommu_that_is_there(set_up, changes):
    said = set_up(*USUAL, "--no-iommu", changes=changes)[0].stderr
    assert ("is behind an IOMMU" in said) == (not changes)


def test_an_nvidia_nic_stays_with_the_kernel(set_up):
    result, files = set_up(*USUAL, changes={
        NIC + "driver": "->../../drivers/mlx5_core",
        "lib/modules/6.1.0/modules.alias": "alias pci:v00008086* mlx5_core"})
    assert set(files) == {"dataplane.toml", "packages", "snowgun.cfg", "mlx5.conf"}
    assert re.fullmatch(r"librte-net-mlx5-\d+\n", files["packages"])
    assert "driverctl" not in result.stdout and "iommu" not in files["snowgun.cfg"]


def test_says_what_it_could_not_fill_in(set_up):
    result, files = set_up("--nic", "eno1", changes={NIC + "modalias": "pci:v0000FFFF"})
    assert "listen" not in table_in(files)
    assert "--listen was not given" in result.stderr and "is not known here" in result.stderr


def test_warns_of_kernel_arguments_that_differ_from_its_own(set_up):
    booted = "root=/dev/sda1 ro iommu=pt amd_iommu=on hugepagesz=1G hugepages=512 isolcpus=4-7 " \
             "nohz_full=9-10,1-2"
    said = set_up(*USUAL, changes={"proc/cmdline": booted})[0].stderr
    assert re.findall(r'started with "(.*)"', said) == ["hugepagesz=1G", "isolcpus=4-7"]


def test_warns_when_it_finds_only_one_core(set_up):
    assert "only one core will poll" in set_up(*USUAL, changes={CPU + "online": "0,3-8"})[0].stderr
    assert set_up(*USUAL, "--cores", 1)[0].stderr == ""


def test_can_be_repeated_but_never_overwrites_an_edit(set_up, folder):
    files = set_up(*USUAL)[1]
    assert set_up(*USUAL)[1] == files
    assert "remove it" in set_up(*USUAL, "--no-iommu", status=1)[0].stderr
    (folder / "snowgun-setup/vfio.conf").write_text("mine")
    result, after = set_up(*USUAL, status=1)
    assert "vfio.conf is not what" in result.stderr and after == files | {"vfio.conf": "mine"}


@pytest.mark.parametrize("arguments, changes, words", [
    ([], {}, "name the NIC"),
    (["--nic", "../../.."], {}, "there is no PCI device or interface"),
    (USUAL, {NIC + "class": "0x010802"}, "not a network card"),
    (USUAL, {"proc/net/route": "eno1 00000000 0100000A 0003 0 0 0 00000000"}, "default route"),
    ([*USUAL, "--nic", "eno1"], {}, "named twice"),
    ([*USUAL, "--nic", "3b:00.1"], {}, '"lacp" or "active-backup"'),
    ([*USUAL, "--cores", 4], {}, "near 0000:3b:00.0 is 3"),
    (USUAL, {CPU + "online": "0,4-8"}, "has no core near it"),
    ([*USUAL, "--listen", "10.9.0.1", "--listen", "10.9.0.1:7460"], {},
     "--listen: 10.9.0.1:7460 is listed twice"),
    ([*USUAL, "--listen", "0.0.0.0"], {}, "set listen to the port's own address"),
    *(([*USUAL, "--listen", group], {}, "is a group's address")
      for group in ("224.0.0.0", "239.255.255.255", "255.255.255.255", "[ff02::1]")),
    ([*USUAL, "--listen", '1.2.3.4"\n'], {}, "1.2.3.4"),
], ids=lambda value: value if isinstance(value, str) else "")
def test_refuses_what_does_not_fit_and_writes_nothing(set_up, arguments, changes, words):
    result, files = set_up(*arguments, changes=changes, status=2)
    assert words in result.stderr and files == {}
