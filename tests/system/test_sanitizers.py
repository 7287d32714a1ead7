"""The sanitized daemons are what they claim, and their reports reach the tests."""
import signal

import pytest


@pytest.mark.parametrize("build, name", [("asan", "AddressSanitizer"), ("tsan", "ThreadSanitizer")],
                         indirect=["build"])
def test_a_fault_in_the_daemon_is_reported(serve, build, name):
    daemon = serve()
    process, daemon.process = daemon.process, None
    process.send_signal(signal.SIGSEGV)
    assert process.wait(60) != 0
    assert name in build.take_reports()
