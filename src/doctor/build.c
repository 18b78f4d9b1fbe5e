#include "build.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include <buildwarden/sys/file.h>
#include <buildwarden/sys/text.h>

/* PyTorch's CMake cache is a few hundred KiB. */
#define LARGEST_FILE (8 * BW_MIB)

static void unwrap(struct bw_command *command)
{
    static const char *const wrappers[] = {"env", "nice", "nohup", "time"};
    while (command->argv.count > 1) {
        char *word = command->argv.items[0], *equals = strchr(word, '=');
        if (equals) {
            *equals = '\0';
            bw_env_set(&command->env, word, equals + 1);
        } else if (bw_name_index(wrappers, BW_COUNT(wrappers), bw_base_name(word)) < 0) {
            return;
        }
        bw_strings_remove(&command->argv, 0);
    }
}

static bool has_any(const struct bw_strings *argv, const char *const *null_terminated)
{
    for (const char *const *word = null_terminated; *word; word++)
        if (bw_strings_contain(argv, *word))
            return true;
    return false;
}

#define HAS_ANY(argv, ...) has_any(argv, (const char *const[]){__VA_ARGS__, NULL})

static enum bw_build_kind classify(const struct bw_strings *argv)
{
    if (argv->count == 0)
        return BW_BUILD_ANY;
    if (HAS_ANY(argv, "--help", "--version", "clean"))
        return BW_BUILD_OPAQUE;

    const char *tool = bw_base_name(argv->items[0]);
    if (bw_same(tool, "ninja") || (bw_same(tool, "cmake") && HAS_ANY(argv, "--build")))
        return BW_BUILD_CONFIGURED;
    if (bw_same(tool, "cmake") && !HAS_ANY(argv, "-E", "-P", "--install", "--preset"))
        return BW_BUILD_CMAKE;
    if (bw_same(tool, "make") || bw_same(tool, "gmake"))
        return BW_BUILD_MAKE;
    if (bw_same(tool, "configure") || (bw_same(tool, "meson") && HAS_ANY(argv, "setup")))
        return BW_BUILD_CONFIGURE;
    if ((bw_starts_with(tool, "python") || bw_starts_with(tool, "pip")) &&
        HAS_ANY(argv, "setup.py", "./setup.py", ".", "./"))
        return BW_BUILD_PYTHON;
    return BW_BUILD_OPAQUE;
}

/* "-B dir" or "-Bdir". */
static const char *option_value(const struct bw_strings *argv, const char *option)
{
    for (size_t i = 1; i < argv->count; i++) {
        const char *word = argv->items[i];
        if (bw_starts_with(word, option))
            return word[strlen(option)] ? word + strlen(option) : argv->items[i + 1];
    }
    return NULL;
}

static const char *named_folder(const struct bw_build *build)
{
    const struct bw_strings *argv = &build->command.argv;
    switch (build->kind) {
    case BW_BUILD_ANY:
        return bw_build_has(build, "CMakeCache.txt") ? NULL : "build";
    case BW_BUILD_PYTHON:
        return "build";
    case BW_BUILD_CMAKE:
        return option_value(argv, "-B");
    default:
        return option_value(argv, HAS_ANY(argv, "--build") ? "--build" : "-C");
    }
}

static const char *named_source(const struct bw_build *build)
{
    const struct bw_strings *argv = &build->command.argv;
    if (build->kind != BW_BUILD_CMAKE)
        return NULL;
    const char *source = option_value(argv, "-S");
    for (size_t i = 1; !source && i < argv->count; i++) {
        bw_autofree char *lists = bw_format("%s/CMakeLists.txt", argv->items[i]);
        source = bw_build_has(build, lists) ? argv->items[i] : NULL;
    }
    return source;
}

static char *find_cache(const struct bw_build *build)
{
    if (HAS_ANY(&build->command.argv, "--fresh", "--cmake") ||
        bw_env_get(&build->command.env, "CMAKE_FRESH"))
        return NULL;
    bw_autofree char *cache =
        bw_format("%s%sCMakeCache.txt", build->folder, bw_ends_with(build->folder, "/") ? "" : "/");
    return bw_build_has(build, cache) ? BW_TAKE(cache) : NULL;
}

