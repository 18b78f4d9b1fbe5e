"""A queued run after a shutdown, a crash or a power cut."""

import contextlib
import json
import os
import resource
import signal
import time
from pathlib import Path
from typing import Callable, Iterable, Optional

import pytest

from rig.history import sql
from rig.queue import Queue
from rig.sandbox import Sandbox, need, wait_for

Damage = Callable[[Path], None]


# The run and its attempts

@pytest.mark.parametrize("number", [signal.SIGTERM, signal.SIGKILL], ids=["shutdown", "crash"])
def test_an_interrupted_run_resumes_with_its_fixes(box: Sandbox, queue: Queue, number: int) -> None:
    box.write("build", '#!/bin/sh\nif [ "$USE_NCCL" != 0 ]; then\n'
                       '  echo "libtorch_cuda.so: undefined reference to \\`ncclAllReduce\'"\n'
                       '  echo "collect2: error: ld returned 1 exit status"; exit 1\nfi\n'
                       "echo $$ >>held.starts; until [ -e held.go ]; do sleep 0.05; done\n")
    run = queue.submit("--on-finish", "echo >>told", "--", "./build")
    queue.await_start()
    wait_for(lambda: box.show(run)["attempt_count"] == 2, "the second attempt's record")
    queue.crash(number)
    wait_for(lambda: box.show(run)["status"] == "interrupted", "the run to read as interrupted")

    queue.release()
    waited = box.ok("buildwarden", "wait", run)
    assert "WITHOUT NCCL" in waited.stderr
    assert [attempt["exit_code"] for attempt in box.show(run)["attempts"]] == [1, None, 0]
    wait_for(lambda: not queue.tickets(), "the ticket to go")
    assert (box.work / "told").read_text() == "\n"


def test_a_resume_waits_until_the_old_build_is_gone(box: Sandbox, queue: Queue) -> None:
    box.write("build", "#!/bin/sh\nif [ -e held.starts ]; then test -e tidied; exit; fi\n"
                       "exec 2>&-; trap 'sleep 2; touch tidied; exit 1' TERM\n"
                       "echo $$ >held.starts; while :; do sleep 0.05; done\n")
    run = queue.submit("--", "./build")
    queue.await_start()
    wait_for(lambda: box.show(run)["attempt_count"] == 1, "the attempt's record")
    os.kill(queue.supervisor(), signal.SIGKILL)
    assert queue.wait(run) == 0


def test_a_run_whose_end_cannot_be_recorded_is_told_and_not_repeated(box: Sandbox,
                                                                     queue: Queue) -> None:
    run = queue.submit_held("--on-finish", "cat >told")
    queue.await_start()
    wait_for(lambda: box.show(run)["attempt_count"] == 1, "the attempt's record")
    resource.prlimit(queue.supervisor(), resource.RLIMIT_FSIZE, (4096, 4096))  # as a full disk
    queue.release()
    wait_for(lambda: not queue.tickets(), "the ticket to go")
    assert json.loads((box.work / "told").read_text())["status"] == "succeeded"
    assert (len(queue.starts()), box.show(run)["status"]) == (1, "interrupted")


@pytest.mark.parametrize("number", [signal.SIGTERM, signal.SIGKILL], ids=["shutdown", "crash"])
def test_a_build_that_keeps_being_interrupted_is_given_up(box: Sandbox, queue: Queue,
                                                          number: int) -> None:
    run = queue.submit_held("--max-attempts", "2")
    for count in (1, 2):
        queue.await_start(count)
        wait_for(lambda: box.show(run)["attempt_count"] == count, "the attempt's record")
        os.kill(queue.supervisor(), number)
    waited = box.run("buildwarden", "wait", run)
    assert waited.returncode == 125 and "--max-attempts" in waited.stderr
    assert (box.show(run)["stop_reason"], len(queue.starts())) == ("attempts-exhausted", 2)


def test_a_script_that_ends_its_own_group_is_no_shutdown(box: Sandbox, queue: Queue) -> None:
    run = queue.submit("--swap=off", "--", "sh", "-c", "echo >>starts; sh -c 'kill 0'; sleep 60")
    assert queue.wait(run) == -signal.SIGTERM
    assert (box.work / "starts").read_text() == "\n"


def test_a_queued_command_can_start_a_session_without_forking(box: Sandbox, queue: Queue) -> None:
    assert queue.wait(queue.submit("--swap=off", "--", "setsid", "sh", "-c", "exit 3")) == 3


def test_no_resume_leaves_it_interrupted_and_tells(box: Sandbox, queue: Queue) -> None:
    run = queue.submit_held("--no-resume", "--on-finish", "cat >told")
    queue.await_start()
    queue.crash()
    assert queue.wait(run) == 125
    assert json.loads((box.work / "told").read_text())["status"] == "interrupted"
    assert (len(queue.starts()), queue.tickets()) == (1, [])


# What the disk may have lost

