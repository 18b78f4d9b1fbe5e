#include "exam.h"

#include <string.h>
#include <sys/stat.h>

#include <buildwarden/sys/text.h>
#include <buildwarden/sys/units.h>

/* A fault in a variable dooms only a build that will read it. */
static enum bw_health gravity(const struct bw_exam *exam, const char *name)
{
    return bw_build_heeds(&exam->build, name) ? BW_HEALTH_DOOM : BW_HEALTH_WARNING;
}

/* Nothing, for a value that only a shell could split. */
static struct bw_strings split_words(const char *value)
{
    struct bw_strings words = {0};
    bw_autofree char *copy = bw_copy(strpbrk(value, "\"'\\$`") ? "" : value);
    for (char *rest = copy, *word; (word = strsep(&rest, " \t\n"));)
        if (*word)
            bw_strings_add(&words, word);
    return words;
}

static void check_compiler(struct bw_exam *exam, const char *name, const char *value)
{
    bw_autostrings struct bw_strings words = split_words(value);
    if (words.count == 0 || strchr(words.items[0], '=') ||
        bw_build_has_program(&exam->build, value) ||
        bw_build_has_program(&exam->build, words.items[0]))
        return;
    bw_exam_find(exam, gravity(exam, name), "%s names %s, which %s", name, words.items[0],
                 strchr(words.items[0], '/') ? "does not exist" : "is not on PATH");
    bw_exam_mend(exam, "unset %s", name);
}

static bool is_folder(const struct bw_exam *exam, const char *word)
{
    bw_autofree char *path = bw_build_path(&exam->build, word);
    struct stat status;
    return stat(path, &status) == 0 && S_ISDIR(status.st_mode);
}

/* Errs towards yes: -I, -isystem, --sysroot, -Wl,-rpath, -Xlinker and all that look like them. */
static bool may_take_a_path(const char *flag)
{
    static const char *const prefixes[] = {"-i", "--",     "-Wl,", "-Wp,",
                                           "-X", "-rpath", "-cxx", "-res"};
    for (size_t i = 0; i < BW_COUNT(prefixes); i++)
        if (bw_starts_with(flag, prefixes[i]) && !strchr(flag, '='))
            return true;
    return flag[0] == '-' && strlen(flag) == 2 && strchr("ILBFR", flag[1]);
}

static void mend_flag(struct bw_exam *exam, const char *name, struct bw_strings *words,
                      size_t index, const char *replacement)
{
    if (replacement)
        bw_strings_replace(words, index, replacement);
    else
        bw_strings_remove(words, index);

    bw_autofree char *flags = bw_shell_line(words);
    bw_autofree char *value = bw_shell_word(flags);
    if (words->count == 0)
        bw_exam_mend(exam, "unset %s", name);
    else
        bw_exam_mend(exam, "export %s=%s", name, value);
}

static void check_flags(struct bw_exam *exam, const char *name, const char *value)
{
    bw_autostrings struct bw_strings words = split_words(value);
    bool for_linker = bw_same(name, "LDFLAGS");
    for (size_t i = 0; i < words.count; i++) {
        const char *word = words.items[i];
        bw_autofree char *replacement = NULL;
        if (word[0] == '/' && (i == 0 || !may_take_a_path(words.items[i - 1])) &&
            is_folder(exam, word)) {
            replacement = bw_format("%s%s", for_linker ? "-L" : "-I", word);
            bw_exam_find(exam, gravity(exam, name), "%s holds the folder %s without %.2s before it",
                         name, word, replacement);
        } else if (exam->board.is_jetson &&
                   (bw_starts_with(word, "-mfpu=") || bw_starts_with(word, "-mfloat-abi="))) {
            bw_exam_find(exam, gravity(exam, name),
                         "%s holds %s, which only 32-bit ARM compilers take", name, word);
        } else if (for_linker && bw_same(word, "-shared")) {
            bw_exam_find(exam, BW_HEALTH_WARNING, "%s holds -shared, so no test program will run",
                         name);
        } else {
            continue;
        }
        mend_flag(exam, name, &words, i, replacement);
        return;
    }
}

/* Only builds that use CUDA read these, and which those are cannot be seen from here. */
static void check_cuda_folder(struct bw_exam *exam, const char *name, const char *value)
{
    if (is_folder(exam, value))
        return;
    bw_exam_find(exam, BW_HEALTH_WARNING, "%s is %s, which %s", name, value,
                 strchr(value, ':') ? "is a list and not one folder" : "does not exist");
    if (is_folder(exam, "/usr/local/cuda"))
        bw_exam_mend(exam, "export %s=/usr/local/cuda", name);
    else
        bw_exam_mend(exam, "unset %s", name);
}

static void check_job_count(struct bw_exam *exam, const char *name, const char *value)
{
    uint64_t count;
    if (bw_parse_count(value, UINT32_MAX, &count) == 0)
        return;
    bw_exam_find(exam, BW_HEALTH_WARNING, "%s is '%s', which is not a number", name, value);
    bw_exam_mend(exam, "unset %s", name);
}

void bw_check_variables(struct bw_exam *exam)
{
    static const struct {
        const char *name;
        void (*check)(struct bw_exam *exam, const char *name, const char *value);
    } suspects[] = {
        {"CC", check_compiler},           {"CXX", check_compiler},
        {"CFLAGS", check_flags},          {"CXXFLAGS", check_flags},
        {"CPPFLAGS", check_flags},        {"LDFLAGS", check_flags},
        {"CUDA_HOME", check_cuda_folder}, {"CUDA_PATH", check_cuda_folder},
        {"MAX_JOBS", check_job_count},    {"CMAKE_BUILD_PARALLEL_LEVEL", check_job_count},
    };
    size_t found_before = exam->checks.count;
    for (size_t i = 0; i < BW_COUNT(suspects); i++) {
        const char *value = bw_env_get(&exam->build.command.env, suspects[i].name);
        if (value && *value)
            suspects[i].check(exam, suspects[i].name, value);
    }
    if (exam->checks.count == found_before)
        bw_exam_find(exam, BW_HEALTH_OK, "nothing suspect in CC, CFLAGS, CUDA_HOME and the like");
}
