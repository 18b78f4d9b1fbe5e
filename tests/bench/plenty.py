#!/usr/bin/python3
"""What governing costs with memory to spare, on the worst case: many one-line compiles.

Needs ninja-build, gcc and the `build` folder. Takes about three minutes. Run nothing beside it.
"""

import argparse

from timing import WRAPPER, Bench, bench, report_ratio


def write_project(box: Bench, files: int) -> None:
    box.write("one.c", "int one(void) { return 1; }\n")
    box.write("build.ninja", "rule cc\n  command = gcc -c $in -o $out\n"
              + "".join(f"build o/{number}.o: cc one.c\n" for number in range(files)))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rounds", type=int, default=15)
    parser.add_argument("--files", type=int, default=400)
    options = parser.parse_args()
    with bench() as box:
        write_project(box, options.files)
        pairs = []
        for _ in range(options.rounds):
            box.ok("ninja", "-t", "clean")
            wrapped = box.time("wrapped", [*WRAPPER, "ninja"])
            box.ok("ninja", "-t", "clean")
            pairs.append((wrapped, box.time("bare", ["ninja"])))
        report_ratio(f"{options.files} one-line compiles against a bare ninja", pairs)


if __name__ == "__main__":
    main()
