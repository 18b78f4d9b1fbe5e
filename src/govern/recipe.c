#include "recipe.h"

#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

#include <buildwarden/sys/process.h>
#include <buildwarden/sys/text.h>

#include "arguments.h"

#define IS_AMONG(word, table) (bw_name_index(table, BW_COUNT(table), word) >= 0)

/* clang-format off */
static const char *const takes_value[] = {
    "-x", "-I", "-D", "-U", "-L", "-l", "-B", "-J", "-T", "-z", "-u", "-e", "-MT", "-MQ", "-MJ",
    "-include", "-imacros", "-isystem", "-iquote", "-idirafter", "-isysroot", "--sysroot", "--param",
    "-target", "-mllvm", "-Xclang", "-Xlinker", "-Xassembler", "-Xpreprocessor", "-Xcompiler",
    "-Xptxas", "-Xcudafe", "-Xfatbin", "-gencode", "-arch", "-ccbin", "-soname", "-rpath",
};
static const char *const queries[] = {
    "--version", "--help", "-###", "-dumpversion", "-dumpfullversion", "-dumpmachine", "-dumpspecs",
};
static const char *const preprocess_only[] = {"-E", "-M", "-MM"};
static const char *const names_output[] = {"-o", "--output", "--output-file"};
static const char *const source_endings[] = {
    ".c", ".cc", ".cp", ".cpp", ".cxx", ".c++", ".C", ".cppm", ".cu", ".i", ".ii", ".m", ".mm", ".s",
    ".S", ".h", ".hh", ".hpp", ".hxx", ".f", ".F", ".f90", ".F90", ".f95", ".f03", ".d", ".go", ".rs",
};

/* Anywhere in a word, these mean a stream, or state that the first try would have changed. */
static const char *const not_repeatable[] = {
    "--incremental", "-fmodule-mapper=<", "-fmodule-mapper=|", "-fmodule-mapper==", ",-,",
};
/* clang-format on */

/* The words are borrowed from the arguments. */
struct reading {
    const char *cwd;
    const char *output, *dependency_file, *source, *crate;
    uint64_t source_bytes, flags_hash;
    size_t input_count;
    bool is_query, stops_at_object, stops_at_assembly, writes_dependencies, in_doubt;
};

static bool means_a_stream(const char *word)
{
    for (size_t i = 0; i < BW_COUNT(not_repeatable); i++)
        if (strstr(word, not_repeatable[i]))
            return true;
    return bw_names_a_descriptor(word) || bw_same(word, "-") || bw_same(word, "-o-") ||
           bw_same(word, "-MF-") || bw_ends_with(word, "=-") || bw_ends_with(word, ",-");
}

static int stat_from(const char *cwd, const char *name, struct stat *status)
{
    bw_autofree char *path = bw_path_from(cwd, name);
    return stat(path, status);
}

/* A named pipe or a device gives or takes its content once. Returns a regular file's size. */
static uint64_t inspect_path(struct reading *reading, const char *name)
{
    struct stat status;
    if (bw_same(name, "/dev/null") || stat_from(reading->cwd, name, &status) < 0)
        return 0;
    reading->in_doubt |= !S_ISREG(status.st_mode) && !S_ISDIR(status.st_mode);
    return (uint64_t)status.st_size;
}

static bool is_source(const char *word)
{
    return IS_AMONG(strrchr(word, '.'), source_endings);
}

static void read_input(struct reading *reading, const char *word)
{
    uint64_t bytes = inspect_path(reading, word);
    reading->input_count++;
    if (!reading->source && is_source(word)) {
        reading->source = word;
        reading->source_bytes = bytes;
    }
}

static void read_flag(struct reading *reading, enum bw_family family, const char *word)
{
    if (family == BW_FAMILY_DRIVER) {
        reading->is_query |= IS_AMONG(word, preprocess_only);
        reading->stops_at_object |= bw_same(word, "-c");
        reading->stops_at_assembly |= bw_same(word, "-S");
        reading->writes_dependencies |= bw_same(word, "-MD") || bw_same(word, "-MMD");
    }
    reading->is_query |= IS_AMONG(word, queries);

    if (bw_starts_with(word, "--output=") || bw_starts_with(word, "--output-file="))
        reading->output = strchr(word, '=') + 1;
    else if (bw_starts_with(word, "-o") && !reading->output)
        reading->output = word + 2;
    else if (bw_starts_with(word, "-MF"))
        reading->dependency_file = word + 3;
    else if (!strchr(word, '/')) /* paths differ between two builds of the same thing */
        reading->flags_hash = bw_hash(reading->flags_hash, word);
}

static void read_words(struct reading *reading, enum bw_family family,
                       const struct bw_strings *words)
{
    for (size_t i = 0; i < words->count; i++)
        reading->in_doubt |= means_a_stream(words->items[i]);

    for (size_t i = 0; i < words->count; i++) {
        const char *word = words->items[i], *value = words->items[i + 1];
        bool has_value = i + 1 < words->count;
        if (word[0] != '-' || !word[1]) {
            read_input(reading, word);
            continue;
        }
        if (has_value && IS_AMONG(word, names_output)) {
            reading->output = value;
        } else if (has_value && bw_same(word, "-MF")) {
            reading->dependency_file = value;
        } else if (has_value && bw_same(word, "--crate-name")) {
            reading->crate = value;
        } else if (!has_value || !IS_AMONG(word, takes_value)) {
            read_flag(reading, family, word);
            continue;
        }
        inspect_path(reading, value);
        i++;
    }
}

