"""The inliners, in real builds of TinyCC and chibicc."""

import codecs
import re
import shutil
import subprocess
from pathlib import Path

import pytest
from inline.compiling import PREDICT, compiled, inlined, inlined_without_change

from benchmarks.inline import hosts, random_programs, typed_expressions
from benchmarks.inline.feature_agreement import compare
from benchmarks.inline.host_programs import REPORTED
from benchmarks.inline.hosts import EVERYTHING, Compiler
from wt_build.inline.install import HOSTS, read_hunks
from wt_build.resources import resource_dir

EXPORTED = resource_dir("exported_c")
OPTIONS = (EXPORTED / "inline_options.h").read_text()
PROGRAMS = Path(__file__).with_name("programs")


@pytest.mark.parametrize("flags", [EVERYTHING, f"{EVERYTHING} -g -fno-builtin"])
def test_arguments_results_statements_and_names_keep_their_meaning(builds, tmp_path, flags):
    source = PROGRAMS / "inlined.c"
    report = inlined_without_change(builds, tmp_path, source, flags)
    assert inlined(report) >= set(re.findall(r"yes_\w+", source.read_text()))


def test_guards(builds, tmp_path):
    report = inlined_without_change(builds, tmp_path, PROGRAMS / "refused.c")
    assert not [name for name in inlined(report) if name.startswith("no_")]
    assert "no_variadic into main: it is variadic" in report
    assert "no_large_frame into main: its frame is too large" in report


def test_the_predictor_takes_small_functions_and_the_calls_are_gone(builds, tmp_path):
    long_body = 'x = x * 3 + printf("%d", x);' * 12
    source = f"""static inline int small(int x) {{ return x + 1; }}
    static int plain(int x) {{ return x * 2; }}
    int large(int x) {{ {long_body} return x; }}
    int main(int n, char **v) {{ large(small(n)); large(plain(n)); return 0; }}"""
    report = inlined_without_change(builds, tmp_path, source, PREDICT)
    assert inlined(report) == {"small", "plain"}
    assert "large into main: its score is too low" in report
    compiled(builds.hooked, tmp_path, PREDICT, "-c", "main.c", "-o", "main.o")
    symbols = subprocess.check_output(["nm", tmp_path / "main.o"], text=True).split()
    assert {"plain", "large"} & set(symbols) == {"large"}


def test_a_library_function_can_still_be_replaced(builds, tmp_path):
    (tmp_path / "lib.c").write_text("int hook(void) { return 1; } int ask(void) { return hook(); }")
    (tmp_path / "main.c").write_text(
        "int ask(void); int hook(void) { return 2; } int main(void) { return ask(); }"
    )
    for flags, answer in ([], 2), (["-fno-semantic-interposition"], 1):
        compiled(builds.hooked, tmp_path, EVERYTHING, *flags, "-fPIC", "-c", "lib.c", "-o", "lib.o")
        link = "gcc -shared lib.o -o lib.so && gcc main.c ./lib.so && ./a.out"
        assert subprocess.run(link, shell=True, cwd=tmp_path).returncode == answer


def test_depth_and_growth_are_capped(builds, tmp_path):
    levels = "".join(
        f"static int f{n + 1}(int x) {{ return f{n}(x) + f{n}(x + 1); }}\n" for n in range(20)
    )
    source = f"""static int f0(int x) {{ return x & 1; }} {levels}
    int main(int n, char **v) {{ printf("%d", f20(n)); }}"""
    report = inlined_without_change(builds, tmp_path, source)
    assert "expansions nest too deeply" in report
    assert "the caller has grown too much" in report
    assert (tmp_path / "app").stat().st_size < 500_000


def test_typed_expressions_print_what_the_stock_build_does(builds):
    count = 80 if builds.stock.host == "tinycc" else 8
    verdicts = {random_programs.verdict(*builds, seed, "typed") for seed in range(count)}
    assert verdicts == {random_programs.SAME}


def test_typed_programs_are_seeded_and_their_calls_are_inlined(builds, tmp_path):
    source = typed_expressions.program(1, builds.stock.host)
    assert source == typed_expressions.program(1, builds.stock.host)
    assert len(inlined(inlined_without_change(builds, tmp_path, source))) >= 20


def test_csmith_programs(builds):
    verdicts = [random_programs.verdict(*builds, seed) for seed in range(1, 31)]
    assert set(verdicts) <= {random_programs.SAME, random_programs.UNUSABLE}
    assert verdicts.count(random_programs.SAME) > 20


def test_lua_gives_the_same_output_and_the_same_features_as_python(builds, tmp_path):
    lua = REPORTED["lua"]
    tree = lua.unpack(tmp_path / "lua")
    assert lua.compile(builds.hooked, tree, tmp_path / "app", PREDICT)
    script = """local t = {} for i = 1, 2000 do t[i] = ('%d'):format(i * 7919 % 2003) end
    table.sort(t) collectgarbage()
    print(#table.concat(t), t[1000], select(2, pcall(error, 'x')), load('return 7 // 2')())"""
    output = subprocess.check_output([tmp_path / "app", "-e", script], text=True)
    texts = sorted(str(i * 7919 % 2003) for i in range(1, 2001))
    assert output.split() == [str(len("".join(texts))), texts[999], "x", "3"]

    agreement = compare(builds.hooked, tree, ["src/lparser.c", "src/lgc.c", "src/lstrlib.c"], [])
    assert agreement["calls"] > 1000
    assert agreement["equal rows"] >= 0.95 * agreement["calls"]
    assert agreement["equal decisions"] >= 0.99 * agreement["calls"]


