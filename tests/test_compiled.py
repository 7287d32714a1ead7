"""Runs the unit tests, most of them under sanitizers, and each fuzzer briefly."""
import re

import pytest

from programs import BUILD, ROOT, run

SUITES = ["asan/tests/core_tests", "asan/tests/threaded_tests", "tsan/tests/threaded_tests",
          "tests/config_tests"]


@pytest.mark.parametrize("suite", SUITES)
def test_unit_tests_pass(suite):
    assert "[  PASSED  ]" in run("setarch", "-R", BUILD / suite, timeout=300).stdout


@pytest.mark.parametrize("name", sorted(path.stem for path in ROOT.glob("tests/fuzz/*.cpp")))
def test_fuzzer_finds_nothing(name, folder):
    result = run("setarch", "-R", BUILD / f"asan/tests/fuzz_{name}", "-seed=1", "-runs=100000",
                 "-max_len=1200", f"-artifact_prefix={folder}/", timeout=300)
    assert "Done 100000 runs" in result.stderr
    if name == "datagram":
        reached = dict(re.findall(r"reached (\w+): (\d+)", result.stderr))
        assert {what for what, count in reached.items() if int(count) > 1000} == \
            {"ids", "counters", "tenants", "codes", "trailers"}
