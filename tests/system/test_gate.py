"""What real compilers do under the gate, above all when a try is ended and run again."""

import shutil

import pytest

from rig import hungry
from rig.sandbox import Sandbox, need, wait_for

# gcc runs cc1 through this. The first cc1 does all its work, and is then killed.
KILL_ONCE = """#!/bin/sh
case $1 in *cc1)
  case " $* " in *" -E "*) exec "$@" ;; esac
  mkdir killed 2>/dev/null && { "$@"; kill -KILL $$; } ;;
esac
exec "$@"
"""
WARNS = '#warning "said once"\nint answer(void) { return 42; }\n'
KILLED_GCC = ["gcc", "-wrapper", "./kill-once"]


@pytest.fixture(autouse=True)
def files(box: Sandbox) -> None:
    box.write("kill-once", KILL_ONCE)
    box.write("a.c", WARNS)


@pytest.mark.parametrize("flags", ["", "-pipe", "-MD -g", "-flto -frandom-seed=1"])
def test_a_killed_compiler_is_run_again_in_place(box: Sandbox, flags: str) -> None:
    command = [*KILLED_GCC, *flags.split(), "-c", "a.c"]
    result = box.ok("buildwarden", "-q", "--", *command)
    rerun = (box.work / "a.o").read_bytes()
    run = box.show()
    assert (run["attempt_count"], run["attempts"][0]["oom_kills"]) == (1, 1)
    assert list((box.root / "tmp").iterdir()) == []

    assert box.ok(*command).stderr == result.stderr
    assert (box.work / "a.o").read_bytes() == rerun


@pytest.mark.parametrize("source", ["-", "/dev/stdin", "@stdin.rsp", "<(cat a.c)"])
def test_a_compile_from_a_stream_is_never_rerun(box: Sandbox, source: str) -> None:
    """A second try would find the stream empty, and succeed with an empty object."""
    box.write("stdin.rsp", "-")
    line = f"cat a.c | {' '.join(KILLED_GCC)} -pipe -x c -c {source} -o a.o"
    result = box.run("buildwarden", "--max-attempts", "1", "--", "bash", "-c", line)
    assert result.returncode == 1
    assert not (box.work / "a.o").exists()


def test_output_on_stdout_is_never_repeated(box: Sandbox) -> None:
    result = box.run("buildwarden", "--max-attempts", "1", "--", *KILLED_GCC, "-S", "a.c", "-o-")
    assert result.stdout.count("answer:") == 1


def test_ccache_keeps_nothing_of_a_lost_try_and_its_hits_are_not_jobs(box: Sandbox) -> None:
    need("ccache", "sqlite3")
    box.write("tools/as", f'#!/bin/sh\nmkdir killed 2>/dev/null && kill -KILL $$\n'
                          f'exec {shutil.which("as")} "$@"\n')
    box.env["COMPILER_PATH"] = str(box.work / "tools")
    box.env["PATH"] = f"/usr/lib/ccache:{box.env['PATH']}"
    miss = box.ok("buildwarden", "-q", "--", "gcc", "-c", "a.c")
    assert box.show()["attempts"][0]["oom_kills"] == 1

    hit = box.ok("buildwarden", "-q", "--", "gcc", "-c", "a.c")
    assert hit.stderr == miss.stderr
    assert "said once" in hit.stderr and "Killed" not in hit.stderr
    jobs = box.ok("sqlite3", str(box.state / "history.db"), "SELECT job_count FROM attempts")
    assert jobs.stdout.split() == ["1", "0"]


