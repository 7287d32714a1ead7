"""Each client as an application gets it: from its package, outside the checkout."""
import re
import shutil
import subprocess

import pytest

import wire
from driver import CLIENTS
from postgres import Postgres, keyed_orders
from programs import BUILD, BUILDS, ROOT, eventually, make_key, require_clients, run, spawn

SERVICES = ROOT / "tests/clients/services"
GO = {"GOFLAGS": "-mod=mod", "GOPROXY": "off", "GO111MODULE": "on"}


def package(pattern):
    require_clients()
    [found] = (CLIENTS / "packages").glob(pattern)
    return found


def build_with_cmake(home, root, source, language="CXX", libraries=""):
    (home / "CMakeLists.txt").write_text(f"""cmake_minimum_required(VERSION 3.16)
        project(service {language})
        find_package(snowgun 0.1 REQUIRED)
        add_executable(service {source})
        target_link_libraries(service snowgun::snowgun {libraries})""")
    run("cmake", "-S", home, "-B", home / "build", f"-DCMAKE_PREFIX_PATH={root}/usr/local")
    run("cmake", "--build", home / "build", timeout=300)
    return [home / "build/service"]


def build_with_go(home):
    run("tar", "-xf", package("snowgun-go-*.tar.gz"), "-C", home)
    (home / "go.mod").write_text("module service\ngo 1.19\nreplace snowgun => ./snowgun\n"
                                 "replace github.com/lib/pq => /usr/share/gocode/src/github.com/"
                                 "lib/pq\n")
    run("go", "build", "-o", "service", ".", cwd=home, env=GO, timeout=300)
    return [home / "service"]


def install_wheel(home):
    run("/usr/bin/python3", "-m", "venv", "--system-site-packages", "--without-pip", home / "venv")
    run(home / "venv/bin/python", "-m", "pip", "install", "--no-index", package("*.whl"))
    assert list(home.glob("venv/lib/*/site-packages/snowgun/py.typed"))
    return [home / "venv/bin/python"]


def java_with_jar(home):
    return ["java", "-cp", f"{shutil.copy(package('*.jar'), home)}:/usr/share/java/postgresql.jar"]


def test_four_languages_share_a_table_through_a_kill_and_a_new_key(stack, folder, serve):
    old, new = make_key(folder / "old", 1), make_key(folder / "new", 2)

    first, second = serve(keyed_orders("64-127", old)), serve(keyed_orders("0-63", old))
    database, home = Postgres(stack, folder), shutil.copytree(SERVICES, folder / "services")
    database.sql("CREATE TABLE orders (id bigint PRIMARY KEY, language text)")
    commands = [build_with_cmake(home, database.root, "service.cpp", libraries="pq"),
                build_with_go(home / "go"), [*java_with_jar(home), home / "Service.java"],
                [*install_wheel(home), home / "service.py"]]
    services = [spawn(stack, *each, f"{first.address},{second.address}", old, database.port,
                      cwd=home, stdin=subprocess.PIPE, stdout=subprocess.PIPE, stderr=None,
                      text=True) for each in commands]

    def all_go_on(workers):
        """For longer than an id is held, so that each has needed a server since."""
        start = wire.unix_ms(database.sql("SELECT coalesce(max(id), 0) FROM orders")[0])

        def done():
            assert [each.poll() for each in services] == [None] * 4
            newest = database.sql("SELECT max(id) FROM orders GROUP BY language")
            return len(newest) == 4 and all(wire.unix_ms(each) > start + 1200 and
                                            wire.worker(each) in workers for each in newest)
        eventually(done, 120)

    def reload(*keys):
        second.configure(keyed_orders("0-63", *keys))
        second.operate("reload")
    all_go_on(range(64, 128))
    first.kill()
    all_go_on(range(64))
    reload(old, new)
    for each in services:
        print(new, file=each.stdin, flush=True)
    all_go_on(range(64))
    reload(new)
    all_go_on(range(64))
    inserted = [int(each.communicate(timeout=60)[0]) for each in services]
    assert [each.returncode for each in services] == [0] * 4 and min(inserted) > 100
    assert database.sql("SELECT count(DISTINCT id) FROM orders") == [sum(inserted)]


@pytest.mark.parametrize("name, file", [("go", "main.go"), ("java", "Main.java"),
                                        ("python", "main.py")])
def test_a_readmes_example_runs(serve, folder, name, file):
    readme = (ROOT / f"tools/client/{name}/README.md").read_text()
    config, text = (re.search(f"```{kind}\n(.*?)```", readme, re.S)[1] for kind in ("toml", name))
    daemon = serve(config)
    (folder / file).write_text(re.sub("host-.:7460", daemon.address, text))
    command = build_with_go(folder) if name == "go" else \
        [*(java_with_jar if name == "java" else install_wheel)(folder), folder / file]
    assert re.fullmatch(r"\d{18} ord_\w{26} 1\n", run(*command, timeout=120).stdout)


def test_the_go_clients_own_tests_pass():
    assert "ok" in run("go", "test", "-count=1", ".", cwd=ROOT / "tools/client/go", env=GO,
                       timeout=300).stdout


def test_cmake_finds_the_library_for_c_alone(serve, folder):
    run("meson", "install", "-C", BUILD, "--no-rebuild", "--destdir", folder / "root")
    command = build_with_cmake(folder, folder / "root", ROOT / "tools/client/examples/take.c", "C")
    assert len(set(run(*command, serve().address).stdout.split())) == 10


def output_of_c(source, daemon, folder):
    library = BUILD / "tools/client"
    run("cc", SERVICES / source, f"-I{ROOT}/tools/client/cpp/include",
        f"-L{library}", f"-Wl,-rpath,{library}", "-lsnowgun", "-o", folder / "a")
    return run(folder / "a", daemon.address).stdout


def test_a_program_with_fork_handlers_of_its_own_does_not_hang(serve, folder):
    assert output_of_c("own_fork_handlers.c", serve(), folder) == "200\n"


def test_a_fork_is_noticed_whatever_the_wall_clock_reads(serve, folder):
    assert len(set(output_of_c("unset_clock.c", serve(), folder).split())) == 2


def test_programs_built_against_the_last_release_run_on_todays_library(previous, serve, folder):
    source, library, daemon = BUILDS / "previous-source", BUILD / "tools/client", serve()
    headers = source / "tools/client/cpp/include"

    def output_of(program, **options):
        compiler = ["cc"] if program.endswith(".c") else ["c++", "-std=c++20"]
        run(*compiler, source / program, f"-I{headers}", f"-I{source}/core/include", f"-L{library}",
            f"-Wl,-rpath,{library}", "-lsnowgun", "-o", folder / "a", timeout=300)
        return run(folder / "a", daemon.address, **options).stdout
    for example in ("take.c", "epoll_loop.cpp"):
        assert len(set(output_of(f"tools/client/examples/{example}").split())) == 10
    assert re.fullmatch(r"ok\nok( \d{18}){3}\nerror bad_request .*\nok 3 .*=true\n", output_of(
        "tests/clients/drivers/driver.cpp", input="next 3 1 0\nblock 2\nstatistics\n"))

    declared = set(re.findall(r"\b(snowgun_\w+)\(", (headers / "snowgun/snowgun.h").read_text()))
    exported = run("nm", "-D", "--defined-only", library / "libsnowgun.so").stdout.split()
    assert len(declared) > 30 and declared <= set(exported)
