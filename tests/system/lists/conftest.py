"""Whether a saved list reads as the clean one does."""
import re

import pytest

from programs import snowgun

COMMANDS = [["inspect"], ["convert", "--format", "hex"], ["verify"]]
NOTES = re.compile(r"standard input: (reading column|skipped|\d+ rows have an empty).*\n")


def results(saved, flags):
    content = saved if isinstance(saved, bytes) else saved.encode()
    runs = [snowgun(*command, *flags, input=content, status=None) for command in COMMANDS]
    return [(each.returncode, each.stdout.decode(), NOTES.sub("", each.stderr.decode()))
            for each in runs]


@pytest.fixture
def reads_as():
    """Each command must give the status and output that it gives for the ids, one a line."""
    def check(saved, ids, *flags):
        clean = results("".join(f"{each}\n" for each in ids), [])
        assert clean[1][0] == 0 and len(clean[1][1].split()) == len(ids), clean
        assert results(saved, flags) == clean
    return check