def own_sources(compiler):
    names = ["tcc.c"] if compiler.host == "tinycc" else ["*.c"]
    return [path.name for name in names for path in sorted(compiler.tree.glob(name))]


def test_without_the_flag_the_output_is_the_stock_compilers(builds, tmp_path):
    own = builds.stock.tree / ("tccgen.c" if builds.stock.host == "tinycc" else "parse.c")
    for source in (own, *PROGRAMS.glob("*.c")):
        outputs = set()
        cancelled = [PREDICT, "-fno-inline-predict"]
        for compiler, flags in (builds.stock, []), (builds.hooked, []), (builds.hooked, cancelled):
            # chibicc writes the path of its own headers, so they must be the same ones.
            headers = f"-I{builds.stock.tree}/include"
            compiled(compiler, tmp_path, headers, *flags, "-c", source, "-o", "out.o")
            outputs.add((tmp_path / "out.o").read_bytes())
        assert len(outputs) == 1, source


def test_it_compiles_itself_to_a_fixed_point(builds, tmp_path):
    compiler = builds.hooked
    tree = Path(shutil.copytree(compiler.tree, tmp_path / "tree"))
    successor = Compiler(compiler.host, tree)
    program = Path(successor.command()[0])
    options = [PREDICT, "-finline-report", *own_sources(compiler), "-lm", "-ldl", "-lpthread", "-s"]
    if compiler.host == "tinycc":
        options.append('-DCONFIG_TRIPLET="x86_64-linux-gnu"')
    stages = []
    for _ in range(2):
        assert len(inlined(compiled(successor, tree, *options, "-o", "next"))) > 30
        stages.append((tree / "next").replace(program).read_bytes())
    assert stages[0] == stages[1]


def failing_chibicc_tests(compiler, folder, *flags):
    tree = Path(shutil.copytree(compiler.tree, folder))
    (tree / "with-flags").write_text(f'#!/bin/sh\nexec {tree}/chibicc {" ".join(flags)} "$@"\n')
    (tree / "with-flags").chmod(0o755)
    subprocess.run("gcc -c -xc test/common -o common.o", shell=True, cwd=tree, check=True)
    build = (
        "./with-flags -Iinclude -Itest -c -o test.o {} && gcc -pthread test.o common.o && ./a.out"
    )
    tests = {file.name: build.format(f"test/{file.name}") for file in tree.glob("test/*.c")}
    tests["driver.sh"] = "bash test/driver.sh ./with-flags"
    assert len(tests) > 100
    return {
        name
        for name, command in tests.items()
        if subprocess.run(command, shell=True, cwd=tree, capture_output=True).returncode
    }


def test_the_compilers_own_suite(builds, tmp_path):
    if builds.stock.host == "tinycc":
        flags = f"TCCFLAGS-unx=-B$(TOP) -I$(TOPSRC)/include -I$(TOPSRC) -I$(TOP) {PREDICT}"
        tree = shutil.copytree(builds.hooked.tree, tmp_path / "tree")
        done = subprocess.run(["make", "test", flags], cwd=tree, capture_output=True, text=True)
        assert done.returncode == 0, done.stdout[-3000:] + done.stderr[-3000:]
    else:
        # Two of its tests expect a certain processor.
        failing = failing_chibicc_tests(builds.hooked, tmp_path / "hooked", PREDICT)
        assert failing == failing_chibicc_tests(builds.stock, tmp_path / "stock")
        assert len(failing) <= 2


def test_diagnostics_name_the_right_place_once(builds, tmp_path):
    (tmp_path / "bad.h").write_text("\nstatic int bad(int x) {\n  return x + missing;\n}\n")
    (tmp_path / "main.c").write_text('#include "bad.h"\nint main(void) { return bad(1); }\n')
    done = builds.hooked.run(PREDICT, "-c", "main.c", cwd=tmp_path)
    assert done.returncode == 1
    assert done.stderr.count("bad.h:3:") == 1
    done = builds.hooked.run("-finline-predict=high", "-c", "main.c", cwd=tmp_path)
    assert done.returncode != 0
    assert "'-finline-predict=high' needs a whole number" in done.stderr


def test_the_help_lists_every_flag(builds):
    done = subprocess.run([builds.hooked.command()[0], "-h"], capture_output=True, text=True)
    flags = re.findall(r'(?:strcmp\(|options, )flag, "((?:no-)?(?:inline|sem)[^"]*)"', OPTIONS)
    assert len(flags) == 7
    assert [flag for flag in flags if f"  -f{flag}" not in done.stdout + done.stderr] == []


