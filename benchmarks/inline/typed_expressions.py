"""Writes seeded C programs of small functions, with typed expressions as bodies and arguments.

csmith wraps its arithmetic in helpers and never asks for a type. These programs print each value
at full width with its size and sign, and mix in all that tells a constant from a variable.
"""

import random
from collections.abc import Callable
from typing import NamedTuple

INTEGERS = [
    *("_Bool", "char", "signed char", "unsigned char", "short", "unsigned short"),
    *("int", "unsigned", "long", "unsigned long", "long long", "unsigned long long"),
    *("enum e", "u32"),
]
_CONSTANTS = [
    *("0", "0", "0", "1", "1", "2", "-1", "-3", "7", "8", "127", "200", "-129", "65535", "HIGH"),
    *("0u", "1u", "-1u", "0l", "1ul", "2147483647", "0x80000000", "-5000000000", "-1ul", "'a'"),
]
_OPERATORS = [*"&|^<>,+-*", "==", "!=", "<=", ">=", "&&", "||", "&&", "||"]
# TinyCC takes these for lvalues.
_ODD_LVALUES = ["(0, {})"] * 8 + ["__builtin_expect({}, 0)", "*&({{ {}; }})"]
_FUNCTIONS = 24
_PRELUDE = """int printf(const char *, ...);
void *memcpy(void *, const void *, unsigned long);
enum e { LOW = -1, HIGH = 5 };
typedef unsigned u32;
struct bits { int low : 3; unsigned high : 9; } bits = {-2, 300};
int ticks, cells[4] = {3, -4, 0, 1};
unsigned char bytes[16] = {1, 200, 3, 255, 0, 9, 130, 77, 5, 6, 250};
int tick(int by) { static int calls; calls++; return ticks = (ticks * 5 + by) & 1023; }
#define SHOW(x) printf("%d %lx %d %d %d\\n", __LINE__, (long)(x), (int)sizeof(x), ticks, \\
                       (typeof(x))-1 < 0)
"""


class Function(NamedTuple):
    name: str
    parameter_count: int


