"""Each client's calls, against real daemons."""
import hashlib
import json
import signal
import time
import uuid

import pytest

import wire
from driver import Refused
from network import inside
from programs import eventually, frozen, make_key, snowgun

STREAMS = """[streams.default]
[streams.sony]
layout = "sonyflake"
workers = "300-301"
[streams.compact]
layout = "compact"
workers = "12-13"
[streams.invoices]
kind = "counter"
max_tenants = 5000
[streams.odd]
kind = "counter"
step = 2
[streams.links]
kind = "code"
key_file = "../links.key"
[streams.plain]
kind = "code"
alphabet = "base32"
length = 9
key_file = "../links.key"
"""


@pytest.fixture
def daemon(serve, folder):
    make_key(folder / "links.key")
    return serve(STREAMS)


def test_threads_share_no_id_and_each_sees_its_own_rise(open_client, daemon):
    client = open_client(daemon, ordered=1)
    ids = client.next(50_000, threads=4)
    assert all(ids[at:at + 50_000] == sorted(ids[at:at + 50_000])
               for at in range(0, 200_000, 50_000))
    assert client.statistics().ids == 200_000


@pytest.mark.parametrize("stream", ["invoices", "links"])
def test_it_takes_at_most_twice_the_values_that_it_uses(open_client, daemon, stream):
    client, used = open_client(daemon, stream=stream), 0
    for count, threads in [(1, 1), (3, 1), (75, 4), (2500, 4)]:
        used += len(client.next(count, threads))
        assert daemon.granted(stream) <= 2 * used


def test_runs_and_blocks(open_client, daemon):
    client = open_client(daemon)
    assert 1 <= len(client.take(100_000)) <= 100_000
    assert client.use("odd").take(4, "block") == [1, 3, 5, 7]
    values = []
    for _ in range(20):
        values += client.next(50) + client.take(30, "block")
    assert len(values) == 1600 and values == sorted(values)


def test_every_format_holds_the_time_of_its_id(open_client, daemon):
    client = open_client(daemon)
    for stream in ("default", "sony", "compact"):
        client.use(stream)
        for name in ("uuid7", "ulid", "typeid", "ksuid"):
            texts = [client.text(name, "ord") for _ in range(20)]
            shown = json.loads(snowgun("inspect", "--json", "--expect-prefix", "ord", "--as", name,
                                       texts[-1]).stdout)
            assert texts == sorted(texts) and abs(shown["unix_ms"] / 1000 - time.time()) < 10
    assert client.next()[0] > 2**63 and int(client.text()) > 2**63
    ids = [int(client.use("default").text()), int(client.text("hex"), 16),
           int(snowgun("convert", "--format", "decimal", "--as", "base62",
                       client.text("base62")).stdout)]
    assert ids == sorted(ids) and abs(wire.unix_ms(ids[-1]) / 1000 - time.time()) < 10


@pytest.mark.parametrize("stream, length", [("links", 7), ("plain", 9)])
def test_a_code_is_spelt_as_the_server_reads_it(open_client, daemon, stream, length):
    code = open_client(daemon, stream=stream).text(prefix="go").removeprefix("go_")
    assert len(code) == length
    assert daemon.operate("code", "decode", "--stream", stream, code).stdout == "0\n"


def test_a_tenant_is_the_same_by_name_and_by_number(open_client, daemon):
    client, tenant = open_client(daemon, prefetch=0), uuid.uuid4()
    for names in (["Ærø"], [str(tenant), str(tenant).upper()], ["42", "042"], ["9" * 20],
                  ["3M"], ["5k"], ["1_000"], ["1,000"], ["+1"]):
        digest = int(hashlib.sha256(names[0].encode()).hexdigest()[:16], 16) | 2**63
        values = [client.use("invoices", name).next()[0] for name in names]
        values += map(int, daemon.ids("--stream", "invoices", "--tenant", names[0]))
        values.append(daemon.take(stream="invoices", argument=42 if "42" in names else digest))
        assert values == list(range(1, len(names) + 3))


def test_many_tenants_share_the_sockets(open_client, scripted):
    server = scripted("counter")
    client = open_client(server)
    for tenant in range(1, 1201):
        client.use("default", tenant).next()
    assert len(server.sources) <= 4 and server.arguments == set(range(1, 1201))
    assert client.statistics().ids == 1200


