"""The table of options: all that can be searched, and all that a lock can inject.

Nothing here changes the ABI, and only `fast-math`, which is opt-in, changes what a program means.
A row has a name, a form, a weight, values (a switch has on and off), guards and traits. `weight` is
how often the search tries an option before it has learnt anything; 0 leaves it to the recipes. A
call that spells an option, or one of its guards, keeps its own choice.

The tuner goes by traits, not by names:

    +program     it is chosen for the whole program, not for one unit
    +whole       without the plugin, it works only if every unit takes part, the cold ones too
    +cross-unit  it optimises across units, so any change compiles all the hot code again
    +trained     it needs evidence from a training run
    +untrained   it spares one unit that evidence
    +counted     it acts before the compiler counts, so evidence seldom fits once it has changed
    +retrained   the same, but evidence nearly never fits
    +cpu         it brings in newer instructions; a unit's such choices stand or fall together
    +speed       it only adds code, so it is of no use for size
    +derived     it follows from other settings, and cannot be pinned
    +early       the plugin cannot give it to one function, mostly because it has acted by then
    +plugin      GCC has no flag for it
    +shifts      it moves time between functions, so the profiler cannot say what it gained
    +guest       it has another compiler build the unit
    +inliner     with Clang, one unit's choice also holds where the hot units are joined
    +both        Clang has it as well as GCC
    +clang       only Clang has it, and it is one of LLVM's own if its form is `llvm`
    ?TRAIT       it does nothing unless an option with that trait is chosen
"""

