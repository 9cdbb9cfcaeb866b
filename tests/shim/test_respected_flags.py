"""What the user asked for is never undone."""

import platform

import pytest
from support import HOT

from wt_build.core import gcc_flags, own_flags
from wt_build.core.call import Call
from wt_build.core.options import all_options
from wt_build.toolchain.detection import toolchain_of
from wt_build.toolchain.gcc import queries
from wt_build.toolchain.gcc.toolchain import Gcc

x86 = pytest.mark.skipif(platform.machine() != "x86_64", reason="uses x86 options")
HASWELL = {"arch": "haswell", "fp-contract": "off"}


def flags(line, choices):
    return own_flags.flags_for(Call([*line.split(), "-c", "a.c"], "/"), choices)


@x86
@pytest.mark.parametrize("own", ["-march=skylake-avx512", "-msse2", "-mno-avx", "-m32"])
def test_a_unit_with_its_own_instruction_set_keeps_it(own):
    assert flags(f"-O2 {own}", HASWELL | {"level": "3"}) == ["-O3"]


def test_no_value_in_the_table_changes_meaning_abi_or_hardening():
    everything = [
        f for o in all_options().values() if o.weight for v in o.values for f in o.flags(v)
    ]
    own = "-O2 -fwrapv -fno-strict-aliasing -fno-omit-frame-pointer -fstack-protector-strong"
    guarded = """wrapv strict-aliasing omit-frame-pointer stack-protector-strong short-enums
        stack-clash-protection allow-store-data-races finite-loops finite-math-only pack-struct
        associative-math signed-zeros fp-contract math-errno delete-null-pointer-checks plt
        semantic-interposition reg-struct-return asynchronous-unwind-tables""".split()  # noqa: SIM905
    accepted = toolchain_of("gcc").accepted_values()
    before = queries.defaults("gcc", tuple(own.split()))
    assert len(everything) > 200
    for pick in (0, -1):
        choices = {n: v[pick] for n, v in accepted.items() if all_options()[n].weight}
        after = queries.defaults("gcc", (*own.split(), *flags(own, choices)))
        assert len(after) > 200
        assert [after.get(name) for name in guarded] == [before.get(name) for name in guarded]


@pytest.mark.parametrize(
    ("own", "choices"),
    [
        ("-fno-lto", {"lto": "on"}),
        ("-fno-tree-vectorize", {"tree-loop-vectorize": "on", "tree-slp-vectorize": "on"}),
        ("--param max-unroll-times=3", {"max-unroll-times": "16"}),
        ("-fno-jump-tables", {"jump-tables": "on"}),
        ("-Ofast", {"level": "3"}),
    ],
)
def test_an_option_that_the_user_spelled_stays(own, choices):
    assert flags(f"-O2 {own}", choices) == []


def test_pgo_does_not_bring_back_vectorising():
    call = Call(["-O2", "-fno-tree-vectorize", "-c", "a.c"], "/")
    args = gcc_flags.with_evidence(
        call, ["-O2", "-fno-tree-vectorize", "-O3"], "/none", "a", False, False
    )
    assert queries.defaults("gcc", tuple(args))["tree-loop-vectorize"] == "off"


def test_raising_o1_brings_no_strict_aliasing():
    raised = queries.defaults("gcc", ("-O1", *flags("-O1", {"level": "3"})))
    assert (raised["strict-aliasing"], raised["tree-loop-vectorize"]) == ("off", "on")


@pytest.mark.parametrize(
    "own",
    ["-O0", "-Og", "-fsanitize=address", "--coverage", "-fprofile-generate", "-ffreestanding"],
)
def test_special_builds_get_nothing(project, own):
    line = f"wt-cc -O2 {own} -c hot.c"
    project.with_program().spy().give_profile(line, {"level": "3"})
    assert project.run(line).stderr == ""
    assert project.calls() == [line.split()[1:]]
    assert own_flags.reason_to_leave_alone(Call(line.split()[1:], "/"))


@x86
def test_fma_is_not_brought_in_but_is_kept_where_it_was(project):
    project.write({"a.c": "double f(double a, double b, double c) { return a * b + c; }"})
    for own, fused in (("", False), ("-mfma", True)):
        line = f"wt-cc -O2 {own} -c a.c && objdump -d a.o"
        project.give_profile(line, HASWELL)
        code = project.run(line).stdout
        assert ("vfmadd" in code, "vmulsd" in code) == (fused, not fused)


@x86
def test_cpu_choices_are_resolved_and_turn_contraction_off():
    for choice in toolchain_of("gcc").cpus.choices("native"):
        assert all(all_options()[name].allows(value) for name, value in choice.items())
        assert "native" not in str(choice)
    assert Gcc("gcc").instruction_sets("portable", []) == []
    assert toolchain_of("gcc").cpus.choices("x86-64-v2") == [{"arch": "x86-64-v2"}]
    assert all(
        choice["fp-contract"] == "off" for choice in toolchain_of("gcc").cpus.choices("x86-64-v3")
    )


def test_fast_math_never_reaches_a_link(project):
    line = "wt-cc -O2 -fPIC -shared hot.c -o libhot.so"
    project.with_program().spy().give_profile(line, {"fast-math": "on", "lto": "on"})
    project.run(line)
    assert ["-ffast-math" in call for call in project.calls()] == [True, False]
    assert "set_fast_math" not in project.run("nm libhot.so").stdout


def test_a_warning_that_only_tuning_brings_falls_back(project):
    line = "wt-cc -O1 -Wall -Werror -c a.c"
    project.write({"a.c": "int a[4]; int f(void) { return a[5]; }"}).give_profile(
        line, {"level": "3"}
    )
    said = project.run(f"rm a.o && {line} && test -f a.o").stderr
    assert "a.c is built with the project's own flags" in said
    assert "array-bounds" in said
    project.run(line, status=1, env={"WARMTUNER": "strict"})
    assert not (project / "a.o").exists()


def test_a_link_that_fails_only_with_lto_falls_back(project):
    project.write(
        {"a.c": "long shared[4];", "b.c": "extern int shared; int main() { return shared; }"}
    )
    line = "wt-cc -O2 -c a.c b.c && wt-cc -O2 -Werror a.o b.o -o app && ./app"
    project.give_profile(line, {"lto": "on"})
    assert "app is built with the project's own flags" in project.run(line).stderr


def test_the_users_own_remarks_stay_theirs(project):
    project.with_program("harvest = true")
    assert project.run("wt-cc -O3 -Werror -fopt-info-vec=v.txt -c hot.c").stderr == ""
    assert "vectorized" in (project / "v.txt").read_text()
    assert "mix" in project.records()[0].remarks


@x86
def test_a_precompiled_header_falls_back_to_its_text(project):
    project.write({"pch.h": "#include <stdio.h>\n", "hot.h": "", "hot.c": HOT}).spy()
    line = "wt-cc -O2 -Werror -Winvalid-pch -include pch.h -c hot.c"
    project.run("wt-cc -O2 -x c-header pch.h -o pch.h.gch")
    project.give_profile(line, {"tune": "haswell"})
    assert project.run(line).stderr == ""
    assert ["-mtune=haswell" in call for call in project.calls()] == [True]
