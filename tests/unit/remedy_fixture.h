/* Commands and changes from short text, for the remedy tests. */
#pragma once

#include <string.h>

#include <buildwarden/model/json.h>
#include <buildwarden/remedy.h>
#include <buildwarden/sys/text.h>

#include "harness.h"

/* "A=1 tool 'one word'", in the scratch folder. Leading assignments become the environment. */
static inline struct bw_command command_from(const char *line)
{
    struct bw_command command = {.cwd = bw_copy(scratch())};
    while (*(line += strspn(line, " "))) {
        bool is_quoted = *line == '\'';
        size_t length = strcspn(line + is_quoted, is_quoted ? "'" : " ");
        bw_autofree char *word = bw_copy_n(line + is_quoted, length);
        bw_strings_add(command.argv.count == 0 && strchr(word, '=') ? &command.env : &command.argv,
                       word);
        line += length + (is_quoted ? 2 : 0);
    }
    return command;
}

/* JSON, with ' for ". */
static inline struct bw_changes changes_from(const char *text)
{
    bw_autofree char *copy = bw_copy(text);
    for (char *quote; (quote = strchr(copy, '\''));)
        *quote = '"';
    bw_autojson cJSON *json = cJSON_Parse(copy);
    struct bw_changes changes = {0};
    struct bw_error error;
    ck_assert_msg(bw_changes_from_json(json, &changes, &error) == 0, "%s", error.text);
    return changes;
}

static inline void assert_line(const struct bw_strings *words, const char *expected)
{
    bw_autofree char *line = bw_shell_line(words);
    ck_assert_str_eq(line, expected);
}
