"""Folds C constants. A constant is an int, or a string where only its being constant is known."""

import operator
from collections.abc import Callable

type Constant = int | str

COMPARISONS: dict[str, Callable[[int, int], int]] = {
    "==": operator.eq,
    "!=": operator.ne,
    "<": operator.lt,
    "<=": operator.le,
    ">": operator.gt,
    ">=": operator.ge,
}
_OPERATIONS: dict[str, Callable[[int, int], int]] = {
    **COMPARISONS,
    "+": operator.add,
    "-": operator.sub,
    "*": operator.mul,
    "&": operator.and_,
    "|": operator.or_,
    "^": operator.xor,
    "/": lambda left, right: left // (right or 1),
    "%": lambda left, right: left % (right or 1),
    "<<": lambda left, right: left << (right & 63),
    ">>": lambda left, right: left >> (right & 63),
    "&&": lambda left, right: bool(left and right),
    "||": lambda left, right: bool(left or right),
}
_HALF_RANGE = 1 << 63


def integer_value(spelling: str) -> Constant:
    digits = spelling.rstrip("uUlL")
    try:
        return int(digits, 8 if digits[0] == "0" and digits.isdigit() else 0)
    except ValueError:
        return spelling


def fold(symbol: str, left: Constant, right: Constant) -> Constant:
    if symbol in ("&&", "||", "==", "!=") and isinstance(left, str) | isinstance(right, str):
        left, right = (bool(left), bool(right)) if symbol in "&&||" else (left == right, True)
    if isinstance(left, str) or isinstance(right, str):
        return "unknown"
    return (_OPERATIONS[symbol](left, right) + _HALF_RANGE) % (2 * _HALF_RANGE) - _HALF_RANGE
