"""Hosts whose /proc and /sys are made from a listing in tests/fixtures/hosts."""
import pytest

from programs import ROOT


@pytest.fixture
def lay_out():
    def laid_out(folder, host, changes=None):
        """A change gives a file's content, "->" and a link's target, or None for no file."""
        lines = (ROOT / f"tests/fixtures/hosts/{host}.txt").read_text().splitlines()
        files = dict(line.split("=", 1) for line in lines if line[0] != "#") | (changes or {})
        for name, content in files.items():
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
            if content is not None and content.startswith("->"):
                (folder / name).symlink_to(content[2:])
            elif content is not None:
                (folder / name).write_text(content + "\n")
    return laid_out
