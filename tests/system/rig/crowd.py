"""A build step that survives only alone, to show whether a job count took effect."""

from rig.sandbox import Sandbox

# The first step waits for a second, so the first attempt fails however loaded the machine is.
JOB = """\
#!/bin/sh
cd "{marks}" || exit
die() {{ echo "c++: fatal error: Killed signal terminated program cc1plus" >&2; exit 1; }}
if [ ! -e met ]; then
    touch "arrived.$(mktemp -u XXXXXX)"
    for _ in $(seq 600); do
        [ "$(ls | grep -c arrived)" -lt 2 ] || {{ touch met; die; }}
        sleep 0.05
    done
fi
mkdir alone 2>/dev/null || die
sleep 0.2
rmdir alone
"""


def write_job(box: Sandbox) -> str:
    marks = box.root / "marks"
    marks.mkdir()
    return str(box.write("job", JOB.format(marks=marks)))


def assert_brought_down_to_one_job(box: Sandbox, *command: str) -> None:
    """With two attempts, the second has to be the one with a single job."""
    box.ok("buildwarden", "--max-attempts", "2", "--", *command)
    run = box.show()
    assert run["attempts"][0]["cause"]["kind"] == "out-of-memory"
    assert {"type": "lower-jobs", "jobs": 1} in run["changes"]["actions"]
