"""The inliners, in real builds of TinyCC and chibicc."""

import codecs
import random
import re
import shutil
import subprocess
from pathlib import Path
from typing import NamedTuple

import pytest

from benchmarks.inline import hosts, random_programs
from benchmarks.inline.feature_agreement import compare
from benchmarks.inline.host_programs import REPORTED
from benchmarks.inline.hosts import EVERYTHING, Compiler
from wt_build.inline.install import read_hunks
from wt_build.resources import resource_dir

EXPORTED = resource_dir("exported_c")
PROGRAMS = Path(__file__).with_name("programs")
PREDICT = "-finline-predict"


class Builds(NamedTuple):
    stock: Compiler
    hooked: Compiler


@pytest.fixture(
    scope="module",
    params=[pytest.param(host, marks=pytest.mark.xdist_group(host)) for host in hosts.PACKAGES],
)
def builds(request, tmp_path_factory):
    folder = tmp_path_factory.mktemp(request.param)
    return Builds(*(hosts.build(request.param, folder, hooked=each) for each in (False, True)))


def compiled(compiler, folder, *options):
    """What it printed."""
    done = compiler.run(*options, cwd=folder)
    assert done.returncode == 0, done.stderr
    return done.stderr


def printed_by(compiler, folder, source, *flags):
    report = compiled(compiler, folder, *flags, source, "-o", "app")
    return subprocess.check_output(folder / "app", text=True, timeout=20), report


def inlined_without_change(builds, folder, source, flags=EVERYTHING):
    """The compiler's report, after checking the program against the stock compiler's."""
    if isinstance(source, str):
        (folder / "main.c").write_text(f"int printf(const char *, ...);\n{source}")
        source = "main.c"
    output, report = printed_by(builds.hooked, folder, source, *flags.split(), "-finline-report")
    assert output == printed_by(builds.stock, folder, source)[0] != ""
    return report


def inlined(report):
    return set(re.findall(r"^inlined (\w+)", report, re.MULTILINE))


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


def test_deep_recursion_through_inlined_frames_still_fits_the_stack(builds, tmp_path):
    calls = "".join(f"int v{n} = wide(n); sum += v{n};" for n in range(60))
    source = f"""static int wide(int n) {{ int a[50]; a[n % 50] = n; return a[n % 50] & 1; }}
    int down(int n) {{ int sum = 0; {calls} return n ? sum + down(n - 1) : 0; }}
    int main(void) {{ printf("%d", down(2000)); }}"""
    report = inlined_without_change(builds, tmp_path, source)
    assert "the caller's frame has grown too much" in report


def random_calls(seed):
    """Small functions of every integer type, called with constants and with variables."""
    pick = random.Random(seed).choice
    signed = ["signed char", "short", "int", "long"]
    types = [*signed, "unsigned char", "unsigned short", "unsigned", "unsigned long", "_Bool"]
    types.append("enum e")
    constants = [0, 1, 2, -1, -3, 7, 8, 127, 200, -129, 65535, 2**31 - 1, "-1u", -5 * 10**9]
    operators = [*"&|^<>,", "==", "!=", "<=", ">=", "&&", "||"]

    def expression(leaves, depth, callees):
        a, b, c = (expression(leaves, depth - 1, callees) for _ in "abc") if depth else "abc"
        forms = [f"({a} {pick(operators)} {b})", f"({pick(types)}){a}", f"{pick('~!')}{a}"]
        forms += [f"({a} ? {b} : {c})", f"((unsigned){a} {pick('+-*')} (unsigned){b})"]
        forms += [f"({a} / (({b} & 7) + 1))", f"({a} >> ({b} & 7))", f"({a} % (({b} & 7) + 1))"]
        forms += [f"((unsigned char){a} << ({b} & 7))", f"(-(unsigned){a})"]
        forms += [f"f{pick(callees)}({a}, {b})"] * 2 if callees else []
        return pick(forms) if depth else f"({pick(leaves)})"

    lines = [f"{name} v{n} = {pick(constants)};" for n, name in enumerate(types)]
    arguments = [*constants, *(f"v{n}" for n in range(len(types)))]
    for n in range(60):
        first, second = (expression(["a", "b", pick(constants)], 2, range(n % 6)) for _ in "12")
        body = pick([f"return {first};", f"if ({first}) return {second}; return a;"])
        lines.append(f"static {pick(types)} f{n}({pick(types)} a, {pick(types)} b) {{ {body} }}")
        calls = (f"f{n}({pick(arguments)}, {pick(arguments)})" for _ in range(8))
        shown = "".join(f'printf("{call} %ld\\n", (long){call});' for call in calls)
        lines.append(f"void show{n}(void) {{ {' '.join(lines[:4])} {shown} }}")
    main = ["int main(void) {", *(f"show{n}();" for n in range(60)), "}"]
    return "\n".join(["enum e { LOW = -1, HIGH };", *lines, *main])


@pytest.mark.parametrize("seed", range(4))
def test_folded_constants_give_what_the_running_code_does(builds, tmp_path, seed):
    report = inlined_without_change(builds, tmp_path, random_calls(seed))
    assert inlined(report) >= {f"f{n}" for n in range(60)}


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
            assert text.startswith(codecs.BOM_UTF8) and b"wt_" in text
            assert text.count(b"\n") == text.count(b"\r\n")

    def test_a_version_that_does_not_fit_is_left_alone(self, project, host, tree):
        other, anchor, field = {
            "tinycc": ("chibicc", "is_cond_bool", "func_alwinl"),
            "chibicc": ("tinycc", "idirafter = {}", "unique_label"),
        }[host]
        self.assert_refused(project, other, tree, "there is no ")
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
