#!/usr/bin/env python3
"""Times the queries over 100,000 attempts. Each should answer within 50 ms.

Usage: tests/bench/history.py [BUILD_FOLDER]

Real runs of a small compile, one that succeeds and one that fails, are recorded and then copied
until there are enough. Each run has one attempt, which makes the most runs to search. The filters
are timed at their worst too: matching nothing, so that every run is looked at.
"""

import contextlib
import os
import resource
import sqlite3
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

ATTEMPTS = 100_000
TARGET_MS = 50
REPEATS = 9

QUERIES = [
    ["history"],
    ["history", "--json"],
    ["history", "--failed"],
    ["history", "--here"],
    ["history", "--since", "3d"],
    ["history", "--since", "2999-01-01"],
    ["history", "--kind", "source-error"],
    ["history", "--kind", "network"],
    ["history", "--grep", "undeclared"],
    ["history", "--grep", "submodule"],
    ["show"],
    ["show", "1234"],
    ["show", "--json"],
    ["log"],
    ["status"],
    ["--swap", "off", "--", "true"],
]


def record_samples(program: Path, project: Path) -> None:
    project.mkdir(parents=True)
    (project / "good.c").write_text("int main(void) { return 0; }\n")
    (project / "bad.c").write_text("int main(void) { return missing; }\n")
    for name in ("good.c", "good.c", "bad.c"):
        subprocess.run([str(program), "--swap", "off", "--", "gcc", "-O2", "-Wall", "-c", name],
                       cwd=project, capture_output=True, check=False)


def multiply(path: Path) -> None:
    keys = {"_runs": "id", "_attempts": "run_id", "_jobs": "run_id", "_samples": "run_id",
            "_variables": "run_id", "_search": "run_id"}
    with contextlib.closing(sqlite3.connect(path)) as db, db:
        while (count := db.execute("SELECT count(*) FROM runs").fetchone()[0]) < ATTEMPTS:
            for table, key in keys.items():
                names = [row[1] for row in db.execute(f"PRAGMA table_info({table})")]
                columns = ", ".join(f"{key} + {count}" if name == key else name for name in names)
                db.execute(f"INSERT INTO {table} SELECT {columns} FROM {table}"
                           f" WHERE {key} <= {ATTEMPTS - count}")
        assert db.execute("SELECT count(*) FROM attempts").fetchone()[0] == ATTEMPTS


def cpu_seconds() -> float:
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime


def median_ms(command: list[str], folder: str) -> tuple[float, float]:
    """Wall time and CPU time."""
    walls, cpus = [], []
    for _ in range(REPEATS):
        wall, cpu = time.perf_counter(), cpu_seconds()
        subprocess.run(command, cwd=folder, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL,
                       check=True)
        walls.append(time.perf_counter() - wall)
        cpus.append(cpu_seconds() - cpu)
    return 1000 * statistics.median(walls), 1000 * statistics.median(cpus)


def main() -> int:
    program = Path(sys.argv[1] if len(sys.argv) > 1 else "build").resolve() / "buildwarden"
    with tempfile.TemporaryDirectory(dir="/var/tmp") as folder:
        os.environ["BUILDWARDEN_STATE_DIR"] = folder
        record_samples(program, Path(folder, "projects/vision"))
        database = Path(folder, "history.db")
        multiply(database)
        print(f"{ATTEMPTS} attempts in {database.stat().st_size >> 20} MiB; medians of {REPEATS}")
        floor, _ = median_ms([str(program), "--version"], folder)
        print(f"wall ms  CPU ms  against --version ({floor:.1f} ms)")
        slowest = 0.0
        for query in QUERIES:
            wall, cpu = median_ms([str(program), *query], folder)
            slowest = max(slowest, wall)
            print(f"{wall:7.1f} {cpu:7.1f} {wall / floor:6.1f}x  {' '.join(query)}")
    return 0 if slowest <= TARGET_MS else 1


if __name__ == "__main__":
    sys.exit(main())
