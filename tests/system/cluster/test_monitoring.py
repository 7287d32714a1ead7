"""Metrics and alerts, read by the real Prometheus tools."""
import json
import re
import socket

import pytest

from programs import ROOT, eventually, fetch, free_port, run, spawn
from sanitizers import sanitized
from threads import frozen_thread


@sanitized
def test_metrics_count_what_happened_and_pass_promtool(serve):
    daemon = serve()
    peer = daemon.peer()
    peer.socket.send(b"junk")
    peer.take(7)
    peer.ask(10**6)
    text = daemon.get("/metrics")[1]
    run("promtool", "check", "metrics", input=text)
    for line in ['snowgun_ids_total{core="0",stream="default"} 7',
                 'snowgun_requests_total{core="0",status="too_many",stream="default"} 1',
                 'snowgun_drops_total{core="0",reason="length"} 1', "snowgun_ready 1"]:
        assert line in text.splitlines()
    manual = (ROOT / "docs/monitoring.md").read_text()
    assert [name for name in re.findall(r"# TYPE snowgun_(\w+)", text)
            if f"`{name}`" not in manual] == []


def test_the_prometheus_rules():
    assert "SUCCESS" in run("promtool", "test", "rules",
                            ROOT / "tests/system/cluster/rules_test.yml").stdout


def test_each_of_the_daemons_alerts_fires_its_own_rule(folder):
    rules = ROOT / "tools/deploy/snowgun.rules.yml"
    source = (ROOT / "control/monitor/alert_rules.cpp").read_text()
    names = set(re.findall(r'"(Snowgun\w+)', source))
    (folder / "test.yml").write_text(json.dumps({"rule_files": [str(rules)], "tests": [
        {"interval": "1m",
         "input_series": [{"series": f'snowgun_alert{{alert="{name}"}}', "values": "1 1"}],
         "promql_expr_test": [{"expr": "count by (alertname) (ALERTS)", "eval_time": "1m",
                               "exp_samples": [{"labels": f'{{alertname="{name}"}}', "value": 1}]}]}
        for name in names]}))
    assert "SUCCESS" in run("promtool", "test", "rules", folder / "test.yml").stdout


def test_every_alert_has_a_rule_and_a_runbook_section():
    def names(path, before):
        return set(re.findall(before + r"(Snowgun\w+)", (ROOT / path).read_text()))
    from_metrics = {"SnowgunDown", "SnowgunNotReady", "SnowgunServerSetAside"}
    assert names("control/monitor/alert_rules.cpp", '"') | from_metrics == \
        names("tools/deploy/snowgun.rules.yml", "alert: ") == names("docs/runbook.md", "## ")


@pytest.fixture
def alertmanager(stack, folder):
    (folder / "am.yml").write_text("route: {receiver: none}\nreceivers: [{name: none}]\n")
    address = f"127.0.0.1:{free_port()}"
    spawn(stack, "prometheus-alertmanager", f"--config.file={folder}/am.yml",
          f"--storage.path={folder}/am", "--cluster.listen-address=",
          f"--web.listen-address={address}")
    eventually(lambda: fetch(f"http://{address}/-/ready")[0] == 200)
    return address


@sanitized
def test_alertmanager_hears_of_a_store_that_is_down(alertmanager, make):
    make(f'[alerts]\nalertmanager = ["http://{alertmanager}"]\n'
         f'[store]\netcd = ["http://127.0.0.1:{free_port()}"]', init=False).start("/healthz")
    eventually(lambda: "SnowgunRenewalFailing" in fetch(f"http://{alertmanager}/api/v2/alerts")[1])


def test_alertmanager_gets_an_alert_its_repeat_and_its_resolution(stack, alertmanager, serve):
    address = alertmanager
    hanging = stack.enter_context(socket.create_server(("127.0.0.1", 0))).getsockname()[1]
    daemon = serve(f'[alerts]\nrepeat = "1s"\n'
                   f'alertmanager = ["http://127.0.0.1:{hanging}", "http://{address}"]', clock=0)

    def active():
        return json.loads(fetch(f"http://{address}/api/v2/alerts")[1])
    daemon.set_clock(-3600)
    [alert] = eventually(active)
    assert alert["labels"]["alertname"] == "SnowgunClockStepped"
    assert alert["annotations"]["runbook_url"].endswith("#snowgunclockstepped")
    eventually(lambda: active()[0]["updatedAt"] != alert["updatedAt"])
    daemon.set_clock(0)
    eventually(lambda: not active())
    assert daemon.logs("is firing") and daemon.logs("is resolved")


def test_a_range_near_its_capacity_alerts(serve):
    daemon = serve('[streams.default]\nlayout = { bits = [41, 10, 4], tick = "100ms" }')
    peer = daemon.peer()
    eventually(lambda: peer.take(256) and "SnowgunCapacityHigh" in daemon.alerts())


def test_a_stalled_core_alerts_and_is_not_ready(root, serve):
    daemon = serve()
    with frozen_thread(daemon, "poll-0"):
        eventually(lambda: "SnowgunCoreStalled" in daemon.alerts())
        assert "core 0 has stalled" in daemon.get("/readyz")[1]
    daemon.wait()