struct bw_build bw_build_read(const char *root, const struct bw_command *command)
{
    struct bw_build build = {.root = root, .command = bw_command_copy(command)};
    unwrap(&build.command);
    build.kind = classify(&build.command.argv);
    build.source = named_source(&build) ?: ".";
    build.folder = named_folder(&build) ?: ".";
    build.cache = find_cache(&build);
    return build;
}

void bw_build_clear(struct bw_build *build)
{
    bw_command_clear(&build->command);
    free(build->cache);
}

char *bw_build_path(const struct bw_build *build, const char *path)
{
    if (path[0] == '/')
        return bw_format("%s%s", build->root, path);
    return bw_format("%s%s/%s", build->root, build->command.cwd, path);
}

bool bw_build_has(const struct bw_build *build, const char *path)
{
    bw_autofree char *found = bw_build_path(build, path);
    return access(found, F_OK) == 0;
}

bool bw_build_has_program(const struct bw_build *build, const char *name)
{
    return bw_command_finds_program(build->root, &build->command, name);
}

static char *trim(char *line)
{
    for (char *end = strchr(line, '\0'); end > line && isspace((unsigned char)end[-1]);)
        *--end = '\0';
    return line + strspn(line, " \t");
}

struct bw_strings bw_build_lines(const struct bw_build *build, const char *folder, const char *name)
{
    static const char byte_order_mark[] = "\xef\xbb\xbf";
    struct bw_strings lines = {0};
    bw_autofree char *path = bw_format("%s/%s", folder, name);
    bw_autofree char *found = bw_build_path(build, path);
    bw_autofree char *text = NULL;
    if (bw_read_file(found, LARGEST_FILE, &text, NULL) < 0)
        return lines;

    char *rest = text + (bw_starts_with(text, byte_order_mark) ? strlen(byte_order_mark) : 0);
    for (char *line; (line = strsep(&rest, "\r\n"));)
        bw_strings_add(&lines, trim(line));
    return lines;
}

const char *bw_build_definition(const struct bw_build *build, const char *name)
{
    const char *value = NULL;
    for (size_t i = 1; i < build->command.argv.count; i++) {
        const char *word = build->command.argv.items[i];
        word += bw_starts_with(word, "-D") ? 2 : 0;
        const char *equals = strchr(word, '=');
        if (equals && strcspn(word, ":=") == strlen(name) && bw_starts_with(word, name))
            value = equals + 1;
    }
    return value;
}

/* A makefile's own `CC = gcc` beats the environment; `?=` and `+=` do not. */
static bool makefile_heeds(const struct bw_build *build, const char *variable)
{
    if (option_value(&build->command.argv, "-f"))
        return false;

    bw_autostrings struct bw_strings lines = bw_build_lines(build, build->folder, "Makefile");
    bw_autofree char *use = bw_format("$(%s)", variable);
    bool used = false;
    for (size_t i = 0; i < lines.count; i++) {
        const char *line = lines.items[i];
        if (bw_starts_with(line, "include ") || bw_starts_with(line, "-include "))
            return false;
        if (bw_starts_with(line, variable)) {
            const char *rest = line + strlen(variable);
            if (rest[strspn(rest, " \t:")] == '=')
                return false;
        }
        used |= strstr(line, use) != NULL;
    }
    return used;
}

static bool names_own_compiler(const struct bw_build *build)
{
    return bw_build_definition(build, "CMAKE_C_COMPILER") ||
           bw_build_definition(build, "CMAKE_CXX_COMPILER") ||
           bw_build_definition(build, "CMAKE_TOOLCHAIN_FILE");
}

bool bw_build_heeds(const struct bw_build *build, const char *variable)
{
    if (bw_build_definition(build, variable))
        return false;
    switch (build->kind) {
    case BW_BUILD_ANY:
    case BW_BUILD_CONFIGURE:
        return true;
    case BW_BUILD_CMAKE:
    case BW_BUILD_PYTHON:
        return !build->cache && !names_own_compiler(build);
    case BW_BUILD_MAKE:
        return makefile_heeds(build, variable);
    default:
        return false;
    }
}
