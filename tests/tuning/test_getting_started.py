"""`warmtuner init`, extra training, counted instructions, and workloads that do not suit."""

import re
import tomllib

import pytest
from support import HOT, MAIN, MAKEFILE, SOURCES, only, replaced, target_of

from wt_build.core.decisions import PROGRAM, from_choices

UNUSED = "int tested(int n) { return n * 3; }\nint never(int n) { return n + 1; }\n"
TEST = "int tested(int);\nint main(void) { return tested(2) != 6; }\n"
TIMED = "#include <unistd.h>\n" + MAIN.replace("return 0;", 'printf("took %d\\n", getpid());')
BUILDS = {
    "Makefile": """CFLAGS = -O2
all: bench unit_test
bench unit_test: %: %.o hot.o ; $(CC) -o $@ $^
check: unit_test ; ./unit_test
clean: ; rm -f *.o bench unit_test
""",
    "CMakeLists.txt": """cmake_minimum_required(VERSION 3.20)
project(p C)
enable_testing()
add_executable(bench bench.c hot.c)
add_executable(unit_test unit_test.c hot.c)
add_test(NAME unit COMMAND unit_test)
""",
    "meson.build": """project('p', 'c')
benchmark('b', executable('bench', 'bench.c', 'hot.c'), args: ['200000'])
test('unit', executable('unit_test', 'unit_test.c', 'hot.c'))
""",
}
FOUND = {
    "Makefile": ("./bench", "make -s check"),
    "CMakeLists.txt": ("./build/bench", "ctest --test-dir build --quiet"),
    "meson.build": ("cd ./build && ./bench 200000", "meson test -C build"),
}


@pytest.mark.parametrize("system", BUILDS)
def test_init_finds_the_build_the_benchmark_and_the_tests(project, system):
    files = {
        "bench.c": replaced(TIMED, "12000", "100000"),
        "unit_test.c": TEST,
        "hot.c": HOT + UNUSED,
    }
    before = project.write(files | {"hot.h": SOURCES["hot.h"], system: BUILDS[system]}).state()
    project.warmtuner("init")
    text = (project / "warmtuner.toml").read_text()
    settings = tomllib.loads(text)
    assert (settings["run"], settings["test"], settings["check"]) == (*FOUND[system], "true")
    assert re.search(r"bench.*s, runs 33% of the functions, varies by \d", text)
    assert project.state() == before
    assert "is there already" in project.warmtuner("init", status=1).stderr
    with target_of(project) as (target, _):
        assert [unit.partition("@")[0] for unit in target.hot] == ["hot.c"]


def test_init_never_chooses_a_workload_whose_results_nothing_checks(project):
    makefile = BUILDS["Makefile"].replace("check:", "other:")
    project.write(
        SOURCES | {"bench.c": TIMED, "unit_test.c": "int main() {}", "Makefile": makefile}
    )
    assert "found no workload" in project.warmtuner("init").stdout
    assert "run" not in tomllib.loads((project / "warmtuner.toml").read_text())


def test_init_without_a_build_system_says_so(project):
    assert "give --build" in project.warmtuner("init", status=1).stderr


def test_a_test_suite_that_builds_its_own_programs_adds_to_the_training(project):
    rule = "check: ; $(CC) test.c hot.o -o test && ./test\n"
    project.with_program('run = "./app"\ntrain = "make check"\n')
    project.write({"hot.c": HOT + UNUSED, "test.c": TEST, "Makefile": MAKEFILE + rule})
    with target_of(project) as (target, _):
        units = target.builder.build(from_choices(PROGRAM, {"pgo": "on"})).profile.units
    assert units[next(iter(target.hot))].facts["ran"] == "tested,work"


def test_training_that_fails_is_an_error(project):
    message = project.with_program().warmtuner("tune --run ./app --train 'exit 3'", status=1).stderr
    assert "--train `exit 3` failed with status 3" in message


def test_instructions_are_counted_for_a_run_too_short_to_time(project):
    result = project.with_program(only("level")).tune(
        "--run './app 400' --metric instructions --budget 2m"
    )
    assert result["speedup"] > 2
    assert result["control"]["speedup"] == pytest.approx(1, abs=1e-3)


@pytest.mark.parametrize(
    ("command", "shown", "advice"),
    [
        ("echo took $$ ms", "  - took ", "--metric"),
        ("echo id x$$", "  + id x", "grep -v"),
        ("echo 0.50000000$$", "  - 0.5", "--tolerance"),
        ("seq 99 | shuf", "  - ", "| sort"),
        ("echo $$ > log.txt", "(log.txt)", "--output"),
    ],
)
def test_output_that_varies_is_shown_with_its_remedy(project, command, shown, advice):
    message = project.with_program().refuses(f"--run './app; {command}'")
    assert shown in message and advice in message


def test_a_long_workload_is_told_its_budget(project):
    message = project.with_program().refuses("--run './app; sleep 3' --budget 30s")
    assert int(re.search(r"one run takes .* Give --budget (\d+)s", message)[1]) >= 360