def test_what_the_disk_may_have_lost_is_made_again(box: Sandbox, queue: Queue) -> None:
    """ninja trusts an emptied header that its log vouches for, and make an emptied object."""
    need("gcc", "make", "ninja")
    box.write("build.ninja", "rule write\n  command = echo '#define N 42' >$out\n"
                             "build n.h: write\n")
    box.write("main.c", '#include "n.h"\nint part(void);\nint main(void) { return N - part(); }\n')
    box.write("part.c", "int part(void) { return 42; }\n")
    box.write("Makefile", "p.lo:\n\techo part.o >$@\n")
    box.write("old.c", "int old;\n")
    box.ok("make", "old.o")
    for name, age in (("old.c", 1000), ("old.o", 900)):
        os.utime(box.work / name, (time.time() - age,) * 2)
    before = (box.work / "old.o").stat().st_mtime

    run = queue.submit("--no-gate", "--", "sh", "-ec",
                       "ninja; make old.o part.o p.lo; test -s p.lo; echo $$ >>held.starts; "
                       "until [ -e held.go ]; do sleep 0.05; done; gcc main.c *.o; ./a.out")
    queue.await_start()
    wait_for(lambda: box.show(run)["attempt_count"] == 1, "the attempt's record")
    queue.crash()
    for name in ("n.h", "part.o", "p.lo"):
        (box.work / name).write_bytes(b"")
    (box.state / "daemon/boot-id").write_text("an earlier boot\n")

    queue.release()
    assert queue.wait(run) == 0
    assert (box.work / "old.o").stat().st_mtime == before


def test_a_reboot_costs_no_object_that_the_build_cannot_make(box: Sandbox, queue: Queue) -> None:
    need("gcc", "make")
    box.write("made.c", "int made;\n")
    box.write("vendor.c", "int vendor;\n")
    box.ok("sh", "-c", "gcc -c vendor.c -o download && rm vendor.c")
    run = queue.submit("--", "sh", "-ec",
                       "make made.o; [ -e held.starts ] || cp download vendor.o; "
                       "echo $$ >>held.starts; until [ -e held.go ]; do sleep 0.05; done; "
                       "cmp download vendor.o")
    queue.await_start()
    wait_for(lambda: box.show(run)["attempt_count"] == 1, "the attempt's record")
    queue.crash()
    made = box.work / "made.o"
    made.write_bytes(made.read_bytes()[:100])
    (box.state / "daemon/boot-id").write_text("an earlier boot\n")

    queue.release()
    assert "buildwarden-old" not in box.ok("buildwarden", "wait", run).stderr
    assert made.stat().st_size > 100


# Each output but the assembly holds whole pages of zeros: as data, or as padding like aarch64's.
COMPILES = {
    "part.o": "gcc -Btools/ -c part.c -o part.o",
    "part.s": "gcc -Btools/ -S part.c -o part.s",
    "part.gch": "gcc -Btools/ -x c-header part.c -o part.gch",
    "app": "gcc -Btools/ -Wl,-z,max-page-size=65536 part.c -o app",
    "stripped": "gcc -Btools/ -Wl,-z,max-page-size=65536 part.c -o stripped",
    "edited.s": "gcc -Btools/ -S part.c -o edited.s",
}


def write_part(box: Sandbox) -> None:
    """With -Btools/, a compile lasts too long to fall between two samples."""
    box.write("tools/cc1", '#!/bin/sh\nsleep 0.6; exec "$(gcc -print-prog-name=cc1)" "$@"\n')
    box.write("part.c", "char table[20000] = {1};\n"
              '__asm__(".text; .fill 20000, 1, 0x90");\nint main(void) { return 0; }\n')


def lose_the_end(path: Path) -> None:
    os.truncate(path, path.stat().st_size - 100)


def lose_a_page(path: Path) -> None:
    """The last but one that holds anything, or of an object, one of its code."""
    content = path.read_bytes()
    used = [at for at in range(0, len(content), 4096) if any(content[at:at + 4096])] * 2
    with path.open("r+b") as file:
        file.seek(4096 if path.suffix == ".o" else used[-2])
        file.write(bytes(min(4096, len(content) - file.tell())))


def cut_power(box: Sandbox, queue: Queue, names: Iterable[str], damage: Optional[Damage]) -> None:
    """A file keeps its time, whatever becomes of its bytes."""
    queue.crash()
    for path in (box.work / name for name in names):
        before = path.stat()
        if damage:
            damage(path)
        os.utime(path, ns=(before.st_atime_ns, before.st_mtime_ns))
    (box.state / "daemon/boot-id").write_text("an earlier boot\n")


def count_finished_outputs(box: Sandbox) -> int:
    return len(sql(box, "SELECT DISTINCT path FROM _outlines"))


