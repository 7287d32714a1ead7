"""Ticket counters and short codes."""
import json
import random
import re
import sys

import pytest

from load import Load
from programs import ROOT, eventually, make_key, run, snowgun
from sanitizers import sanitized

COUNTER = '[streams.default]\nkind = "counter"\n'
LINKS = '[streams.links]\nkind = "code"\nkey_file = "../links.key"\n'


def test_counters_and_codes_on_every_driver(on_driver, folder):
    make_key(folder / "links.key")
    peer = on_driver(streams=LINKS + 'start = 0\n[streams.shard]\nkind = "counter"\n'
                                     "start = 3\nstep = 8").peer()
    assert [peer.take(1000, "shard"), peer.take(1, "shard")] == [("ok", 1000, 3, 8),
                                                                 ("ok", 1, 8003, 8)]
    assert peer.ask(stream="shard", operation=2) == ("ok", 8, 3, 4)
    assert peer.ask(stream="links", operation=2) == ("ok", 0, 0, 5 | 7 << 8 | 62 << 16)
    assert peer.take(9, "links").count == 1
    assert {peer.ask(1, name, 7).status for name in ("shard", "links")} == {"bad_request"}


def test_get_continues_a_counter_without_gaps_and_reaches_its_end(serve):
    daemon = serve(COUNTER + "max = 3000\nmax_batch = 700")
    assert daemon.ids("-n", 3) + daemon.ids("-n", 2400) == [str(n) for n in range(1, 2404)]
    eventually(lambda: "SnowgunCounterHigh" in daemon.alerts())
    assert daemon.ids("-n", 1000, status=1) == [str(n) for n in range(2404, 3001)]
    assert "exhausted" in daemon.get("/readyz")[1]


@pytest.mark.parametrize("store", ["file", "etcd"])
@sanitized
def test_a_counter_never_goes_back_across_crashes(request, make, store):
    daemon = make((request.getfixturevalue("etcd").store() if store == "etcd" else "") + COUNTER)
    with Load([daemon], count=700) as load:
        for crash in range(15):
            grants = load.grants(daemon)
            daemon.launch()
            eventually(lambda: load.grants(daemon) > grants + crash)
            daemon.kill()
    load.check()


def test_held_blocks_outlast_the_store_and_a_clock_fault(etcd, serve):
    daemon = serve(etcd.store(max_outage="0s") + COUNTER, clock=0)
    etcd.kill()
    daemon.set_clock(-3600)
    eventually(lambda: {"SnowgunRenewalFailing", "SnowgunClockStepped"} <= daemon.alerts())
    assert daemon.get("/readyz")[0] == 200 and daemon.take(1000) == 1
    daemon.answers("no_lease")
    assert daemon.get("/readyz")[0] == 503
    etcd.start()
    assert daemon.wait().take() == 1001


@sanitized
def test_advance_passes_a_sequence_and_voids_held_blocks(serve):
    daemon = serve(COUNTER + "max_tenants = 1")
    advance = ["advance", "--stream", "default", "--to"]
    for target in (500, 41000):
        daemon.operate(*advance, target)
        eventually(lambda: daemon.take() > target)
    daemon.operate(*advance, 70, "--tenant", 9)
    assert daemon.take(argument=9) == 71
    assert "max_tenants" in daemon.operate(*advance, 70, "--tenant", 10, status=2).stderr


def test_a_move_to_etcd_is_refused_until_the_counters_are_carried_over(etcd, serve):
    streams = COUNTER + "max_tenants = 200"
    daemon = serve(streams)
    before = daemon.peer().take_for_each(range(150))
    daemon.stop()
    daemon.configure(etcd.store() + streams)
    daemon.cluster()
    daemon.operate("advance", "--stream", "default", "--to", 5000)
    daemon.start("/healthz").answers("no_lease")
    assert "snowgun store adopt" in daemon.get("/readyz")[1]
    daemon.stop()
    daemon.operate("store", "adopt")
    after = daemon.start().peer().take_for_each(range(150))
    assert all(after[tenant].value > reply.value for tenant, reply in before.items())


def test_each_change_of_store_needs_an_adoption_of_its_own(etcd, serve):
    daemon = serve(COUNTER)
    daemon.operate("advance", "--stream", "default", "--to", 10)
    for store in (etcd.store(), "", etcd.store()):
        last = daemon.take(2000) + 1999
        daemon.stop()
        daemon.configure(store + COUNTER)
        daemon.start("/healthz").answers("no_lease")
        daemon.operate("store", "adopt")
        assert daemon.wait().take() > last


def test_counters_repeat_nothing_after_a_restore_and_recovery(etcd, serve, folder):
    daemon = serve(etcd.store() + COUNTER + "max_tenants = 5")
    etcd.ctl("snapshot", "save", folder / "backup")
    before = {tenant: daemon.take(5000, argument=tenant) + 4999 for tenant in (0, 3)}
    etcd.replace_data(folder / "backup")
    eventually(lambda: "SnowgunStoreRolledBack" in daemon.alerts())
    assert daemon.peer().ask().status == "no_lease"
    assert "--margin" in daemon.operate("store", "recover", status=2).stderr
    daemon.operate("store", "recover", "--margin", "1M")
    # A tenant with no reserve waits for the counters' rest, though the host is ready.
    for tenant, last in before.items():
        [first] = eventually(lambda: [reply.value for reply in [daemon.peer().ask(argument=tenant)]
                                      if reply.status == "ok"])
        assert first > last


