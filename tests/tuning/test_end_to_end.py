"""Tuning a Make project, and building it tuned."""

import shutil

import pytest
from support import HOT, MAIN, MAKEFILE, Project, only, target_of

from wt_build.core.decisions import PROGRAM, made_at
from wt_build.core.units import source_of
from wt_build.toolchain.elf import code_hash

LEVEL_ONLY = only("level")


def assert_ships(project, result, binary="app"):
    """The printed command builds the measured code, silently."""
    assert result["outcome"] == "tuned", result
    assert not any("other code than the trial" in note for note in result["notes"])
    assert "warmtuner:" not in project.run(result["rebuild"]).stderr
    assert project.is_measured(binary)


def test_the_whole_space_on_a_built_tree(project):
    project.with_program("# mine\n")
    expected = project.run("make -s && ./app").stdout
    before = project.state()
    result = project.tune("--run ./app --holdout './app 20000' --test './app 1' --budget 30s")
    assert project.state() == before
    assert result["interval"][0] <= result["speedup"] <= result["interval"][1]
    assert result["holdout"]["runs"] >= 6
    assert result["rebuild"] == "make clean && CC=wt-cc make"
    assert not project.is_measured("app")
    assert_ships(project, result)
    assert project.run("./app").stdout == expected
    assert "hot.c" in project.run("warmtuner show").stdout
    assert (project / "warmtuner.toml").read_text().startswith("# mine\n")
    assert str(project.root) not in (project / "warmtuner.lock").read_text()
    assert not {"arch", "fast-math"} & {option for _, option, _ in result["decisions"]}
    untracked = project.run("git init -q && git status --porcelain").stdout
    assert ".warmtuner" not in untracked


def test_the_summary_ends_with_the_command_for_a_makefile_that_sets_cc(project):
    project.with_program(LEVEL_ONLY).write({"Makefile": "CC = gcc\n" + MAKEFILE})
    summary = project.run("warmtuner tune --run ./app --budget 40s").stdout
    assert summary.endswith("  make clean && warmtuner exec -- make\n")
    assert "95% interval" in summary
    project.run(summary.splitlines()[-1])
    assert project.is_measured("app")


@pytest.mark.parametrize("profiler", ["perf", "branch counters"])
def test_hot_code_is_found_in_a_shared_library(project, profiler):
    build = (
        "gcc -O2 -fPIC -shared hot.c -o libhot.so && "
        "gcc -O2 main.c -s -L. -lhot -Wl,-rpath,$PWD -o app"
    )
    project.with_program(LEVEL_ONLY).write({"build.sh": f"#!/bin/sh\n{build}\n"})
    if profiler != "perf":
        project.tool("perf", "echo 'Access to performance monitoring is limited' >&2; exit 255")
    elif project.run("perf record -e cpu-clock:u -o /dev/null true", status=None).returncode:
        pytest.skip("perf is not allowed here")
    result = project.tune("--build ./build.sh --run ./app")
    assert (result["profiler"], list(result["hot"])) == (profiler, ["hot.c"])
    assert_ships(project, result, "libhot.so")
    assert "in work" in project.run("warmtuner show").stdout or profiler != "perf"


def test_a_namesake_in_an_archive_member_that_is_not_linked_gets_no_samples(project):
    unused = "__attribute__((noinline)) static int work(int n) { return n + 1; }\n"
    build = "gcc -O2 -c *.c && ar rcs libk.a hot.o unused.o && gcc main.o libk.a -o app"
    project.with_program(f'build = "{build}"\nrun = "./app"\n')
    project.write({"unused.c": unused + "int other(int n) { return work(n) * 2; }\n"})
    with target_of(project) as (target, _):
        assert list(map(source_of, target.hot)) == ["hot.c"]


def test_hot_overrides_the_profiler_and_exclude_wins(project):
    project.with_program(only("level", "lto") + 'exclude = ["main.c"]\npin = { lto = true }\n')
    result = project.tune("--run ./app --hot work")
    assert list(result["hot"]) == ["hot.c"]
    assert list(map(source_of, project.profile.tuned_units)) == ["hot.c"]
    assert (
        "main.c: left alone, since the settings exclude it" in project.run("warmtuner show").stdout
    )
    assert "--hot main.c" in project.refuses("--hot main.c")