@pytest.mark.parametrize("damage", [None, lose_the_end, lose_a_page])
def test_a_resume_takes_a_jobs_output_away_only_if_it_is_damaged(box: Sandbox, queue: Queue,
                                                                 damage: Optional[Damage]) -> None:
    """The step is ticked off, as an ExternalProject's would be, and is not run again."""
    need("gcc", "strip")
    write_part(box)
    run = queue.submit("--swap=off", "--", "sh", "-ec",
                       f"[ -e held.starts ] || {{ {'; '.join(COMPILES.values())}; }}; "
                       "echo $$ >>held.starts; until [ -e held.go ]; do sleep 0.05; done")
    queue.await_start()
    wait_for(lambda: count_finished_outputs(box) == len(COMPILES), "the outputs' record")
    if not damage:
        box.ok("sh", "-c", "strip stripped && sed -i /ident/d edited.s")
    cut_power(box, queue, COMPILES, damage)

    queue.release()
    assert queue.wait(run) == 0
    dates = {name: int((box.work / name).stat().st_mtime) for name in COMPILES
             if (box.work / name).exists()}
    assert dates == ({} if damage else dict.fromkeys(COMPILES, 1))


@pytest.mark.parametrize("damage", [None, lose_the_end, lose_a_page])
def test_a_reboot_takes_a_fetched_object_away_only_if_it_is_damaged(
        box: Sandbox, queue: Queue, damage: Optional[Damage]) -> None:
    need("gcc")
    write_part(box)
    box.ok("gcc", "-c", "part.c", "-o", "download")
    run = queue.submit("--swap=off", "--", "sh", "-ec",
                       "[ -e held.starts ] || cp download vendor.o; "
                       "echo $$ >>held.starts; until [ -e held.go ]; do sleep 0.05; done")
    queue.await_start()
    wait_for(lambda: box.show(run)["attempt_count"] == 1, "the attempt's record")
    cut_power(box, queue, ["vendor.o"], damage)

    queue.release()
    assert queue.wait(run) == 0
    assert (box.work / "vendor.o").exists() == (damage is None)


def test_a_second_resume_keeps_what_the_first_has_passed(box: Sandbox, queue: Queue) -> None:
    """Once it is dated back, nothing shows that a later step changed the file."""
    need("gcc", "strip")
    write_part(box)
    run = queue.submit("--swap=off", "--", "sh", "-ec",
                       f"[ -e held.starts ] || {COMPILES['stripped']}; "
                       "echo $$ >>held.starts; until [ -e held.go ]; do sleep 0.05; done")
    wait_for(lambda: queue.starts() and count_finished_outputs(box), "the output's record")
    box.ok("strip", "stripped")
    os.kill(queue.supervisor(), signal.SIGKILL)
    queue.await_start(2)
    wait_for(lambda: box.show(run)["attempt_count"] == 2, "the second attempt's record")
    queue.crash()

    queue.release()
    assert queue.wait(run) == 0
    assert int((box.work / "stripped").stat().st_mtime) == 1


def test_a_resume_takes_away_an_object_that_its_job_left_cut(box: Sandbox, queue: Queue) -> None:
    """Nobody sees a job's status, so one that a shutdown has killed seems to have finished."""
    need("gcc")
    write_part(box)
    box.write("tools/as", '#!/bin/sh\nas "$@" && truncate -s -100 part\n')
    run = queue.submit("--swap=off", "--", "sh", "-ec",
                       "[ -e held.starts ] || gcc -Btools/ -c part.c -o part; "
                       "echo $$ >>held.starts; until [ -e held.go ]; do sleep 0.05; done")
    queue.await_start()
    wait_for(lambda: count_finished_outputs(box) > 0, "the output's record")
    queue.crash()

    queue.release()
    assert queue.wait(run) == 0
    assert not (box.work / "part").exists()


def test_a_resume_takes_away_half_of_what_an_unfinished_job_wrote(box: Sandbox,
                                                                  queue: Queue) -> None:
    need("gcc")
    os.mkfifo(box.work / "slow.h")
    box.write("part.c", '#include "slow.h"\n')
    run = queue.submit("--swap=off", "--", "sh", "-c",
                       "echo $PPID $$ >pids; [ -e held.go ] || gcc -S part.c -o part.s")
    wait_for(lambda: sql(box, "SELECT 1 FROM _outputs"), "the output's record")
    box.write("part.s", "\t.text\n")
    guardian, command = map(int, (box.work / "pids").read_text().split())
    group = os.getpgid(command)
    assert group != os.getpgrp()
    os.kill(queue.supervisor(), signal.SIGSTOP)
    os.kill(guardian, signal.SIGKILL)  # or it would tidy up
    with contextlib.suppress(ProcessLookupError):
        os.killpg(group, signal.SIGKILL)
    queue.crash()

    queue.release()
    warning = box.ok("buildwarden", "wait", run).stderr
    assert f"check NAME.buildwarden-old and rename it: {box.work}/part.s\n" in warning
    assert not (box.work / "part.s").exists()
    assert (box.work / "part.s.buildwarden-old").read_text() == "\t.text\n"
