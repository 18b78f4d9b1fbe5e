/* Which variables shape a build. No others are stored. */
#include <buildwarden/history.h>

#include <fnmatch.h>

static const char *const patterns[] = {
    /* Compilers, their flags and their search paths */
    "CC",
    "CXX",
    "CPP",
    "FC",
    "LD",
    "AR",
    "AS",
    "*FLAGS",
    "LIBS",
    "LDLIBS",
    "LDSHARED",
    "PATH",
    "CPATH",
    "*_INCLUDE_PATH",
    "LIBRARY_PATH",
    "LD_LIBRARY_PATH",
    "PKG_CONFIG*",
    "CROSS_COMPILE",
    "ARCH",
    "TMPDIR",
    "DESTDIR",
    "PREFIX",
    "SOURCE_DATE_EPOCH",
    /* Build tools */
    "*JOBS",
    "CMAKE_*",
    "MESON_*",
    "NINJA*",
    "BAZEL_*",
    "CARGO_*",
    "RUSTC*",
    "RUSTUP_TOOLCHAIN",
    "GOOS",
    "GOARCH",
    "CGO_*",
    "JAVA_HOME",
    "CCACHE_*",
    "SCCACHE_*",
    "DISTCC_*",
    "COLCON_*",
    "ROS_DISTRO",
    /* Python */
    "PYTHON*",
    "PIP_*",
    "VIRTUAL_ENV",
    "CONDA_PREFIX",
    "PYENV_VERSION",
    "SKBUILD_*",
    /* CUDA, and the switches of the large projects that use it */
    "CUDA*",
    "CUDNN_*",
    "NVCC_*",
    "NCCL_*",
    "TORCH_*",
    "PYTORCH_*",
    "TF_*",
    "FLASH_ATT*",
    "BLAS",
    "USE_*",
    "BUILD_*",
    "WITH_*",
    "ENABLE_*",
    "FORCE_CUDA",
    "DEBUG",
    "REL_WITH_DEB_INFO",
};

bool bw_history_keeps_variable(const char *name)
{
    for (size_t i = 0; i < BW_COUNT(patterns); i++)
        if (fnmatch(patterns[i], name, 0) == 0)
            return true;
    return false;
}
