"""Every feature and contract. Tables, models, the C header and the docs all follow this list."""

import operator
from typing import Literal, NamedTuple

from wt_build.core.errors import UserError

type Layer = Literal["ast", "ir", "tokens"]
# Values are clipped to this, so that a model's borders fit in a C short.
LARGEST_VALUE = 32_767


class Feature(NamedTuple):
    # Where the value is in a `sites.Context`.
    path: str
    layer: Layer
    meaning: str

    @property
    def name(self) -> str:
        return self.path.replace(".", "_")


_AST = {
    "site.same_file": "1 if the callee is defined in the file that holds the call",
    "site.arg_count": "Arguments of the call",
    "site.arg_nodes": "AST nodes in the arguments",
    "site.constant_args": "Arguments that are constant expressions",
    "site.address_args": "Arguments that take an address",
    "site.result_used": "1 if the call's result is used",
    "site.loop_depth": "Loops around the call",
    "site.branch_depth": "Conditionals and switches around the call",
    "caller.ast.node_count": "AST nodes in the caller",
    "caller.frame_bytes": "Bytes in the caller's arrays and address-taken locals",
    "caller.is_cold": "1 if the caller is declared cold or noreturn",
    "caller.is_inline": "1 if the caller is declared inline",
    "callee.body_visible": "1 if the callee is defined in this unit",
    "callee.is_static": "1 if the callee is static",
    "callee.is_inline": "1 if the callee is declared inline",
    "callee.always_inline": "1 if the callee is declared always_inline",
    "callee.never_inline": "1 if it is noinline or uses va_start, alloca, setjmp or computed goto",
    "callee.is_interposable": "1 if it is weak, or exported from position-independent code",
    "callee.is_cold": "1 if the callee is declared cold or noreturn",
    "callee.is_recursive": "1 if the callee leads back to itself",
    "callee.address_taken": "1 if the unit takes the callee's address",
    "callee.call_sites": "Calls to the callee in this unit",
    "callee.frame_bytes": "Bytes in the callee's arrays and address-taken locals",
    "callee.ast.param_count": "Parameters",
    "callee.ast.pointer_params": "Parameters declared as pointers or arrays",
    "callee.ast.returns_void": "1 if the callee returns nothing",
    "callee.ast.has_side_effects": "1 if it calls, has assembly, or writes to other than a local",
    "callee.ast.node_count": "AST nodes in the body",
    "callee.ast.max_depth": "Depth of the body's AST",
    "callee.ast.call_count": "Calls in the body, other than to builtins",
    "callee.ast.is_leaf": "1 if the body has no such call",
    "callee.ast.branch_count": "Conditionals, switches and short-circuit operators",
    "callee.ast.loop_count": "Loops, other than do-while(0)",
    "callee.ast.case_count": "Case labels",
    "callee.ast.return_count": "Return statements",
    "callee.ast.return_expr_nodes": "AST nodes in returned expressions",
    "callee.ast.assignment_count": "Assignments, initialisations and increments",
    "callee.ast.unary_op_count": "Unary operators, with dereferences",
    "callee.ast.binary_op_count": "Binary operators",
    "callee.ast.local_count": "Local variables",
    "callee.ast.array_count": "Local arrays",
    "caller.call_sites": "Calls to the caller in this unit",
}
_IR = {
    "callee.ir.length": "IR instructions in the callee",
    "callee.ir.bb_count": "Basic blocks",
    "callee.ir.compare_ops": "Comparisons",
    "callee.ir.arithmetic_ops": "Arithmetic operations",
    "callee.ir.logic_ops": "Bitwise operations and shifts",
    "callee.ir.memory_ops": "Loads and stores",
    "callee.ir.size": "Estimated code size: instructions, weighted",
    "callee.ir.shortest_path": "Size of the cheapest path from entry to a return",
    "callee.ir.split_header": "Size left if the rest moves to a new function; 999 if none can",
    "callee.early_size": "Size with trivial callees inlined (the early pass)",
    "callee.early_calls": "Calls left in the callee after the early pass",
    "callee.late_size": "Size with small and called-once callees inlined too (the late pass)",
    "callee.late_frame_bytes": "Frame bytes after the late pass",
    "callee.copies": "Calls to the callee that are left after the early pass",
    "callee.unit_growth": "Growth of the unit if all of those are inlined",
    "site.constant_savings": "Size that this call's constant arguments fold away",
    "site.growth": "Growth of the caller if this call is inlined after the early pass",
    "site.late_growth": "The same after the late pass",
    "site.frame_ratio": "The callee's late frame over the caller's frame",
    "site.before_trap": "1 if the call's block ends in a call that never returns",
    "caller.late_size": "The caller's size after the late pass",
    "caller.runs_once": "1 if the caller is main, cold, or called only by those outside loops",
}
TOKEN_CLASSES = {
    "statements": ";",
    "branches": "if ? && ||",
    "loops": "for while",
    "cases": "case",
    "returns": "return",
    "assignments": "= += -= *= /= %= &= |= ^= <<= >>= ++ --",
    "accesses": "-> . [",
    "operators": "+ - * / % & | ^ ~ ! << >> < > <= >= == !=",
    "commas": ",",
}
_TOKENS = {
    "tokens.body_seen": "1 if the callee's definition ended before the call",
    "tokens.is_static": "1 if the callee has been declared static",
    "tokens.is_inline": "1 if the callee has been declared inline",
    "tokens.always_inline": "1 if the callee has been declared always_inline",
    "tokens.is_noreturn": "1 if the callee has been declared noreturn",
    "tokens.is_self_call": "1 if the callee is the function being compiled",
    "tokens.caller_is_inline": "1 if the function being compiled is declared inline",
    "tokens.arg_count": "Arguments of the call",
    "tokens.literal_args": "Arguments that are one number, character or string token",
    "tokens.earlier_calls": "Earlier calls to the callee, in this and in non-inline functions",
    "tokens.distance": "Function definitions from the callee's to the caller's; 0 if unseen",
    "tokens.body.length": "Tokens in the callee's body, with its braces; 0 if unseen, as below",
    "tokens.body.calls": "Identifiers, other than keywords, that `(` follows",
    "tokens.body.literals": "Number, character and string tokens",
    **{
        f"tokens.body.{name}": "Tokens among `" + tokens + "`"
        for name, tokens in TOKEN_CLASSES.items()
    },
}
_LAYERS: dict[Layer, dict[str, str]] = {"ast": _AST, "ir": _IR, "tokens": _TOKENS}

