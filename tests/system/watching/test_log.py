"""The log's levels and formats."""
import fcntl
import json
import os
import re
import signal

from network import EAL
from programs import eventually

JSON = '[log]\nformat = "json"\n'


def entries(text):
    objects = [json.loads(line) for line in text.splitlines()]
    for each in objects:
        assert re.fullmatch(r"\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d\.\d{3}Z", each["time"])
        assert each["level"] in ("info", "warning", "error") and each["message"]
    return objects


def test_every_line_is_an_object_and_an_alert_has_fields(serve):
    daemon = serve(JSON, clock=0)
    daemon.set_clock(-3600)
    daemon.logs("is firing")
    daemon.set_clock(0)
    daemon.logs("is resolved")
    daemon.stop()
    assert [(each["event"], each["level"]) for each in entries(daemon.log())
            if each.get("alert") == "SnowgunClockStepped"] == \
        [("alert_firing", "error"), ("alert_resolved", "info")]


def test_text_from_the_operator_cannot_break_out_of_its_line(make):
    daemon = make()
    daemon.config = daemon.folder / 'é"}\n{\x1b'
    daemon.configure(JSON)
    daemon.start().configure(JSON + '[dataplane]\nkey_files = "absent"')
    daemon.operate("reload", status=2)
    daemon.logs("not reloaded")
    assert 'é"}\n{\x1b' in entries(daemon.log())[-1]["message"] and daemon.log().isascii()


def test_the_reason_for_not_starting_and_the_lines_of_dpdk_are_objects_too(make):
    daemon = make(f'{JSON}[dataplane]\ndriver = "dpdk"\neal = {EAL}\n'
                  '[streams.default]\nworkers = "0-15"', host="198.18.0.1")
    *before, last = entries(daemon.refusal(2))
    assert last["level"] == "error" and "port" in last["message"]
    assert any(each["source"] == "library" and "EAL" in each["message"] for each in before)


def test_a_level_hides_the_lines_below_it_and_changes_by_reload(serve):
    daemon = serve('[log]\nlevel = "Warning"')
    daemon.operate("drain")
    assert " info " not in daemon.log()
    daemon.configure('[log]\nlevel = "loud"')
    assert "info, warning, error" in daemon.operate("reload", status=2).stderr
    assert daemon.logs(" error not reloaded")
    daemon.configure(JSON)
    daemon.operate("reload")
    daemon.logs('"Reloaded')
    assert entries(daemon.log().splitlines()[-1])[0]["message"].startswith("Reloaded")


def has_dropped_lines(daemon):
    return re.search(r"^snowgun_log_lines_dropped_total [1-9]", daemon.get("/metrics")[1], re.M)


def test_lines_that_cannot_be_written_are_counted(make):
    daemon = make(wrapper=["sh", "-c", 'exec "$@" 2>/dev/full', "sh"]).start()
    eventually(lambda: has_dropped_lines(daemon))


def test_so_are_those_that_find_no_room_to_wait(stack, make, folder):
    os.mkfifo(folder / "unread")
    unread = stack.enter_context(open(folder / "unread", "r+b", buffering=0))
    fcntl.fcntl(unread, fcntl.F_SETPIPE_SZ, 4096)
    daemon = make(wrapper=["sh", "-c", 'exec "$@" 2>"$0"', folder / "unread"]).start()
    daemon.configure("not TOML")
    assert not has_dropped_lines(daemon)

    def complain_some_more():
        for _ in range(500):
            daemon.process.send_signal(signal.SIGHUP)
            daemon.get("/healthz")
        return has_dropped_lines(daemon)
    eventually(complain_some_more, 120)
    assert daemon.take() > 0
    daemon.stop()
