"""`warmtuner policy` and `tune --policy`, with real builds and a real cluster."""

import json
import os
import select
import signal
import socket

import pytest
from support import HOT, Project, only, wait_until

from wt_build.core.options import all_options
from wt_build.learn.records import RecordFolder
from wt_build.pretrained.checkpoint import save_policy
from wt_build.pretrained.header import Header, read_header
from wt_build.search.policy import Policy

OFFLINE = "program-independent part"
ENCODER, CODE_SIZE = "sentence-transformers/all-MiniLM-L6-v2", 384
QUICK = "--count 1 --batch-time 4s"


def workloads(top, *names):
    for number, name in enumerate(names):
        project = Project(top / "workloads" / name).with_program('run = "./app 14000"\n')
        for source in ("hot.c", "main.c"):
            project.write({source: f"{(project / source).read_text()}/* {number} */\n"})
    return top


def test_collect_train_tune_and_evaluate(project):
    workloads(project, "one", "two/first")
    project.write({"workloads/broken/warmtuner.toml": 'build = "false"\nrun = "true"\n'})
    before = project.state(folder="workloads", ignoring=())
    failed = project.run("warmtuner policy collect workloads --count 1 --batch-time 10s", status=1)
    assert "broken is left out: the build `false` failed" in failed.stderr
    assert project.state(folder="workloads", ignoring=()) == before
    store = RecordFolder(project / "records")
    one, _ = batches = store.batches()
    assert one.compiler.startswith("gcc") and one.cpu
    assert {record.sampler for batch in batches for record in batch.records} >= {"tuner", "near"}
    assert all(r.speedup > 0 or r.rejected for batch in batches for r in batch.records)
    assert "out[i] = (unsigned char)" in (code := store.code(one.code_digest))

    project.run("rm -r workloads/broken records/code")
    reading = "warmtuner policy train --encoder an/encoder"
    assert "to restore the code" in project.run(reading, status=1).stderr
    project.run(f"warmtuner policy collect workloads {QUICK}")
    assert (store.batches(), store.code(one.code_digest)) == (batches, code)

    project.run("warmtuner policy train --hold-out two")
    assert read_header(project / "policy.safetensors").projects == ["one"]
    evaluate = (
        "warmtuner policy evaluate workloads --policy policy.safetensors --records records --json "
        "--variant policy --variant paper-flags --seeds 1 --budget 12s"
    )
    first = project.run(evaluate)
    assert "one is left out: the policy was trained on its project" in first.stderr
    found = json.loads(first.stdout)
    assert [row["variant"] for row in found["variants"]] == ["policy", "paper-flags"]
    assert all(row["trials"] for row in found["variants"]) and found["influence"]
    assert project.run(evaluate).stdout == first.stdout

    user = Project(project / "user").with_program(only("level"))
    assert user.tune("--run ./app --policy ../policy.safetensors")["outcome"] == "tuned"
    assert 'policy = "./../policy.safetensors"' in (user / "warmtuner.toml").read_text()


def test_a_lost_worker_loses_no_record(project, cluster):
    log = project.outside / "builds"
    workloads(project, "one", "two")
    for name in ("one", "two"):
        build = f"echo {name} >> {log} && make"
        project.write(
            {f"workloads/{name}/warmtuner.toml": f'build = "{build}"\nrun = "./app 14000"'}
        )
    running = project.start(
        f"warmtuner policy collect workloads {QUICK} --scheduler {cluster.address}"
    )
    wait_until(log.exists)
    assert len(log.read_text().split()) == 1, "the other worker waits for the machine"
    for worker in cluster.workers:
        os.kill(worker.pid, signal.SIGKILL)
    cluster.add_worker()
    _, errors = running.communicate(timeout=200)
    assert running.returncode == 0, errors
    batches = RecordFolder(project / "records").batches()
    assert [(batch.workload, bool(batch.records)) for batch in batches] == [
        ("one", True),
        ("two", True),
    ]
    assert len(log.read_text().split()) > 2


def test_only_a_policy_with_an_encoder_asks_the_hub_and_it_says_when_it_cannot(project):
    project.with_program(only("level")).write({"hot.c": HOT.replace("31", "37")})
    save_policy(Policy(all_options(), CODE_SIZE), Header(ENCODER), project / "reading")
    with socket.create_server(("127.0.0.1", 0)) as silent:
        hub = f"http://127.0.0.1:{silent.getsockname()[1]}"
        offline = {"HF_HOME": str(project.outside), "HF_ENDPOINT": hub}
        assert project.tune("--run ./app --budget 20s", env=offline)["notes"] == []
        assert not select.select([silent], [], [], 0)[0]
        result = project.tune("--policy reading", env=offline)
    assert result["outcome"] == "tuned"
    assert OFFLINE in "".join(result["notes"])
    assert OFFLINE not in "".join(project.tune("--budget 2m")["notes"])


@pytest.mark.parametrize(
    ("command", "message"),
    [
        ("tune --run ./app --policy absent", "there is no policy file"),
        ("tune --run ./app --policy hot.c", "is not a policy"),
        ("policy collect absent", "there is no workload in absent"),
        ("policy train", "there are no records"),
        ("policy evaluate . --variant magic", "there is no variant 'magic'"),
    ],
)
def test_mistakes_are_named(project, command, message):
    assert message in project.with_program().run(f"warmtuner {command}", status=1).stderr
