"""Nothing is left behind, except the daemons that a build means to leave."""

import contextlib
import os
import random
import signal
import time
from subprocess import DEVNULL
from typing import Callable

import pytest

from rig import hungry
from rig.brake import Brake
from rig.processes import ending, living, pid_in, state
from rig.sandbox import Sandbox, need, wait_for

PARTS = 4
MAKEFILE = """\
program: main.o $(patsubst %.c,%.o,$(wildcard part*.c))
\tgcc -o $@ $^
%.o: %.c
\tgcc -O1 -pipe -c -o $@ $<
"""
NINJA_RULES = """\
rule cc
  command = gcc -O1 -c -o $out $in
rule link
  command = gcc -o $out $in
"""


def write_project(box: Sandbox) -> None:
    parts = [f"part{i}" for i in range(PARTS)]
    for part in parts:
        terms = "".join(f"    x = x * {i} % 977 + (x > {i});\n" for i in range(150))
        box.write(f"{part}.c", f"int {part}(int x) {{\n{terms}    return x >= 0;\n}}\n")
    box.write("main.c", "".join(f"int {part}(int);\n" for part in parts)
              + f"int main(void) {{ return {'+'.join(f'{part}(1)' for part in parts)}; }}\n")
    box.write("Makefile", MAKEFILE)
    names = ["main", *parts]
    box.write("build.ninja", NINJA_RULES + "".join(f"build {n}.o: cc {n}.c\n" for n in names)
              + f"build program: link {' '.join(f'{n}.o' for n in names)}\n")


def test_kill_9_at_a_random_moment_fifty_times_over(box: Sandbox) -> None:
    need("gcc", "make", "ninja")
    write_project(box)
    began = time.monotonic()
    box.ok("make", "-j2")
    build_seconds = time.monotonic() - began

    moments = random.Random(9)
    for turn in range(50):
        tool = ["make", "ninja"][turn % 2]
        for path in [*box.work.glob("*.o"), box.work / "program", box.work / "pid"]:
            path.unlink(missing_ok=True)
        # The sleep keeps the run alive, should the moment fall after the last job.
        supervisor = box.start("buildwarden", "--", "sh", "-c",
                               f"echo $$ >pid; {tool} -j2; sleep 600", stdout=DEVNULL)
        pid_in(box.work / "pid")
        time.sleep(moments.uniform(0, build_seconds))
        supervisor.kill()
        supervisor.wait()

        wait_for(lambda: not living(box), f"every process to end, in turn {turn}")
        assert box.show()["status"] == "interrupted"
        # gcc loses a file of its own if the signal comes just as it makes it.
        assert [name for name in os.listdir(box.root / "tmp") if not name.startswith("cc")] == []
        box.ok(tool, "-j2")
        assert box.run("./program").returncode == PARTS


@pytest.mark.parametrize("tool", ["make", "ninja"])
def test_after_kill_9_a_compiler_removes_its_temporary_file(box: Sandbox, tool: str) -> None:
    need("gcc", tool)
    brake = Brake(box.root / "brake.h")
    box.write("a.c", brake.line)
    box.write("build.ninja", NINJA_RULES + "build a.o: cc a.c\n")
    supervisor = box.start("buildwarden", "--", tool, "a.o", stdout=DEVNULL)
    brake.await_compiler()
    assert os.listdir(box.root / "tmp")
    supervisor.kill()
    supervisor.wait()
    wait_for(lambda: not living(box), "every process to end")
    brake.release()
    assert os.listdir(box.root / "tmp") == []


def test_killing_the_whole_job_ends_what_had_left_its_group(box: Sandbox) -> None:
    need("ninja")
    box.write("build.ninja", "rule r\n  command = echo $$$$ >pid; exec sleep 600\nbuild x: r\n")
    supervisor = box.start("buildwarden", "--", "ninja", stdout=DEVNULL, start_new_session=True)
    pid_in(box.work / "pid")
    os.killpg(supervisor.pid, signal.SIGKILL)
    supervisor.wait()
    wait_for(lambda: not living(box), "ninja's job to be ended")


def test_the_stopped_get_time_to_tidy_and_the_stubborn_are_killed(box: Sandbox) -> None:
    box.write("tidy", "trap 'sleep 0.3; touch tidied; exit' TERM; echo $$ >pid; kill -STOP $$")
    supervisor = box.start("buildwarden", "--", "sh", "-c", "sh tidy & trap '' TERM; sleep 600")
    tidy = pid_in(box.work / "pid")
    wait_for(lambda: state(tidy) == "T" and "sleep" in living(box).values(), "both to be in place")
    supervisor.kill()
    supervisor.wait()
    wait_for(lambda: not living(box), "both to end")
    assert (box.work / "tidied").exists()


