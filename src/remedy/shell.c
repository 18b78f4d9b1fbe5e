#include "shell.h"

#include <ctype.h>
#include <string.h>

#include <buildwarden/sys/text.h>

#define BLANKS " \t"
#define OPERATORS ";&|\n<>"

/* Where the command at `at` ends, or null if that would take a real parser to tell. */
static const char *command_end(const char *at)
{
    char quote = '\0';
    for (; *at && (quote || !strchr(OPERATORS, *at)); at++) {
        if (strchr("\\`#(){}", *at) && quote != '\'')
            return NULL;
        if (!quote && strchr("'\"", *at))
            quote = *at;
        else if (*at == quote)
            quote = '\0';
    }
    return quote || bw_starts_with(at, "<<") ? NULL : at;
}

static bool is_plain(const char *start, const char *end)
{
    for (const char *c = start; c < end; c++)
        if (!isalnum((unsigned char)*c) && !strchr(BLANKS "_-+=%@:,./", *c))
            return false;
    return start < end;
}

/* Without trailing blanks, or the 2 of a following 2>&1. */
static const char *last_word_end(const char *start, const char *end)
{
    if (*end && strchr("<>", *end) && end - start >= 2 && isdigit((unsigned char)end[-1]) &&
        strchr(BLANKS, end[-2]))
        end--;
    while (end > start && strchr(BLANKS, end[-1]))
        end--;
    return end;
}

struct bw_shell_spans bw_shell_plain_commands(const char *text)
{
    struct bw_shell_spans spans = {0};
    bool is_file_name = false;
    for (const char *start = text, *end; (end = command_end(start += strspn(start, BLANKS)));) {
        const char *last = last_word_end(start, end);
        if (!is_file_name && is_plain(start, last))
            *BW_APPEND(spans.items, spans.count) =
                (struct bw_shell_span){(size_t)(start - text), (size_t)(last - text)};
        if (!*end)
            break;
        start = end + strspn(end, OPERATORS);
        is_file_name = strcspn(end, "<>") < (size_t)(start - end);
    }
    return spans;
}

struct bw_strings bw_shell_split(const char *text, struct bw_shell_span span)
{
    bw_autofree char *copy = bw_copy_n(text + span.start, span.end - span.start);
    struct bw_strings words = {0};
    char *rest = copy;
    for (char *word; (word = strtok_r(rest, BLANKS, &rest));)
        bw_strings_add(&words, word);
    return words;
}
