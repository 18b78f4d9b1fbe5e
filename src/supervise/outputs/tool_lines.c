#include "tool_lines.h"

#include <ctype.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

#include <buildwarden/sys/text.h>

enum {
    MOST_NOTES = 10000,
    MOST_URGENT_NOTES = 500, /* acting on one at once means reading them all */
    MOST_ENTERED = 1024,
    TIMEOUT_STATUS = 124, /* of timeout(1) */
};

static void note(struct bw_tool_lines *lines, enum bw_note kind, const char *path)
{
    if (lines->note_count < MOST_NOTES) {
        lines->note_count++;
        bw_outputs_note(lines->outputs, kind, path);
    }
}

static void note_kill(struct bw_tool_lines *lines)
{
    if (!lines->saw_kill)
        bw_outputs_note(lines->outputs, BW_NOTE_KILL, "");
    lines->saw_kill = true;
}

bool bw_status_tells_of_kill(long status)
{
    return status == TIMEOUT_STATUS || (status > 128 && status <= 128 + SIGSYS);
}

/* Returns the kind of note for the step's target. */
static enum bw_note note_status(struct bw_tool_lines *lines, const char *digits)
{
    long status = strtol(digits, NULL, 10);
    if (!bw_status_tells_of_kill(status))
        return BW_NOTE_FAILED_TARGET;
    note_kill(lines);
    return BW_NOTE_KILLED_TARGET;
}

/* In any language: the path runs from the first slash to somewhere before the closing quote. */
static char *quoted_folder(char *words)
{
    char *path = strchr(words, '/');
    struct stat status;
    for (char *end = path ? path + strlen(path) - 1 : NULL; end && *end != '/'; end--) {
        bool may_be_quote = *end == '\'' || *end == '"' || *end == ' ' || (*end & 0x80);
        *end = '\0';
        if (may_be_quote && end[-1] != '/' && stat(path, &status) == 0)
            return S_ISDIR(status.st_mode) ? path : NULL;
    }
    return NULL;
}

/* make names a folder once as it enters, and once as it leaves. */
static void cross_folder(struct bw_tool_lines *lines, unsigned long level, const char *path)
{
    for (size_t i = 0; i < lines->entered_count; i++) {
        if (lines->entered[i].level == level && bw_same(lines->entered[i].path, path)) {
            free(lines->entered[i].path);
            lines->entered[i] = lines->entered[--lines->entered_count];
            return;
        }
    }
    if (lines->entered_count < MOST_ENTERED)
        *BW_APPEND(lines->entered, lines->entered_count) =
            (struct bw_make_folder){level, bw_copy(path)};
}

/* Under -j several makes of one level may be at work, and the line does not say which it is. */
static void note_target(struct bw_tool_lines *lines, unsigned long level, enum bw_note kind,
                        const char *target)
{
    const char *folder = NULL;
    size_t count = 0;
    for (size_t i = 0; i < lines->entered_count && target[0] != '/'; i++) {
        if (lines->entered[i].level == level) {
            folder = lines->entered[i].path;
            note(lines, BW_NOTE_FOLDER, folder);
            count++;
        }
    }
    bw_autofree char *path = count == 1 ? bw_format("%s/%s", folder, target) : NULL;
    if (lines->note_count < MOST_URGENT_NOTES)
        bw_strings_add(&lines->failed, path ?: target);
    note(lines, kind, path ?: target);
}

/* "Makefile:3: app] Error 137", or before make 4.2, "app] Error 137". */
static void read_make_failure(struct bw_tool_lines *lines, unsigned long level, char *words)
{
    char *end = strrchr(words, ']');
    if (!end)
        return;
    *end = '\0';
    const char *place = strstr(words, ": "), *status = strrchr(end + 1, ' ');
    if (status && isdigit((unsigned char)status[1]))
        note_target(lines, level, note_status(lines, status), place ? place + 2 : words);
    else /* A signal's name. make has removed the target itself, unless it is precious. */
        note_kill(lines);
}

/* What follows the word "make": ": ..." or "[2]: ...". */
static bool read_make_line(struct bw_tool_lines *lines, char *rest)
{
    bool is_a_prefix = strstr(rest, "make[") || strstr(rest, "make: "); /* as "ament_cmake: " */
    if ((rest[0] != '[' && rest[0] != ':') || is_a_prefix)
        return false;
    unsigned long level = 0;
    if (rest[0] == '[') {
        level = strtoul(rest + 1, &rest, 10);
        rest += rest[0] == ']';
    }
    if (bw_starts_with(rest, ": *** [")) {
        read_make_failure(lines, level, rest + strlen(": *** ["));
    } else if (bw_starts_with(rest, ": ")) {
        const char *folder = quoted_folder(rest);
        if (folder)
            cross_folder(lines, level, folder);
    }
    return true;
}

