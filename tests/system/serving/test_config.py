"""Configuration as people save it, and as they get it wrong."""
import time

import pytest

from programs import BUILD, run, snowgun

CLEAN = """[dataplane]
driver = "socket"
[streams.orders]
layout = "js53"
epoch = 2024-06-01T00:00:00Z
workers = "0-15"
workers_per_core = 4
"""


@pytest.fixture
def check(folder):
    def checked(content, status=0):
        path = folder / "snowgun.toml"
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        result = run(BUILD / "snowgund", "--check", "--config", path, status=status)
        return result.stderr if status else result.stdout
    return checked


def test_check_prints_capacity_and_end(check):
    assert "1024000 ids/s a core" in check(CLEAN) and "ends 2059-04-04" in check(CLEAN)


@pytest.mark.parametrize("saved", [
    CLEAN.encode("utf-8-sig"), CLEAN.replace("\n", "\r\n"),
    f"# Café\nname = 'a#b' # l’été\n{CLEAN}".replace("\n", "\r\n").encode("utf-8-sig"),
    CLEAN.replace("\n", "  \n\n\t"), CLEAN.replace('"', "'"),
    CLEAN.replace('"js53"', "'JS53'"), CLEAN.replace("driver", "Driver").replace("sock", "SOCK"),
    CLEAN.replace("T00:00:00Z", ""), CLEAN.replace("= 4", '= " 4 "'),
    CLEAN.replace('"js53"', '{ order = "time,worker,sequence", bits = [40, 5, 8], tick = "1ms" }'),
])
def test_reads_the_same_however_it_was_saved(check, saved):
    assert check(saved) == check(CLEAN)


@pytest.mark.parametrize("content, expected", [
    ('[dataplane]\ndrivr = "dpdk"', [":2:", "dataplane.drivr", 'did you mean "driver"']),
    ('[dataplane]\ndriver = "netmap"', [":2:", "io_uring", "xdp"]),
    ("\n[dataplane]\ndriver = dpdk", [":3:", "in quotes"]),
    ('[streams.a]\nworkers = "0-1024"', [":2:", "streams.a.workers", "1024", "1023"]),
    ('[streams.a]\nlayout = "twitter"', ["workers"]),
    ('[streams.a]\nlayout = "mastodon"', [":2:", "no worker bits"]),
    ('[streams.a]\nlayout = "baidu"\nworkers = "0-7"', [":2:", "ended at 2024-11-20", "set epoch"]),
    ('[streams.a]\nlayout = "baidu"\nepoch = 2025-01-01', ["set workers"]),
    ("[streams.a]\nworkers_per_core = 12", [":2:", "8 or 16"]),
    ("[streams.a]\nepoch = 2200-01-01", [":2:", "has not come yet"]),
    ('[dataplane]\nlisten = "198.18.0.1:7460"', ["set workers"]),
    ("[store]\nlease = 30", [":2:", "30s"]),
    ("a." * 2000 + "a = 1", ["unknown key"]),
    ("a = " + "[" * 257 + "]" * 257, [":1:", "256"]),
    ("a = " + "[" * 256 + "]" * 256, ["unknown key"]),
    (("#" + "." * 2048 + "\n") * 4 + "a = 1", ["unknown key"]),
    (("#" + "." * 2048 + "\n") * 4 + "a." * 17 + "a = 1", [":5:", "8192", "one value on each"]),
    ("a = [“#”]", [":1:", "curly quote"]),
    (CLEAN.encode("utf-16"), [":1:", "save the file as UTF-8"]),
    (CLEAN.encode("utf-16-le"), [":1:", "UTF-8"]),
    (f"{CLEAN}# Café".encode("cp1252"), [":8:", "save the file as UTF-8"]),
    (CLEAN.replace("\n", "\r"), [":1:", "carriage return"]),
    ('\n[streams.a]\nlayout = “js53”', [":3:", "curly quote", "retype"]),
    ("\nname = ‘a’", [":2:", "curly quote", "retype"]),
    ("[streams.a]\n\u00a0\u00a0kind = 'counter'", [":2:", "no-break space", "retype"]),
    ("[streams.a]\nkind\u200b = 'counter'", [":2:", "zero-width space", "retype"]),
    ("[streams.a]\n\x1a", [":2:", "Ctrl-Z", "retype"]),
    ("\nstate_dir = 'café'".encode("cp1252"), [":2:", "save the file as UTF-8"]),
    ("[streams.a]\n\u00a0kind = 'counter'".encode("cp1252"), [":2:", "save the file as UTF-8"]),
    ("\n# the rest was lost\0\0\0\0", [":2:"]),
    ("state_dir = 'data '", [":1:", "blank", 'write "data"']),
    ("state_dir = 'data\u00a0'", [":1:", "blank", 'write "data"']),
    ('state_dir = "data\\u0000.new"', [":1:", "control character"]),
    ('state_dir = "data\\new"', [":1:", "control character", "single quotes"]),
    ("state_dir = 1.50", [":1:", 'write "1.5"']),
    ("[store]\netcd = 'http://127.0.0.1:1'\nnamespace = 2.50", [":3:", 'write "2.5"']),
    ("[streams.a]\naliases = [2.50]", [":2:", 'write "2.5"']),
    ("#" * 4097, [":1:", "4096"]),
    ("\n" * (2**20 + 1), ["1048576"]),
], ids=lambda value: repr(value)[:40])
def test_a_mistake_names_its_place_and_its_remedy(check, content, expected):
    message = check(content, status=2)
    assert all(words in message for words in ["snowgun.toml", *expected]), message


