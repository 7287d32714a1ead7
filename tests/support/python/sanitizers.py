"""Programs as one of the builds made them: plain, or under a sanitizer."""
import pytest

from programs import BUILD, BUILDS, ROOT

OPTIONS = ("ASAN_OPTIONS", "UBSAN_OPTIONS", "TSAN_OPTIONS")


def also_under(*builds):
    """Runs a test again with the daemon, and the gateway, of each of these builds.

    Not for a test that fakes the clock: with libfaketime, a sanitized daemon does not start.
    """
    marked = [pytest.param(name, marks=pytest.mark.sanitizer) for name in builds]
    return pytest.mark.parametrize("build", ["plain", *marked], indirect=True)


sanitized = also_under("asan", "tsan")


class Build:
    def __init__(self, name, folder):
        self.name, self.folder = name, folder
        self.env = {} if name == "plain" else dict.fromkeys(
            OPTIONS, f"log_path={folder}/sanitizer:halt_on_error=1")
        if name == "asan":
            self.env["LSAN_OPTIONS"] = \
                f"suppressions={ROOT}/tests/support/leaks.supp:print_suppressions=0"

    def command(self, program):
        if self.name == "plain":
            return [BUILD / program]
        # Older sanitizers cannot find room among today's randomised addresses.
        return ["setarch", "-R", BUILDS / self.name / program]

    def take_reports(self):
        text = ""
        for path in self.folder.glob("sanitizer.*"):
            text += path.read_text()
            path.unlink()
        return text
