"""The functions that a unit really uses, and how large each grows as its own callees are inlined.

An inliner weighs a callee after inlining into it, and counts the calls that are left by then. So
the sizes here come from two rough passes, "early" for trivial callees and "late" for the rest.
"""

from collections import Counter
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field

from wt_build.inline.arithmetic import Constant
from wt_build.inline.ir import Op
from wt_build.inline.layout import TypeSizes
from wt_build.inline.lexing import Trait
from wt_build.inline.summary import AstCounts, IrCounts, Summary, specialise, summarise, tokenise
from wt_build.inline.syntax import Call
from wt_build.inline.unit import Definition, Unit, UnreadableCode

# GCC's defaults at -O2: early-inlining-insns, max-inline-insns-auto and max-inline-insns-single.
_EARLY_GROWTH, _AUTO_GROWTH, _DECLARED_GROWTH = 6, 15, 70
_FUNCTION_OVERHEAD = 3
_MAX_SIZE = 1_000_000

type Arguments = tuple[Constant | None, ...]


@dataclass(eq=False)
class Routine:
    """A function as one unit sees it. Counts are zero where its body is not visible."""

    name: str
    traits: frozenset[Trait]
    definition: Definition | None = None
    summary: Summary | None = None
    problem: str = ""
    ast: AstCounts = field(default_factory=AstCounts)
    ir: IrCounts = field(default_factory=IrCounts)
    is_interposable: bool = False
    is_recursive: bool = False
    address_taken: bool = False
    runs_once: bool = False
    frame_bytes: int = 0
    call_sites: int = 0
    early_size: int = 0
    early_calls: int = 0
    early_frame_bytes: int = 0
    late_size: int = 0
    late_frame_bytes: int = 0
    # Calls to this function that are left after the early pass, and their summed growth.
    copies: int = 0
    unit_growth: int = 0
    # What the early pass leaves: (callee, call, constant arguments), with how many times.
    edges: Counter[tuple[Routine, Call, Arguments]] = field(default_factory=Counter)

    def __post_init__(self) -> None:
        self.body_visible = self.definition is not None
        self.is_static = Trait.STATIC in self.traits
        self.is_inline = Trait.INLINE in self.traits
        self.always_inline = Trait.ALWAYS_INLINE in self.traits
        self.never_inline = Trait.NOINLINE in self.traits
        self.is_cold = Trait.COLD in self.traits or Trait.NORETURN in self.traits

    @property
    def is_inlinable(self) -> bool:
        return self.summary is not None and not (self.never_inline or self.is_interposable)

    @property
    def is_removable(self) -> bool:
        return not (self.address_taken or _is_root(self.traits))


def _is_root(traits: frozenset[Trait]) -> bool:
    """Whether the function is compiled even if nothing in the unit uses it."""
    is_only_for_inlining = {Trait.EXTERN, Trait.GNU_INLINE} <= traits
    return Trait.USED in traits or not (Trait.STATIC in traits or is_only_for_inlining)


def call_size(call: Call) -> int:
    return 1 + len(call.arguments) + call.result_used


def constant_savings(callee: Routine, arguments: Arguments) -> int:
    return callee.ir.size - specialise(callee.summary, arguments)[1] if callee.summary else 0


def growth(callee: Routine, call: Call, arguments: Arguments) -> int:
    """How much the caller grows if the callee, as the early pass leaves it, replaces the call."""
    saved = constant_savings(callee, arguments)
    if saved > 0:  # The calls that fold away take what was inlined into them along.
        saved = saved * max(callee.early_size, callee.ir.size) // callee.ir.size
    return callee.early_size - saved - call_size(call)