_TABLE = """
level level 6 2,3,s +counted +retrained +both +shifts
lto lto 0 on +program +whole +cross-unit +both
pgo pgo 0 on +program +trained +speed +both
without-pgo pgo 2 on +untrained +speed +both +shifts ?trained
compiler compiler 0 * +guest +speed +derived +both
fast-math switch 0 on math-errno,finite-math-only,signed-zeros,trapping-math,rounding-math \
    +program +retrained +derived +early +both
fp-contract contract 0 off +program +retrained +cpu +derived +both
arch machine 0 * +program +whole +retrained +cpu +speed +derived +both
isa isa 0 * +program +retrained +cpu +derived +both
clones clones 0 v3,v4 arch,fast-math,associative-math,unsafe-math-optimizations,openmp,openmp-simd \
    +cpu +speed +both
inline site 8 +speed +both +shifts
loop-align action 3 32,64 align-loops +speed +plugin
tune machine 4 generic,haswell,skylake,icelake-server,sapphirerapids,znver2,znver3,znver4,znver5,\
neoverse-n1,neoverse-v1,neoverse-v2 arch,cpu +program +both
prefer-vector-width machine 4 128,256,512 +program +both ?cpu
profile-partial-training switch 0 +early ?trained
unroll-loops switch 8 on,off unroll-all-loops +both
unroll-all-loops switch 2 on unroll-loops
peel-loops switch 3
tracer switch 4
tree-loop-vectorize switch 4 on,off tree-vectorize
tree-slp-vectorize switch 4 on,off tree-vectorize,slp-vectorize +both
vect-cost-model value 3 very-cheap,cheap,dynamic,unlimited
tree-loop-if-convert switch 1
if-conversion switch 4
if-conversion2 switch 1
branch-cost machine 1 0,5 +counted +early
ssa-phiopt switch 2 +counted
tree-cselim switch 1
hoist-adjacent-loads switch 1
split-paths switch 3
split-loops switch 1
unswitch-loops switch 2
loop-interchange switch 1
loop-unroll-and-jam switch 1
version-loops-for-strides switch 1
predictive-commoning switch 1
tree-loop-distribution switch 1
tree-loop-distribute-patterns switch 2 on,off builtin +shifts
tree-loop-optimize switch 1 off
tree-loop-im switch 1
tree-loop-ivcanon switch 1
ivopts switch 3
move-loop-invariants switch 1
prefetch-loop-arrays switch 1
split-ivs-in-unroller switch 1
tree-ch switch 2
tree-pre switch 3
tree-partial-pre switch 1
code-hoisting switch 2
tree-sink switch 2
tree-slsr switch 1
tree-reassoc switch 2
tree-ter switch 2
tree-coalesce-vars switch 1
tree-dominator-opts switch 2
tree-vrp switch 1 +counted
tree-fre switch 1 +counted
tree-forwprop switch 1 +counted
tree-sra switch 1 +counted
tree-tail-merge switch 2
tree-switch-conversion switch 1 +counted
thread-jumps switch 2 +counted
jump-tables switch 1 on,off indirect-branch +counted +both
bit-tests switch 1 +counted
crossjumping switch 3
gcse switch 3
gcse-after-reload switch 1
gcse-sm switch 1
gcse-las switch 1
cse-follow-jumps switch 1
rerun-cse-after-loop switch 1
forward-propagate switch 1
expensive-optimizations switch 1
store-merging switch 1
peephole2 switch 1
cprop-registers switch 1
caller-saves switch 1
shrink-wrap switch 1
optimize-sibling-calls switch 0 +counted
web switch 1
rename-registers switch 2
live-range-shrinkage switch 1
ira-loop-pressure switch 1
ira-algorithm value 1 CB,priority
ira-region value 2 one,all,mixed
schedule-insns switch 2
sched-pressure switch 1
schedule-insns2 switch 2
reorder-blocks-algorithm value 2 simple,stc reorder-blocks
reorder-blocks-and-partition switch 2 on,off reorder-blocks
inline-functions switch 2 on,off inline +shifts
inline-functions-called-once switch 2 on,off inline +shifts
partial-inlining switch 1 on,off inline +counted +early +shifts
ipa-cp-clone switch 1 on,off ipa-cp +shifts
ipa-sra switch 1 +shifts
ipa-pta switch 1 +early
vpt switch 1 off +early ?trained
devirtualize-speculatively switch 1 on,off devirtualize +shifts
align-functions value 3 1,32,64 +both
align-loops value 5 1,32,64
align-jumps value 3 1,8,32
align-labels value 1 8,16
max-inline-insns-auto param 4 10,60,120,300 inline-limit +shifts
max-inline-insns-single param 2 50,400,1000 inline-limit +shifts
early-inlining-insns param 2 2,30,80 +counted +early +shifts
inline-unit-growth param 2 15,100,300 +shifts
inline-min-speedup param 1 3,8,50 +shifts
large-function-growth param 1 20,400,1000 +shifts
max-unroll-times param 4 2,4,16
max-unrolled-insns param 2 60,400,1000
max-average-unrolled-insns param 1 30,200
max-completely-peel-times param 2 4,32,64
max-completely-peeled-insns param 2 60,600,1500
max-predicted-iterations param 1 1000
max-unswitch-insns param 1 20,200
max-goto-duplication-insns param 2 30,100
max-jump-thread-duplication-stmts param 1 4,50
max-rtl-if-conversion-unpredictable-cost param 2 10,100,200
max-rtl-if-conversion-predictable-cost param 1 0,60
predictable-branch-outcome param 1 0,10
case-values-threshold param 1 2,12 +counted
vect-epilogues-nomask param 1 0
vect-max-version-for-alias-checks param 1 2,40
min-vect-loop-bound param 1 2,8
vectorize switch 4 on,off tree-vectorize +clang
force-vector-interleave llvm 4 1,2,4,8 +clang
vectorizer-maximize-bandwidth llvm 3 true +clang
enable-epilogue-vectorization llvm 1 false +clang
enable-interleaved-mem-accesses llvm 1 false +clang
prefer-predicate-over-epilogue llvm 1 predicate-else-scalar-epilogue +clang
vectorizer-min-trip-count llvm 1 4,64 +clang
runtime-memory-check-threshold llvm 1 32 +clang
slp-threshold llvm 2 -4,4 +clang
enable-loop-distribute llvm 1 true +clang
unroll-runtime llvm 4 true,false +clang
unroll-count llvm 3 2,4,8 +clang +speed
unroll-max-count llvm 2 2,4 +clang
unroll-threshold llvm 3 50,600,2000 +clang
unroll-partial-threshold llvm 3 100,400 +clang
unroll-allow-peeling llvm 1 false +clang
inline-threshold llvm 6 75,600,2000 +clang +inliner +shifts
inlinehint-threshold llvm 2 600,2000 +clang +inliner +shifts
hot-callsite-threshold llvm 4 400,1200,8000 +clang +inliner +shifts ?trained
inline-savings-multiplier llvm 4 8,32,128,1024 +clang +inliner +shifts ?trained
inline-enable-cost-benefit-analysis llvm 3 false +clang +inliner +shifts ?trained
enable-nontrivial-unswitch llvm 1 true +clang
unswitch-threshold llvm 2 0,300 +clang
rotation-max-header-size llvm 1 4,64 +clang
jump-threading-threshold llvm 2 2,24 +clang
phi-node-folding-threshold llvm 3 0,8 +clang
two-entry-phi-node-folding-threshold llvm 3 0,16 +clang
simplifycfg-hoist-common llvm 2 false +clang
simplifycfg-sink-common llvm 3 false +clang
enable-load-pre llvm 1 false +clang
enable-pre llvm 1 false +clang
disable-licm-promotion llvm 1 true +clang
polly llvm 6 true +clang +speed
"""