FEATURES = [
    Feature(path, layer, meaning)
    for layer, meanings in _LAYERS.items()
    for path, meaning in meanings.items()
]
NAMES = [feature.name for feature in FEATURES]
read_features = operator.attrgetter(*(feature.path for feature in FEATURES))

_CORE4 = [
    "site.same_file",
    "callee.is_inline",
    "callee.ast.has_side_effects",
    "callee.ast.node_count",
]
_CORE8 = [
    *_CORE4,
    "callee.ast.call_count",
    "callee.ast.branch_count",
    "callee.ast.param_count",
    "site.arg_count",
]
_CORE12 = [
    *_CORE8,
    "callee.is_static",
    "callee.call_sites",
    "callee.always_inline",
    "callee.never_inline",
]
_CORE20 = [
    *_CORE12,
    "callee.is_interposable",
    "callee.address_taken",
    "callee.frame_bytes",
    "callee.ast.return_count",
    "callee.ir.size",
    "callee.ir.bb_count",
    "site.constant_args",
    "site.loop_depth",
]
_BY_PATH = {feature.path: feature for feature in FEATURES}
CONTRACTS = {
    name: [_BY_PATH[path] for path in paths]
    for name, paths in {
        "core4": _CORE4,
        "core8": _CORE8,
        "core12": _CORE12,
        "core20": _CORE20,
        "ast_site_no_ir": list(_AST),
        "all": [*_AST, *_IR],
        "tokens": list(_TOKENS),
    }.items()
}


def columns(contract: str) -> list[str]:
    if contract not in CONTRACTS:
        raise UserError(f"there is no contract {contract!r}. Choose from {', '.join(CONTRACTS)}.")
    return [feature.name for feature in CONTRACTS[contract]]
