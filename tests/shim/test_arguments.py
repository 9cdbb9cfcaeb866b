"""The forms that a command line takes."""

import os

import pytest

from wt_build.core.call import Call

A, B = "int a(void) { return 1; }\n", "int a(void); int main(void) { return a() - 1; }\n"


@pytest.fixture
def project(project):
    return project.write({"a.c": A, "b.c": B, "warmtuner.toml": "harvest = true\n"}).spy()


def test_an_options_value_is_no_source_level_or_mode():
    line = "-O2 -ox.o -MF d.c -MT t.c -include cfg.c --param k=1 -Xlinker -O1 -Xlinker -E -Wl,-O1"
    call = Call([*line.split(), "-c", "a.c"], "/")
    assert (call.kind, call.level, call.output) == ("compile", "2", "x.o")
    assert [source.value for source in call.sources] == ["a.c"]


def test_arguments_keep_their_order_and_spelling(project):
    project.run("wt-cc -c a.c b.c")
    args = ["a.o", "b.o", "-lm", "-lc", "-lm", "-Wno-such-warning", "-oapp"]
    project.calls()
    project.run(["wt-cc", *args])
    assert project.calls()[0][: len(args)] == args


def test_response_files_are_read_but_passed_on(project):
    project.write({"a.rsp": "-O2 '-DX=\"a b\"' -DY=c\\ d @b.rsp", "b.rsp": '-c "a.c"'})
    project.give_profile("wt-cc @a.rsp", {"level": "3"})
    project.run("wt-cc @a.rsp && rm a.rsp b.rsp")
    assert project.calls()[0][:2] == ["@a.rsp", "-O3"]
    assert project.records()[0].args == ["-O2", '-DX="a b"', "-DY=c d", "-c", "a.c"]


@pytest.mark.parametrize("name", ["missing.rsp", "self.rsp"])
def test_a_bad_response_file_is_gccs_to_report(project, name):
    project.write({"self.rsp": "@self.rsp"})
    plain, shim = (project.run(f"{cc} -c @{name}", status=None) for cc in ("gcc", "wt-cc"))
    assert (shim.returncode, shim.stderr) == (plain.returncode, plain.stderr)
    assert shim.returncode


def test_odd_bytes_reach_gcc_and_the_record(project):
    name = os.fsdecode(b"caf\xff $x.c")
    project.write({name: A})
    args = ["-O2", '-DMSG="a b"', "-Wl,-rpath,$ORIGIN", "-I", "", "-c", name]
    project.give_profile(["wt-cc", *args], {"level": "3"})
    project.run(["wt-cc", *args])
    assert project.calls()[0][: len(args) + 1] == [*args, "-O3"]
    assert project.records()[0].args == args


@pytest.mark.parametrize(
    ("line", "outputs"),
    [("a.c b.c -o app", ["app"]), ("a.c b.c", ["a.out"]), ("-c a.c b.c", ["a.o", "b.o"])],
)
def test_each_source_of_a_call_gets_its_own_flags(project, line, outputs):
    project.give_profile(f"wt-cc -O2 {line}", {}, {"a.c": {"unroll-loops": "on"}})
    before = {path.name for path in project.state()}
    project.run(f"rm {' '.join(outputs)} && wt-cc -O2 {line}")
    assert {path.name for path in project.state()} == before
    compiles = [call for call in project.calls() if "-c" in call]
    assert [("a.c" in c, "-funroll-loops" in c) for c in compiles] == [(True, True), (False, False)]
    kinds = [record.kind for record in project.records()]
    assert kinds == ["compile", "compile"] + ["link"] * (len(outputs) == 1)


def test_a_split_call_makes_the_same_files_as_gcc(project):
    line = "-O2 -MMD -fstack-usage a.c b.c -o app"
    made = []
    for compiler in ("gcc", "wt-cc"):
        project.run(f"rm -f app* && {compiler} {line} && ./app")
        made.append({path.name: path.read_bytes() for path in project.root.glob("app*")})
    assert made[0].keys() == made[1].keys()
    assert made[0]["app"] == made[1]["app"]
    assert made[1]["app.d"].startswith(b"app: b.c")


def test_an_object_goes_to_the_working_directory(project):
    project.write({"src/c.c": A}).run("wt-cc -c src/c.c")
    assert project.records()[0].output == str(project / "c.o")


@pytest.mark.parametrize(
    ("line", "language"),
    [("-x c gen.inc", "c"), ("-x c++ a.c", "c++"), ("a.C", "c++"), ("a.i", "cpp-output")],
)
def test_language_follows_x_then_the_suffix(line, language):
    assert Call([*line.split(), "-c"], "/").sources[0].language == language


def test_assembly_is_not_tuned_and_x_does_not_reach_objects(project):
    project.write({"gen.inc": B, "start.S": '.section .note.GNU-stack,"",@progbits\n'})
    line = "wt-cc -O2 start.S a.c -x c gen.inc -o app && ./app"
    project.give_profile(line, {"level": "3"})
    project.run(line)
    tuned = ["-O3" in call for call in project.calls()]
    assert tuned == [False, True, True, False]


@pytest.mark.parametrize(
    ("options", "target"),
    [("-MD -MF deps/a.d -MT a.lo", "a.lo:"), ("-Wp,-MMD,deps/a.d", "a.o:")],
)
def test_the_dependency_file_is_where_it_was_asked_for(project, options, target):
    (project / "deps").mkdir()
    project.give_profile(f"wt-cc -O2 {options} -c a.c", {"level": "3"})
    project.run(f"rm deps/a.d && wt-cc -O2 {options} -c a.c")
    assert (project / "deps/a.d").read_text().startswith(f"{target} a.c")
    assert "-O3" in project.calls()[0]