def test_a_killed_guardian_takes_the_command_with_it(box: Sandbox) -> None:
    supervisor = box.start("buildwarden", "-q", "--", "sh", "-c", "echo $PPID >pid; exec sleep 600")
    os.kill(pid_in(box.work / "pid"), signal.SIGKILL)
    assert supervisor.wait(60) == -signal.SIGKILL
    wait_for(lambda: not living(box), "the command to end")


def test_a_failed_command_leaves_no_stray_job(box: Sandbox) -> None:
    assert box.run("buildwarden", "--", "sh", "-c", "sleep 600 & exit 1").returncode == 1
    assert living(box) == {}


def test_a_successful_command_may_leave_a_job(box: Sandbox) -> None:
    box.ok("buildwarden", "--", "sh", "-c", "sleep 600 >/dev/null 2>&1 & echo $! >pid")
    with ending(pid_in(box.work / "pid")) as job:
        assert list(living(box)) == [job]


SERVER = "setsid {} sh -c 'echo $$ >server; exec ./java 600' </dev/null >/dev/null 2>&1"


@pytest.mark.parametrize("start", [SERVER.format("--fork"), SERVER.format("") + " & :"],
                         ids=["detached, as Bazel's", "a JVM beneath its client, as Gradle's"])
def test_a_server_outlives_a_killed_supervisor(box: Sandbox, start: str) -> None:
    (box.work / "java").symlink_to("/bin/sleep")
    supervisor = box.start("buildwarden", "--", "sh", "-c", f"{start}; sleep 600")
    with ending(pid_in(box.work / "server")) as server:
        wait_for(lambda: {"java", "sleep"} <= set(living(box).values()), "server and client")
        os.kill(server, signal.SIGSTOP)
        supervisor.kill()
        supervisor.wait()
        wait_for(lambda: list(living(box)) == [server], "all but the server to end")
        assert state(server) != "T"


def test_a_server_outlives_a_failed_command(box: Sandbox) -> None:
    (box.work / "java").symlink_to("/bin/sleep")
    script = SERVER.format("--fork") + "; until [ -s server ]; do sleep 0.05; done; exit 1"
    assert box.run("buildwarden", "--", "sh", "-c", script).returncode == 1
    with ending(pid_in(box.work / "server")) as server:
        assert list(living(box)) == [server]


def has_paused_compiler(box: Sandbox) -> bool:
    with contextlib.suppress(OSError):  # one may end as we look
        return any(name == "cc1" and state(pid) == "T" for pid, name in living(box).items())
    return False


@pytest.mark.parametrize("kill", [os.kill, os.killpg], ids=["the supervisor", "its whole job"])
def test_jobs_paused_beneath_an_older_server_go_on_after_kill_9(
        box: Sandbox, kill: Callable[[int, int], None]) -> None:
    """The two scripts have the names, arguments and pid files by which Bazel is known."""
    need("gcc", "make")
    hungry.write_project(box, 150, files=4)
    box.write("bazel", "#!/bin/sh\necho pid=$$ >lock; mkfifo asked; read -r answer <asked\n")
    box.write("java", "#!/bin/sh\nmkdir server; echo $$ >server/server.pid.txt\n"
                      "until [ -e asked ]; do sleep 0.05; done\n"
                      "until [ -e enough ]; do make -sBj4; done; touch finished; sleep 600\n")
    server = box.start("./java", f"--workspace_directory={box.work}", f"--output_base={box.work}",
                       start_new_session=True)
    try:
        pid_in(box.work / "server/server.pid.txt")
        supervisor = box.start("buildwarden", "--memory=200M", "--", "./bazel",
                               start_new_session=True)
        try:
            wait_for(lambda: has_paused_compiler(box), "a compiler to be paused")
        finally:
            kill(supervisor.pid, signal.SIGKILL)
            supervisor.wait()
        box.write("enough", "")
        wait_for((box.work / "finished").exists, "the server to finish the build")
        wait_for(lambda: "bw-guardian" not in living(box).values(), "the guardian to end")
        assert server.poll() is None
    finally:
        os.killpg(server.pid, signal.SIGKILL)
        server.wait()
