"""The README and the manual: their links, their contents and their examples."""
import functools
import os
import re

import pytest

from network import inside
from programs import BUILD, ROOT, run, snowgun

DOCS = ROOT / "docs"
README = (ROOT / "README.md").read_text()
PAGES = [ROOT / "README.md", ROOT / "CHANGELOG.md", *sorted(DOCS.glob("*.md")),
         *sorted(ROOT.glob("tools/client/*/README.md"))]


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
    for name, text in [("docs/versions.md", f"This is version {version}."),
                       ("docs/clients.md", f"snowgun-{version}.jar"),
                       ("tools/client/java/pom.xml", f"<version>{version}</version>"),
                       ("tools/client/python/pyproject.toml", f'version = "{version}"')]:
        assert text in (ROOT / name).read_text(), name
