"""Restored stores, and margins that are too small."""
import re

import pytest

from etcd import Etcd
from load import Load
from programs import eventually

TICKETS = '[streams.tickets]\nkind = "counter"\nmax_tenants = 9\nmax_batch = 5000000\n'


def back_up(etcd):
    etcd.ctl("snapshot", "save", etcd.folder / "backup")
    return etcd.folder / "backup"


def last_of(daemon, count, tenant=0):
    return daemon.take(count, "tickets", tenant) + count - 1


@pytest.mark.parametrize("tenant", [0, 7])
@pytest.mark.parametrize("wiped", [False, True], ids=["restored", "wiped"])
def test_recovery_goes_on_above_all_that_its_host_has_reserved(etcd, serve, make, tenant, wiped):
    daemon = serve(etcd.store() + TICKETS)
    backup = back_up(etcd)
    last = last_of(daemon, 3_000_003, tenant)
    daemon.lose_power()
    etcd.replace_data(None if wiped else backup)
    daemon.recover("--margin", 1_000_000)
    # A new host, so that only the command can have raised the counter.
    assert make(etcd.store() + TICKETS, init=False).start().take(1, "tickets", tenant) > last
    assert not daemon.start().alerts()


def test_counters_rest_until_the_running_hosts_have_raised_them(etcd, serve):
    quiet, busy = (serve(etcd.store() + TICKETS) for _ in range(2))
    backup = back_up(etcd)
    last = last_of(busy, 3_000_000)
    etcd.replace_data(backup)
    eventually(lambda: all("SnowgunStoreRolledBack" in each.alerts() for each in (quiet, busy)))
    with Load([quiet], ["tickets"]) as load:
        quiet.operate("store", "recover", "--margin", 10)
        eventually(lambda: "counters wait" in quiet.get("/readyz")[1])
        eventually(lambda: load.grants(quiet, "tickets"))
    assert load.granted[quiet, "tickets"][0].value > last
    assert "SnowgunCounterOverlap" not in busy.wait().alerts()
    [said] = re.findall(r"stream tickets.* goes on above (\d+), for every tenant", busy.log())
    assert int(said) >= last and "goes on above" not in quiet.log()


def test_a_host_that_comes_back_late_raises_the_counter_and_reports_the_overlap(etcd, serve):
    quiet, busy = (serve(etcd.store() + TICKETS) for _ in range(2))
    backup = back_up(etcd)
    last = last_of(busy, 3_000_000)
    for each in (quiet, busy):
        each.lose_power()
    etcd.replace_data(backup)
    quiet.recover("--margin", 10)
    repeated = quiet.start().take(stream="tickets")
    assert busy.start().take(stream="tickets") > last
    [alert] = eventually(lambda: busy.status()["alerts"])
    assert (alert["name"], alert["severity"]) == ("SnowgunCounterOverlap", "critical")
    low, high = map(int, re.search(r"from (\d+) to (\d+)", alert["summary"]).groups())
    assert low <= repeated < last <= high
    eventually(lambda: quiet.take(stream="tickets") > last)


def test_a_margin_that_was_enough_raises_no_alert(etcd, serve):
    quiet, busy = (serve(etcd.store() + TICKETS) for _ in range(2))
    last_of(busy, 3_000_000)
    # The margin must count a reserve that is taken after the backup.
    eventually(lambda: int(busy.stream("tickets")["reserve"]) > 30_000_000)
    backup = back_up(etcd)
    last = last_of(busy, 500)
    for each in (quiet, busy):
        each.lose_power()
    etcd.replace_data(backup)
    quiet.recover("--margin", 2_000_000)
    quiet.start()
    assert busy.start().take(stream="tickets") > last and not busy.alerts()


def test_a_full_tenant_that_the_backup_has_raises_no_other(etcd, serve):
    quiet, busy = (serve(etcd.store() + TICKETS + "max = 9999") for _ in range(2))
    last_of(busy, 9000, tenant=1)
    backup = back_up(etcd)
    last = last_of(busy, 3, tenant=2)
    for each in (quiet, busy):
        each.lose_power()
    etcd.replace_data(backup)
    busy.recover("--margin", 100)
    assert last < quiet.start().take(1, "tickets", 2) < 2000
    assert busy.start().take(1, "tickets", 3) < 2000
    assert "SnowgunCounterOverlap" not in busy.alerts()


def test_a_restore_that_lost_nothing_of_a_late_host_raises_no_alert(etcd, serve):
    quiet, busy = (serve(etcd.store() + TICKETS) for _ in range(2))
    last = last_of(busy, 50_000, tenant=7)
    for each in (quiet, busy):
        each.stop()
    etcd.replace_data(back_up(etcd))
    quiet.recover("--margin", 100)
    quiet.start()
    assert busy.start().take(1, "tickets", 7) > last and busy.take(1, "tickets", 8) == 101
    assert not busy.alerts()


def test_a_recovery_that_would_end_a_counter_needs_force(etcd, serve):
    daemon = serve(etcd.store() + TICKETS + "max = 9999")
    daemon.stop()
    before = etcd.records()
    assert "nothing left" in daemon.operate("store", "recover", "--margin", "1M", status=2).stderr
    assert etcd.records() == before
    daemon.operate("store", "recover", "--margin", "1M", "--force")


