"""Whether a build that has ended kept the promises. Each check yields its complaints."""

import os
import signal
from dataclasses import dataclass
from pathlib import Path
from typing import Iterator, Optional

from rig.history import listed
from rig.limit import memory_limit
from rig.processes import living
from rig.sandbox import Json, Sandbox

from . import project
from .faults import Disk, Ending, FullDisk, Kill, Neighbour, Suspension, Victim
from .scenario import Scenario

SOCKETS = Path(f"/tmp/buildwarden-{os.geteuid()}")

# The governor's floor, and what the supervisor, the build tool and the waiting jobs take.
OVERHEAD_MIB = 28

STATUS_AFTER = {signal.SIGINT: "cancelled", signal.SIGTERM: "cancelled",
                signal.SIGHUP: "interrupted", signal.SIGKILL: "interrupted"}


@dataclass(frozen=True)
class Aftermath:
    box: Sandbox
    scenario: Scenario
    returncode: int
    output: str
    run: Optional[Json]  # as --on-finish got it, which needs no history
    kernel_kills: int

    @property
    def ending(self) -> Optional[signal.Signals]:
        return next((fault.number for fault in self.scenario.of_kind(Ending) if fault.sent), None)

    def was_full(self, *disks: Disk) -> bool:
        return any(fault.disk in disks for fault in self.scenario.of_kind(FullDisk))

    def victims(self) -> set[Victim]:
        return {fault.victim for fault in self.scenario.of_kind(Kill) if fault.landed}

    def outcome(self) -> str:
        if self.run is None:
            return "killed"
        if self.run["status"] == "failed":
            return f"failed: {self.run['attempts'][-1]['cause']['kind']}"
        return str(self.run["status"])


def _fits(after: Aftermath, source: str, beside_neighbour: bool) -> bool:
    """Tries it, bare and alone."""
    neighbours = after.scenario.of_kind(Neighbour) if beside_neighbour else []
    taken_mib = sum(neighbour.mib for neighbour in neighbours)
    with memory_limit(max(after.scenario.limit_mib - taken_mib - OVERHEAD_MIB, 8)) as limit:
        return after.box.run(*limit.prefix(), "gcc", "-fsyntax-only", source).returncode == 0


def _is_true(after: Aftermath, attempt: Json) -> bool:
    cause = attempt["cause"]
    if cause["kind"] == "out-of-disk":
        return after.was_full(Disk.BUILD, Disk.TMPDIR)
    if cause["rule"] == "killed-by-a-program":
        return bool(after.victims())
    if cause["kind"] != "out-of-memory":
        return False
    blames_others = "Other programs had" in cause["summary"]
    if blames_others and not after.scenario.of_kind(Neighbour):
        return False
    if cause["rule"] == "does-not-fit":
        return not _fits(after, cause["summary"].split()[0], blames_others)
    # A compiler's driver cannot tell one SIGKILL from another, so ours may pass for the kernel's.
    return (cause["rule"] == "jobs-do-not-fit-together" or after.kernel_kills > 0
            or bool(after.victims()))


def is_in_control(after: Aftermath) -> bool:
    """Whether the governor had every rung, and nobody took memory behind its back."""
    scenario = after.scenario
    return (scenario.may_attach and not after.was_full(Disk.SPILL)
            and not scenario.of_kind(Neighbour)
            and all(fault.number != signal.SIGSTOP for fault in scenario.of_kind(Suspension)))


def _could_have_finished(after: Aftermath) -> bool:
    if after.victims() or after.was_full(Disk.BUILD, Disk.TMPDIR):
        return False
    return is_in_control(after) or _fits(after, f"{project.HEAVIEST}.c", beside_neighbour=True)


def _failure(after: Aftermath, run: Json) -> Iterator[str]:
    summary = run["attempts"][-1]["cause"]["summary"]
    told = "".join(after.output.replace("buildwarden:", "").split())
    if "".join(summary.split()) not in told and after.ending is None:
        yield f"the cause was not printed: {summary}"
    if _could_have_finished(after):
        yield f"it gave up on a build that it could have finished: {summary}"