def test_replay_goes_through_archives_renames_and_generators(project):
    makefile = """app: main.c libhot.a table.h
\t$(CC) -O2 main.c -L. -lhot -o linked && strip -o app linked
libhot.a: hot.c
\t$(CC) -O2 -c hot.c -o t.o && mv t.o renamed.o && ar rcs $@ renamed.o && rm renamed.o
table.h: make_table.c
\t$(CC) -O2 $< -o make_table && ./make_table > $@
"""
    generator = 'int puts(const char *); int main(void) { puts("int table;"); }'
    files = {
        "Makefile": makefile,
        "make_table.c": generator,
        "main.c": '#include "table.h"\n' + MAIN,
    }
    result = project.with_program(LEVEL_ONLY).write(files).tune()
    assert result["notes"] == []
    assert result["rebuild"].startswith("touch -c ./hot.c && ")
    assert_ships(project, result)


def test_a_build_that_edits_objects_is_driven_for_real(project):
    makefile = MAKEFILE.replace(
        "\t$(CC) $(CFLAGS) -o $@ main.o hot.o",
        "\tld -r hot.o -o both.o && objcopy --strip-debug both.o && $(CC) -o $@ main.o both.o",
    )
    project.with_program(only("level", "pgo") + "pin = { pgo = true }\n")
    result = project.write({"Makefile": makefile}).tune()
    assert "both.o" in result["notes"][0]
    assert "each trial ran all of it" in result["notes"][1]
    assert_ships(project, result)


def test_cxx_with_native_code_is_program_wide_and_resolved(project):
    project.with_program(only("level", "arch"))
    build = "g++ -O2 -fPIC -shared hot.c -o libhot.so && g++ -O2 main.c ./libhot.so -o app"
    result = project.write({"build.sh": f"#!/bin/sh\n{build}\n"}).tune(
        "--build ./build.sh --run ./app --cpu native"
    )
    assert_ships(project, result)
    assert "native" not in (project / "warmtuner.lock").read_text()
    assert all(scope == PROGRAM for scope, option, _ in result["decisions"] if option == "arch")
    if "arch" in made_at(project.profile.decisions, PROGRAM):
        assert len(project.profile.tuned_units) == 2
        assert any("shared library" in note for note in result["notes"])


def test_inputs_are_restored_and_outputs_deleted(project):
    run = "test ! -e made && ./app $(cat input) > made && rm input && cp made old && echo 1 >> log"
    project.with_program(LEVEL_ONLY).write({"input": "12000", "old": "left over", "log": ""})
    before = project.state()
    assert project.tune(f"--run '{run}'")["outcome"] == "tuned"
    assert project.state() == before


def test_check_and_output_allow_for_what_varies(project):
    project.with_program(LEVEL_ONLY)
    assert (
        project.tune("--run './app > result; date +%N > log' --output result")["outcome"] == "tuned"
    )
    (project / "warmtuner.lock").unlink()
    expected = project.run("make -s && ./app").stdout.strip()
    project.write({"warmtuner.toml": LEVEL_ONLY})
    assert (
        project.tune(f"--run './app; date +%N' --check 'grep -qx {expected}'")["outcome"] == "tuned"
    )


def test_an_idle_program_gives_no_gain_and_no_profile(project):
    project.with_program().write({"hot.c": "int usleep(int); int work() { return usleep(30000); }"})
    result = project.tune("--run ./app --budget 15s")
    assert (result["outcome"], result["speedup"]) == ("no-gain", 1)
    assert not (project / "warmtuner.lock").exists()


@pytest.fixture(scope="module")
def trained(tmp_path_factory):
    """Tuned with LTO and PGO, with a static function that is called through a pointer."""
    project = Project(tmp_path_factory.mktemp("trained") / "project")
    project.with_program(only("level", "lto", "pgo") + "pin = { lto = true, pgo = true }\n")
    indirect = "static void (*volatile step)() = mix;\nunsigned work"
    hot = HOT.replace("unsigned work", indirect).replace("  mix(to", "  step(to")
    project.write({"hot.c": hot, "Makefile": MAKEFILE.replace("-O2", "-O2 -g -Wall -Werror")})
    result = project.tune()
    assert result["outcome"] == "tuned"
    return project


