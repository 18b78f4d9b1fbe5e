"""rerun starts a command again where it ran, with its variables and the fixes that it ended on."""

import pytest

from rig.sandbox import Sandbox
from rig.torchlike import write_torchlike

# Fails as PyTorch's link does until NCCL is off, and notes what each start was given.
BUILD = """\
#!/bin/sh
echo "nccl=${USE_NCCL-} cflags=${CFLAGS-} tool=$(command -v tool)" >>starts
[ "${USE_NCCL-}" = 0 ] || { echo "a.o: undefined reference to 'ncclAllReduce'"; exit 1; }
"""


def last_start(box: Sandbox) -> str:
    return (box.work / "starts").read_text().splitlines()[-1]


def test_it_runs_in_the_old_folder_with_the_old_variables_and_fixes(box: Sandbox) -> None:
    box.write("build", BUILD)
    tool = box.write("venv/tool", "#!/bin/sh\n")
    box.ok("buildwarden", "--", "./build",
           env={"CFLAGS": "-O1", "PATH": f"{tool.parent}:{box.env['PATH']}"})
    result = box.ok("env", "-C", "/", "buildwarden", "rerun", "1", "--quiet")

    assert last_start(box) == f"nccl=0 cflags=-O1 tool={tool}"
    assert "WITHOUT NCCL" in result.stderr.splitlines()[-1]
    run = box.show()
    assert (run["id"], run["attempt_count"], run["changes"]["env"]) == (2, 1, {"USE_NCCL": "0"})


@pytest.mark.parametrize("command, start", [
    ("env CFLAGS=-O2 buildwarden rerun", "nccl=0 cflags=-O2"),
    ("env USE_NCCL=1 buildwarden rerun", "nccl=1 cflags=-O1"),
    ("buildwarden rerun --keep-features", "nccl= cflags=-O1"),
    ("buildwarden rerun --no-fixes", "nccl= cflags=-O1"),
])
def test_what_the_user_asks_for_now_wins(box: Sandbox, command: str, start: str) -> None:
    box.write("build", BUILD)
    box.ok("buildwarden", "--", "./build", env={"CFLAGS": "-O1"})
    box.run(*command.split())
    assert (last_start(box), box.show()["id"]) == (f"{start} tool=", 2)


def test_a_cache_that_went_stale_again_is_reset_first(box: Sandbox) -> None:
    write_torchlike(box)
    box.ok("buildwarden", "--", "python3", "setup.py")
    box.ok("cmake", "-B", "build", "-DUSE_NCCL=ON")
    box.ok("buildwarden", "rerun")
    assert box.show()["attempt_count"] == 1


def test_it_exits_as_the_command_does(box: Sandbox) -> None:
    box.run("buildwarden", "--", "sh", "-c", "exit 7")
    assert box.run("buildwarden", "rerun").returncode == 7


def test_what_cannot_be_repeated_is_refused_in_one_line(box: Sandbox) -> None:
    def assert_refused(reason: str, *run: str) -> None:
        result = box.run("buildwarden", "rerun", *run)
        assert (result.returncode, result.stderr.count("\n")) == (125, 1)
        assert reason in result.stderr

    assert_refused("no ")
    box.ok("buildwarden", "--", "true", "https://me:hunter2@example.test/simple")
    assert_refused("credential")
    box.ok("sh", "-c", "mkdir gone && cd gone && buildwarden -- true && rmdir ../gone")
    assert_refused("gone")
    assert_refused("99", "99")
    assert_refused("not a run id", "latest")
