"""A program is the measured code whatever its RPATH, and no other program is."""

import pytest
from support import HOT

from wt_build.build.products import measured_as
from wt_build.core.profile import FINGERPRINT, Profile
from wt_build.toolchain.elf import code_hash
from wt_build.toolchain.fingerprint import fingerprint

TABLES = """int puts(const char *);
const char *names[] = {"one", "two"};
void choose(int n) {
    switch (n) {
        case 0: puts("a"); case 1: puts(names[0]); case 2: puts("c"); case 3: puts("d");
        case 4: puts("e"); case 5: puts("f"); case 6: puts(names[1]);
    }
}
"""


@pytest.mark.parametrize(
    "compiler",
    ["gcc", "gcc -fuse-ld=gold", "gcc -fuse-ld=gold -fno-pie -no-pie", "aarch64-linux-gnu-gcc"],
)
def test_only_the_rpath_may_differ(project, compiler):
    def built(options="-O2", rpath="/a", hot=HOT):
        project.with_program().write({"hot.c": hot + TABLES})
        project.run(f"{compiler} {options} main.c hot.c -Wl,-rpath,{rpath} -o app")
        return project / "app"

    code, facts = code_hash(built()), {FINGERPRINT + "app": fingerprint(project / "app")}
    profiles = [Profile("", frozenset(), {}, {"app": code}, facts)]
    for length in (12, 70, 3000):
        assert measured_as(built(rpath="/" + "b" * length), profiles)
    assert code_hash(project / "app") != code
    assert not measured_as(built("-O3"), profiles)
    assert not measured_as(built(hot=HOT.replace("* 31", "* 15")), profiles)