class CallGraph:
    def __init__(
        self,
        unit: Unit,
        is_interposable: Callable[[frozenset[Trait]], bool],
        extra_roots: Iterable[str] = (),
    ) -> None:
        self.unit = unit
        self.routines: dict[str, Routine] = {}
        self._is_interposable = is_interposable
        self._sizes = TypeSizes(unit)
        self._noreturn = {name for name, has in unit.traits.items() if Trait.NORETURN in has}
        self._addressed = set(unit.initialiser_mentions)
        roots = {name for name in unit.definitions if _is_root(unit.traits[name])}
        roots |= unit.definitions.keys() & self._addressed | set(extra_roots)
        # Callees come before their callers.
        self.used: list[Routine] = []
        self._visit_from(sorted(roots, key=lambda name: unit.definitions[name].ordinal))
        for routine in self.used:
            routine.address_taken = routine.name in self._addressed
            self._inline_early(routine)
        self._count_copies(roots)
        for routine in self.used:
            self._inline_late(routine)

    def routine(self, name: str) -> Routine:
        if name not in self.routines:
            traits = self.unit.traits.get(name, frozenset())
            self.routines[name] = routine = Routine(name, traits, self.unit.definitions.get(name))
            if routine.definition:
                self._read_body(routine, routine.definition.text)
        return self.routines[name]

    def _read_body(self, routine: Routine, text: str) -> None:
        names = tokenise(text).names
        typedefs = frozenset(self.unit.types.keys() & names)
        summary = summarise(text, typedefs, names & self.unit.variables, names & self._noreturn)
        if isinstance(summary, UnreadableCode):
            routine.problem = str(summary)
            return
        routine.summary, routine.ast, routine.ir = summary, summary.ast, summary.ir
        routine.never_inline |= bool(summary.ast.resists_inlining)
        routine.is_interposable = self._is_interposable(routine.traits)
        routine.frame_bytes = sum(
            self._sizes.bytes_of(variable.layout)
            for variable in summary.function.locals
            if variable.is_array or variable.address_taken
        )
        self._addressed |= summary.function.addressed

    def _references(self, routine: Routine) -> list[str]:
        if not routine.summary:
            names = tokenise(routine.definition.text).names if routine.definition else frozenset()
            return sorted(self.unit.definitions.keys() & names)
        function = routine.summary.function
        for call in routine.summary.lowered.calls:
            self.routine(call.callee).call_sites += 1
        named = [call.callee for call in function.calls] + sorted(function.addressed)
        return [name for name in named if name in self.unit.definitions]

    def _visit_from(self, roots: list[str]) -> None:
        """Depth first, without recursion: call chains can be as long as the unit."""
        finished: dict[str, bool] = {}
        stack = [("", iter(roots))]
        while stack:
            current, references = stack[-1]
            name = next(references, None)
            if name is None:
                stack.pop()
                finished[current] = True
                self.used += [self.routines[current]] if current else []
            elif name not in finished:
                finished[name] = False
                stack.append((name, iter(self._references(self.routine(name)))))
            elif not finished[name]:
                self.routines[name].is_recursive = True

    def _inline_early(self, routine: Routine) -> None:
        if not routine.summary:
            return
        size, calls, nested_frame = routine.ir.size, routine.ir.calls, 0
        for call, (_, arguments) in routine.summary.lowered.calls.items():
            callee = self.routines[call.callee]
            if not callee.body_visible:
                continue
            grows = growth(callee, call, arguments)
            is_trivial = grows * (callee.early_calls + 1) <= _EARLY_GROWTH
            if (
                callee.is_inlinable
                and not callee.is_recursive
                and (is_trivial or callee.always_inline)
            ):
                size += grows
                calls += callee.early_calls - 1
                nested_frame = max(nested_frame, callee.early_frame_bytes)
                routine.edges.update(callee.edges)
            else:
                routine.edges[callee, call, arguments] += 1
        routine.early_size = routine.late_size = max(min(size, _MAX_SIZE), 0)
        routine.early_calls = min(calls, _MAX_SIZE)
        routine.early_frame_bytes = routine.frame_bytes + nested_frame

    def _count_copies(self, roots: set[str]) -> None:
        """Callers come first here, so each knows whether it is still called, and how often."""
        called_often: set[Routine] = set()
        for routine in reversed(self.used):
            is_local = routine.is_removable and routine not in called_often
            routine.runs_once = (
                routine.is_cold or routine.name == "main" or (is_local and routine.copies > 0)
            )
            if routine.copies or routine.address_taken or routine.name in roots:
                for (callee, call, arguments), times in routine.edges.items():
                    callee.copies += times
                    callee.unit_growth += times * growth(callee, call, arguments)
                    if call.loop_depth or not routine.runs_once:
                        called_often.add(callee)
        for routine in self.used:
            if routine.is_removable:
                routine.unit_growth -= routine.early_size + _FUNCTION_OVERHEAD

    def _inline_late(self, routine: Routine) -> None:
        size, nested_frame = routine.early_size, 0
        for (callee, call, arguments), times in routine.edges.items():
            grows = late_growth(callee, call, arguments)
            is_small = grows < (_DECLARED_GROWTH if callee.is_inline else _AUTO_GROWTH)
            is_only_call = callee.copies == 1 and callee.is_removable
            if callee.is_inlinable and callee is not routine and (is_small or is_only_call):
                size += times * grows
                nested_frame = max(nested_frame, callee.late_frame_bytes)
        routine.late_size = max(min(size, _MAX_SIZE), 0)
        routine.late_frame_bytes = routine.early_frame_bytes + nested_frame


def late_growth(callee: Routine, call: Call, arguments: Arguments) -> int:
    return growth(callee, call, arguments) + callee.late_size - callee.early_size


def leads_to_trap(summary: Summary, call: Call) -> bool:
    """Whether the call's basic block ends in a call that never returns."""
    if call not in summary.lowered.calls:
        return False
    instructions, position = summary.lowered.instructions, summary.lowered.calls[call][0]
    while instructions[position][0] not in (Op.TRAP, Op.TERM, Op.JUMP, Op.BRANCH, Op.FEND):
        position += 1
    return instructions[position][0] is Op.TRAP