# The x86 extensions that `isa` can add to or take from `arch`. None of them changes the ABI.
ISA_EXTENSIONS = """sse3 ssse3 sse4.1 sse4.2 sse4a popcnt lzcnt abm movbe bmi bmi2 adx cx16 sahf
    prfchw aes pclmul sha gfni vaes vpclmulqdq f16c fma fma4 xop tbm avx avx2 avxvnni avx512f
    avx512vl avx512bw avx512dq avx512cd avx512er avx512pf avx512vbmi avx512vbmi2 avx512ifma
    avx512vnni avx512bitalg avx512vpopcntdq avx512bf16 avx512fp16 avx512vp2intersect rtm"""

# The value of `compiler` that keeps one unit from a guest.
OWN_COMPILER = "own"

_IN_WORDS = {
    ("lto", "on"): "-flto",
    ("pgo", "on"): "-fprofile-use",
    ("without-pgo", "on"): "(without PGO)",
    ("clones", "v3"): "(cloned for x86-64-v3)",
    ("clones", "v4"): "(cloned for x86-64-v3 and v4)",
    ("inline", "on"): "inlined",
    ("inline", "off"): "not inlined",
    ("loop-align", "32"): "(busiest loop aligned to 32 bytes)",
    ("loop-align", "64"): "(busiest loop aligned to 64 bytes)",
}


class Option:
    def __init__(self, name: str, form: str, weight: str, *rest: str) -> None:
        lists = [word.split(",") for word in rest if word[0] not in "+?"]
        self.name = name
        self.form = form
        self.weight = int(weight)
        self.values = lists[0] if lists else ["on", "off"]
        self.guards = [name, *(lists[1] if lists[1:] else ())]
        self.traits = {word[1:] for word in rest if word[0] == "+"}
        self.needs = {word[1:] for word in rest if word[0] == "?"}

    @property
    def is_narrow(self) -> bool:
        """Whether it is chosen only for single functions or calls."""
        return self.form in ("clones", "site")

    def is_for(self, family: str) -> bool:
        return "both" in self.traits or ("clang" in self.traits) == (family == "clang")

    def allows(self, value: str) -> bool:
        if self.form == "isa":
            known = ISA_EXTENSIONS.split()
            return all(name.removeprefix("no-") in known for name in value.split(","))
        if self.values == ["*"]:
            plain = value.isascii() and value.translate(str.maketrans("", "", "-.+")).isalnum()
            return plain and not value.startswith("native")
        return value in self.values

    def flags(self, value: str, family: str = "gcc") -> list[str]:
        """How the compiler spells the choice. For PGO and the plugin that depends on the unit."""
        match self.form:
            case "switch":
                return [f"-f{self.name}" if value == "on" else f"-fno-{self.name}"]
            case "value" | "contract":
                return [f"-f{self.name}={value}"]
            case "param":
                return [f"--param={self.name}={value}"]
            case "llvm":
                return ["-mllvm", f"-{self.name}={value}"]
            case "machine":
                return [f"-m{self.name}={value}"]
            case "isa":
                return [f"-m{name}" for name in value.split(",")]
            case "level":
                return [f"-O{value}"]
            case "lto":
                # Fat objects also work with an ar, nm or linker that lacks GCC's plugin.
                return ["-flto=auto", *["-ffat-lto-objects"] * (family == "gcc")]
        return []

    def in_words(self, value: str) -> str:
        if self.form == "compiler":
            return f"(built by {'its own compiler' if value == OWN_COMPILER else value})"
        return _IN_WORDS.get((self.name, value)) or " ".join(self.flags(value))


def find_option(name: str) -> Option | None:
    start = _TABLE.find(f"\n{name} ")
    if start < 0 or " " in name:
        return None
    return Option(*_TABLE[start : _TABLE.index("\n", start + 1)].split())


def all_options() -> dict[str, Option]:
    rows = (row.split() for row in _TABLE.strip().splitlines())
    return {row[0]: Option(*row) for row in rows}
