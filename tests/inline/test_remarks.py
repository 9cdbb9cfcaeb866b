import pytest
from hypothesis import given
from hypothesis import strategies as st

from wt_build.shim.harvest import remark_flags
from wt_build.toolchain.remarks import Remark, parse_remarks

names = st.from_regex(r"[A-Za-z_][A-Za-z0-9_]{0,12}", fullmatch=True)
files = st.sampled_from(["a.c", "../my dir/b.h", "/x:y/é.c"])
positions = st.integers(1, 99_999)
clones = st.sampled_from(["", ".isra", ".isra.0", ".constprop.3", ".constprop.isra", ".localalias"])
FORMS = {
    "optimized:  Inlining {callee}/1 into {caller}/2.": (True, True),
    "optimized:   Inlining {callee}/1 into {caller}/2 (always_inline).": (True, True),
    "optimized:  Inlined {callee}/1 into {caller}/2 which now has time 7.4 and size 6": (
        True,
        False,
    ),
    "missed:   will not early inline: {caller}/2->{callee}/1, growth 7 exceeds it": (False, True),
    "missed:   not inlinable: {caller}/2 -> {callee}/1, function not inlinable": (False, False),
    "remark: '{callee}' inlined into '{caller}' with (cost=5) at callsite f:1:2;": (True, False),
    "remark: {callee} inlined into {caller} with (cost=5) [-Rpass=inline]": (True, False),
    "remark: '{callee}' not inlined into '{caller}' because too costly": (False, False),
}
SOURCE = """int far(int);
static int near(int x) { return x + 1; }
int top(int x) { return near(x) +
    far(x); }
"""


@given(files, positions, positions, names, names, clones, clones, st.sampled_from(list(FORMS)))
def test_every_form_gives_its_fields(file, line, column, caller, callee, first, second, form):
    message = form.format(caller=caller + first, callee=callee + second)
    (remark,) = parse_remarks(f"noise\r\n{file}:{line}:{column}: {message}\r\n")
    assert remark[:5] == (file, line, column, caller, callee)
    assert (remark.inlined, remark.early) == FORMS[form]


@given(st.sampled_from(["", "a.c:1:2: optimized: ", "--- !Passed\nPass: inline\n"]), st.text())
def test_other_text_is_ignored(start, text):
    assert parse_remarks(start + text.replace("nlin", "")) == []


def test_calls_between_the_halves_of_a_split_function_are_not_source_calls():
    inside = "a.c:1:2: missed:   not inlinable: f.part.0/3 -> g/4, function not inlinable"
    between = "a.c:1:2: optimized:  Inlined f.part.0/3 into f/1 which now has time 1 and size 1"
    assert parse_remarks(f"{inside}\n{between}") == [
        Remark("a.c", 1, 2, "f", "g", False, "function not inlinable")
    ]


@pytest.mark.parametrize("compiler", ["gcc", "clang"])
def test_what_the_shim_asks_a_real_compiler_for(project, compiler):
    name = "it's a rather long name, so that a saved remark's place takes two lines.c"
    project.write({name: SOURCE})
    project.run([compiler, "-O2", "-c", name, *remark_flags(f"{compiler} 1", "remarks")])
    assert {remark[:6] for remark in parse_remarks((project / "remarks").read_text())} == {
        (name, 3, 25, "top", "near", True),
        (name, 4, 5, "top", "far", False),
    }


def test_clang_printed_remarks(project):
    printed = project.write({"a.c": SOURCE}).run("clang -O2 -c a.c -Rpass=inline").stderr
    assert [remark[:6] for remark in parse_remarks(printed)] == [
        ("a.c", 3, 25, "top", "near", True)
    ]


def test_gcc_cplusplus_names(project):
    project.write(
        {"a.cc": "struct N { N operator/(N) { return {}; } };\nN top(N a) { return a / a; }"}
    )
    project.run("g++ -O2 -c a.cc -fopt-info-inline-all=remarks")
    (remark,) = parse_remarks((project / "remarks").read_text())
    assert remark.inlined and "operator/" in remark.callee and "top" in remark.caller


def test_a_large_function_called_once_is_inlined_although_gcc_only_refuses_it(project):
    body = "".join(f"far({n}); " for n in range(80))
    source = f"void far(int); static void once(void) {{ {body} }} void top(void) {{ once(); }}"
    project.write({"a.c": source}).run(["gcc", "-O2", "-c", "a.c", *remark_flags("gcc 1", "r")])
    assert "once" not in project.run("nm a.o").stdout
    remarks = parse_remarks((project / "r").read_text())
    assert [r.inlined for r in remarks if r.callee == "once" and not r.early] == [True]
