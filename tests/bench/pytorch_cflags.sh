#!/bin/sh
# Checks that PyTorch's real setup.py is repaired from CFLAGS=/usr/include. About a minute.
#
# Usage: pytorch_cflags.sh BUILDWARDEN TARBALL FOLDER
#   TARBALL is pytorch_1.13.1+dfsg.orig.tar.xz, from `apt-get source --download-only pytorch` on
#   Debian 12. The configured tree is left in FOLDER. It needs these packages:
#     cmake ninja-build flatbuffers-compiler protobuf-compiler pybind11-dev python3-dev
#     python3-{numpy,pybind11,setuptools,typing-extensions,yaml}
#     lib{blas,cpuinfo,eigen3,flatbuffers,fmt,fp16,fxdiv,lapack,onnx,protobuf,protoc}-dev
#     lib{psimd,pthreadpool,sleef,xnnpack}-dev
set -eu
[ $# = 3 ] || { echo "usage: $0 BUILDWARDEN TARBALL FOLDER" >&2; exit 2; }
buildwarden=$(realpath "$1")
tree=$3/pytorch-1.13.1
[ ! -e "$tree" ] || { echo "$tree is in the way" >&2; exit 2; }

mkdir -p "$3"
tar -xf "$2" -C "$3"
cd "$tree"

# The tarball's submodules are empty, and configuring needs only this much of them.
touch third_party/pocketfft/pocketfft_hdronly.h third_party/foxi/CMakeLists.txt
printf '%s\n' 'add_library(fmt-header-only INTERFACE)' \
    'add_library(fmt::fmt-header-only ALIAS fmt-header-only)' >third_party/fmt/CMakeLists.txt
export USE_SYSTEM_LIBS=1 BUILD_TEST=0 CCACHE_DISABLE=1 BUILDWARDEN_STATE_DIR="$PWD/../state"
for feature in CUDA ROCM DISTRIBUTED MKLDNN FBGEMM KINETO ITT NNPACK QNNPACK PYTORCH_QNNPACK XNNPACK; do
    export "USE_$feature=0"
done

CFLAGS=/usr/include "$buildwarden" --swap off -- /usr/bin/python3 setup.py build --cmake-only
"$buildwarden" show --json | /usr/bin/python3 -c '
import json, sys
run = json.load(sys.stdin)
assert (run["attempt_count"], run["changes"]["env"]) == (2, {"CFLAGS": None}), run'
test -f build/build.ninja
echo "repaired in two attempts"
