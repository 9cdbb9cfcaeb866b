"""Servers, guarded figures, and counts from programs that do not end by exit()."""

import socket

import pytest
from support import HOT, is_running, only, target_of

from wt_build.core.decisions import PROGRAM, from_choices
from wt_build.core.units import source_of

# Each request is served by a child that ends by _exit, and the parent is ended by a signal.
SERVER = """#include <arpa/inet.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>
#include "hot.h"
unsigned starting(int);
int main(int argc, char **argv) {
    struct sockaddr_in at = {AF_INET, htons(atoi(argv[1])), {htonl(INADDR_LOOPBACK)}};
    int listening = socket(AF_INET, SOCK_STREAM, 0), yes = 1, rounds;
    if (argc > 2 && daemon(1, 1)) return 1;
    fprintf(stderr, "%u\\n", starting(argc));
    setsockopt(listening, SOL_SOCKET, SO_REUSEADDR, &yes, sizeof yes);
    if (bind(listening, (void *)&at, sizeof at) || listen(listening, 4)) return perror("bind"), 1;
    for (;;) {
        int client = accept(listening, 0, 0);
        if (read(client, &rounds, sizeof rounds) > 0 && rounds < 0) abort();
        if (!fork()) _exit(dprintf(client, "%u\\n", work(rounds, 4001)) < 0);
        wait(0), close(client);
    }
}
"""
CLIENT = """#include <arpa/inet.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>
unsigned starting(int);
int main(int argc, char **argv) {
    struct sockaddr_in at = {AF_INET, htons(atoi(argv[1])), {htonl(INADDR_LOOPBACK)}};
    int server = socket(AF_INET, SOCK_STREAM, 0), rounds = atoi(argv[2]);
    char reply[20] = "";
    if (connect(server, (void *)&at, sizeof at) || write(server, &rounds, 4) < 0) return 1;
    while (read(server, reply, 19) > 0) printf("%s", reply);
    return rounds > 0 && !starting(argc);
}
"""
STARTING = """unsigned starting(int n) {
    for (int i = 0; i < 30000000; i++) n = n * 33 ^ i;
    return n | 1;
}
"""
BUILD = """#!/bin/sh
gcc -O2 -c hot.c starting.c && gcc -O2 server.c hot.o starting.o -o server &&
gcc -O2 client.c starting.o -o client
"""


@pytest.fixture
def port():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]


def with_server(project, port, more="", extra="", rounds=60000):
    settings = f"""build = "./build"
serve = "echo $$ >> {project.outside}/pids; exec ./server {port}{extra}"
ready = "./client {port} 0"
run = "./client {port} {rounds}"
"""
    files = {"server.c": SERVER, "client.c": CLIENT, "starting.c": STARTING, "build": BUILD}
    return project.with_program(settings + more).write(files)


def test_the_server_is_tuned_and_neither_its_start_nor_its_client(project, port):
    result = with_server(project, port, only("level")).tune("--budget 25s")
    assert (result["outcome"], list(result["hot"])) == ("tuned", ["hot.c"])
    assert result["products"] == {"client": "unchanged", "server": "measured"}
    pids = (project.outside / "pids").read_text().split()
    assert len(pids) > 20 and not any(map(is_running, pids))
    project.run(result["rebuild"])
    assert project.is_measured("server")


@pytest.mark.parametrize("extra", ["", " as-a-daemon"])
def test_counts_come_from_a_forked_worker_and_from_a_server_that_a_signal_ends(
    project, port, extra
):
    with_server(project, port, 'hot = ["hot.c", "server.c"]', extra)
    with target_of(project) as (target, _):
        units = target.builder.build(from_choices(PROGRAM, {"pgo": "on"})).profile.units
        counts = {source_of(name): unit.evidence.read_text() for name, unit in units.items()}
    assert " 60000" in counts["hot.c"]
    assert "function main" in counts["server.c"]
    with pytest.raises(ConnectionRefusedError):
        socket.create_connection(("127.0.0.1", port))


@pytest.mark.parametrize(
    ("options", "causes"),
    [
        ("--serve 'echo no config >&2; exit 3'", ["status 3 before it was ready", "no config"]),
        ("--serve 'sleep 100' --budget 10s", ["was not ready after", "still fails"]),
        ("--run './client PORT -1; sleep 0.2'", ["while its client ran"]),
        ("--ready true", ["succeeds before the server is started"]),
        ("--ready ''", ["serve goes with ready"]),
    ],
)
def test_a_server_that_does_not_work_is_explained(project, port, options, causes):
    message = with_server(project, port).refuses(options.replace("PORT", str(port)))
    assert all(cause in message for cause in causes), message


def test_a_taken_port_is_named(project, port):
    with socket.socket() as holder:
        holder.bind(("127.0.0.1", port))
        assert "Its port is taken" in with_server(project, port).refuses("")


@pytest.mark.parametrize(("tail", "outcome"), [(9, "no-gain"), (4, "tuned")])
def test_a_guarded_figure_may_not_rise(project, tail, outcome):
    main = f"""#include <stdio.h>
#include "hot.h"
extern const int level;
int main() {{ printf("%u p99 %d, 0 errors\\n", work(12000, 4001), level == 3 ? {tail} : 5); }}"""
    project.with_program(only("level"))
    project.write({"main.c": main, "hot.c": HOT + "const int level = LEVEL;\n"})
    project.spy('case " $* " in *" -O3 "*) set -- "$@" -DLEVEL=3;; *) set -- "$@" -DLEVEL=2;; esac')
    result = project.tune(r"--run ./app --guard 'p99 (\d+)' --guard '(\d+) errors' --budget 20s")
    assert result["outcome"] == outcome
    if outcome == "tuned":
        assert [g["speedup"] for g in result["guards"].values()] == pytest.approx([5 / 4, 1])
    else:
        assert "a guarded figure rose" in result["rejected"]


def test_a_guard_that_matches_nothing_is_refused(project):
    assert "--guard finds no" in project.with_program().refuses(r"--run ./app --guard 'p9 (\d+)'")
