"""Reading LLVM IR and Clang's counts."""

import contextlib

import pytest
from hypothesis import given
from hypothesis import strategies as st

from wt_build.core.llvm.flow import Flow
from wt_build.core.llvm.module import Function, Module
from wt_build.core.llvm.syntax import direct_call, globals_in, items
from wt_build.core.llvm.weights import Counts

STRINGS = st.text("a@,(}<% \\", max_size=6).map('"{}"'.format)
ITEMS = st.recursive(
    STRINGS | st.sampled_from(["i32 7", "ptr %x"]),
    lambda inner: st.builds(
        lambda pair, parts: pair[0] + ", ".join(parts) + pair[1],
        st.sampled_from(["()", "[]", "{}", "<>"]),
        st.lists(inner, max_size=3),
    ),
)


@given(st.lists(ITEMS, max_size=5))
def test_a_calls_arguments_are_found_whatever_they_hold(arguments):
    line = f"  %r = tail call i32 @f({', '.join(arguments)}) #3, !dbg !7"
    call = direct_call(line)
    assert (call.callee, call.arguments, call.after_arguments) == ("f", arguments, " #3, !dbg !7")
    assert globals_in(line) == ["f"]
    assert items(", ".join(arguments))[0] == arguments


@pytest.mark.parametrize(
    "kind", ["i8", "[2 x [3 x i8]]", "<{ i8, [2 x i8] }>", '%"a b"', "void (i8*, ...)**", "%s.t*"]
)
def test_a_variables_type_is_told_from_its_value(kind):
    line = f'@"v 1" = internal thread_local unnamed_addr global {kind} zeroinitializer, align 8'
    (variable,) = Module(line).variables.values()
    assert (variable.type, variable.is_local, str(variable)) == (kind, True, line)


@given(
    st.lists(st.lists(st.integers(1, 5), min_size=1, max_size=3), min_size=6, max_size=6),
    st.randoms(),
)
def test_edge_counts_never_exceed_what_their_blocks_saw(targets, random):
    body = []
    for number, listed in enumerate(targets):
        body += [f"b{number}:", "  indirectbr " + ", ".join(f"label %b{to}" for to in listed)]
    counts, at = [1] + [0] * 5, 0
    for _ in range(200):
        counts[at := random.choice(targets[at])] += 1
    edges = Flow(Function("define void @f() {", body)).edge_counts(counts)
    assert edges.keys() == {(a, b) for a, listed in enumerate(targets) for b in listed}
    for block, count in enumerate(counts):
        for end in (0, 1):
            assert 0 <= sum(n for edge, n in edges.items() if edge[end] == block) <= count


def test_edge_counts_are_exact_for_a_loop_with_a_condition():
    branches = ["1", "2 5", "3 4", "4", "1", ""]
    body = []
    for number, listed in enumerate(branches):
        body += [f"b{number}:", "  br " + ", ".join(f"label %b{to}" for to in listed.split())]
    edges = Flow(Function("define void @f() {", body)).edge_counts([2, 102, 100, 30, 100, 2])
    assert [edges[edge] for edge in ((1, 2), (1, 5), (2, 3), (2, 4))] == [100, 2, 30, 70]


@given(st.lists(st.sampled_from(["hot", "blocks", "function", "f", "0", "7", "-1", "²", "\n"])))
def test_any_text_gives_counts_or_a_plain_error(words):
    with contextlib.suppress(ValueError):
        counts = Counts(" ".join(words).encode())
        assert counts.of("g", Flow(Function("define void @g() {", ["  ret void"]))) is None
