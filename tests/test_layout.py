"""A folder is a module, and includes run one way (docs/internals.md)."""
import collections
import pathlib
import re

import pytest

from programs import ROOT

# In each group, a folder may include those before it, and whatever the group builds on.
CORE = ["core/include/snowgun", "core/base", "core/vectors", "core/ids", "core/protocol",
        "core/clock", "core/sync", "core/clients", "core/serve", "core/records", "core/kv",
        "core/store", "core/host", "core/keeper", "core/keeper/duties", "core/admin",
        "core/admin/move"]
DATAPLANE = ["dataplane/frames", "dataplane/host", "dataplane/dpdk", "dataplane/kernel",
             "dataplane/xdp", "dataplane"]
CONTROL = ["control/os", "control/config", "control/store/zookeeper", "control/store",
           "control/services", "control/monitor", "control/pages", "control/commands",
           "control/commands/daemon", "control/commands/store", "control"]
CLIENT = ["tools/client/cpp/include/snowgun", "tools/client/cpp/process",
          "tools/client/cpp/checks", "tools/client/cpp/link", "tools/client/cpp/cache",
          "tools/client/cpp/supply", "tools/client/cpp/net", "tools/client/cpp",
          "tools/client/examples", "tools/client/postgresql"]
GATEWAY = ["tools/common", "tools/gateway/serving", "tools/gateway/protocols", "tools/gateway"]
PROGRAMS = ["tools/daemon", "tools/cli/lists", "tools/cli/ids", "tools/cli/admin",
            "tools/cli/status", "tools/cli/setup", "tools/cli/doctor", "tools/cli", "bench/load",
            "bench/micro", "bench/languages",
            "bench", "tests/support", "tests/simulation/parts", "tests/simulation", "tests/fuzz",
            "tests/clients/drivers", "tests/clients/services",
            "tests/unit/core", "tests/unit/keeper", "tests/unit/client", "tests/unit"]
FOR_CLIENTS = CORE[:CORE.index("core/protocol") + 1] + ["control/os"]
GROUPS = [(CORE, []), (DATAPLANE, CORE), (CONTROL, CORE), (CLIENT, FOR_CLIENTS),
          (GATEWAY, FOR_CLIENTS + CLIENT),
          (PROGRAMS, CORE + DATAPLANE + CONTROL + CLIENT + GATEWAY)]
ALLOWED = {folder: {*below, *group[:at + 1]}
           for group, below in GROUPS for at, folder in enumerate(group)}
MOST_UNITS = 13


def sources(*suffixes):
    return [path.relative_to(ROOT) for top in ("core", "dataplane", "control", "tools", "bench",
                                               "tests")
            for path in (ROOT / top).rglob("*") if path.suffix in suffixes]


def wrong_includes(folder, text):
    headers = re.findall(r'#\s*include "(.*?)"', text)
    for public in re.findall(r"#\s*include <snowgun/(.*?)>", text):
        headers.append(f"{CORE[0] if public == 'id.h' else CLIENT[0]}/{public}")
    return [each for each in headers if str(pathlib.Path(each).parent) not in ALLOWED[folder]]


def test_no_include_runs_the_wrong_way():
    found = {str(path): wrong_includes(str(path.parent), (ROOT / path).read_text())
             for path in sources(".h", ".c", ".cpp")}
    assert found and {path: wrong for path, wrong in found.items() if wrong} == {}


@pytest.mark.parametrize("folder, header", [
    ("core/serve", '"core/keeper/lease.h"'), ("core/ids", "<snowgun/client.h>"),
    ("dataplane", '"control/os/log.h"'), ("control", '"dataplane/dataplane.h"'),
    ("tools/gateway", '"control/config/config.h"'), ("bench/micro", '"tests/support/frames.h"'),
    ("core/base", '"../ids/layout.h"')])
def test_a_wrong_include_is_noticed(folder, header):
    assert wrong_includes(folder, f"#include {header}")


def test_no_folder_is_crowded():
    units = {path.with_suffix("") for path in sources(".h", ".c", ".cpp", ".py")}
    sizes = collections.Counter(str(unit.parent) for unit in units)
    assert {folder: size for folder, size in sizes.items() if size > MOST_UNITS} == {}