def explanation(after: Aftermath) -> Iterator[str]:
    run, status = after.run, after.returncode
    if run is None:
        if after.ending is None or status != -after.ending:
            yield f"it ended with status {status} and no account of the run"
        return
    if status not in (run["exit_code"], -(run["signal"] or -1), -(after.ending or -1)):
        yield f"it ended with status {status}, which is not the build's"
    for attempt in run["attempts"]:
        if attempt["cause"] and not _is_true(after, attempt):
            yield f"attempt {attempt['number']} has a false cause: {attempt['cause']}"
    if run["status"] == "failed":
        yield from _failure(after, run)
    elif run["status"] not in ("succeeded", after.ending and STATUS_AFTER[after.ending]):
        yield f"the run is {run['status']}, which nobody asked for"


def warnings(after: Aftermath) -> Iterator[str]:
    """However often a compiler gave way, its warnings come once. Ctrl-C drops output."""
    if after.returncode == 0 and after.run and after.run["attempt_count"] == 1 and not after.ending:
        if (count := after.output.count(project.FILLER)) != project.FILLERS_IN_A_BUILD:
            yield f"{count / project.FILLERS_IN_A_BUILD:.4f} times the warnings were shown"


def _gcc_leaves_it_bare_too(after: Aftermath, path: Path) -> bool:
    """make passes SIGTERM to gcc alone, whose young cc1 then makes anew what gcc has removed."""
    if after.scenario.tool == "make" and after.ending == signal.SIGTERM and path.match("cc*.s"):
        return True
    return path.match("cc*") and Victim.DRIVER in after.victims()


def leftovers(after: Aftermath) -> Iterator[str]:
    box = after.box
    yield from (f"the process {name} was left" for name in living(box).values())
    files = [*(path for path in Disk.TMPDIR.folder(box).iterdir()
               if not _gcc_leaves_it_bare_too(after, path)),
             *(path for path in Disk.SPILL.folder(box).iterdir() if path.name != "lost+found"),
             *(path for path in box.work.iterdir() if not project.belongs(path))]
    yield from (f"{path.relative_to(box.root)} was left" for path in files)


def record(after: Aftermath) -> Iterator[str]:
    runs = listed(after.box)
    statuses = [run["status"] for run in runs]
    expected = after.run["status"] if after.run else "interrupted"
    may_be_lost = after.was_full(Disk.STATE) or after.returncode == -signal.SIGKILL
    if "running" in statuses or (statuses != [expected] and not may_be_lost):
        yield f"the history says {statuses} of a run that was {expected}"


def sockets(after: Aftermath) -> Iterator[str]:
    """A supervisor that is killed cannot remove its own. The next one to start must."""
    if after.returncode == -signal.SIGKILL:
        after.box.ok("buildwarden", "--", "true")
    yield from (f"the socket {path.name} was left" for path in SOCKETS.iterdir())


def artefacts(after: Aftermath, bare: dict[str, bytes]) -> Iterator[str]:
    """A half-written object shows only when the next build trusts it."""
    def differences(when: str) -> Iterator[str]:
        made = project.artefacts(after.box)
        return (f"{name} is {'wrong' if name in made else 'missing'} after {when}"
                for name in bare if made.get(name) != bare[name])

    if after.returncode == 0:
        yield from differences("a success")
    follow_up = after.box.run(after.scenario.tool)
    if follow_up.returncode != 0:
        yield f"the follow-up build failed: {(follow_up.stdout + follow_up.stderr)[-300:]}"
    yield from differences("the follow-up build")


def judge(after: Aftermath, bare: dict[str, bytes]) -> list[str]:
    """In this order, because the later checks start processes and write files of their own."""
    return [*leftovers(after), *record(after), *sockets(after), *explanation(after),
            *warnings(after), *artefacts(after, bare)]