static char *with_ending(const char *path, const char *ending)
{
    const char *dot = strrchr(bw_base_name(path), '.');
    return bw_format("%.*s%s", (int)(dot ? (size_t)(dot - path) : strlen(path)), path, ending);
}

static char *main_output(const struct reading *reading)
{
    if (reading->output)
        return bw_copy(reading->output);
    if (reading->source && (reading->stops_at_object || reading->stops_at_assembly))
        return with_ending(bw_base_name(reading->source), reading->stops_at_assembly ? ".s" : ".o");
    return bw_copy(reading->crate ?: "a.out");
}

/* As in `ld -r -o all.o all.o new.o`: the first try would have destroyed what the second needs. */
static bool is_an_input_too(const struct reading *reading, const struct bw_strings *words,
                            const char *output)
{
    struct stat written, read;
    if (stat_from(reading->cwd, output, &written) < 0 || !S_ISREG(written.st_mode))
        return false;
    for (size_t i = 0; i < words->count; i++) {
        const char *word = words->items[i];
        bool is_value =
            word == reading->output || (i > 0 && IS_AMONG(words->items[i - 1], takes_value));
        if (word[0] != '-' && !is_value && stat_from(reading->cwd, word, &read) == 0 &&
            read.st_dev == written.st_dev && read.st_ino == written.st_ino)
            return true;
    }
    return false;
}

static void add_output(struct bw_recipe *recipe, const char *cwd, const char *name)
{
    bw_autofree char *path = bw_path_from(cwd, name);
    if (!means_a_stream(name) && !bw_same(path, "/dev/null"))
        bw_strings_add(&recipe->outputs, path);
}

/* As in `gcc -c a.c b.c`. */
static void list_further_objects(struct bw_recipe *recipe, const struct reading *reading,
                                 const struct bw_strings *words)
{
    for (size_t i = 1; i < words->count; i++) {
        const char *word = words->items[i];
        if (word[0] != '-' && word != reading->source && is_source(word) &&
            !IS_AMONG(words->items[i - 1], takes_value)) {
            bw_autofree char *object = with_ending(bw_base_name(word), ".o");
            add_output(recipe, reading->cwd, object);
        }
    }
}

static void list_outputs(struct bw_recipe *recipe, const struct reading *reading,
                         const char *output)
{
    add_output(recipe, reading->cwd, output);
    bw_autofree char *beside = reading->writes_dependencies ? with_ending(output, ".d") : NULL;
    if (reading->dependency_file || beside)
        add_output(recipe, reading->cwd, reading->dependency_file ?: beside);
}

/* The part of a path that stays the same in a fresh clone, or in pip's next random folder. */
static const char *lasting_part(const char *path, const char *cwd)
{
    size_t length = strlen(cwd);
    if (strncmp(path, cwd, length) == 0 && path[length] == '/')
        return path + length + 1;
    return *path == '/' || bw_starts_with(path, "../") ? bw_base_name(path) : path;
}

struct bw_recipe bw_recipe_parse(enum bw_family family, const struct bw_strings *argv,
                                 const char *cwd)
{
    struct bw_arguments arguments = bw_arguments_expand(argv, cwd);
    bw_autostrings struct bw_strings words = arguments.words;
    struct reading reading = {.cwd = cwd, .flags_hash = BW_HASH_SEED};
    read_words(&reading, family, &words);
    if (reading.is_query || (reading.input_count == 0 && !reading.output && arguments.complete))
        return (struct bw_recipe){0};

    bw_autofree char *output = main_output(&reading);
    const char *source = reading.source ?: "";
    struct bw_recipe recipe = {
        .is_job = true,
        .name = bw_copy(reading.crate ?: reading.source ?: output),
        .key = bw_hash(bw_hash(BW_HASH_SEED, lasting_part(source, cwd)), lasting_part(output, cwd)),
        .fingerprint = reading.flags_hash + reading.source_bytes,
    };
    if (family != BW_FAMILY_NEVER_RERUN && !is_an_input_too(&reading, &words, output)) {
        recipe.rerunnable = arguments.complete && !reading.in_doubt;
        if (reading.output || (arguments.complete && !bw_strings_contain(&words, "-fsyntax-only")))
            list_outputs(&recipe, &reading, output);
        if (!reading.output && reading.stops_at_object && arguments.complete)
            list_further_objects(&recipe, &reading, &words);
    }
    return recipe;
}

struct bw_recipe bw_recipe_of(const struct bw_compilers *compilers, pid_t pid)
{
    bw_autostrings struct bw_strings argv = bw_process_arguments("", pid);
    enum bw_family family =
        argv.count > 0 ? bw_compilers_family(compilers, argv.items[0]) : BW_FAMILY_NONE;
    bw_autofree char *cwd = family != BW_FAMILY_NONE ? bw_process_folder("", pid) : NULL;
    return cwd ? bw_recipe_parse(family, &argv, cwd) : (struct bw_recipe){0};
}

void bw_recipe_clear(struct bw_recipe *recipe)
{
    free(recipe->name);
    bw_strings_clear(&recipe->outputs);
}