@pytest.fixture
def clone(trained, tmp_path):
    return trained.clone(tmp_path / "my proj#2")


@pytest.mark.xdist_group("trained")
class TestPgo:
    def test_no_instrumented_file_reaches_the_tree(self, trained):
        assert {path.name for path in trained.state()} == {"Makefile", "hot.c", "hot.h", "main.c"}

    def test_a_clone_builds_the_measured_code_wherever_objects_go(self, clone):
        assert clone.run("CC=wt-cc make").stderr == ""
        assert clone.is_measured("app")
        build = "wt-cc -O2 -c main.c -o b2/m.o && wt-cc -O2 -c hot.c -o b2/h.o"
        clone.run(f"mkdir b2 && {build} && wt-cc -O2 b2/m.o b2/h.o -o b2/app")
        assert clone.is_measured("b2/app")

    def test_data_is_read_under_another_spelling_of_the_source(self, clone):
        compiled = clone.run('wt-cc -O2 -Werror -fopt-info -c "$PWD/hot.c"')
        assert "execution count" in compiled.stderr

    @pytest.mark.parametrize("edited", ["hot.c", "hot.h"])
    def test_an_edit_beside_the_tuned_functions_costs_nothing(self, clone, edited):
        clone.write({edited: "#define EDITED\n" + (clone / edited).read_text()})
        assert clone.run("CC=wt-cc make").stderr == ""
        assert clone.is_measured("app")
        assert f"stale: {edited}" in clone.run("warmtuner show").stdout

    def test_a_change_outside_the_project_is_noticed(self, clone):
        (clone.outside / "system.h").write_text("#define for(x) if (rand()) for (x)\nint rand();\n")
        said = clone.run(f"wt-cc -O2 -include {clone.outside}/system.h -c hot.c").stderr
        assert "hot.c changed since tuning, in mix, work" in said

    def test_missing_data_is_noticed(self, clone):
        shutil.rmtree(clone / "warmtuner.pgo")
        assert clone.run("CC=wt-cc make").stderr.count("is missing or altered") == 1

    def test_ccache_is_bypassed(self, clone):
        clone.run("make CC='wt-cc ccache gcc'")
        assert clone.is_measured("app")

    def test_a_retune_with_worse_choices_keeps_the_profile(self, clone):
        before = (clone / "warmtuner.lock").read_bytes()
        clone.spy('case "$*" in *-fprofile-generate*) exit 1;; esac')
        result = clone.tune("")
        assert (result["outcome"], result["kept_previous"]) == ("tuned", True)
        assert (clone / "warmtuner.lock").read_bytes() == before
        assert_ships(clone, result)

    def test_a_retune_after_an_edit_replaces_the_data(self, clone):
        old = clone.state(ignoring=(), folder="warmtuner.pgo")
        clone.write(
            {
                "hot.c": (clone / "hot.c")
                .read_text()
                .replace("* 31", "* 33 + (sum > 9 ? 1 : rounds)")
            }
        )
        assert_ships(clone, clone.tune(""))
        new = clone.state(ignoring=(), folder="warmtuner.pgo")
        assert (new.keys() == old.keys(), new == old) == (True, False)

    def test_export_says_that_pgo_is_lost(self, clone):
        assert "PGO data is left out" in clone.run("warmtuner export").stderr


def test_flags_that_change_what_is_counted_are_retrained(project):
    steps = "".join(f"if (x % {n} == 1) x += {n}; " for n in range(2, 7))
    helper = f"static unsigned stir(unsigned x) {{ {steps}return x; }}\nunsigned work"
    hot = HOT.replace("unsigned work", helper).replace("sum * 31", "stir(sum) + stir(round)")
    pins = "pin = { pgo = true, early-inlining-insns = 80 }\n"
    project.with_program(only("level", "pgo", "early-inlining-insns") + pins).write({"hot.c": hot})
    result = project.spy().tune()
    trainings = [c for c in project.calls() if "hot.c" in c and "-fprofile-generate=" in str(c)]
    assert any("--param=early-inlining-insns=80" in call for call in trainings)
    assert not any("-fprofile-update=prefer-atomic" in call for call in trainings)
    assert_ships(project, result)


