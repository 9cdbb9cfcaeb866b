"""Real builds of candidates, in cases that a whole tuning would reach only by chance."""

import pytest
from support import MAIN, MAKEFILE, only, target_of

from wt_build.build.artifact import TrialError
from wt_build.core.decisions import PROGRAM, Decision, unit_scope
from wt_build.core.profile import write_profiles
from wt_build.core.units import source_of
from wt_build.pipeline.record.session import record
from wt_build.settings import load_settings

LTO, PGO = (Decision(PROGRAM, name, "on") for name in ("lto", "pgo"))
RUNS_APP = 'run = "./app"'


def test_the_ordinary_build_leaves_pgo_out_of_a_spared_unit(project):
    with target_of(project.with_program(f'{RUNS_APP}\nhot = ["hot.c", "main.c"]')) as (target, _):
        hot = min(target.hot)
        candidate = frozenset([PGO, Decision(unit_scope(hot), "without-pgo", "on")])
        profile = (artifact := target.builder.build(candidate)).profile
        assert [source_of(n) for n, unit in profile.units.items() if unit.evidence] == ["main.c"]
        assert artifact.code != target.builder.build(frozenset([PGO])).code
        profile.products = {"app": next(iter(artifact.product_code.values()))}
        write_profiles(project.root, [profile])
    assert not project.run("make -s CC=wt-cc", env={"WARMTUNER": "strict"}).stderr
    assert project.is_measured("app")
    assert "without PGO" in project.run("warmtuner show").stdout


def test_without_the_plugin_evidence_serves_candidates_with_the_same_early_choices(project):
    with target_of(project.with_program(f"{RUNS_APP}\nplugin = false")) as (target, _):
        (hot,) = target.hot
        early, late = (Decision(unit_scope(hot), name, "off") for name in ("tree-fre", "gcse"))

        def data(*made, retrain=()):
            return (
                target.builder.profile(frozenset([PGO, *made]), frozenset(retrain))
                .units[hot]
                .evidence
            )

        assert data() == data(late) != data(early, retrain=[hot]) == data(early, late)


def test_pgo_and_lto_are_kept_to_the_hot_units(project):
    with target_of(project.with_program(RUNS_APP)) as (target, _):
        for candidate in ({PGO}, {PGO, LTO}):
            profile = target.builder.build(frozenset(candidate)).profile
            assert [source_of(name) for name in profile.units] == ["hot.c"]
            assert all(unit.evidence for unit in profile.units.values())


@pytest.mark.parametrize("can_be_replayed", [True, False])
def test_a_program_with_threads_is_trained_with_atomic_counters(project, can_be_replayed):
    starting = "#include <pthread.h>\nvoid *start = pthread_create;\n"
    editing = "" if can_be_replayed else "\tobjcopy --set-section-alignment .text=4096 hot.o\n"
    makefile = MAKEFILE.replace("hot.o\n", f"hot.o\n{editing}", 1)
    project.with_program(RUNS_APP).write({"main.c": starting + MAIN, "Makefile": makefile})
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("PATH", project.spy().env["PATH"])
        with target_of(project) as (target, _):
            assert target.is_replayed == can_be_replayed
            target.builder.build(frozenset([PGO]))
    trainings = [call for call in project.calls() if "-fprofile-generate=" in str(call)]
    assert trainings
    assert all("-fprofile-update=prefer-atomic" in call for call in trainings)


def test_a_run_is_given_up_at_its_timeout(project):
    with record(project.root, load_settings(project.with_program(RUNS_APP).root)) as session:
        workload, artifact = session.baseline.workload, session.baseline.artifact
        with pytest.raises(TrialError, match="ran too long"):
            workload.measure(artifact, timeout=0.001)
        assert workload.measure(artifact) > 0


def test_a_build_that_compiles_two_versions_of_a_source_is_tuned(project):
    bootstrap = """
app: table.o
table.o: table.c
\techo 0 > table.h && $(CC) $(CFLAGS) -c table.c
\techo 7 > table.h && $(CC) $(CFLAGS) -c table.c
"""
    project.with_program(only("level", "lto", "pgo") + "pin = { lto = true }\n")
    makefile = MAKEFILE.replace("$@ main.o", "$@ table.o main.o") + bootstrap
    project.write({"Makefile": makefile, "table.c": 'int table =\n#include "table.h"\n;\n'})
    result = project.tune()
    assert result["outcome"] == "tuned", result
    assert "warmtuner:" not in project.run(result["rebuild"]).stderr
    assert project.is_measured("app")
