#!/usr/bin/python3
"""A PyTorch C++ extension of four heavy files, in 1.57 times the memory that one of them takes.

Needs root, the `build` folder, and Debian's python3-torch libtorch-dev python3-dev python3-pip
python3-wheel python3-pybind11 pybind11-dev ninja-build. On two cores a round takes about 10
minutes, and the pair through pip about 7. Run nothing beside it.
"""

import argparse
import shutil
from pathlib import Path
from typing import Sequence

from timing import WRAPPER, Bench, Timing, bench, report_ratio

LIMIT_MIB = 2560
SETUP = ["python3", "setup.py", "build_ext"]
PIP = ["python3", "-m", "pip", "install", "--no-build-isolation", "--no-index", "--no-deps",
       "--target", "build/site", "."]


def write_project(box: Bench) -> None:
    sources = [f"csrc/op{number}.cpp" for number in range(4)]
    for number, name in enumerate(sources):
        module = 'PYBIND11_MODULE(TORCH_EXTENSION_NAME, m) { m.def("op3", &op3); }\n'
        box.write(name, "#include <torch/extension.h>\n"
                  f"torch::Tensor op{number}(torch::Tensor x) {{ return x + {number}; }}\n"
                  + (module if name == sources[-1] else ""))
    box.write("setup.py", "from setuptools import setup\n"
              "from torch.utils.cpp_extension import BuildExtension, CppExtension\n"
              f"setup(name='ops', ext_modules=[CppExtension('ops', {sources})],\n"
              "      cmdclass={'build_ext': BuildExtension})\n")


def build(box: Bench, label: str, command: Sequence[str]) -> Timing:
    shutil.rmtree(box.work / "build", ignore_errors=True)
    return box.time(label, command, LIMIT_MIB)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rounds", type=int, default=1)
    parser.add_argument("--trace", type=Path, help="write the jobs' curves here, for replay")
    options = parser.parse_args()

    first_runs, second_runs = [], []
    with bench() as box:
        write_project(box)
        build(box, "MAX_JOBS=2", ["env", "MAX_JOBS=2", *SETUP])
        for _ in range(options.rounds):
            box.forget()
            first = build(box, "buildwarden -- setup.py, first run", [*WRAPPER, *SETUP])
            if options.trace:
                box.write_trace(options.trace, "A PyTorch 1.13 extension, g++ 12 -O2 -g, x86-64")
            serial = build(box, "MAX_JOBS=1", ["env", "MAX_JOBS=1", *SETUP])
            first_runs.append((first, serial))
            second = build(box, "buildwarden -- setup.py, second run", [*WRAPPER, *SETUP])
            second_runs.append((second, serial))
        pip_runs = [(build(box, "buildwarden -- pip, a later run", [*WRAPPER, *PIP]),
                     build(box, "MAX_JOBS=1 pip", ["env", "MAX_JOBS=1", *PIP]))]
    report_ratio("first run against MAX_JOBS=1", first_runs)
    report_ratio("second run against MAX_JOBS=1", second_runs)
    report_ratio("a later run against MAX_JOBS=1, both through pip", pip_runs)


if __name__ == "__main__":
    main()
