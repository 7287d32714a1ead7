"""Builds and steers the programs in bench/languages, with today's libraries or the last release's.

Each takes a server and a stream, and answers every line of its input with a line of numbers.

  speed, peer         the ns of an id, or of what it is compared with, over half a second
  burst COUNT         the ns of each of that many ids (Python)
  gaps COUNT MS       makes calls that far apart, and gives how many have waited
  paced SECONDS RATE  the ms since the start at which each call returned; it catches up after a wait
  streams COUNT       takes an id from each of s0, s1 and so on
  thread              the number of the calling thread
  tail COUNT          the p99.9 in ns of that many calls at 10,000 a second, and of a bare atomic
                      that is timed halfway between them. A step is 49,999 ns: with 50,000, the
                      kernel's tick could fall into one of the two every time
"""
import contextlib
import dataclasses
import functools
import pathlib
import shutil
import subprocess
import sys
from typing import Iterator, Sequence

from harness.servers import BUILD, output_of, running

ROOT = pathlib.Path(__file__).resolve().parents[2]
SOURCES = ROOT / "bench/languages"
LANGUAGES = ["C++", "Go", "Java", "Python"]
PREVIOUS, PREVIOUS_COMMIT = "0.2.0", "65ba70a4f57e6584b744957fdd87c4a2bbddcfee"


class Program:
    def __init__(self, process: subprocess.Popen[str]) -> None:
        self.process = process

    def tell(self, *words: object) -> None:
        print(*words, file=self.process.stdin, flush=True)

    def ask(self, *words: object) -> list[float]:
        self.tell(*words)
        assert self.process.stdout and self.process.stderr
        if not (line := self.process.stdout.readline()):
            raise RuntimeError(f"{self.process.args!r} failed:\n{self.process.stderr.read()}")
        return [float(each) for each in line.split()]


@contextlib.contextmanager
def started(command: Sequence[object], cpu: int | None = None) -> Iterator[Program]:
    pinning = [] if cpu is None else ["taskset", "-c", str(cpu)]
    with running([*pinning, *command], stdin=subprocess.PIPE) as process:
        yield Program(process)


@dataclasses.dataclass(frozen=True)
class Release:
    tree: pathlib.Path
    build: pathlib.Path
    clients: pathlib.Path  # laid out as tests/clients/build.sh does
    output: pathlib.Path

    @functools.cache
    def compiled(self, name: str) -> pathlib.Path:
        library = self.build / "tools/client"
        output_of(["g++", "-std=c++20", "-O2", "-pthread", f"-I{self.tree}/core/include",
                   f"-I{self.tree}/tools/client/cpp/include", SOURCES / f"{name}.cpp",
                   f"-L{library}", f"-Wl,-rpath,{library}", "-lsnowgun", "-o", self.output / name])
        return self.output / name

    @functools.cache
    def command(self, language: str) -> list[object]:
        if language == "C++":
            return [self.compiled("measure")]
        if language == "Go":
            output_of(["env", "GO111MODULE=off", f"GOPATH={self.clients}/gopath", "go", "build",
                       "-o", self.output / "go", SOURCES / "go/main.go"])
            return [self.output / "go"]
        if language == "Java":
            jars = f"{self.clients}/packages/*"
            output_of(["javac", "-cp", jars, "-d", self.output, SOURCES / "Measure.java"])
            return ["java", "-cp", f"{self.output}:{jars}", "Measure"]
        return ["env", f"PYTHONPATH={self.clients}/site", "/usr/bin/python3",
                SOURCES / "measure.py"]


def current_release(output: pathlib.Path) -> Release:
    return Release(ROOT, BUILD, ROOT / "build/clients", output)


def previous_release(folder: pathlib.Path) -> Release:
    """Built once from the repository's history. The tests' own copy of it is not optimised."""
    release = Release(folder / "source", folder / "build", folder / "clients", folder)
    if (release.clients / "site").exists():  # which is made last
        return release
    print(f"Building {PREVIOUS} in {folder}", file=sys.stderr, flush=True)
    release.tree.mkdir(parents=True, exist_ok=True)
    output_of(["git", "-C", ROOT, "archive", "-o", folder / "source.tar", PREVIOUS_COMMIT])
    shutil.unpack_archive(folder / "source.tar", release.tree)
    if not (release.build / "build.ninja").exists():
        output_of(["meson", "setup", release.build, release.tree, "-Dwerror=false",
                   "-Ddpdk=disabled", "-Dio_uring=disabled", "-Dtests=disabled"])
    output_of(["ninja", "-C", release.build, "-j2", "snowgun-gateway",
               f"tools/client/libsnowgun.so.{PREVIOUS}"])
    packages = release.clients / "packages"
    output_of([release.tree / "tools/client/package.sh", packages])
    shutil.unpack_archive(next(packages.glob("*.tar.gz")), release.clients / "gopath/src")
    shutil.unpack_archive(next(packages.glob("*.whl")), release.clients / "site", "zip")
    return release
