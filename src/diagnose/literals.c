#include "literals.h"

#include <ctype.h>
#include <string.h>

#include <buildwarden/sys/text.h>

enum {
    MOST_DEPTH = 16,
    LONGEST_LITERAL = 48,
    /* Literals this long are rare enough that having fewer of them matters more. */
    AMPLE_SIZE = 14,
};

struct parser {
    const char *next;
    unsigned depth;
    bool is_lost; /* in syntax that is not understood here, so nothing can be promised */
};

/* One of `literals` is in every match. A `shortest` of 0 promises nothing. */
struct promise {
    struct bw_strings literals;
    size_t shortest;
};

struct run {
    char text[LONGEST_LITERAL + 1];
    size_t size;
};

enum repeat {
    REPEAT_ONCE,
    REPEAT_AT_LEAST_ONCE,
    REPEAT_MAYBE_NEVER,
};

static struct promise read_alternatives(struct parser *parser);

static bool is_better(size_t shortest, size_t count, const struct promise *best)
{
    if (shortest >= AMPLE_SIZE && best->shortest >= AMPLE_SIZE && count != best->literals.count)
        return count < best->literals.count;
    return shortest > best->shortest;
}

static void end_run(struct run *run, struct promise *best)
{
    if (is_better(run->size, 1, best)) {
        run->text[run->size] = '\0';
        bw_strings_clear(&best->literals);
        bw_strings_add(&best->literals, run->text);
        best->shortest = run->size;
    }
    run->size = 0;
}

static bool take(struct parser *parser, const char *text)
{
    if (*parser->next != *text || !bw_starts_with(parser->next, text))
        return false;
    parser->next += strlen(text);
    return true;
}

static void skip_past(struct parser *parser, char closer)
{
    parser->next = strchrnul(parser->next, closer);
    parser->is_lost |= !take(parser, (char[]){closer, '\0'});
}

static enum repeat read_repeat(struct parser *parser)
{
    char symbol = *parser->next;
    if (symbol != '?' && symbol != '*' && symbol != '+' && symbol != '{')
        return REPEAT_ONCE;
    parser->next++;
    if (symbol == '{') {
        parser->next += strspn(parser->next, "0123456789,");
        parser->is_lost |= !take(parser, "}");
    }
    if (*parser->next == '?' || *parser->next == '+')
        parser->next++;
    return symbol == '+' ? REPEAT_AT_LEAST_ONCE : REPEAT_MAYBE_NEVER;
}

static void skip_class(struct parser *parser)
{
    take(parser, "^");
    take(parser, "]");
    while (*parser->next && *parser->next != ']') {
        parser->is_lost |= take(parser, "[:") || take(parser, "\\Q") || take(parser, "\\c");
        take(parser, "\\");
        parser->next += *parser->next != '\0';
    }
    skip_past(parser, ']');
}

/* Reads one atom that is not a group. Yields the byte that it stands for, or 0 if not just one. */
static char read_atom(struct parser *parser)
{
    char symbol = *parser->next++;
    if (symbol == '[')
        skip_class(parser);
    if (symbol == '[' || symbol == '.' || symbol == '^' || symbol == '$')
        return '\0';
    if (symbol != '\\')
        return symbol;

    char escaped = *parser->next;
    parser->next += escaped != '\0';
    if (!isalnum((unsigned char)escaped))
        return escaped;
    parser->is_lost |= !strchr("bBdDsSwWt", escaped);
    return '\0';
}

/* Reads what follows a group's "(", and tells whether a match consumes the group's content. */
static bool read_group_opening(struct parser *parser)
{
    if (take(parser, "?=") || take(parser, "?!") || take(parser, "?<=") || take(parser, "?<!"))
        return false;
    if (take(parser, "?<") || take(parser, "?P<"))
        skip_past(parser, '>');
    else if (!take(parser, "?:") && !take(parser, "?i:") && !take(parser, "?i"))
        parser->is_lost |= *parser->next == '?' || *parser->next == '*';
    return true;
}

static void read_group(struct parser *parser, struct promise *best)
{
    bool is_consumed = read_group_opening(parser);
    parser->is_lost |= ++parser->depth > MOST_DEPTH;
    struct promise inner = read_alternatives(parser);
    parser->depth--;
    parser->is_lost |= !take(parser, ")");

    bool is_required = read_repeat(parser) != REPEAT_MAYBE_NEVER && is_consumed;
    if (is_required && is_better(inner.shortest, inner.literals.count, best)) {
        bw_strings_clear(&best->literals);
        *best = inner;
    } else {
        bw_strings_clear(&inner.literals);
    }
}

/* All parts of a sequence are needed, so the most telling one will do. */
static struct promise read_sequence(struct parser *parser)
{
    struct promise best = {0};
    struct run run = {0};
    while (!parser->is_lost && *parser->next && *parser->next != '|' && *parser->next != ')') {
        if (take(parser, "(")) {
            end_run(&run, &best);
            read_group(parser, &best);
            continue;
        }
        char byte = read_atom(parser);
        enum repeat repeat = read_repeat(parser);
        if (byte && repeat != REPEAT_MAYBE_NEVER)
            run.text[run.size++] = byte;
        if (!byte || repeat != REPEAT_ONCE || run.size == LONGEST_LITERAL)
            end_run(&run, &best);
    }
    end_run(&run, &best);
    return best;
}

/* Any alternative may be the one that matches, so each must contribute. */
static struct promise read_alternatives(struct parser *parser)
{
    struct promise all = read_sequence(parser);
    while (!parser->is_lost && take(parser, "|")) {
        struct promise branch = read_sequence(parser);
        for (size_t i = 0; i < branch.literals.count; i++)
            bw_strings_add(&all.literals, branch.literals.items[i]);
        all.shortest = BW_MIN(all.shortest, branch.shortest);
        bw_strings_clear(&branch.literals);
    }
    return all;
}

struct bw_strings bw_required_literals(const char *pattern, size_t least_size)
{
    struct parser parser = {.next = pattern};
    struct promise promise = read_alternatives(&parser);
    if (parser.is_lost || *parser.next || promise.shortest < least_size)
        bw_strings_clear(&promise.literals);
    return promise.literals;
}
