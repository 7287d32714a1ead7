"""Runs the unit tests under sanitizers, and each fuzzer briefly."""
import random
import re

import pytest

from programs import BUILDS, ROOT, run

pytestmark = pytest.mark.sanitizer
SUITES = ["asan/tests/unit_tests", "tsan/tests/threaded_tests"]


@pytest.mark.parametrize("suite", SUITES)
def test_unit_tests_pass(suite):
    assert "[  PASSED  ]" in run("setarch", "-R", BUILDS / suite, timeout=300).stdout


@pytest.mark.parametrize("name", sorted(path.stem for path in ROOT.glob("tests/fuzz/*.cpp")))
def test_fuzzer_finds_nothing(name, folder):
    runs, more = 100000, []
    if name == "frame":
        # A run is a whole burst, and the first recipes are long enough to fill one.
        (folder / "corpus").mkdir()
        for seed in range(50):
            (folder / f"corpus/{seed}").write_bytes(random.Random(seed).randbytes(1100))
        runs, more = 10000, [folder / "corpus"]
    result = run("setarch", "-R", BUILDS / f"asan/tests/fuzz_{name}", "-seed=1", f"-runs={runs}",
                 "-max_len=1200", f"-artifact_prefix={folder}/", *more, timeout=300)
    assert f"Done {runs} runs" in result.stderr
    reached = dict(re.findall(r"reached (\w+): (\d+)", result.stderr))
    if name == "datagram":
        assert {what for what, count in reached.items() if int(count) > 1000} == \
            {"ids", "counters", "tenants", "codes", "trailers"}
    if name == "frame":
        assert set(reached) == {
            "none", "signed_bursts", "length", "magic", "crc", "reply", "truncated", "header",
            "checksum", "fragment", "bad_source", "not_for_us", "protocol", "not_allowed",
            "trailer", "forbidden"}
        assert int(reached["signed_bursts"]) > 500
