#!/usr/bin/python3
"""Marks buildwarden and Debian's python3-buildlog-consultant on the labelled logs.

Usage: tests/bench/diagnose_accuracy.py [BUILD_FOLDER]

The consultant has kinds of its own, so only its line is marked. It gets each log without colour,
through both its build and its apt reader, and is right if either names an accepted line.
"""

import importlib
import re
import sys
from collections import Counter
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parents[1] / "system"))
from rig.corpus import Case, diagnose, read_cases  # noqa: E402

READERS = [
    importlib.import_module("buildlog_consultant.common").find_build_failure_description,
    importlib.import_module("buildlog_consultant.apt").find_apt_get_failure,
]


def consultant_is_right(case: Case) -> bool:
    log = re.sub(r"\x1b\[[0-9;]*[A-Za-z]", "", case.log.read_text(errors="replace"))
    matches = [reader(log.splitlines(keepends=True))[0] for reader in READERS]
    named = "".join(line for match in matches if match for line in match.lines)
    return case.accepts_line(named or None)


def main() -> None:
    program = Path(sys.argv[1] if sys.argv[1:] else "build") / "buildwarden"
    cases = read_cases()
    right: Counter[str] = Counter()
    for case in cases:
        mistakes = case.mistakes(diagnose(program, case.log))
        for aspect in ("line", "kind", "retry", "env"):
            right[f"buildwarden, {aspect}"] += aspect not in mistakes
        right["buildlog-consultant, line"] += consultant_is_right(case)
    for name, count in right.items():
        print(f"{name:26} {count:3} of {len(cases)}  {count / len(cases):4.0%}")


if __name__ == "__main__":
    main()