def test_a_wrong_call_names_its_cause_and_harms_no_other(open_client, daemon):
    client = open_client(daemon)
    for stream, tenant, call, words in [
            ("none", 0, client.next, '^unknown_stream .*"none"'),
            ("default", 3, client.next, "^bad_request .*only a counter has tenants"),
            ("odd", 3, client.next, "^bad_request .*max_tenants"),
            ("default", 0, lambda: client.take(5, "block"), "^bad_request .*only a counter gives"),
            ("odd", 0, lambda: client.text("ulid"), "Snowflake id"),
            ("odd", 0, lambda: client.text("uuid9"), "^misuse .*uuid7"),
            ("odd", 0, lambda: client.text(prefix="Ord"), "^misuse .*prefix")]:
        client.use(stream, tenant)
        with pytest.raises(Refused, match=words):
            call()
    assert client.use("odd").next() == [1]
    with pytest.raises(Refused, match="^bad_request .*ordered"):
        open_client(daemon, stream="compact", ordered=1).next()


def test_wrong_options_are_refused_at_once(open_client, folder):
    key = make_key(folder / "key")
    (folder / "short").write_text(key.read_text()[:-2])
    (folder / "short").chmod(0o600)
    key.chmod(0o644)
    for servers, options, words in [
            ([], {}, "no server"), (["a:b"], {}, "port"), (["127.0.0.1:65536"], {}, "port"),
            (["127.0.0.1:9"], {"cushion_ms": 501}, "half"), (["127.0.0.1:9"], {"key_file": key},
                                                             "chmod o-rw"),
            (["127.0.0.1:9"], {"key_file": folder / "short"}, "32 hexadecimal"),
            (["127.0.0.1:9"], {"deadline_ms": -1}, "deadline")]:
        with pytest.raises(Refused, match=f"^misuse .*{words}") as refusal:
            open_client(*servers, **options)
        assert key.read_text()[4:20] not in str(refusal.value)


def test_it_signs_with_a_key_however_it_was_saved(open_client, serve, folder):
    key = make_key(folder / "key", 2**32 - 1)
    daemon, line = serve(f'[dataplane]\nkey_files = ["{key}"]'), key.read_text().strip()
    client = open_client(daemon, prefetch=0, deadline_ms=300)
    with pytest.raises(Refused, match="^unavailable .*wants a key"):
        client.next()
    for text, encoding in [(line, "ascii"), (line.upper() + "\r\n", "utf-8-sig"),
                           (line + "\r\n", "utf-16")]:
        key.write_bytes(text.encode(encoding))
        client.ask("key", key)
        assert client.next()


@pytest.mark.parametrize("how", [signal.SIGKILL, signal.SIGSTOP], ids=["killed", "frozen"])
def test_losing_the_server_in_use_fails_no_call(open_client, pair, how):
    client = open_client(*pair)
    client.next(1000, threads=2)
    pair[0].kill() if how == signal.SIGKILL else pair[0].process.send_signal(how)
    eventually(lambda: wire.worker(client.next(1000, threads=2)[-1]) < 64)
    assert client.statistics().failures == 0


@pytest.mark.parametrize("stream", ["default", "invoices"])
def test_a_quiet_process_needs_no_server_for_its_next_id(open_client, daemon, stream):
    max_age = 2
    client = open_client(daemon, stream=stream, max_age_ms=1000 * max_age)
    client.next()
    time.sleep(1.1 * max_age)
    with frozen(daemon.process):
        [value] = client.next()
    assert client.statistics().waits == 1
    assert stream != "default" or time.time() - wire.unix_ms(value) / 1000 < max_age + 0.1


def test_a_longer_cushion_rides_out_a_longer_outage(open_client, daemon):
    client = open_client(daemon, max_age_ms=20_000, cushion_ms=5000)
    client.next(1000, gap_ms=1)
    waits = client.statistics().waits
    with frozen(daemon.process):
        client.next(1000, gap_ms=1)
    assert client.statistics().waits == waits


def test_it_reaches_a_server_over_ipv6(open_client, serve, network):
    space = network.namespace()
    daemon = serve(host="::1", namespace=space)
    with inside(space):
        client = open_client(daemon)
    assert client.next() and list(client.statistics().healthy) == [daemon.address]


@pytest.mark.parametrize("stream", ["default", "invoices"])
def test_a_named_client_slows_to_its_limit_and_is_told_what_is_forbidden(open_client, serve, teams,
                                                                         stream):
    daemon = serve(teams.config(2000, [stream]))
    began = time.monotonic()
    client = open_client(daemon, stream=stream, key_file=teams.loadtest)
    assert len(client.next(5000)) == 5000 and time.monotonic() - began > 1.5
    with pytest.raises(Refused, match="^forbidden"):
        client.use("invoices" if stream == "default" else "default").next()