def test_a_run_that_writes_no_counters_leaves_pgo_out(project):
    main = "#include <unistd.h>\n" + MAIN.replace("return 0;", "fflush(stdout); syscall(231, 0);")
    project.with_program(only("level", "pgo")).write({"main.c": main})
    result = project.tune("--run ./app --hot hot.c")
    assert any("wrote no PGO data" in note for note in result["notes"])
    assert_ships(project, result)


def test_lto_that_loses_an_export_is_rejected(project):
    versioned = 'static __attribute__((used)) int old(void) { return 1; }\nasm(".globl old");\n'
    build = "gcc -O2 -fPIC -shared hot.c extra.c -o libhot.so && gcc -O2 main.c ./libhot.so -o app"
    files = {"extra.c": versioned, "build.sh": f"#!/bin/sh\n{build}\n"}
    project.with_program(only("level", "lto")).write(files)
    # A linker that hides a symbol only with LTO, as a top-level .symver can make it.
    project.write({"hide.map": "{ local: old; };"})
    project.spy(
        'case "$*" in *-shared*/hot.o*/hot.o*) set -- "$@" -Wl,--version-script=hide.map; esac'
    )
    result = project.tune("--build ./build.sh --run ./app")
    assert "exported symbols differ" in result["rejected"]
    assert ["program", "lto", "on"] not in result["decisions"]


def test_same_code_ignores_debug_information_and_stripping(project):
    project.with_program().run("gcc -O2 *.c -o a && gcc -O2 -g -s *.c -o b && gcc -O3 *.c -o c")
    assert code_hash(project / "a") == code_hash(project / "b") != code_hash(project / "c")


def test_a_map_file_and_a_build_time_are_no_differences(project):
    makefile = MAKEFILE.replace("-o $@", "-Wl,-Map=app.map -o $@")
    main = MAIN + 'const char *built = __DATE__ " " __TIME__;\n'
    project.with_program(LEVEL_ONLY).write({"Makefile": makefile, "main.c": main})
    result = project.tune()
    assert result["rejected"] == {}
    assert_ships(project, result)


def test_a_file_outside_the_project_is_compared_and_not_deleted(project):
    kept = project.outside / "result"
    kept.write_text("")
    run = f"test -e {kept} && ./app > {kept}"
    assert (
        project.with_program(LEVEL_ONLY).tune(f"--run '{run}' --output {kept}")["outcome"]
        == "tuned"
    )
    assert kept.read_text() == project.run("make -s && ./app").stdout


def test_a_holdout_that_check_does_not_fit_is_compared(project):
    expected = project.with_program(LEVEL_ONLY).run("make -s && ./app").stdout.strip()
    result = project.tune(f"--run ./app --check 'grep -qx {expected}' --holdout './app 20000'")
    assert result["holdout"]["runs"] >= 6


def test_a_profile_that_the_settings_now_rule_out_is_kept_and_named(project):
    project.with_program(only()).give_profile("make CC=wt-cc", {"fast-math": "on"})
    result = project.tune()
    assert (result["outcome"], "no longer allow" in result["notes"][0]) == ("no-gain", True)
    assert made_at(project.profile.decisions, PROGRAM) == {"fast-math": "on"}


def test_a_winner_that_fails_the_tests_gives_way_to_an_earlier_incumbent(project):
    # Only LTO sees that `step` returns its argument, which leaves nothing of the loop.
    slow = "unsigned slow(unsigned n) { for (int i = 0; i < 20000000; i++) n = step(n); return n; }"
    files = {"hot.c": f"{HOT}unsigned step(unsigned);{slow}"}
    files["step.c"] = "unsigned step(unsigned n) { return n; }"
    files["main.c"] = "unsigned slow(unsigned);\n" + MAIN.replace(
        "4000 + argc", "4000 + slow(argc)"
    )
    files["Makefile"] = MAKEFILE.replace("main.o hot.o", "main.o hot.o step.o")
    project.with_program(only("level", "lto")).write(files)
    result = project.tune("--run ./app --test 'objdump -d app | grep -q call.*step' --budget 60s")
    assert "--test failed" in result["notes"][0]
    assert ["program", "lto", "on"] not in result["decisions"]
    assert_ships(project, result)
