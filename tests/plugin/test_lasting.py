"""A profile lasts through edits, other folders, other compilers and machines without WarmTuner."""

import json
import shutil
from pathlib import Path

import pytest
from compilers import instructions, x86_only
from support import HOT, MAIN, MAKEFILE, SHIM_PYTHON, Project, only

from wt_build.core.profile import read_profiles
from wt_build.toolchain.elf import code_hash

pytestmark = [x86_only, pytest.mark.xdist_group("lasting")]
CHECKOUT = Path(__file__).parents[2]
MAKE, STRICT = "make -sB CC=wt-cc", {"WARMTUNER": "strict"}
KEY = "5ec2e7c0ffee1234"
GIT = "git -c user.name=t -c user.email=t@example.org"
KEYED = """__attribute__((noinline)) static unsigned long keyed(unsigned long key, int rounds) {
    unsigned long sum = __LINE__ & 0;
    for (unsigned long i = 0; i < rounds; i++) sum += i * 0x9E3779B97F4A7C15 % key + key / (i + 1);
    return sum;
}
unsigned long (*volatile hash)(unsigned long, int) = keyed;
"""
CALL = 'hash(strtoul(getenv("KEY"), 0, 16), 300000) + work('


@pytest.fixture(scope="module")
def tuned(tmp_path_factory):
    """Its hot file is generated, with the time in a comment and its path in a #line."""
    project = Project(tmp_path_factory.mktemp("lasting") / "project")
    pins = "pin = { level = 3, pgo = true, lto = true }\npolicy = 'none'\n"
    project.with_program(only("level", "pgo", "lto") + pins).env["KEY"] = KEY
    generator = """hot.c: hot.y
\t(echo "/* $$(date +%N) */"; echo '#line 1 "$(CURDIR)/hot.y"'; cat $<) > $@
"""
    main = "extern unsigned long (*volatile hash)(unsigned long, int);\n" + MAIN
    files = {"hot.y": HOT + KEYED, "main.c": main.replace("work(", f"(unsigned){CALL}")}
    makefile = MAKEFILE.replace("app *.o", "app hot.c *.o") + generator
    project.write(
        files | {"Makefile": makefile, ".gitignore": "*.o\n*.gcda\n*.gcno\n/app\nhot.c\n"}
    )
    project.run("rm hot.c && git init -q")
    result = project.tune()
    assert (result["outcome"], result["notes"]) == ("tuned", [])
    assert result["products"] == {"app": "measured"}
    project.run(f"git add -A && {GIT} commit -qm tuned && {MAKE}", env=STRICT)
    return project


@pytest.fixture
def clone(tuned, tmp_path):
    tuned.run(f"git clone -q . {tmp_path}/clone")
    (project := Project(tmp_path / "clone")).env["KEY"] = KEY
    return project


def edit(project, name, old, new):
    text = (project / name).read_text()
    assert old in text
    project.write({name: text.replace(old, new)})


def test_the_evidence_is_text_and_holds_no_value(tuned):
    files = list(tuned.root.glob("warmtuner.pgo/*/*"))
    text = "".join(file.read_text("ascii") for file in files)
    assert "\nfunction work " in text
    assert KEY not in text + tuned.run("objdump -d app").stdout
    assert str(int(KEY, 16)) not in text


def test_comments_lines_macros_and_the_folder_change_nothing(clone):
    edit(clone, "hot.y", "unsigned work(", "/* A new\n comment. */\n\nunsigned work(")
    for file in clone.root.glob("warmtuner.pgo/*/*"):
        file.write_bytes(b"\xef\xbb\xbf" + file.read_bytes().replace(b"\n", b"\r\n") + b"\r\n")
    assert clone.run(f"{MAKE} CPPFLAGS=-DBUILD_NUMBER=7", env=STRICT).stderr == ""
    assert clone.is_measured("app")


def test_a_new_function_changes_no_other(clone, tuned):
    edit(
        clone, "hot.y", "static void mix", "int added(int n) { return n ? 3 : 4; }\nstatic void mix"
    )
    assert clone.run(MAKE, env=STRICT).stderr == ""
    assert instructions(clone, "hot.o", "work") == instructions(tuned, "hot.o", "work")
    assert json.loads(clone.warmtuner("check --json --budget 15s").stdout)["status"] == "holds"


def test_a_changed_function_does_without_its_counts_until_it_is_renewed(clone, tuned):
    edit(
        clone,
        "hot.y",
        "    return sum;\n}\nunsigned long (",
        "    if (sum == 5) return keyed(3, 4);\n    return sum;\n}\nunsigned long (",
    )
    uncounted = clone.clone(clone.outside / "uncounted")
    uncounted.run(f"sed -i '/^function keyed/,/^$/d' warmtuner.pgo/*/hot-* && {MAKE}")
    clone.run(MAKE, status=2, env=STRICT)
    assert clone.run(MAKE).stderr.count("hot.c changed since tuning, in keyed. That leaves 1") == 1
    assert instructions(clone, "hot.o", "keyed") == instructions(uncounted, "hot.o", "keyed")
    assert instructions(clone, "hot.o", "work") == instructions(tuned, "hot.o", "work")

    assert json.loads(clone.warmtuner("renew --json").stdout)["outcome"] == "renewed"
    assert clone.run(MAKE, env=STRICT).stderr == ""
    assert clone.is_measured("app")
    assert {line[:2] for line in clone.run("git status -s -- warmtuner.*").stdout.splitlines()} == {
        " M"
    }
    assert "up to date" in clone.warmtuner("renew").stdout


