import subprocess

import pytest
from hypothesis import given
from hypothesis import strategies as st

from wt_build.inline import snippet, unit
from wt_build.inline.features import CONTRACTS, NAMES, read_features
from wt_build.inline.lexing import TOKEN, read_declaration
from wt_build.inline.sites import Linkage, find_sites
from wt_build.inline.unit import UnreadableCode, skim

LEAF = "static int leaf(int x) { return x + 1; }\n"


def sites_of(source, *options):
    return list(find_sites(skim(source), Linkage.from_options(list(options))))


def features_of(source, callee="f", *options):
    """Of the last call to `callee`."""
    site = [site for site in sites_of(source, *options) if site.callee == callee][-1]
    return dict(zip(NAMES, read_features(site.context), strict=True))


def has(features, **expected):
    assert {name: features[name] for name in expected} == expected


def test_contract_sizes_are_the_papers():
    sizes = {"core4": 4, "core8": 8, "core12": 12, "core20": 20, "ast_site_no_ir": 42, "all": 64}
    assert {name: len(set(CONTRACTS[name])) for name in sizes} == sizes
    assert {feature.layer for feature in CONTRACTS["ast_site_no_ir"]} == {"ast"}
    assert len(set(NAMES)) == len(NAMES)


def test_counts_of_a_known_pair():
    features = features_of("""
        struct pair { long a, b; };
        static inline int f(int *p, int n) {
            struct pair table[4];
            int sum = 0;
            for (int i = 0; i < n; i++)
                if (p[i] > 0) sum += use(table);
            return sum & 3;
        }
        void top(int x) { while (x) if (x > 1) x = f(&x, 8); }""")
    has(features, callee_is_static=1, callee_is_inline=1, callee_call_sites=1, site_same_file=1)
    has(features, callee_ast_param_count=2, callee_ast_pointer_params=1, callee_frame_bytes=64)
    has(features, callee_ast_loop_count=1, callee_ast_branch_count=1, callee_ast_call_count=1)
    has(features, callee_ast_local_count=3, callee_ast_array_count=1, callee_ast_return_count=1)
    has(features, callee_ir_compare_ops=2, callee_ir_logic_ops=1, callee_ir_memory_ops=1)
    has(features, site_arg_count=2, site_constant_args=1, site_address_args=1, site_result_used=1)
    has(features, site_loop_depth=1, site_branch_depth=1)
    has(features, tokens_body_statements=6, tokens_body_loops=1, tokens_body_calls=1)
    has(features, tokens_arg_count=2, tokens_literal_args=1, tokens_distance=1)


def test_the_ir_drops_dead_code_and_reuses_loads():
    def size(body):
        return features_of(f"int f(int **p) {{ {body} }} int top() {{ return f(g()); }}")[
            "callee_ir_size"
        ]

    assert size("if (sizeof(int) == 3) { a(); b(); } return **p;") == size("return **p;")
    assert size("do { return **p; } while (0); a();") == size("return **p;")
    assert size("return **p + **p;") == size("return **p + 1;") > size("return **p;")


def test_constant_arguments_fold_branches_away():
    body = "static void f(int mode) { if (mode) { a(1); b(2); } } void top(int x) { f(%s); }"
    has(features_of(body % "0"), site_constant_savings=6)
    has(features_of(body % "x"), site_constant_savings=0)


def test_sizes_include_what_is_inlined_into_the_callee():
    features = features_of("""
        static void once(void) { a(1, 2, 3); a(4, 5, 6); a(7, 8, 9); }
        void f(void) { once(); }
        void top(void) { f(); }""")
    has(features, callee_ir_size=1, callee_early_size=1, callee_late_size=12)


@pytest.mark.parametrize(
    ("head", "options", "expected"),
    [
        ("", [], 0),
        ("", ["-fPIC"], 1),
        ("", ["-fPIC", "-fPIE"], 0),
        ("", ["-fPIC", "-fno-semantic-interposition"], 0),
        ("", ["-fPIC", "-fvisibility=hidden"], 0),
        ('__attribute__((visibility("default")))', ["-fPIC", "-fvisibility=hidden"], 1),
        ("static", ["-fPIC"], 0),
        ("__attribute__((weak))", [], 1),
    ],
)
def test_interposition(head, options, expected):
    source = f"{head} int f(void) {{ return 1; }} int top(void) {{ return f(); }}"
    has(features_of(source, "f", *options), callee_is_interposable=expected)


def test_tokens_know_nothing_of_what_follows_the_call():
    before = "static int f(int); int first(void) { return f(1); } int top(void) { return f(2); }"
    short = features_of(before + "static int f(int x) { return x; }")
    long = features_of(before + "static inline int f(int x) { return x * x; } void *p = f;")
    has(
        short, tokens_body_seen=0, tokens_is_static=1, tokens_earlier_calls=1, callee_body_visible=1
    )
    has(long, **{feature.name: short[feature.name] for feature in CONTRACTS["tokens"]})


def test_unused_functions_and_calls_through_pointers_have_no_sites():
    source = """static void unused(void) { a(); }
        static void kept(void) { b(); }
        void (*hook)(void) = kept;
        void top(void (*c)(void)) { hook(); c(); (*c)(); }"""
    assert [site.callee for site in sites_of(source)] == ["b"]


