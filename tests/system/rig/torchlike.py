"""A tiny project that configures and fails as PyTorch does."""

from rig.sandbox import Sandbox

SETUP_PY = """\
import os, subprocess, sys
os.makedirs("build", exist_ok=True)
if not os.path.exists("build/CMakeCache.txt"):
    print("configuring", flush=True)
    defines = [f"-D{name}={value}" for name, value in os.environ.items() if name.startswith("USE_")]
    if subprocess.call(["cmake", "-GNinja", *defines, ".."], cwd="build"):
        sys.exit(1)
sys.exit(subprocess.call(["cmake", "--build", "."], cwd="build"))
"""

CMAKE_LISTS = """\
cmake_minimum_required(VERSION 3.16)
project(torchlike C)
option(USE_NCCL "" ON)
set(GREETING "default" CACHE STRING "")
add_executable(app app.c)
target_compile_definitions(app PRIVATE GREETING="${GREETING}" $<$<BOOL:${USE_NCCL}>:USE_NCCL>)
"""

APP = """\
#include <stdio.h>
int ncclAllReduce(void);
int main(void)
{
#ifdef USE_NCCL
    ncclAllReduce();
#endif
    puts(GREETING);
}
"""


def write_torchlike(box: Sandbox) -> None:
    box.write("setup.py", SETUP_PY)
    box.write("CMakeLists.txt", CMAKE_LISTS)
    box.write("app.c", APP)


def cached(box: Sandbox, name: str) -> str:
    lines = (box.work / "build/CMakeCache.txt").read_text().splitlines()
    return next(line.split("=", 1)[1] for line in lines if line.startswith(f"{name}:"))
