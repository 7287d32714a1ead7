"""The manual's own commands and settings, so that the tests cannot drift from it."""
import re
import textwrap
import tomllib

from programs import ROOT


def page(name):
    return (ROOT / "docs" / name).read_text()


def sections(name):
    """The shell blocks under each second-level heading that has any."""
    parts = (part.split("\n", 1) for part in page(name).split("\n## "))
    found = {title: re.findall(r"```sh\n(.*?)^ *```", text, re.S | re.M) for title, text in parts}
    return {title: [*map(textwrap.dedent, blocks)] for title, blocks in found.items() if blocks}


def eal_lines():
    """Every value of `eal` that the manual or an example shows."""
    lines = [tomllib.loads(path.read_text()).get("dataplane", {}).get("eal")
             for path in (ROOT / "tools/deploy/examples").glob("*.toml")]
    for path in sorted((ROOT / "docs").glob("*.md")):
        lines += [tomllib.loads("eal = " + text)["eal"]
                  for text in re.findall(r'\["-[-a][^]]*"\]', path.read_text())]
    return [list(line) for line in dict.fromkeys(tuple(line) for line in lines if line)]
