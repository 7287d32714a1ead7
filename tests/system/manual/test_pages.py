"""The README and the manual: their links, their contents and their examples."""
import functools
import os
import re

import pytest

from network import inside
from programs import BUILD, ROOT, run, snowgun

DOCS = ROOT / "docs"
README = (ROOT / "README.md").read_text()
PAGES = [ROOT / "README.md", ROOT / "CHANGELOG.md", ROOT / "tests/model/README.md",
         *sorted(DOCS.glob("*.md")), *sorted(ROOT.glob("tools/client/*/README.md"))]


def prose_of(page):
    return re.sub(r"^ *```.*?^ *```", "", page.read_text(), flags=re.S | re.M)


def links_in(text):
    return [each for each in re.findall(r"\]\(([^)\s]+)\)", text) if "://" not in each]


@functools.cache
def anchors_of(page):
    """As GitHub makes them."""
    return {re.sub(r"[^\w -]", "", title.lower()).replace(" ", "-")
            for title in re.findall(r"^#+ (.*)", prose_of(page), re.M)}


def is_broken(page, link):
    name, _, anchor = link.partition("#")
    target = page.parent / name if name else page
    return not target.exists() or (anchor != "" and anchor not in anchors_of(target))


@pytest.mark.parametrize("page", PAGES, ids=lambda page: str(page.relative_to(ROOT)))
def test_every_link_leads_somewhere(page):
    assert [link for link in links_in(prose_of(page)) if is_broken(page, link)] == []


@pytest.mark.parametrize("link", ["none.md", "ids.md#none", "#none"])
def test_a_broken_link_is_noticed(link):
    assert is_broken(DOCS / "README.md", *links_in(f"See [this]({link})."))


def installed_links(text):
    return set(re.findall(r"file:///usr/share/doc/snowgun/([\w.#-]+)", text))


def test_the_links_of_every_release_still_arrive():
    """0.2.0's alerts and unit outlive its manual, in Prometheus and on hosts not yet upgraded."""
    released = {"deploy.md", *(f"runbook.md#snowgun{alert}" for alert in """
        down notready serversetaside renewalfailing leaselost storerolledback wrongstore
        streamunnamed storeoutofspace poolfull rangeahead streamconflict clockstepped clockapart
        capacityhigh counterhigh counterending unsignedtraffic forbiddentraffic layoutending
        corestalled threadstalled linkdown bondmemberdown""".split())}
    current = installed_links("".join((ROOT / name).read_text() for name in (
        "tools/deploy/snowgun.rules.yml", "tools/deploy/snowgun.grafana.json",
        "tools/deploy/snowgund.service.in", "control/config/config.h")))
    assert len(current) > len(released)
    assert [link for link in released | current if is_broken(DOCS / "README.md", link)] == []


@functools.cache
def source_text():
    """With adjacent string literals joined."""
    paths = (path for folder in ("core", "control", "dataplane", "tools", "bench")
             for suffix in ("cpp", "h", "c") for path in (ROOT / folder).rglob(f"*.{suffix}"))
    return re.sub(r'"\n *"', "", "".join(path.read_text() for path in paths))


def test_a_message_that_names_a_heading_of_the_manual_names_one_that_exists():
    named = re.findall(r'\\"([^"]+)\\" in the manual.s page on (\w+)', source_text())
    assert len(named) == source_text().count("in the manual's") > 0
    assert [(heading, page) for heading, page in named
            if f"\n## {heading}\n" not in (DOCS / f"{page}.md").read_text()] == []


def test_a_page_that_the_source_names_exists():
    named = set(re.findall(r"docs/(\w+\.md)", source_text()))
    assert named and [name for name in named if not (DOCS / name).exists()] == []


def test_the_readme_and_the_contents_put_every_page_in_the_same_part():
    rows = re.findall(r"^\| (\w+) \| (\[.*)", README.split("\n## Manual\n")[1], re.M)
    in_readme = {part: [os.path.basename(each) for each in links_in(row)] for part, row in rows}
    sections = (each.split("\n", 1) for each in prose_of(DOCS / "README.md").split("\n## ")[1:])
    assert in_readme == {part: links_in(text) for part, text in sections}
    assert sorted(["README.md", *sum(in_readme.values(), [])]) == \
        sorted(page.name for page in DOCS.glob("*.md"))


def test_the_examples_of_working_with_ids_print_what_the_page_shows(folder):
    blocks = re.findall(r"```console\n(.*?)```", (DOCS / "ids.md").read_text(), re.S)
    steps = [step.split("\n", 1) for step in re.split(r"^\$ ", "".join(blocks), flags=re.M)[1:]]
    assert len(steps) > 8
    for command, shown in steps:
        assert run("bash", "-c", f"exec 2>&1; {command}", cwd=folder, status=None,
                   env={"PATH": f"{BUILD}:{os.environ['PATH']}"}).stdout == shown, command


def test_the_readmes_three_lines_take_an_id_from_a_default_daemon(network, serve):
    space = network.namespace()
    daemon = serve(namespace=space, client_namespace=space)
    daemon.listen.append("127.0.0.1:7460")
    before = daemon.restart("").take()
    [program] = re.findall(r"```python\n(.*?)```", README, re.S)
    [path] = re.findall(r"`PYTHONPATH=(.*?)`", README)
    with inside(space):
        printed = run("/usr/bin/python3", "-Bc", program, cwd=ROOT, env={"PYTHONPATH": path}).stdout
    assert before < int(printed) < daemon.take()


def test_one_version_is_named_everywhere():
    version = snowgun("--version").stdout.split()[1]
    for name, text in [("docs/README.md", f"This is version {version}."),
                       ("docs/clients.md", f"snowgun-{version}.jar"),
                       ("tools/client/java/pom.xml", f"<version>{version}</version>"),
                       ("tools/client/python/pyproject.toml", f'version = "{version}"')]:
        assert text in (ROOT / name).read_text(), name
