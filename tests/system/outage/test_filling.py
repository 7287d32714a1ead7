"""A store that will fill up is found long before it does."""
import re
import shutil

import pytest

from ensemble import Ensemble
from etcd import Etcd
from programs import eventually, run


def test_the_doctor_fails_an_etcd_that_is_never_compacted(stack, folder, make):
    host = make(Etcd(stack, folder, compacts=False).start().store())
    host.cluster()
    assert re.search(r"FAIL +etcd compaction.*\n +fix: .*AUTO_COMPACTION_RETENTION",
                     host.operate("doctor", status=1).stdout)


def test_its_fix_works_for_an_etcd_that_has_a_file(stack, folder, make):
    file = folder / "etcd.yml"
    etcd = Etcd(stack, folder, flags=[f"--config-file={file}"], compacts=False)
    file.write_text(f"data-dir: {folder}/etcd0\nlisten-peer-urls: {etcd.peers[0]}\n"
                    f"listen-client-urls: {etcd.urls[0]}\nadvertise-client-urls: {etcd.urls[0]}\n"
                    "enable-grpc-gateway: true")
    host = make(etcd.start().store())
    host.cluster()
    fix = re.search(r"compaction is off\n +fix: (.*) &&", host.operate("doctor", status=1).stdout)
    run("sh", "-c", fix[1].replace("FILE", str(file)))
    etcd.kill()
    etcd.start()
    assert "compacts by itself" in host.operate("doctor").stdout


def test_the_doctor_fails_a_zookeeper_that_never_purges(stack, folder, make):
    host = make(Ensemble(stack, folder, **{"autopurge.purgeInterval": 0}).start().store())
    host.cluster()
    assert re.search(r"FAIL +zookeeper purging.*\n +fix: .*autopurge.purgeInterval=1",
                     host.operate("doctor", status=1).stdout)


def test_a_host_watches_the_disk_of_a_zookeeper_that_never_purges(stack, folder, serve):
    """Not its files, which Debian closes to every other user."""
    host = serve(Ensemble(stack, folder, **{"autopurge.purgeInterval": 0}).start().store())
    shown = eventually(
        lambda: re.search(r"^snowgun_store_used_ratio (.*)", host.get("/metrics")[1], re.M))
    disk = shutil.disk_usage(folder)
    assert float(shown[1]) == pytest.approx(disk.used / (disk.used + disk.free), rel=0.2)


def test_the_doctor_passes_a_store_that_is_set_up_as_the_guide_says(shared, make):
    host = make(shared.store())
    host.cluster()
    assert re.search(r"^ok +(etcd compaction: .* by itself|zookeeper purging: .* its old logs)",
                     host.operate("doctor").stdout, re.M)


def test_an_alert_comes_while_most_of_the_room_is_left(stack, folder, serve):
    etcd = Etcd(stack, folder, flags=["--quota-backend-bytes=8000000"], compacts=False).start()
    host = serve(etcd.store())
    eventually(lambda: "snowgun_store_used_ratio" in host.get("/metrics")[1])
    assert not host.alerts()
    etcd.ctl("put", "filler", input="x" * 1_200_000)
    [alert] = eventually(lambda: host.status()["alerts"], 40)
    assert alert["name"] == "SnowgunStoreFilling" and "will be full in" in alert["summary"]
    assert host.take()