@sanitized
def test_hosts_agree_on_the_limit_of_tenants(etcd, serve):
    peers = [serve(etcd.store() + COUNTER + "max_tenants = 100").peer() for _ in range(2)]
    first = peers[0].take_for_each(range(1, 71))
    second = peers[1].take_for_each(range(200, 0, -1))
    assert sum(reply.status == "ok" for reply in second.values()) == 100
    assert all(second[tenant].value > reply.value for tenant, reply in first.items())


def test_100000_tenants_and_a_million_strangers_stay_within_bounds(etcd, serve):
    daemon = serve(COUNTER + "max_tenants = 100000\n[streams.other]")
    tenants = [random.Random(30).getrandbits(63) ^ number for number in range(100_000)]
    assert set(daemon.peer().take_for_each(tenants).values()) == {("ok", 1, 1, 1)}

    def stored():
        return sum(path.stat().st_size for path in daemon.state.glob("log.*"))
    before = stored()
    with Load([daemon], ["default", "other"]) as load:
        flood = daemon.bench("--use-up", "--messages=32", "--window=4", "--tenants", 2**40,
                             "--requests", 10**6, status=1)
    assert flood["refused"] + flood["busy"] >= 10**6 and flood["ids_per_s"] == 0
    assert load.grants(daemon, "other") and set(load.refused) <= {"busy"}
    assert daemon.peak_memory() < 256 << 20 and stored() < before + 100_000
    daemon.kill()
    assert daemon.start().take(argument=tenants[7]) > 1
    daemon.restart(etcd.store() + COUNTER + "max_tenants = 100000\n[streams.other]", "/healthz")
    daemon.operate("store", "adopt", timeout=300)
    assert daemon.streams()["default"]["tenants"] == 100_000
    assert all(daemon.wait().take(argument=each) > 1 for each in tenants[::5000])


def test_codes_decode_and_their_key_cannot_change(serve, folder):
    key = make_key(folder / "links.key")
    daemon = serve(LINKS + "start = 5\nstep = 3")
    codes = daemon.ids("--stream", "links", "-n", 3000)
    assert all(re.fullmatch("[0-9A-Za-z]{7}", code) for code in codes)
    assert daemon.operate("code", "decode", input="\n".join(codes)).stdout.split() == \
        [str(5 + 3 * k) for k in range(3000)]
    prefixed = "\n".join(daemon.ids("--stream", "links", "-n", 2, "--prefix", "ln"))
    assert daemon.operate("code", "decode", input=prefixed).stdout == "9005\n9008\n"
    assert snowgun("verify", "--as", "code", input=prefixed).stdout == "2 ids, 0 duplicates\n"
    assert key.read_text().split()[1] not in daemon.get("/status")[1] + daemon.log()
    daemon.stop()
    key.chmod(0o604)
    assert "chmod" in daemon.refusal(2)
    key.unlink()
    make_key(key)
    assert "key_fingerprint" in daemon.refusal(2)


def test_the_manuals_permutation_and_vectors_are_the_servers(serve, folder):
    secret = bytes(range(16)).hex()

    def scramble(x, space):
        bits = (space - 1).bit_length()
        low = 2**(bits // 2) - 1
        high = 2**bits - 1 - low
        while True:
            for turn in range(10):
                kept, changed = (high, low) if turn % 2 else (low, high)
                block = (x & kept | (space * 16 - 16 + turn) << 64).to_bytes(16, "little")
                sealed = run("openssl", "enc", "-aes-128-ecb", "-nopad", "-K", secret, input=block)
                x ^= int.from_bytes(sealed.stdout[:8], "little") & changed
            if x < space:
                return x

    (folder / "links.key").touch(0o600)
    (folder / "links.key").write_text(f"1 {secret}\n")
    rows = re.findall(r"\| base(\d+) \| (\d+) \| (\d+) \| (\d+) \| `(\w+)` \|",
                      (ROOT / "docs/protocol.md").read_text())
    assert len(rows) >= 4
    for radix, length, value, number, code in rows:
        assert scramble(int(value), int(radix)**int(length)) == int(number)
        daemon = serve(LINKS + f'alphabet = "base{radix}"\nlength = {length}\nstart = {value}')
        assert daemon.ids("--stream", "links") == [code]


def test_uncoordinated_issuers_that_crash_repeat_no_code():
    result = json.loads(run(sys.executable, ROOT / "bench/crashing_codes.py", "--issuers", 8,
                            "--codes", 800_000, timeout=200).stdout)
    assert (result["codes"], result["duplicates"]) == (800_000, 0) and result["crashes"] >= 8