def test_a_changed_function_still_inlines_and_loses_choices_that_could_slow_it(clone):
    edit(
        clone,
        "warmtuner.lock",
        "set program level",
        "set program tree-loop-vectorize off\nset program level",
    )
    assert "xmm" not in clone.run(f"{MAKE} && objdump -d hot.o").stdout
    edit(clone, "hot.y", "sum = sum * 31", "if (sum == 5) hash(3, 4);\n        sum = sum * 31")
    edit(
        clone,
        "hot.y",
        "static void mix",
        "extern unsigned long (*volatile hash)();\nstatic void mix",
    )
    assert "in work." in clone.run(MAKE).stderr
    assert "xmm" in "".join(instructions(clone, "hot.o", "work"))


def test_an_edit_that_changes_no_branch_keeps_the_tuning_and_is_said(clone):
    edit(clone, "hot.y", "* 31", "* 37")
    assert "in work. No branch changed" in clone.run(MAKE).stderr
    assert "xmm" in "".join(instructions(clone, "hot.o", "work"))


def test_renew_follows_other_options_and_another_compiler(clone):
    before = clone.profile
    edit(clone, "Makefile", "-O2", "-O2 -fno-common")
    clone.warmtuner("renew")
    assert clone.profile.decisions == before.decisions
    assert clone.profile.units.keys().isdisjoint(before.units)
    clone.env["WARMTUNER_CC"] = "gcc-11"
    clone.warmtuner("renew")
    compilers = [p.compiler for p in read_profiles(clone.root) if not p.is_fallback]
    assert [name.startswith("gcc 11") for name in compilers] == [False, True]
    clone.run(MAKE, env=STRICT)
    assert clone.is_measured("app")


def test_renew_keeps_the_old_profile_where_it_confirms_no_gain(clone):
    edit(
        clone,
        "warmtuner.toml",
        'run = ["./app"]',
        "run = './app; echo took 7'\nmetric = 'took (.*)'",
    )
    edit(clone, "hot.y", "* 31", "* 37")
    before = clone.state(ignoring=(".warmtuner",))
    assert "The old profile is kept" in clone.warmtuner("renew", status=4).stdout
    assert clone.state(ignoring=(".warmtuner",)) == before


def test_files_that_git_ignores_are_named(clone):
    edit(clone, "hot.y", "* 31", "* 37")
    clone.run("git rm -q --cached warmtuner.lock && echo '*.lock' >> .gitignore")
    assert "git ignores warmtuner.lock," in clone.warmtuner("renew").stdout


def test_the_exported_shim_builds_the_same_code_from_a_profile_kept_elsewhere(clone, tuned):
    clone.run("mkdir debian sub && mv warmtuner.* debian")
    clone.warmtuner("export --format shim -o debian/wt-cc")
    (clone.outside / "python3").symlink_to(SHIM_PYTHON)
    bare = {"PATH": f"{clone.outside}:/usr/bin:/bin"} | STRICT
    assert "WARMTUNER_CONFIG" in clone.run("make -s CC=debian/wt-cc", status=2, env=bare).stderr
    for settings in ("debian/warmtuner.toml", str(clone / "debian/warmtuner.toml")):
        clone.env["WARMTUNER_CONFIG"] = settings
        assert clone.run("make -sB -C .. CC=debian/wt-cc", cwd="sub", env=bare).stderr == ""
        assert code_hash(clone / "app") == code_hash(tuned / "app")
    edit(clone, "hot.y", "* 31", "* 37")
    assert "Commit debian/warmtuner.toml, debian/warmtuner.lock" in clone.warmtuner("renew").stdout
    assert not list(clone.root.glob("warmtuner.*"))
    clone.run(MAKE, env=STRICT)
    assert clone.is_measured("app")


def test_without_the_plugin_the_cost_is_said(clone):
    clone.env["XDG_CACHE_HOME"] = str(clone.outside / "cache")
    clone.spy('[ "$*" != -print-file-name=plugin ] || exec echo plugin')
    edit(clone, "hot.y", "unsigned work(", "// A comment.\nunsigned work(")
    said = clone.run(MAKE).stderr
    assert f"in place of {clone.profile.facts['speedup']}" in said
    assert ("changed" in said, clone.is_measured("app")) == (False, True)


def test_a_build_folder_outside_the_project_gets_the_measured_link(clone):
    (folder := clone.outside / "build").mkdir()
    (folder / "config.status").write_text(f"#!/bin/sh\nsrcdir='{clone.root}'\n")
    clone.run(f"{MAKE} && cp *.o {folder}")
    edit(clone, "warmtuner.lock", "link app", "link <build>/app")
    clone.run("wt-cc -O2 -o app main.o hot.o", cwd=folder)
    assert code_hash(folder / "app") == code_hash(clone / "app")


@pytest.mark.parametrize(
    ("step", "cause"),
    [("rm warmtuner.lock", "there is no"), ("sed -i s/-O2/-O0/ Makefile", "without optimisation")],
)
def test_strict_mode_fails_where_nothing_is_tuned(clone, step, cause):
    assert clone.run(f"{step} && {MAKE}").stderr == ""
    assert cause in clone.run(MAKE, status=2, env=STRICT).stderr


def test_renew_turns_the_first_releases_evidence_into_text(tmp_path):
    project = Project(shutil.copytree(CHECKOUT / "tests/released/6bde1eb/project", tmp_path / "p"))
    before = project.profile
    project.warmtuner("renew")
    assert {file.suffix for file in project.root.glob("warmtuner.pgo/*/*")} == {".counts"}
    assert project.profile.decisions == before.decisions
    project.run(MAKE, env=STRICT)
    assert project.is_measured("app")
