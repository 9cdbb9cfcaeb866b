"""Weights, printed figures, set-up, tolerance, size and caps."""

import json
import math

import pytest
from hypothesis import given, strategies
from support import HOT, only, wait_until

from wt_build.measure.measurement import FigureError, Scoring, read_google_benchmark
from wt_build.measure.outputs import Outputs, Tolerance
from wt_build.toolchain.elf import loaded_size

FIGURES = strategies.floats(1e-9, 1e12)
# Their printed figures depend on the flags alone, so no test here depends on the clock.
LEVEL_AWARE = """#include <stdio.h>
#include <stdlib.h>
#include "hot.h"
extern const int is_o3;
int main(int argc, char **argv) {
    printf("sum %u\\n", work(9000, 4000 + argc));
    printf("rate: %s items/s\\n", argv[1 + is_o3]);
    return 0;
}
"""


def by_figure(project, settings=""):
    """The program prints its first argument as the figure, or with -O3 its second."""
    project.with_program(only("level") + settings)
    project.write({"main.c": LEVEL_AWARE, "hot.c": HOT + "const int is_o3 = LEVEL == 3;\n"})
    project.spy('case " $* " in *" -O3 "*) set -- "$@" -DLEVEL=3;; *) set -- "$@" -DLEVEL=2;; esac')
    return project


def test_a_printed_figure_decides_and_weights_count(project):
    options = "--run './app 100 200' --run './app 100 100' --metric 'rate: (\\S+) items'"
    result = by_figure(project).tune(
        f"{options} --higher-is-better --weight 3 --weight 1 --budget 20s"
    )
    assert result["speedup"] == pytest.approx(4 / 2.5)
    assert [found["speedup"] for found in result["commands"].values()] == pytest.approx([2, 1])
    assert "weight = [3.0, 1.0]" in (project / "warmtuner.toml").read_text()


def test_no_command_may_get_slower(project):
    options = "--run './app 100 10' --run './app 100 110' --metric 'rate: (\\S+) items'"
    result = by_figure(project).tune(f"{options} --budget 20s")
    assert result["outcome"] == "no-gain"
    assert "one command got slower" in result["rejected"]


def test_google_benchmarks_json_is_the_figure(project):
    source = """#include <benchmark/benchmark.h>
extern "C" unsigned work(int rounds, int size);
static void Mix(benchmark::State &state) {
    static const unsigned first = work(3, 4001);
    for (auto _ : state) benchmark::DoNotOptimize(work(2000, 4001));
    state.SetLabel(std::to_string(first));
}
BENCHMARK(Mix)->Iterations(8);
BENCHMARK_MAIN();
"""
    project.with_program(only("level")).write({"bench.cc": source})
    project.run("g++ -O1 -c bench.cc -o bench.obj")
    build = "gcc -O2 -c hot.c && g++ bench.obj hot.o -lbenchmark -o bench"
    options = f"--build '{build}' --metric google-benchmark --budget 25s"
    assert "--benchmark_format=json" in project.refuses(f"{options} --run ./bench")
    assert project.tune(f"{options} --run './bench --benchmark_format=json'")["outcome"] == "tuned"


def test_the_set_up_is_redone_for_each_run_and_is_no_output(project):
    project.with_program(only("level"))
    setup = "--setup 'echo 12000 > rounds; date +%N > scratch'"
    result = project.tune(f"{setup} --run './app $(cat rounds) && echo 1 > rounds' --budget 20s")
    assert (result["outcome"], result["rejected"]) == ("tuned", {})
    assert not (project / "rounds").exists()
    assert "`exit 3` failed with status 3" in project.refuses("--setup 'exit 3'")


def test_threads_and_fast_math_within_a_tolerance(project):
    source = """#include <pthread.h>
#include <stdio.h>
static float data[4096], sums[2];
__attribute__((noinline)) static float add_up(const float *values) {
    float sum = 0;
    for (int i = 0; i < 4096; i++) sum += values[i];
    return sum;
}
static void *half(void *sum) {
    for (int round = 0; round < 25000; round++) {
        *(volatile float *)sum = add_up(data);
        asm("" ::: "memory");
    }
    return 0;
}
int main(void) {
    pthread_t threads[2];
    for (int i = 0; i < 4096; i++) data[i] = 1.0f / (i + 1);
    for (int t = 0; t < 2; t++) pthread_create(&threads[t], 0, half, &sums[t]);
    for (int t = 0; t < 2; t++) pthread_join(threads[t], 0);
    printf("%.9f %.9f\\n", sums[0], sums[1]);
}
"""
    project.write({"sum.c": source, "warmtuner.toml": only("fast-math", "pgo")})
    options = "--build 'gcc -O3 -pthread sum.c -o sum' --run ./sum --fast-math --budget 20s"
    assert "wrong output" in project.tune(f"{options} --tolerance 1e-12")["rejected"]
    result = project.tune(f"{options} --tolerance 1e-4")
    assert ["program", "fast-math", "on"] in result["decisions"]
    assert not result["rejected"]


def test_size_is_an_objective_and_a_cap(project):
    project.with_program(only("level"))
    project.run("make CFLAGS=-O3 && mv app own && make clean")
    options = "--build 'make CFLAGS=-O3' --objective size --run './app 9' --budget 20s"
    result = project.tune(options)
    project.run(result["rebuild"])
    assert result["decisions"] == [["program", "level", "s"]]
    assert result["size"] == loaded_size(project / "app") / loaded_size(project / "own") < 0.95

    options = "--build make --objective time --run './app 12000' --max-size-growth 1% --budget 20s"
    capped = project.tune(options)
    assert (capped["outcome"], list(capped["rejected"])) == ("no-gain", ["code over the size cap"])


