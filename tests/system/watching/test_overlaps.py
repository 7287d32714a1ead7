"""`snowgun status` on hosts that could issue the same id, and on hosts that only seem to."""
import http.server
import json
import shutil
import threading
import types

import pytest

from programs import eventually, make_key, snowgun

COUNTER = '[streams.tickets]\nkind = "counter"\n'


def status(daemons, *flags, **options):
    return snowgun("status", "--admin", ",".join(each.admin for each in daemons), *flags, **options)


def overlaps(*daemons):
    """The lines that name one. The exit status must agree with them."""
    result = status(daemons, status=None)
    lines = [line for line in result.stdout.splitlines() if line.startswith("overlap: ")]
    assert (result.returncode, result.stderr) == (1 if lines else 0, "")
    return lines


def test_names_two_clusters_that_serve_a_stream_from_the_same_workers(etcd, serve):
    east, west = (serve(f'name = "{name}"\n{etcd.store(namespace=name)}')
                  for name in ("east", "west"))
    [line] = overlaps(east, west)
    assert line == (f"overlap: east ({east.admin}) and west ({west.admin}) can issue the same ids "
                    "of stream default: they have separate stores, and both may use workers 0-1023")
    result = status([east, west], "--json", status=1)
    assert [json.loads(each)["name"] for each in result.stdout.splitlines()] == ["east", "west"]
    assert line in result.stderr


def test_names_a_drained_host_since_it_may_be_resumed(serve):
    serving, drained = serve(COUNTER), serve(COUNTER)
    drained.operate("drain")
    eventually(lambda: not drained.status()["ready"])
    assert "both counters reach 1" in overlaps(serving, drained)[0]


@pytest.mark.parametrize("one, other, words", [
    ('[streams.a]\nworkers = "0-63"', '[streams.a]\nworkers = "48-127"', "workers 48-63"),
    ("[streams.a]", '[streams.b]\naliases = ["a"]', "stream a: "),
    ('[streams.a]\naliases = ["b"]', '[streams.a]\naliases = ["b"]', "stream a: "),
    ('[streams.a]\nworkers = "0-63"', '[streams.a]\nworkers = "64-127"\nlayout = "instagram"',
     "differ in layout"),
    (COUNTER, COUNTER, "both counters reach 1"),
    (COUNTER + "start = 1\nstep = 2", COUNTER + "start = 2\nstep = 3", "both counters reach 5"),
    (COUNTER + "max = 5000000", COUNTER + "start = 5000000", "both counters reach 5000000")],
    ids=["pools", "alias", "two names", "layouts", "counters", "steps", "stretches"])
def test_names_file_stores_whose_ids_can_meet(serve, one, other, words):
    [line] = overlaps(serve(one), serve(other))
    assert words in line


@pytest.mark.parametrize("one, other", [
    ('[streams.a]\nworkers = "0-63,128-191"', '[streams.a]\nworkers = "64-127"'),
    ("[streams.a]", "[streams.b]"),
    (COUNTER + "start = 1\nstep = 2", COUNTER + "start = 2\nstep = 2"),
    (COUNTER + "max = 5000000", COUNTER + "start = 5000001")],
    ids=["pools", "streams", "steps", "stretches"])
def test_passes_file_stores_whose_ids_stay_apart(serve, one, other):
    assert overlaps(serve(one), serve(other)) == []


def test_codes_stay_apart_only_with_one_key_and_separate_counters(serve, folder):
    def host(key, start):
        return serve(f'[streams.links]\nkind = "code"\nkey_file = "{key}"\n'
                     f"start = {start}\nstep = 2")
    key, other_key = make_key(folder / "key"), make_key(folder / "other.key")
    first = host(key, 0)
    assert overlaps(first, host(key, 1)) == []
    assert "both counters reach 2" in overlaps(first, host(key, 2))[0]
    assert "differ in key_fingerprint" in overlaps(first, host(other_key, 1))[0]


def test_passes_one_cluster_even_while_a_range_changes_hands(etcd, serve, make):
    config = etcd.store("120s") + '[streams.default]\nworkers = "0-15"\n' + COUNTER
    first = serve(config)
    etcd.ctl("lease", "revoke", etcd.ctl("lease", "list").stdout.split()[-1])
    second = make(config).start("/healthz")

    def both_hold_the_range():
        assert overlaps(first, second) == []
        return all(stream["cores"][0].get("workers") == "0-15" for each in (first, second)
                   for stream in each.status()["streams"] if stream["name"] == "default")
    eventually(both_hold_the_range)
    assert overlaps(first, second) == []


def test_names_a_host_that_serves_from_a_copy_of_the_store(etcd, other_etcd, serve):
    first = serve(etcd.store())
    first.stop()
    etcd.kill()
    other_etcd.kill()
    shutil.rmtree(other_etcd.folder / "etcd0")
    shutil.copytree(etcd.folder / "etcd0", other_etcd.folder / "etcd0")
    etcd.start()
    other_etcd.start()
    copy = serve(other_etcd.store() + '[streams.default]\nworkers = "0-15"')
    [line] = overlaps(first.start(), copy)
    assert "both hold workers 0-15, so one's store is a copy" in line


@pytest.mark.parametrize("source", ["files", "etcd"])
def test_passes_every_step_of_a_move(etcd, other_etcd, serve, source):
    def streams(number):
        return f"[streams.default]\n{COUNTER}start = {number + 1}\nstep = 2\n"
    daemons = [serve(etcd.store() + streams(0) if source == "etcd" else
                     streams(number).replace("]\n", f']\nworkers = "{pool}"\n', 1))
               for number, pool in enumerate(["0-63", "64-127"])]
    before = daemons[0].config.read_text()
    daemons[0].configure(other_etcd.store() + streams(0))
    config = other_etcd.store(cluster=daemons[0].cluster()) + streams(0)
    daemons[0].config.write_text(before)
    for daemon in daemons:
        daemon.restart(config, "/healthz")
        assert overlaps(*daemons) == []
        daemon.operate("store", "adopt", *["--last"] * (source == "files" and daemon is daemons[1]))
        for each in daemons:
            each.wait()
        assert overlaps(*daemons) == []


def test_needs_only_the_held_ranges_of_a_host_that_does_not_give_its_pool(stack, serve):
    """As hosts of 0.2.0 do not."""
    def without_pool(daemon):
        page = daemon.status()
        del page["process"], page["streams"][0]["workers"]

        class Handler(http.server.BaseHTTPRequestHandler):
            def do_GET(self):
                self.wfile.write(f"HTTP/1.0 200 OK\r\n\r\n{json.dumps(page)}".encode())
        server = stack.enter_context(http.server.HTTPServer(("127.0.0.1", 0), Handler))
        threading.Thread(target=server.serve_forever, args=(0.05,)).start()
        stack.callback(server.shutdown)
        return types.SimpleNamespace(admin=f"127.0.0.1:{server.server_port}")
    low, again, high = (without_pool(serve(f'[streams.default]\nworkers = "{pool}"'))
                        for pool in ("0-63", "0-63", "64-127"))
    assert "workers 0-15" in overlaps(low, again)[0] and overlaps(low, high) == []


def test_a_long_list_of_overlaps_is_cut_short(serve):
    config = "".join(f"[streams.s{number}]\n" for number in range(25))
    daemons = [serve(config), serve(config)]
    assert len(overlaps(*daemons)) == 20
    assert "and 5 more overlaps\nfix: " in status(daemons, status=1).stdout