class Writer:
    def __init__(self, seed: int, host: str) -> None:
        self.random = random.Random(seed)
        self.pick = self.random.choice
        self.is_tinycc = host == "tinycc"
        self.functions: list[Function] = []
        self.variables: list[str] = []
        # Each program favours a few forms, so that rare pairs of them meet.
        self.weights = [self.pick([0, 1, 1, 2, 8]) for _ in self.forms(str)]

    def type(self) -> str:
        return self.pick([*INTEGERS, "int", "int", "unsigned"])

    def leaf(self) -> str:
        shared = ["bits.low", "bits.high", "ticks", f"g{self.random.randrange(len(INTEGERS))}"]
        return f"({self.pick(self.pick([self.variables, self.variables, _CONSTANTS, shared]))})"

    def call(self, function: Function, operand: Callable[[], str]) -> str:
        arguments = (
            self.pick([operand, self.leaf, lambda: self.pick(_CONSTANTS)])()
            for _ in range(function.parameter_count)
        )
        pointer = self.pick(["0", "cells", "cells + 1", "own", "&own[1]"])
        return f"{function.name}({', '.join([*arguments, pointer])})"

    def forms(self, x: Callable[[], str]) -> list[Callable[[], str]]:
        """`x` writes an operand."""
        pick, type_ = self.pick, self.type

        def variable() -> str:
            return pick(self.variables)

        forms: list[Callable[[], str]] = [
            lambda: f"({type_()}){x()}",
            lambda: f"({pick('~!-+')}{x()})",
            lambda: f"({x()} ? {x()} : {x()})",
            lambda: f"({x()} ?: {x()})",
            lambda: f"({x()} {pick('/%')} (({x()} & 7) + 1))",
            lambda: f"({x()} {pick(['<<', '>>'])} ({x()} & 7))",
            lambda: f"({{ {type_()} t = {x()}; t {pick('+^&')} 1; }})",
            lambda: f"({{ tick(1); {x()}; }})",
            lambda: f"{pick(['cells', 'bytes', 'own'])}[{x()} & 1]",
            lambda: f"(({type_()}[]){{{x()}, {x()}}})[{x()} & 1]",
            lambda: f"(p {pick(['&&', '? 2 :'])} {pick(['!p', '(p != cells)'])})",
            lambda: f"(p && p[{x()} & 1])",
            lambda: f"sizeof({x()})",
            # Stock TinyCC drops the statements after some unevaluated conditions.
            lambda: f"sizeof *({self.leaf()} ? (void *)(long){x()} : cells)",
            lambda: f"_Generic({x()}, int: 1, unsigned: 2u, long: 3l, _Bool: 4, default: 5)",
            lambda: f"({variable()} {pick(['=', '+=', '^=', '|='])} {x()})",
            lambda: f"({variable()}{pick(['++', '--'])})",
            lambda: f"(*&{variable()})",
            lambda: f"(own[1] = {x()})",
            lambda: f"tick({x()})",
            lambda: f"(long)(({pick(['float', 'double'])})(short){x()} / 7 * 1000003)",
        ]
        if self.is_tinycc:
            forms += [
                lambda: f"__builtin_constant_p({x()})",
                lambda: f"__builtin_expect({x()}, 0)",
                lambda: f"(({{ {variable()}; }})++)",
                lambda: f"({pick(_ODD_LVALUES).format(variable())} ^= 1)",
            ]
        return forms

    def expression(self, depth: int) -> str:
        def operand() -> str:
            return self.expression(depth - 1)

        roll = self.random.random()
        if depth <= 0 or roll < 0.15:
            return self.leaf()
        if roll < 0.4 and self.functions:
            return self.call(self.pick(self.functions[:6]), operand)
        if roll < 0.7:
            return f"({operand()} {self.pick(_OPERATORS)} {operand()})"
        return self.random.choices(self.forms(operand), self.weights)[0]()

    def statement(self, label: str) -> str:
        def x() -> str:
            return self.expression(self.pick([0, 1, 2]))

        forms: list[Callable[[], str]] = [
            lambda: f"if ({x()}) return {x()};",
            lambda: f"if ({x()}) tick({x()}); else {{ {self.type()} t = {x()}; tick(t); }}",
            lambda: f"for (int i = 0; i < ({x()} & 3); i++) {{ if (i > 2) break; tick({x()}); }}",
            lambda: (
                f"switch ({x()}) {{ case 0: tick(2); case 1: return {x()}; case -1: tick(3); }}"
            ),
            lambda: f"if ({x()}) goto {label}; tick({x()}); {label}: tick(4);",
            lambda: (
                f"{{ int n = 0; {label}: tick({x()}); if (n) goto {label}_; long kept[4] = {{9}};"
                f" {label}_: tick(kept[0] + kept[3]); if (!n++) goto {label}; }}"
            ),
            lambda: f"{{ {self.type()} a[3] = {{{x()}, {x()}}}; tick(a[{x()} & 1] + a[2]); }}",
            lambda: f"{{ u32 w; memcpy(&w, bytes + ({x()} & 7), sizeof w); tick(w >> 9); }}",
            lambda: f"if (p) *p = {x()};",
            lambda: f"{x()};",
        ]
        if self.random.random() < 0.02:
            return f"{{ char a[({x()} & 3) + 1]; tick(sizeof a); }}"
        return self.pick(forms)()

    def function(self, number: int) -> str:
        count = self.pick([0, 1, 2, 2, 2, 3, 8])
        self.variables = [f"a{n}" for n in range(count)] or ["g6"]
        parameters = [f"{self.type()} a{n}" for n in range(count)]
        statements = [self.statement(f"l{n}") for n in range(self.pick([0, 0, 0, 1, 2]))]
        body = " ".join([*statements, f"return {self.expression(self.pick([0, 1, 2, 3]))};"])
        own = "int own[3] = {1, 2, 3};" if "own" in body else ""
        linkage = self.pick(["static", "static", "static inline", ""])
        self.functions.append(Function(f"f{number}", count))
        signature = f"{self.type()} f{number}({', '.join([*parameters, 'int *p'])})"
        return f"{linkage} {signature} {{ {own} {body} }}"

    def caller(self, function: Function) -> str:
        self.variables = [f"v{n}" for n in range(4)]
        lines = [f"void show_{function.name}(int *p) {{ int own[3] = {{5, 6, 7}};"]
        lines += (f"{self.type()} {name} = {self.pick(_CONSTANTS)};" for name in self.variables)
        for _ in range(6):
            call = self.call(function, lambda: self.expression(self.pick([1, 2])))
            uses = [call, call, f"({self.type()}){call} - 2", f"-(unsigned){call}", f"!{call}"]
            uses += [f"{self.leaf()} {self.pick(_OPERATORS)} {call}", f"{call} ? 1u : 0u"]
            lines.append(f"SHOW(({self.pick(uses)}));")
        lines += (f"SHOW({name});" for name in [*self.variables, "own[0] + own[1] + own[2]"])
        return "\n".join([*lines, "}"])

    def program(self) -> str:
        lines = [f"{name} g{n} = {self.pick('012')};" for n, name in enumerate(INTEGERS)]
        lines += (self.function(number) for number in range(_FUNCTIONS))
        lines += (self.caller(function) for function in self.functions)
        calls = (f"show_{function.name}(cells + 2);" for function in self.functions)
        return "\n".join([_PRELUDE, *lines, "int main(void) {", *calls, "return 0; }\n"])


def program(seed: int, host: str) -> str:
    return Writer(seed, host).program()
