#!/usr/bin/env python3
"""What the supervisor itself costs: start-up time, resident memory, and the speed of the relay.

Usage: tests/bench/overhead.py build/buildwarden
"""

import os
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

LOG_MB = 400
BUILD_LINES = """\
[{n}/9000] Building CXX object caffe2/CMakeFiles/torch_cpu.dir/__/aten/src/native/Op{n}.cpp.o
/usr/bin/c++ -DNDEBUG -I../aten/src -O2 -fPIC -Wall -Werror=format -o Op{n}.cpp.o -c Op{n}.cpp
../aten/src/native/Op{n}.cpp:{n}:17: warning: unused variable 'dim' [-Wunused-variable]
  {n} |   const int64_t dim = self.dim();
      |                 ^~~
"""


def median_seconds(command: list[str], repeats: int) -> float:
    def once() -> float:
        began = time.perf_counter()
        subprocess.run(command, stdout=subprocess.DEVNULL, check=True)
        return time.perf_counter() - began
    return statistics.median(once() for _ in range(repeats))


def peak_resident_mib(wrapper: list[str], log: Path) -> float:
    """Read as the command ends, from its grandparent: the guardian stands between them."""
    script = 'cat "$0" >&2; grep VmHWM /proc/$(cut -d" " -f4 /proc/$PPID/stat)/status'
    result = subprocess.run([*wrapper, "sh", "-c", script, str(log)], stdout=subprocess.PIPE,
                            stderr=subprocess.DEVNULL, check=True)
    return int(result.stdout.split()[1]) / 1024


def write_log(path: Path) -> None:
    block = "".join(BUILD_LINES.format(n=n) for n in range(3000)).encode()
    with path.open("wb") as log:
        while log.tell() < LOG_MB * 10**6:
            log.write(block)


def main() -> None:
    if len(sys.argv) != 2:
        sys.exit(__doc__)
    wrapper = [sys.argv[1], "--swap", "off", "--"]
    with tempfile.TemporaryDirectory() as folder:
        os.environ["BUILDWARDEN_STATE_DIR"] = f"{folder}/state"
        wrapped, bare = median_seconds([*wrapper, "true"], 51), median_seconds(["true"], 51)
        print(f"true: {wrapped * 1000:.1f} ms wrapped, {bare * 1000:.1f} ms bare")

        log = Path(folder, "build.log")
        write_log(log)
        wrapped = median_seconds([*wrapper, "cat", str(log)], 3)
        bare = median_seconds(["sh", "-c", 'cat "$0" | cat', str(log)], 3)
        print(f"relay: {LOG_MB / wrapped:.0f} MB/s wrapped, {LOG_MB / bare:.0f} MB/s through cat")
        print(f"supervisor: {peak_resident_mib(wrapper, Path(os.devnull)):.1f} MiB resident idle, "
              f"{peak_resident_mib(wrapper, log):.1f} MiB relaying at full speed")


if __name__ == "__main__":
    main()
