"""Nothing that a command does in the copy reaches a real file, or outlives the command."""

import re
import socket
import subprocess
import sys

import pytest
from support import Project, is_running

from wt_build.core.errors import UserError
from wt_build.sandbox import copying
from wt_build.sandbox.runner import KEPT_BYTES
from wt_build.sandbox.workspace import Workspace

GIT = "git -c user.name=t -c user.email=t@example.org"
HAS_NAMESPACES = subprocess.run(["unshare", "-rm", "true"]).returncode == 0
needs_namespaces = pytest.mark.skipif(not HAS_NAMESPACES, reason="this machine forbids namespaces")


@pytest.fixture(params=[pytest.param("namespace", marks=needs_namespaces), "copy"])
def isolation(request):
    return request.param


@pytest.fixture
def around(project):
    """The folder that holds the project and what it links to."""
    return Project(project.root.parent)


def succeeds(workspace, command):
    result = workspace.run(command)
    assert result.ok, result.tail
    return result.stdout.decode()


def test_environments_and_repositories_are_private(project, around, isolation):
    project.run([sys.executable, "-m", "venv", "--without-pip", "venv"])
    commit = f"git init -q && echo 1 > a && git add a && {GIT} commit -qm first"
    project.run(f"mkdir -p deps/lib && (cd deps/lib && {commit}) && {commit} && git gc -q")
    around.run(f"mkdir main && cd main && {commit} && git worktree add -q ../project/linked")
    before = around.state()
    with Workspace(project.root, [], isolation) as workspace:
        install = "import site; open(site.getsitepackages()[0] + '/new.py', 'w').write('x = 7')"
        succeeds(workspace, f'venv/bin/python -c "{install}"')
        assert succeeds(workspace, "venv/bin/python -Bc 'import new; print(new.x)'") == "7\n"
        for folder in (".", "linked"):
            succeeds(workspace, f"cd {folder} && echo 2 > a && {GIT} commit -qam 2 && git gc -q")
        succeeds(workspace, "rm -rf venv deps .git")
        workspace.reset()
        assert succeeds(workspace, "git -C deps/lib log --format=%s && cat a") == "first\n1\n"
    assert around.state() == before


@pytest.mark.parametrize(
    ("target", "written", "real"),
    [
        ("../disk", "link/old", "disk/old"),
        ("../disk", "link/new", "disk/new"),
        ("../disk", "link/onward/deep", "further/deep"),
        ("../disk/old", "link", "disk/old"),
        ("../disk/new", "link", "disk/new"),
        ("..", "link/disk/old", "disk/old"),
    ],
)
def test_a_write_through_a_link_is_seen_and_undone(
    project, around, isolation, target, written, real
):
    around.write({"disk/old": "mine", "further/deep": "mine"})
    (around / "disk/onward").symlink_to(around / "further")
    (project / "link").symlink_to(target)
    before, read = around.state(), f"cat {written} 2> /dev/null || true"
    with Workspace(project.root, [], isolation) as workspace:
        snapshot = workspace.snapshot()
        assert succeeds(workspace, f"echo theirs > {written} && cat {written}") == "theirs\n"
        assert [workspace.shown(path) for path in snapshot.changes()] == [f"../{real}"]
        snapshot.restore()
        assert succeeds(workspace, read) == project.run(read).stdout
    assert around.state() == before


@needs_namespaces
def test_bulky_things_are_shared_but_cannot_be_changed(project, around, monkeypatch):
    monkeypatch.setattr(copying, "ALLOWANCE", copying.Amount(100, 20_000))
    packages = "project/venv/lib/site-packages"
    large = ["disk/large", f"{packages}/large/library", "single"]
    around.write(dict.fromkeys(large, "x" * 50_000) | {f"{packages}/small/a.py": "", "disk/a": ""})
    project.run("ln -s ../disk ../single .")
    before = around.state()
    with Workspace(project.root, [], "namespace") as workspace:
        for name in (name.removeprefix("project/") for name in large):
            assert succeeds(workspace, f"wc -c < {name}") == "50000\n"
            assert "Read-only file system" in workspace.run(f"echo > {name}").stderr
        succeeds(workspace, "echo > disk/a && echo > disk/b && rm -r venv disk/large")
    assert around.state() == before


def test_without_namespaces_a_link_to_too_much_is_refused(project, around, monkeypatch):
    monkeypatch.setattr(copying, "LARGEST_PROJECT", copying.Amount(100, 20_000))
    (project / "data").symlink_to(around.write({"disk/large": "x" * 50_000}) / "disk")
    with pytest.raises(UserError, match=r"data leads to .*disk.*Nothing was run"):
        Workspace(project.root, [], "copy").__enter__()


def test_undoing_does_not_follow_a_link_that_took_a_folders_place(project, around, isolation):
    project.write({"out/inner/a": "ours"})
    before = around.write({"real/inner/a": "theirs", "real/inner/b": ""}).state()
    with Workspace(project.root, [], isolation) as workspace:
        succeeds(workspace, f"rm -r out && ln -s {around / 'real'} out")
        workspace.reset()
        assert succeeds(workspace, "cat out/inner/*") == "ours"
    assert around.state() == before


def test_daemons_serve_a_whole_run_and_then_end(project):
    daemon = "setsid -f sh -c 'setsid -f sh -c \"echo \\$\\$ > pid; exec sleep 100\"; sleep 100'"
    start = f"rm -f pid; {daemon}; until [ -s pid ]; do sleep 0.01; done; cat pid"
    with Workspace(project.root) as workspace:
        assert not is_running(int(succeeds(workspace, start)))
        with workspace.runners.sharing_daemons():
            pid = int(succeeds(workspace, start))
            succeeds(workspace, f"kill -0 {pid}")
        assert not is_running(pid)


def test_a_running_sccache_server_is_not_used(project, sccache_server):
    before = project.with_program().state()
    with Workspace(project.root) as workspace, workspace.building():
        succeeds(workspace, "make CC='/usr/bin/sccache gcc' && ./app 1")
        assert re.search(r"Compile requests +3\n", succeeds(workspace, "sccache --show-stats"))
    assert project.state() == before
    assert not any(sccache_server.iterdir())


def test_sccache_listens_before_a_build_and_is_gone_after_it(project):
    with Workspace(project.root) as workspace:
        address = "127.0.0.1", int(workspace.environment["SCCACHE_SERVER_PORT"])
        with workspace.building():
            socket.create_connection(address).close()
        with pytest.raises(ConnectionRefusedError):
            socket.create_connection(address)


def test_only_the_ends_of_a_flood_of_messages_are_kept(project):
    flood = "{ echo first; head -c 100M /dev/zero; sleep 0.5; stat -Lc '%n%b' /dev/stderr; } >&2"
    with Workspace(project.root) as workspace:
        errors = workspace.run(flood).stderr
    assert errors.startswith("first")
    assert len(errors) == 2 * KEPT_BYTES
    assert 512 * int(errors.rpartition("stderr")[2]) < 3 * KEPT_BYTES


def test_an_error_quotes_both_streams(project):
    with Workspace(project.root) as workspace:
        tail = workspace.run("echo a first step warns >&2; echo ninja: failed; false").tail
    assert "warns" in tail and "ninja: failed" in tail