def test_compile_time_is_capped(project):
    project.with_program(only("level")).spy('case " $* " in *" -O3 -o "*) sleep 2;; esac')
    result = project.tune("--run ./app --max-compile-growth 50%")
    assert list(result["rejected"]) == ["a build over the compile-time cap"]
    assert result["outcome"] == "no-gain"


def test_trials_run_on_a_cluster_and_the_winner_is_confirmed_here(project, cluster):
    project.with_program(only("level", "unroll-loops"))
    before = project.state()
    result = project.tune(f"--run ./app --scheduler {cluster.address} --policy none")
    assert result["outcome"] == "tuned"
    assert result["remote_trials"] > 1
    assert project.state() == before
    assert cluster.address not in (project / "warmtuner.toml").read_text()
    project.run(result["rebuild"])
    assert project.is_measured("app")


def test_the_search_goes_on_here_when_the_cluster_is_lost(project, cluster):
    builds = project.outside / "builds"
    project.with_program(only("level"))
    options = f"--build 'echo >> {builds} && make' --run ./app --policy none --budget 60s --json"
    running = project.start(f"warmtuner tune {options} --scheduler {cluster.address}")
    wait_until(lambda: builds.exists() and len(builds.read_text()) > 1)
    for process in (*cluster.workers, cluster.scheduler):
        process.kill()
    printed, errors = running.communicate(timeout=200)
    assert running.returncode == 0, errors
    assert json.loads(printed)["outcome"] == "tuned"


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ("--weight 1 --weight 2", "as many weights, not 2"),
        ("--weight 0", "not all 0"),
        ("--metric 'took \\d+'", "needs brackets"),
        ("--metric '('", "not a regular expression"),
        ("--metric 'took (\\d+)'", "nothing matches"),
        ("--metric '(\\d+)'", "nothing but its figures"),
        ("--max-size-growth 1.1", "not a percentage"),
        ("--tolerance 5", "below 1"),
    ],
)
def test_mistakes_are_named(project, options, message):
    assert message in project.with_program().refuses(f"--run ./app {options}")


@given(strategies.lists(FIGURES, min_size=1, max_size=4), strategies.sampled_from(["\n", "\r\n"]))
def test_figures_are_read_and_taken_out_of_the_text(figures, ending):
    printed = "".join(f"ok{ending}took {figure!r} ms{ending}" for figure in figures)
    found, rest = Scoring(metric=r"took (\S+) ms").read(printed)
    assert (found, rest.split()) == (figures, ["ok"] * len(figures))


@pytest.mark.parametrize(
    ("pattern", "printed"),
    [
        (r"(\S+) ms", "1,234 ms"),
        (r"(\d+) ms", "1.5 ms"),
        (r"t=([\d.]+)", "t=1.5e-3"),
        (r"t=(\S+)", "t=0"),
    ],
)
def test_an_ambiguous_figure_is_refused(pattern, printed):
    with pytest.raises(FigureError):
        Scoring(metric=pattern).read(printed)


@given(strategies.lists(FIGURES, min_size=1, max_size=4), strategies.integers(14, 80))
def test_google_benchmark_reports_are_read_whole_or_not_at_all(times, cut):
    rows = [{"name": "b", "real_time": t, "time_unit": "ms", "label": "7"} for t in times]
    rows.append({"run_type": "aggregate", "aggregate_name": "stddev", "real_time": 0})
    report = json.dumps({"context": {}, "benchmarks": rows}, indent=2)
    found, rest = read_google_benchmark(f"hello\n{report}\n")
    assert found == pytest.approx([t / 1000 for t in times])
    assert rest == "hello\n" + "b 7\n" * len(times)
    with pytest.raises(FigureError):
        read_google_benchmark(report[:cut])


def test_a_benchmark_that_reports_only_aggregates_counts_beside_the_others():
    def row(name, aggregate, time):
        facts = {"name": name, "run_name": name, "real_time": time, "time_unit": "s"}
        return facts | ({"run_type": "aggregate", "aggregate_name": aggregate} if aggregate else {})

    rows = [row("a", "", 1), row("a", "median", 9), row("b", "mean", 9), row("b", "median", 2)]
    rows += [row("b", "stddev", 0), row("c", "mean", 3), row("d", "BigO", None)]
    report = json.dumps({"context": {}, "benchmarks": rows})
    assert read_google_benchmark(report) == ([1, 2, 3], "")


def agree(first, second, relative=1e-6, absolute=0):
    tolerance = Tolerance(relative, absolute)
    ours, theirs = Outputs(tolerance), Outputs(tolerance)
    ours.add_data("text", first.encode())
    theirs.add_data("text", second.encode())
    return not ours.differences(theirs)


@given(
    FIGURES,
    strategies.floats(-1e-3, 1e-3),
    strategies.sampled_from(["x = {:.12e};", "[{:25.12e}]"]),
)
def test_fractions_agree_exactly_when_they_are_within_the_tolerance(value, error, form):
    if not math.isclose(abs(error), 1e-6, rel_tol=0.01):
        assert agree(form.format(value), form.format(value * (1 + error))) == (abs(error) < 1e-6)


def test_a_tolerance_excuses_nothing_else():
    for pair in [
        ("rows 100000000", "rows 100000001"),
        ("1.0 apples", "1.0 pears"),
        ("1.0", "1.0 1.0"),
        ("1.0", "nan"),
        ("1e-20", "2e-20"),
        ("1234e5678", "1234e5679"),
        ("v1.00000001", "v1.00000002"),
    ]:
        assert not agree(*pair), pair
    assert agree("2 and -0", "2.0000001 and 0")
    assert agree("1e-20", "-2e-20", absolute=1e-12)