@pytest.mark.parametrize("name", ["bob’s", "no\u00a0break", "zero\u200bwidth", "“a” #é"])
def test_a_byte_order_mark_changes_no_path(make, name):
    daemon = make('[streams.tickets]\nkind = "counter"')
    text = daemon.config.read_text().replace(str(daemon.state), str(daemon.folder / name))
    daemon.state = daemon.folder / name
    daemon.config.write_text(text)
    before = daemon.start().take(stream="tickets")
    daemon.stop()
    daemon.config.write_bytes(text.encode("utf-8-sig"))
    assert daemon.start().take(stream="tickets") > before
    assert [each.name for each in daemon.folder.iterdir() if each.is_dir()] == [name]


@pytest.mark.parametrize("quotes", ['"', "'", '"""', "'''"])
def test_dots_and_brackets_in_text_and_comments_are_no_nesting(check, quotes):
    noise = ".[{" * 40
    assert check(f"name = {quotes}{noise}{quotes} # {noise}\n{CLEAN}") == check(CLEAN)


def test_a_reload_of_a_deeply_nested_file_is_refused_and_the_daemon_serves_on(serve):
    daemon = serve()
    daemon.configure(("a." * 1999 + "a = [\n{") * 120 + "}]" * 120)
    assert "dots" in snowgun("reload", "--state-dir", daemon.state, status=2).stderr
    assert "dots" in daemon.operate("leases", status=2).stderr
    deepest = ("a." * 2000 + "a = {b = [\n], ") * 4 + ("a." * 16 + "a = {b = [\n], ") * 250
    daemon.configure(deepest + "c = 1" + "}" * 254)
    assert "unknown key" in snowgun("reload", "--state-dir", daemon.state, status=2).stderr
    assert daemon.take() > 0


@pytest.mark.parametrize("layout", ["twitter", "discord", "instagram", "sonyflake", "compact",
                                    "js53"])
def test_every_layout_serves_a_verified_load(serve, layout):
    daemon = serve(f'[streams.default]\nlayout = "{layout}"\nworkers = "8-15"')
    result = daemon.bench("--batch", 20)
    assert result["ids_per_s"] > 0 and result["duplicates"] == 0


def test_baidus_layout_serves_with_a_fleets_own_epoch(serve):
    daemon = serve('[streams.default]\nlayout = "baidu"\nepoch = 2026-01-01\nworkers = "4000000"')
    ids = [int(each) for each in daemon.ids("-n", 9000)]
    assert len(set(ids)) == 9000 and {each >> 13 & (2**22 - 1) for each in ids} == {4_000_000}
    assert abs((ids[0] >> 35) + 1767225600 - time.time()) < 60
