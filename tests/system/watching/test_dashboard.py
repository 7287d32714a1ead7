"""Every query of the Grafana dashboard, put to a real Prometheus that scrapes a real daemon."""
import itertools
import json
import re
import urllib.parse

import wire
from programs import ROOT, eventually, fetch, free_port, run, spawn
from teams import SigningPeer

DASHBOARD = json.loads((ROOT / "tools/deploy/snowgun.grafana.json").read_text())


def test_panels_do_not_overlap_and_use_the_chosen_data_source():
    cells = [cell for panel in DASHBOARD["panels"] for at in [panel["gridPos"]]
             for cell in itertools.product(range(at["x"], at["x"] + at["w"]),
                                           range(at["y"], at["y"] + at["h"]))]
    assert len(cells) == len(set(cells)) and max(cells)[0] == 23
    assert {panel["datasource"]["uid"] for panel in DASHBOARD["panels"]
            if panel["type"] != "row"} == {"${datasource}"}


def test_every_query_finds_data_with_the_labels_of_its_legend(stack, folder, serve, teams):
    daemon = serve('[alerts]\nsustained = "2s"\n' + teams.config())
    address = f"127.0.0.1:{free_port()}"
    (folder / "prometheus.yml").write_text(json.dumps({"scrape_configs": [
        {"job_name": "snowgun", "scrape_interval": "500ms",
         "static_configs": [{"targets": [daemon.admin]}]}]}))
    spawn(stack, "prometheus", f"--config.file={folder}/prometheus.yml",
          f"--storage.tsdb.path={folder}/tsdb", f"--web.listen-address={address}")
    billing, loadtest = SigningPeer(daemon, teams.billing), SigningPeer(daemon, teams.loadtest)

    def stir():
        billing.take(100, "invoices")
        loadtest.exchange(wire.request(5000), wire.request(5000), wire.request(stream="invoices"))
        loadtest.socket.send(b"junk")

    def ask(path, **parameters):
        stir()
        status, body = fetch(f"http://{address}/api/v1/{path}?{urllib.parse.urlencode(parameters)}")
        assert status in (0, 200, 503), body
        return json.loads(body)["data"] if status == 200 else None

    for variable in DASHBOARD["templating"]["list"][1:]:
        metric, label = re.fullmatch(r"label_values\((.+), (\w+)\)", variable["query"]).groups()
        values = eventually(lambda: ask(f"label/{label}/values", **{"match[]": metric}), 60)
        assert values == {"instance": [daemon.admin], "stream": ["default", "invoices"]}[label]

    targets = [target for panel in DASHBOARD["panels"] for target in panel.get("targets", [])]
    assert len(targets) > 20
    for target, chosen in itertools.product(targets, [{}, {"$instance": daemon.admin,
                                                           "$stream": "(default|invoices)"}]):
        query = target["expr"]
        for name, value in {"$instance": ".*", "$stream": ".*", "$__rate_interval": "10s",
                            **chosen}.items():
            query = query.replace(name, value)
        print(query)
        assert "$" not in query
        series = eventually(lambda: ask("query", query=query)["result"])
        labels = set(re.findall(r"{{(\w+)}}", target.get("legendFormat", "")))
        assert all(labels <= each["metric"].keys() and each["value"][1] != "NaN" for each in series)

    # A fallback to 0 would hide a misspelt name.
    text = daemon.get("/metrics")[1]
    served = set(re.findall(r"# TYPE snowgun_(\w+)", text))
    assert set(re.findall(r"snowgun_(\w+)", json.dumps(DASHBOARD))) <= served
    # It frowns on the word "counter" in two names, which users already rely on.
    complaints = run("promtool", "check", "metrics", input=text, status=None).stderr.splitlines()
    assert {each.split()[0] for each in complaints} <= \
        {"snowgun_counter_tenants", "snowgun_counter_used_ratio"}
    manual = (ROOT / "docs/monitoring.md").read_text()
    assert [name for name in served if f"`{name}`" not in manual] == []