@pytest.mark.parametrize("later", [
    TICKETS, TICKETS.replace("tickets", "tix") + 'aliases = ["tickets"]\n'],
    ids=["same", "renamed"])
@pytest.mark.parametrize("tenant", [0, 7])
def test_so_does_one_that_would_end_only_the_highest(serve, later, tenant):
    daemon = serve(TICKETS + "max = 9999")
    last_of(daemon, 1, 3)
    last_of(daemon, 6000, tenant)
    daemon.stop()
    daemon.configure(later + "max = 9999")
    refusal = daemon.operate("store", "recover", "--margin", 5000, status=2).stderr
    assert "1 of its counters would have nothing left" in refusal
    daemon.operate("store", "recover", "--margin", 1000)


def test_so_does_one_that_would_end_a_counter_that_the_store_lacks(serve):
    daemon = serve(TICKETS)
    daemon.stop()
    daemon.configure(TICKETS + '[streams.small]\nkind = "counter"\nmax = 5000')
    assert '"small" ends' in daemon.operate("store", "recover", "--margin", "1M", status=2).stderr


@pytest.mark.parametrize("tenant", [0, 7])
def test_so_does_one_that_would_end_a_counter_that_only_other_hosts_serve(etcd, serve, tenant):
    daemon = serve(etcd.store() + '[streams.jobs]\nkind = "counter"')
    other = serve(etcd.store() + TICKETS + "max = 9999")
    last_of(other, 6000, tenant)
    for each in (daemon, other):
        each.stop()
    other.operate("advance", "--stream", "tickets", "--to", 2000)
    refusal = daemon.operate("store", "recover", "--margin", 5000, status=2).stderr
    assert '"tickets" ends at 9999, so ' in refusal and "every tenant" not in refusal
    assert "does not name it" in refusal
    daemon.operate("store", "recover", "--margin", 1000)


def test_a_damaged_file_store_is_recovered_above_all_that_its_host_remembers(serve):
    daemon = serve(TICKETS)
    last = last_of(daemon, 3_000_003)
    daemon.stop()
    (daemon.state / "state").write_text("damaged")
    named = re.search(r"Move only the file `(\w+)`", daemon.refusal(1))[1]
    (daemon.state / named).rename(daemon.folder / "damaged")
    assert "goes on from" in daemon.operate("store", "recover", "--margin", "1M").stdout
    assert daemon.start().take(stream="tickets") > last


def test_recovery_does_not_forget_that_its_hosts_clock_was_ahead(serve):
    daemon = serve(clock=86400)
    last = daemon.take()
    daemon.stop()
    (daemon.state / "state").unlink()
    asked = re.search(r"--to (\S+),", daemon.operate("store", "recover", status=2).stderr)[1]
    daemon.operate("store", "recover", "--to", asked)
    assert daemon.start().take() > last


@pytest.mark.parametrize("writes_since", [0, 100])
def test_a_new_host_refuses_an_etcd_that_was_restored(etcd, serve, make, writes_since):
    first = serve(etcd.store() + TICKETS)
    renewals = first.status()["store"]["renewals"]
    eventually(lambda: first.status()["store"]["renewals"] > renewals + 10)
    backup = back_up(etcd)
    last = last_of(first, 5000)
    first.kill()
    etcd.replace_data(backup)
    # Other users of etcd take raft's index past where it was.
    for number in range(writes_since):
        etcd.ctl("put", "other", number)
    new = make(etcd.store() + TICKETS, init=False).start("/healthz")
    assert new.peer().ask(stream="tickets").status == "no_lease"
    eventually(lambda: new.alerts() == {"SnowgunStoreRolledBack"})
    first.recover("--margin", 0)
    assert new.wait().take(stream="tickets") > last
    assert new.restart(etcd.store() + TICKETS).take(stream="tickets") > last


def test_a_new_host_refuses_records_that_were_copied_to_another_etcd(etcd, other_etcd, serve, make):
    serve(etcd.store() + TICKETS).stop()
    lines = etcd.ctl("get", "--prefix", "snowgun/").stdout.splitlines()
    for key, value in zip(lines[::2], lines[1::2]):
        other_etcd.ctl("put", key, value)
    new = make(other_etcd.store() + TICKETS, init=False)
    assert "store recover" in new.operate("doctor", status=1).stdout
    assert new.start("/healthz").peer().ask(stream="tickets").status == "no_lease"


def test_restarts_elections_and_upkeep_of_etcd_are_no_restore(stack, folder, serve, make):
    etcd = Etcd(stack, folder, members=3).start()
    first = serve(etcd.store("6s") + TICKETS)
    with Load([first], ["tickets"], count=1000) as load:
        for member in range(3):
            etcd.kill(member)
            etcd.start()
            make(etcd.store("6s", [etcd.urls[member]]) + TICKETS, init=False).start().stop()
    load.check()
    etcd.ctl("compact", 5)
    etcd.ctl("defrag")
    etcd.kill()
    etcd.start()
    assert make(etcd.store("6s") + TICKETS, init=False).start().take(stream="tickets")
    assert "SnowgunStoreRolledBack" not in first.alerts()
