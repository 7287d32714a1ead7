"""The sanitized daemons are what they claim, and what their sanitizers say reaches the tests."""
import pytest


@pytest.mark.parametrize("build, name", [("asan", "AddressSanitizer"), ("tsan", "ThreadSanitizer")],
                         indirect=["build"])
def test_the_daemons_sanitizer_is_heard(serve, build, name):
    talkative = {option: f"{value}:verbosity=1" for option, value in build.env.items()}
    daemon = serve(env=talkative)
    daemon.stop()
    assert name in build.take_reports()