/* "a.o b.o", or from ninja 1.13, "[code=137] a.o b.o". */
static bool read_ninja_failure(struct bw_tool_lines *lines, char *rest)
{
    for (const char *word; (word = strsep(&rest, " "));) {
        if (bw_starts_with(word, "[code="))
            note_status(lines, word + strlen("[code="));
        else if (*word)
            note(lines, BW_NOTE_NINJA_TARGET, word);
    }
    return true;
}

// NOLINTNEXTLINE(readability-non-const-parameter): the other readers cut the line up
static bool read_kill(struct bw_tool_lines *lines, char *rest)
{
    /* Not within a longer name or number, such as a test's. */
    if (!isalnum((unsigned char)*rest) && *rest != '_')
        note_kill(lines);
    return false;
}

/* A line that tells anything has one of these words. */
static const struct sign {
    const char *word;
    size_t rarest; /* the letter by which the word is sought */
    /* Takes what follows the word. Returns whether it has used the line up. */
    bool (*read)(struct bw_tool_lines *lines, char *rest);
} signs[] = {
    {"Killed", 0, read_kill},    {"SIGKILL", 3, read_kill},           {"signal 9", 2, read_kill},
    {"make", 2, read_make_line}, {"FAILED: ", 0, read_ninja_failure},
};

static void remove_colours(char *line)
{
    for (char *at = line; (at = strstr(at, "\033["));) {
        const char *after = at + 2 + strspn(at + 2, "0123456789;");
        after += *after != '\0';
        memmove(at, after, strlen(after) + 1);
    }
}

static void read_line(struct bw_tool_lines *lines, char *line)
{
    remove_colours(line);
    if (bw_ends_with(line, "\r"))
        line[strlen(line) - 1] = '\0';
    for (const struct sign *sign = signs; sign < signs + BW_COUNT(signs); sign++)
        for (char *at = line; (at = strstr(at, sign->word)); at++)
            if (sign->read(lines, at + strlen(sign->word)))
                return;
}

/* Returns `end` where there is none. */
static const char *find_sign(const struct sign *sign, const char *start, const char *end)
{
    size_t length = strlen(sign->word);
    for (const char *at = start; (size_t)(end - at) >= length; at++) {
        at = memchr(at + sign->rarest, sign->word[sign->rarest], (size_t)(end - at) - length + 1);
        if (!at)
            break;
        at -= sign->rarest;
        if (memcmp(at, sign->word, length) == 0)
            return at;
    }
    return end;
}

/* The bytes of the whole lines before the next sign. `places` remembers where each was found. */
static size_t silent_length(const char *bytes, size_t size, const char **places)
{
    const char *first = bytes + size;
    for (size_t i = 0; i < BW_COUNT(signs); i++) {
        if (!places[i] || places[i] < bytes)
            places[i] = find_sign(&signs[i], bytes, bytes + size);
        first = BW_MIN(first, places[i]);
    }
    const char *newline = memrchr(bytes, '\n', (size_t)(first - bytes));
    return newline ? (size_t)(newline + 1 - bytes) : 0;
}

void bw_tool_lines_feed(struct bw_tool_lines *lines, const char *bytes, size_t size)
{
    const char *places[BW_COUNT(signs)] = {0};
    while (size > 0) {
        size_t skipped = lines->length == 0 ? silent_length(bytes, size, places) : 0;
        bytes += skipped;
        size -= skipped;
        const char *newline = memchr(bytes, '\n', size);
        size_t length = newline ? (size_t)(newline - bytes) : size;
        size_t kept = BW_MIN(length, sizeof lines->line - 1 - lines->length);
        memcpy(lines->line + lines->length, bytes, kept);
        lines->length += kept;
        lines->line[lines->length] = '\0';
        if (!newline)
            return;
        read_line(lines, lines->line);
        lines->line[lines->length = 0] = '\0';
        bytes += length + 1;
        size -= length + 1;
    }
}

void bw_tool_lines_clear(struct bw_tool_lines *lines)
{
    for (size_t i = 0; i < lines->entered_count; i++)
        free(lines->entered[i].path);
    free(lines->entered);
    bw_strings_clear(&lines->failed);
}
