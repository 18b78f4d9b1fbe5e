/* Architectures are compared as nvcc numbers them: 8.7 is 87. */
#include "exam.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>

#include <buildwarden/sys/text.h>

/* JetPack 4 is bound to CUDA 10.2. Later releases can upgrade theirs. */
#define NEWEST_ON_JETPACK_4 75

struct setting {
    const char *name;
    bool in_environment; /* as well as after -D */
    bool cmake_style; /* "87", with PTX unless it ends in "-real"; otherwise "8.7" or "8.7+PTX" */
};

static const struct setting settings[] = {
    {"TORCH_CUDA_ARCH_LIST", true, false},
    {"CUDAARCHS", true, true},
    {"CMAKE_CUDA_ARCHITECTURES", false, true},
    {"CUDA_ARCH_BIN", false, false},
};

/* How the code for a list of architectures would fare on the board. */
struct fit {
    bool exact;
    bool may_run; /* through PTX, an older chip of the same family, or a name such as "native" */
    unsigned others;
    unsigned long newest;
};

static unsigned long take_architecture(const char *text, const char **suffix)
{
    char *end;
    unsigned long number = strtoul(text, &end, 10);
    if (end[0] == '.' && isdigit((unsigned char)end[1])) {
        number = number * 10 + (unsigned long)(end[1] - '0');
        end += 2;
    }
    *suffix = end;
    return number;
}

static struct fit weigh(const struct setting *setting, const char *list, const char *board_arch)
{
    struct fit fit = {0};
    const char *suffix;
    unsigned long board = take_architecture(board_arch, &suffix);
    bw_autofree char *copy = bw_copy(list);
    for (char *rest = copy, *word; (word = strsep(&rest, "; ,\"'"));) {
        if (!*word)
            continue;
        unsigned long arch = take_architecture(word, &suffix);
        bool has_ptx =
            setting->cmake_style ? !bw_same(suffix, "-real") : !!strcasestr(suffix, "PTX");
        fit.exact |= arch == board;
        fit.may_run |= arch == 0 || (arch <= board && (has_ptx || arch / 10 == board / 10));
        fit.others += arch != 0 && arch != board;
        fit.newest = BW_MAX(fit.newest, arch);
    }
    return fit;
}

static void advise_board_arch(struct bw_exam *exam, const struct setting *setting, bool as_flag)
{
    const char *arch = exam->board.cuda_arch;
    int major_length = (int)strcspn(arch, ".");
    bw_exam_mend(exam, "%s%s=%.*s%s", as_flag ? "cmake -D" : "export ", setting->name, major_length,
                 arch, arch + major_length + setting->cmake_style);
}

static void check_setting(struct bw_exam *exam, const struct setting *setting, const char *list,
                          bool as_flag)
{
    const char *arch = exam->board.cuda_arch;
    struct fit fit = weigh(setting, list, arch);
    enum bw_health grave =
        as_flag || bw_build_heeds(&exam->build, setting->name) ? BW_HEALTH_DOOM : BW_HEALTH_WARNING;

    if (exam->board.jetpack == 4 && fit.newest > NEWEST_ON_JETPACK_4) {
        bw_exam_find(exam, grave, "%s is %s, but JetPack 4's nvcc knows nothing after 7.5",
                     setting->name, list);
    } else if (!fit.exact && !fit.may_run) {
        bw_exam_find(exam, grave, "%s is %s, but this board's GPU is %s and will not run that code",
                     setting->name, list, arch);
    } else if (fit.others > 0) {
        bw_exam_find(exam, BW_HEALTH_NOTE, "%s is %s; this board needs only %s, and %s",
                     setting->name, list, arch,
                     fit.exact ? "each other one costs time" : "runs that best");
    } else {
        bw_exam_find(exam, BW_HEALTH_OK, "%s is %s, which suits this board", setting->name, list);
        return;
    }
    advise_board_arch(exam, setting, as_flag);
}

static void check_architectures(struct bw_exam *exam)
{
    size_t found_before = exam->checks.count;
    for (const struct setting *setting = settings; setting < settings + BW_COUNT(settings);
         setting++) {
        const char *flag = bw_build_definition(&exam->build, setting->name);
        const char *list = flag;
        if (!flag && setting->in_environment)
            list = bw_env_get(&exam->build.command.env, setting->name);
        if (list && *list)
            check_setting(exam, setting, list, flag != NULL);
    }
    if (exam->checks.count == found_before)
        bw_exam_find(exam, BW_HEALTH_OK, "architecture %s; no variable asks for another",
                     exam->board.cuda_arch);
}

void bw_check_cuda(struct bw_exam *exam)
{
    if (*exam->board.cuda_arch) {
        check_architectures(exam);
    } else if (exam->board.is_jetson) {
        bw_exam_find(exam, BW_HEALTH_NOTE,
                     "the chip cannot be told from here, so no architecture is checked");
        bw_exam_mend(exam, "buildwarden doctor  # on the host");
    } else {
        bw_exam_find(exam, BW_HEALTH_OK, "no Jetson GPU to check architectures against");
    }
    if (exam->board.is_jetson && bw_build_has(&exam->build, "/usr/local/cuda/bin/nvcc") &&
        !bw_build_has_program(&exam->build, "nvcc")) {
        bw_exam_find(exam, BW_HEALTH_NOTE, "nvcc is installed, but not on PATH");
        bw_exam_mend(exam, "export PATH=/usr/local/cuda/bin:$PATH");
    }
}