@pytest.mark.parametrize("own_options", ["", 'char *__asan_default_options(void) { return ""; }'])
def test_an_asan_program_runs_and_still_finds_its_bug(box: Sandbox, own_options: str) -> None:
    box.write("check.c", f"#include <stdlib.h>\n{own_options}\n"
              "int main(int argc, char **argv) { char *p = calloc(2, 1); "
              "int r = p[argc]; free(p); return r; }\n")
    box.ok("gcc", "-fsanitize=address", "check.c", "-o", "check")
    quiet = 'ASAN_OPTIONS=$ASAN_OPTIONS:log_path=stderr exec ./check "$@"'
    box.ok("buildwarden", "--", "sh", "-c", quiet, "sh")
    result = box.run("buildwarden", "--", "sh", "-c", quiet, "sh", "overflow")
    assert "heap-buffer-overflow" in result.stderr


@pytest.mark.parametrize("compiler", ["gcc", "clang"])
def test_an_error_stays_an_error_with_sigchld_ignored(box: Sandbox, compiler: str) -> None:
    need(compiler)
    box.write("bad.c", "int main(void) { return missing; }\n")
    command = ["env", "--ignore-signal=CHLD", compiler, "-c", "bad.c"]
    bare = box.run(*command)
    assert box.run("buildwarden", "--", *command).returncode == bare.returncode != 0


def test_a_job_that_ignores_sigterm_is_evicted_all_the_same(box: Sandbox) -> None:
    hungry.write_project(box, 500, files=2)
    box.ok("buildwarden", "--memory", "200M", "--", "env", "--ignore-signal=TERM", "make", "-j2")
    box.ok("./app")
    assert list((box.root / "tmp").iterdir()) == []


def test_compilers_that_wait_for_each_other_are_released(box: Sandbox) -> None:
    """With no memory, only one is let in; and that one reads what the other has yet to write."""
    box.ok("mkfifo", "pipe.s")
    line = "gcc -c pipe.s & sleep 0.3; gcc -w -S a.c -o - >pipe.s; wait $!"
    box.ok("buildwarden", "--memory", "1M", "--", "sh", "-c", line)
    assert " T answer" in box.ok("nm", "pipe.o").stdout


def test_colour_survives_on_a_terminal(box: Sandbox) -> None:
    need("script")
    box.env["TERM"] = "xterm"
    bare = box.ok("script", "-qec", "gcc -c a.c", "/dev/null").stdout
    assert "\x1b[" in bare
    assert box.ok("script", "-qec", "buildwarden -q -- gcc -c a.c", "/dev/null").stdout == bare


def test_a_bare_make_j_needs_few_descriptors(box: Sandbox) -> None:
    targets = " ".join(f"{number}.o" for number in range(80))
    box.write("Makefile", f".PHONY: all\nall: {targets}\n%.o: a.c\n\t@gcc -w -c a.c -o $@\n")
    box.ok("prlimit", "--nofile=64", "buildwarden", "--", "make", "-j")
    assert len(hungry.objects(box.work)) == 80


def test_a_missing_gate_costs_one_warning(box: Sandbox) -> None:
    copy = box.root / "copy"
    shutil.copytree(box.prefix, copy, ignore=shutil.ignore_patterns("*.so"))
    result = box.ok(str(copy / "bin/buildwarden"), "--", "gcc", "-w", "-c", "a.c")
    assert result.stderr.count("buildwarden:") == 1 and "without the gate" in result.stderr


def test_the_gate_loads_from_a_path_with_a_space(box: Sandbox) -> None:
    copy = box.root / "my programs"
    shutil.copytree(box.prefix, copy)
    result = box.ok(str(copy / "bin/buildwarden"), "-q", "--", *KILLED_GCC, "-w", "-c", "a.c")
    assert result.stderr == ""
    assert box.show()["attempt_count"] == 1


def test_a_compiler_born_with_children_is_not_rerun(box: Sandbox) -> None:
    """bash starts `cat` from the process that becomes gcc. Ending the try would end it too."""
    line = f"{' '.join(KILLED_GCC)} -c a.c 2> >(cat >log); echo $?"
    assert box.ok("buildwarden", "--", "bash", "-c", line).stdout == "1\n"
    wait_for(lambda: "Killed" in (box.work / "log").read_text(), "the reader to get the error")
