"""Remedies on tools that are too large for CI to install."""

import os
import shutil
from pathlib import Path
from typing import Iterator

import pytest

from rig.crowd import assert_brought_down_to_one_job, write_job
from rig.sandbox import Sandbox, need

PIP_WHEEL = ["pip", "wheel", "--no-index", "--no-build-isolation", "--no-deps", "."]


def write_cmake_project(box: Sandbox, folder: str, job: str) -> None:
    box.write(f"{folder}/CMakeLists.txt",
              f"cmake_minimum_required(VERSION 3.16)\n"
              f"project({folder.strip('.') or 'crowd'} NONE)\n"
              f"add_custom_target(a ALL {job})\nadd_custom_target(b ALL {job})\n"
              "install(FILES CMakeLists.txt DESTINATION share)\n")


def test_cargo(box: Sandbox) -> None:
    need("cargo")
    job = write_job(box)
    box.write("Cargo.toml", '[workspace]\nmembers = ["a", "b"]\n')
    for name in "ab":
        box.write(f"{name}/Cargo.toml", f'[package]\nname = "{name}"\nversion = "0.1.0"\n')
        box.write(f"{name}/src/lib.rs", "")
        box.write(f"{name}/build.rs", "fn main() { std::process::exit(std::process::Command::new("
                  f'"{job}").status().unwrap().code().unwrap()) }}')
    box.write(".cargo/config.toml", "[build]\njobs = 3\n")
    assert_brought_down_to_one_job(box, "cargo", "build", "--offline")


def test_go(box: Sandbox) -> None:
    need("go")
    tool = box.write("tool",
                     f'#!/bin/sh\n[ "$2" = -V=full ] || {write_job(box)} || exit\nexec "$@"\n')
    box.write("go.mod", "module crowd\n")
    for name in "ab":
        box.write(f"{name}/{name}.go", f"package {name}\n")
    assert_brought_down_to_one_job(box, "go", "build", "-toolexec", str(tool), "./...")


def test_colcon(box: Sandbox) -> None:
    need("colcon")
    job = write_job(box)
    for name in ("left", "right"):
        write_cmake_project(box, name, job)
    assert_brought_down_to_one_job(box, "colcon", "build")


def test_node_gyp_under_npm(box: Sandbox) -> None:
    need("npm")
    job = write_job(box)
    box.write("package.json", '{"name": "crowd", "version": "1.0.0"}')
    box.write("binding.gyp", repr({"targets": [
        {"target_name": name, "type": "none",
         "actions": [{"action_name": name, "inputs": [], "outputs": [name], "action": [job]}]}
        for name in ("left", "right")]}))
    assert_brought_down_to_one_job(box, "env", "JOBS=max", "npm", "install", "--offline",
                                   "--nodedir=/usr", "--no-audit", "--no-update-notifier")


def test_scikit_build(box: Sandbox) -> None:
    if box.run("python3", "-c", "import skbuild").returncode != 0:
        pytest.skip("scikit-build is not installed")
    write_cmake_project(box, ".", write_job(box))
    box.write("setup.py", "from skbuild import setup\nsetup(name='crowd', packages=[])\n")
    assert_brought_down_to_one_job(box, *PIP_WHEEL)


def test_meson_python(box: Sandbox) -> None:
    if box.run("python3", "-c", "import mesonpy").returncode != 0:
        pytest.skip("meson-python is not installed")
    compiler = box.write("slow-cc", '#!/bin/sh\ncase "$*" in *.p/*" -c "*) '
                         f'{write_job(box)} || exit; esac\nexec cc "$@"\n')
    box.write("pyproject.toml", '[build-system]\nbuild-backend = "mesonpy"\nrequires = []\n'
              '[project]\nname = "crowd"\nversion = "1"\n')
    box.write("meson.build",
              "project('crowd', 'c', version: '1')\nstatic_library('c', 'a.c', 'b.c')\n")
    box.write("a.c", "int a;")
    box.write("b.c", "int b;")
    assert_brought_down_to_one_job(box, "env", f"CC={compiler}", *PIP_WHEEL)


def test_nvcc_gets_the_architecture_of_a_jetson(box: Sandbox) -> None:
    """/proc is stood in for, in a mount namespace, by one with an Orin's device tree."""
    nvcc = shutil.which("nvcc")
    if not nvcc or os.geteuid() != 0:
        pytest.skip("this needs nvcc, and root")
    box.write("k.cu", "__global__ void k() {}\n")
    box.write("Makefile",
              f"CUDAARCHS ?= 30\nk.ptx:\n\t{nvcc} -arch=compute_$(CUDAARCHS) -ptx k.cu\n")
    box.write("proc/device-tree/compatible", "nvidia,p3737-0000\0nvidia,tegra234\0")
    (box.work / "real").mkdir()
    for name in ("self", "meminfo"):
        (box.work / "proc" / name).symlink_to(box.work / "real" / name)
    box.ok("unshare", "-m", "sh", "-c",
           "mount --rbind /proc real && mount --bind proc /proc && "
           "exec buildwarden --no-gate -- make")
    assert ".target sm_87" in (box.work / "k.ptx").read_text()


@pytest.fixture
def bazel(box: Sandbox) -> Iterator[list[str]]:
    """An offline workspace, with empty stand-ins for the repositories that Bazel would fetch."""
    program = shutil.which("bazel")
    if not program:
        pytest.skip("bazel is not on PATH")
    # conda-forge's Bazel needs both.
    box.env.update({name: os.environ.get(name, "") for name in ("JAVA_HOME", "LD_LIBRARY_PATH")})
    options = "common --noenable_bzlmod --experimental_repository_disable_download\n"
    for name in ("rules_cc", "rules_python", "bazel_skylib", "rules_java"):
        stub = box.write(f"../stubs/{name}/WORKSPACE", "").parent.resolve()
        options += f"common --override_repository={name}={stub}\n"
    box.write(".bazelrc", options + "build --spawn_strategy=local --jobs=3\n"
              "build --action_env=LD_LIBRARY_PATH\n")
    box.write("WORKSPACE", "")
    command = [program, f"--output_user_root={box.root}/bazel"]
    yield command
    box.ok(*command, "shutdown")


def write_bazel_steps(box: Sandbox, command: str) -> None:
    box.write("step.bzl", f"""\
def _step(ctx):
    out = ctx.actions.declare_file(ctx.label.name + ".out")
    ctx.actions.run_shell(outputs = [out], command = {command!r} + " && touch " + out.path,
                          use_default_shell_env = True)
    return DefaultInfo(files = depset([out]))
step = rule(_step)
""")
    box.write("BUILD", 'load(":step.bzl", "step")\nstep(name = "a")\nstep(name = "b")\n')


def test_bazel_takes_a_job_count_and_its_actions_a_variable(box: Sandbox, bazel: list[str]) -> None:
    write_bazel_steps(box, write_job(box))
    assert_brought_down_to_one_job(box, *bazel, "build", "//:all")

    write_bazel_steps(box, "([ ${USE_NCCL:-1} = 0 ] || (echo \"a.o: undefined reference to "
                      "'ncclAllReduce'\"; exit 1))")
    result = box.ok("buildwarden", "--", *bazel, "build", "//:all")
    assert "recompiles everything" in result.stderr
    assert Path(box.work, "bazel-bin/a.out").exists()
