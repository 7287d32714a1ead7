"""The tutorial: its commands, run as written in one bash, print what the page shows."""
import dataclasses
import itertools
import os
import re
import shutil

import pytest

from network import inside
from programs import BUILD, ROOT, eventually, run

PAGE = (ROOT / "docs/tutorial.md").read_text()
NOBODY = 65534
LIMIT_S = 120
END_OF_STEP = "--- end of step ---"
# What differs between two correct runs. Everything else must match to the letter.
VARYING = [
    (r"\b\d{18,19}\b", "<id>"),
    (r"\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d\.\d{3}Z", "<time>"),
    (r"\b(unix_ms|sequence)=\d+", r"\1=<number>"),
    (r"\b(worker[= ]+)(\d|1[0-5])\b", r"\1<of the first range>"),
    (r'(^|cluster |cluster = ")[0-9a-f]{16}\b', r"\1<cluster id>"),
    (r"(?<![\d.])\d+\.\d+\.\d+(?![\d.])", "<version>"),
    (r"(?<=ready) +[\d.]+ [a-z]+(?= +[+-]\d+ ms)", " <cover>"),
    (r"[+-]\d+ ms +\d+%( +[\d.]+k?){2}$", "<clock, load and rates>"),
    (r"^(total .* ready +- +- +-)( +[\d.]+k?){2}$", r"\1 <rates>"),
    # A slow daemon grants the client's retries too, so tickets may skip within their block.
    (r"^\d{1,4}$", lambda ticket: f"<ticket of block {int(ticket[0]) // 1000}>"),
]


@dataclasses.dataclass
class Step:
    title: str
    commands: str
    shown: str


def steps_of(page):
    steps = []
    for section in re.split(r"^## ", page, flags=re.M):
        if blocks := re.findall(r"^ *```(\w*)\n(.*?)^ *```$", section, re.S | re.M):
            title = section.split("\n")[0]
            assert title.startswith(f"{len(steps) + 1}. "), title
            assert [language for language, _ in blocks] == ["sh", "text"], title
            steps.append(Step(title, *(text for _, text in blocks)))
    return steps


def steady(text):
    for pattern, mask in VARYING:
        text = re.sub(pattern, mask, text, flags=re.M)
    return text


def stale(steps, outputs):
    """Each step that printed something else, with what it printed; None if it never ended."""
    return {step.title: output for step, output in itertools.zip_longest(steps, outputs)
            if output is None or steady(output) != steady(step.shown)}


class Reader:
    """An unprivileged user, with a network, a home and a copy of the programs to itself."""

    def __init__(self, namespace, folder):
        self.namespace, self.folder = namespace, folder
        folder.chmod(0o755)
        for name in ("top", "top/build", "home", "tmp"):
            (folder / name).mkdir()
            os.chown(folder / name, NOBODY, NOBODY)
        # Copied, since that user may be unable to enter the checkout.
        for program in ("snowgun", "snowgund"):
            os.chown(shutil.copy(BUILD / program, folder / "top/build"), NOBODY, NOBODY)

    def follow(self, steps):
        """What each step printed. The bash is process 1, so all that it started ends with it."""
        script = "exec 2>&1 < /dev/null\n" + "".join(
            f"{step.commands}echo '{END_OF_STEP}'\n" for step in steps)
        with inside(self.namespace):
            result = run(
                "timeout", "--signal=KILL", LIMIT_S,
                "unshare", "--pid", "--kill-child", "--mount-proc",
                # A change of user clears the signal that --kill-child has set.
                "setpriv", f"--reuid={NOBODY}", f"--regid={NOBODY}", "--clear-groups",
                "--pdeathsig=KILL",
                "env", "--ignore-environment", "PATH=/usr/local/bin:/usr/bin:/bin",
                f"HOME={self.folder}/home", f"TMPDIR={self.folder}/tmp", "bash", "-c", script,
                cwd=self.folder / "top", status=None, timeout=LIMIT_S + 10)
        assert result.stderr == ""
        return result.stdout.split(f"{END_OF_STEP}\n")[:-1]

    def files(self):
        return sorted(self.folder.rglob("*"))

    def processes(self):
        return run("ip", "netns", "pids", self.namespace).stdout.split()


@pytest.fixture
def reader(network, folder):
    return Reader(network.namespace(), folder)


def test_every_step_prints_what_the_page_shows_and_nothing_is_left_behind(reader):
    steps = [*steps_of(PAGE), Step("Only bash still runs", "echo /proc/[0-9]*\n", "/proc/1\n")]
    files = reader.files()
    assert len(steps) > 10
    assert stale(steps, reader.follow(steps)) == {}
    assert reader.files() == files


def test_a_stale_step_is_named_and_its_daemon_does_not_outlive_the_run(reader):
    steps = steps_of(PAGE.replace("kind=snowflake", "kind=sonyflake"))[:3]
    assert list(stale(steps, reader.follow(steps))) == ["3. Take an id apart"]
    eventually(lambda: not reader.processes())


def test_a_step_that_never_ended_is_stale():
    steps = steps_of(PAGE)
    assert stale(steps, [step.shown for step in steps[:-1]]) == {steps[-1].title: None}


@pytest.mark.parametrize("shown, printed", [
    (" 0 duplicates", " 1 duplicates"),
    ("1000000 million.txt", "999999 million.txt"),
    ("3 of 3 ready", "2 of 3 ready"),
    ("BUSIEST CORE", "LOAD"),
    ("127.0.0.1:7421", "127.0.0.2:7421"),
    ("16-31", "16-23"),
    ("host    host1", "host    host2"),
    ("\n2004\n", "\n4\n"),
    ("The move is finished.\n", ""),
    ("removed\n", "removed\nwarning: one more line\n"),
])
def test_a_difference_that_matters_is_noticed(shown, printed):
    steps = steps_of(PAGE)
    assert stale(steps, [step.shown.replace(shown, printed) for step in steps])