@pytest.mark.parametrize(
    "definition",
    [
        "int top(int x) { return ({ __typeof__(x) y = leaf(x); y; }); }",
        'int top(int x) { __asm__ volatile("" : "+r"(x) : [y] "r"(leaf(x)) : "cc"); return x; }',
        'int top(int x) { register int y __asm__("ebx") = leaf(x); return y; }',
        "int top(int x) { switch (x) { case 1 ... 3: return x ?: leaf(x); } return 0; }",
        "int top(int x) { void *to[] = { [0 ... 1] = &&out }; goto *to[x]; out: return leaf(x); }",
        "int top(int x, ...) { va_list a; va_start(a, x); return leaf(va_arg(a, int)); }",
        "int top(int x) { __auto_type y = _Generic(x, int: 1, default: 2); return (leaf)(y); }",
        "int top(int x) { assert(x); return leaf(offsetof(struct tm, tm_sec) + isalpha(x)); }",
        "int top(double complex z) { return leaf(cimag(z * I)); }",
        "int top(int time_t) { bool größe = true; return leaf(time_t + größe + '}' + *\"{;\"); }",
        "top(a, b, c) register int a; struct { int m; } *b; int (*c)(); { return leaf(a); }",
        "int (*top(int x))(int) { leaf(x); return 0; }",
        "struct __attribute__((packed)) s { int m; }; int (top)(struct s x) { return leaf(x.m); }",
    ],
)
@pytest.mark.parametrize("compiler", ["gcc", "clang"])
def test_gnu_c_is_ordinary_input(definition, compiler):
    headers = "assert complex ctype stdarg stdbool stddef time"
    source = "".join(f"#include <{name}.h>\n" for name in headers.split()) + LEAF + definition
    command = [compiler, "-O2", "-E", "-x", "c", "-"]
    text = subprocess.run(command, input=source, capture_output=True, text=True, check=True).stdout
    (site,) = [site for site in sites_of(text) if site.callee == "leaf"]
    assert (site.file, site.line, site.caller, site.problem) == ("<stdin>", 9, "top", "")


def test_an_unreadable_function_costs_only_its_own_sites():
    source = (
        LEAF
        + """int odd(int x) { int nested(void) { return 1; } return leaf(x); }
        int top(int x) { return odd(x) + leaf(x); }"""
    )
    problems = {(site.caller, site.callee): site.problem for site in sites_of(source)}
    assert problems["odd", "leaf"].startswith("caller: syntax error")
    assert problems["top", "odd"].startswith("callee: syntax error")
    assert problems["top", "leaf"] == ""


def test_limits(monkeypatch):
    def nested(depth):
        return sites_of(f"{LEAF}int top(int x) {{ return {'(' * depth}leaf(x){')' * depth}; }}")

    assert nested(1000)[0].problem == ""
    assert nested(5000)[0].problem == "caller: nested too deeply"
    monkeypatch.setattr(snippet, "MAX_TOKENS", 100)
    assert nested(50)[0].problem == "caller: more than 100 tokens"
    monkeypatch.setattr(unit, "MAX_UNIT_CHARACTERS", 100)
    with pytest.raises(UnreadableCode, match="more than 100 characters"):
        nested(50)


@pytest.mark.parametrize(
    ("text", "functions", "types", "variables"),
    [
        ("static T *f(int), v, (*p)(void);", ("f",), (), ("v", "p")),
        ("extern T (f)(T x);", ("f",), (), ()),
        ("typedef struct s { int a; } T, *P[2];", (), ("struct s", "T", "P"), ()),
        ("typedef T (*handler)(int);", (), ("handler",), ()),
        ('int f(void) __asm__("g") __attribute__((nonnull(1)));', ("f",), (), ()),
        ("struct s;", (), (), ()),
        ("enum e { A, B = 2 } v = A;", (), ("struct e",), ("v",)),
    ],
)
def test_declared_names(text, functions, types, variables):
    assert read_declaration(text)[1:4] == (functions, types, variables)


expressions = st.recursive(
    st.sampled_from(["x", "1", "'{'", "p->m", "p[x].m", '*"\\";"', "leaf(x)"]),
    lambda inner: st.builds(
        str.format,
        st.sampled_from(
            ["({} + {})", "({} && {})", "(x ? {} : {})", "leaf(({}, {}))", "({{ {}; {}; }})"]
        ),
        inner,
        inner,
    ),
    max_leaves=6,
)
statements = st.recursive(
    st.builds(
        str.format, st.sampled_from(["x = {};\n", "return {};\n", "p->m |= {};"]), expressions
    ),
    lambda inner: st.builds(
        str.format,
        st.sampled_from(
            [
                "if ({0}) {1} else {2}",
                "while ({0}) {{ {1} break; {2} }}",
                "do {{ {1} continue; }}\nwhile ({0}); {2}",
                "switch ({0}) {{ case 1: {1} default: {2} }}",
            ]
        ).map(lambda form: "{{" + form + "}}"),
        expressions,
        inner,
        inner,
    ),
    max_leaves=6,
)


@given(statements)
def test_every_call_is_found_on_its_line(body):
    source = f'# 1 "a.c"\n{LEAF}int top(int x, struct s *p) {{ {body} }}'
    lines = enumerate(source.splitlines()[2:], 2)
    expected = [number for number, line in lines for _ in range(line.count("leaf("))]
    assert [(site.line, site.problem) for site in sites_of(source)] == [(n, "") for n in expected]


@given(statements, st.data())
def test_damaged_code_is_refused_or_read_but_never_crashes(body, data):
    tokens = TOKEN.findall(f"{LEAF} int top(int x) {{ {body} }}")
    for _ in range(data.draw(st.integers(1, 3))):
        replacement = data.draw(st.sampled_from(["", "asm", "sizeof", "...", "@", *tokens]))
        tokens[data.draw(st.integers(0, len(tokens) - 1))] = replacement
    try:
        sites = sites_of(" ".join(tokens))
    except UnreadableCode as reason:
        assert "unbalanced" in str(reason)
    else:
        assert all(bool(site.problem) != bool(site.context) for site in sites)
