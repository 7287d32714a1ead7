"""The admin port's page, in Chromium. Screenshots are left in build/screenshots."""
import json

import pytest

from chromium import open_browser
from programs import BUILDS, eventually
from teams import SigningPeer, flood

MARKUP = "<img src=x onerror=document.title=1><b>&amp;"


@pytest.fixture
def browser(stack, folder):
    return open_browser(stack, folder)


def read(browser, selector, what="textContent"):
    return browser.execute_script(
        "return [...document.querySelectorAll(arguments[0])].map(each => each[arguments[1]])",
        selector, what)


def rows(browser, table):
    headings, cells = read(browser, f"#{table} th"), read(browser, f"#{table} td")
    return [dict(zip(headings, cells[at:])) for at in range(0, len(cells), len(headings) or 1)]


def look(browser, name, width, scheme):
    browser.execute_cdp_cmd("Emulation.setEmulatedMedia",
                            {"features": [{"name": "prefers-color-scheme", "value": scheme}]})
    for height in (600, None):
        height = height or read(browser, "html", "scrollHeight")[0]
        browser.execute_cdp_cmd("Emulation.setDeviceMetricsOverride", {
            "width": width, "height": height, "deviceScaleFactor": 1, "mobile": False})
    assert read(browser, "html", "scrollWidth")[0] <= width
    (BUILDS / "screenshots").mkdir(exist_ok=True)
    browser.save_screenshot(str(BUILDS / f"screenshots/{name}.png"))


def test_shows_a_live_host_narrow_and_wide_and_loads_nothing_from_elsewhere(browser, serve, teams):
    daemon = serve('name = "rack-1"\n[dataplane]\ncores = [0, 1]\nallow_unsigned = true\n'
                   '[store]\nlease = "30s"\n[alerts]\n'
                   'sustained = "2s"\nrunbook_url = "https://wiki.example/runbook"\n'
                   + teams.config(), clock=0)
    loadtest = SigningPeer(daemon, teams.loadtest)
    browser.get(f"http://{daemon.admin}/")
    eventually(lambda: read(browser, "#state") == ["Ready"])
    assert read(browser, "#alerts h2") == ["Alerts: none"]
    assert [(row["Stream"], row["Core"], row["Workers"], row["Ids/s"])
            for row in rows(browser, "streams")] == [
        ("default", "0", "0-15", "0"), ("default", "1", "16-31", "0"),
        ("invoices", "0", "counter", "0"), ("invoices", "1", "counter", "0")]
    assert 10 < float(read(browser, ".value")[2].removesuffix(" s")) <= 30

    with flood(daemon, "--key-file", teams.loadtest, "--rate=8000"):
        eventually(lambda: loadtest.ask(stream="invoices") and read(browser, "#alerts a"))
        assert read(browser, "#alerts a", "href") == \
            ["https://wiki.example/runbook#snowgunforbiddentraffic"]
        eventually(lambda: loadtest.ask(stream="invoices") and any(
            row["Ids/s"].endswith("K") for row in rows(browser, "streams")))
        assert rows(browser, "clients")[0]["Client"] == "loadtest"
        assert "(no name)" not in [row["Client"] for row in rows(browser, "clients")]
        assert rows(browser, "sources")[0]["Address"] == "127.0.0.1"
        look(browser, "wide", 1280, "light")
        look(browser, "narrow", 360, "dark")

    eventually(lambda: daemon.take() and rows(browser, "clients")[0]["Client"] == "(no name)")

    daemon.set_clock(-3600)
    eventually(lambda: read(browser, "#state") == ["Not ready"])
    assert "clock_fault" in read(browser, "#reason")[0]
    assert read(browser, ".value")[3] in ("-1 h", "-60 min")
    assert browser.get_log("browser") == []
    events = [json.loads(each["message"])["message"] for each in browser.get_log("performance")]
    assert {each["params"]["request"]["url"] for each in events
            if each["method"] == "Network.requestWillBeSent"
            and daemon.admin in each["params"]["documentURL"]} - {"data:,"} == \
        {f"http://{daemon.admin}/", f"http://{daemon.admin}/status"}

    daemon.set_clock(0)
    daemon.stop()
    eventually(lambda: read(browser, "#state") == ["No answer"])
    daemon.start()
    eventually(lambda: read(browser, "#state") == ["Ready"])


def test_names_are_text_and_a_script_is_no_link(browser, serve):
    name = MARKUP + "w" * 300
    daemon = serve(f'name = "{name}"\n[alerts]\nrunbook_url = "javascript:alert(1)//{MARKUP}"\n'
                   + "".join(f"[streams.{'s' * 60}{number}]\n" for number in range(150)), clock=0)
    daemon.set_clock(-3600)
    browser.get(f"http://{daemon.admin}/")
    eventually(lambda: read(browser, ".alert"))
    assert read(browser, "h1") == [name] and browser.title.startswith(MARKUP)
    assert MARKUP in read(browser, ".alert")[0] and read(browser, "img, b, #alerts a") == []
    assert read(browser, "#streams p") == ["The busiest 100 of 150."]
    look(browser, "long-names", 360, "light")
    assert daemon.get("/")[1].count("<script") == 1 and MARKUP not in daemon.get("/")[1]