DECIDER = """#include <stdio.h>
#include "inline_predict.h"
int main(void) {
    int row[WT_FEATURE_COUNT + 1], i = 0;
    while (scanf("%d", &row[i]) == 1)
        if (!(i = (i + 1) % (WT_FEATURE_COUNT + 1)))
            printf("%d ", wt_should_expand(row, THRESHOLD));
    return 0;
}"""


@pytest.mark.parametrize("score", [None, -4000, 2500])
def test_the_exported_pair_decides_as_the_compiler_does(builds, tmp_path, score):
    """Over callees of 8 to 2,400 tokens, where the rule on length overrules the model."""
    sizes = [0, 1, 2, 3, 5, 8, 12, 20, 35, 60, 110, 300]
    kinds = ["static", "static inline", ""]
    source = "".join(
        f"{kind} int f{n}_{size}(int x) {{ {'x = x * 3 + 1;' * size} return x; }}"
        f"int g{n}_{size}(int x) {{ return f{n}_{size}(x); }}\n"
        for size in sizes
        for n, kind in enumerate(kinds)
    )
    (tmp_path / "unit.c").write_text(source)
    flags = [PREDICT if score is None else f"{PREDICT}={score}", "-fno-semantic-interposition"]
    report = compiled(
        builds.hooked, tmp_path, *flags, "-finline-features", "-finline-report", "-c", "unit.c"
    )
    rows = dict(re.findall(r"^features: \w+ (\w+) (.*)", report, re.MULTILINE))
    assert len(rows) == len(sizes) * len(kinds)

    (tmp_path / "decide.c").write_text(DECIDER)
    threshold = f"WT_{builds.hooked.host.upper()}_THRESHOLD" if score is None else score
    build = ["gcc", f"-DTHRESHOLD={threshold}", f"-I{EXPORTED}", EXPORTED / "inline_predict.c"]
    subprocess.run([*build, "decide.c"], cwd=tmp_path, check=True)
    answers = subprocess.check_output(tmp_path / "a.out", input="\n".join(rows.values()), text=True)
    wanted = {name for name, answer in zip(rows, answers.split(), strict=True) if answer == "1"}
    assert inlined(report) == wanted != set()
    assert wanted != {name for name, row in rows.items() if row.endswith(" 1")}


def tree_contents(tree):
    return {path: path.read_bytes() for path in tree.rglob("*") if path.is_file()}


class TestInstall:
    @pytest.fixture
    def host(self, builds):
        return builds.stock.host

    @pytest.fixture
    def tree(self, host, project):
        return hosts.unpack(host, project / "source tree")

    def install(self, project, host, status=0):
        return project.run(["warmtuner", "inline", "install", host, "source tree"], status=status)

    def assert_refused(self, project, host, tree, reason):
        before = tree_contents(tree)
        assert reason in self.install(project, host, status=1).stderr
        assert tree_contents(tree) == before

    def test_it_does_what_the_patch_does_and_only_once(self, project, host, tree):
        patched = Path(shutil.copytree(tree, project / "patched"))
        project.run(["patch", "-p1", "-F0", "-i", EXPORTED / host / "hooks.patch"], cwd="patched")
        assert "-finline-predict" in self.install(project, host).stderr
        for name in read_hunks(host):
            assert (tree / name).read_bytes() == (patched / name).read_bytes()
        installed = tree_contents(tree)
        assert "already has" in self.install(project, host).stderr
        assert tree_contents(tree) == installed

        (tree / "warmtuner/inline_predict.c").write_text("/* Somebody's own model */")
        self.assert_refused(project, host, tree, "inline_predict.c was edited")
        shutil.rmtree(tree / "warmtuner")
        self.install(project, host)
        assert tree_contents(tree) == installed

    def test_line_endings_and_a_bom_are_kept(self, project, host, tree):
        for name in read_hunks(host):
            text = (tree / name).read_bytes()
            (tree / name).write_bytes(codecs.BOM_UTF8 + text.replace(b"\n", b"\r\n"))
        self.install(project, host)
        for name in read_hunks(host):
            text = (tree / name).read_bytes()
            assert text.startswith(codecs.BOM_UTF8) and b"wt_" in text.lower()
            assert text.count(b"\n") == text.count(b"\r\n")

    def test_a_version_that_does_not_fit_is_left_alone(self, project, host, tree):
        other, anchor, field = {
            "tinycc": ("chibicc", "maxalign = 1", "func_alwinl"),
            "chibicc": ("tinycc", "idirafter = {}", "unique_label"),
        }[host]
        self.assert_refused(project, other, tree, "there is no ")
        self.assert_refused(project, other, tree, f"It fits {HOSTS[other].title} 0")
        # First something that the inliner uses goes, then a line that a hook needs.
        for gone in (field, anchor):
            for file in tree.glob("*.[ch]"):
                file.write_bytes(file.read_bytes().replace(gone.encode(), b"renamed"))
            self.assert_refused(project, host, tree, gone)

    def test_something_in_the_way(self, project, host, tree):
        (tree / "warmtuner").write_text("a file")
        self.assert_refused(project, host, tree, "cannot write")
        shutil.rmtree(tree)
        self.assert_refused(project, host, tree, "is not a folder")
