#include "escapes.h"

#include <stdlib.h>
#include <string.h>

#include <buildwarden/sys/text.h>

#define ESCAPE '\033'

/* Bright red is not among them: Docker paints all of standard error in it. */
enum {
    RED_TEXT = 31,
    RED_GROUND = 41,
    OTHER_TEXT = 38, /* numbers of another meaning follow these two */
    OTHER_GROUND = 48,
};

/* `c` follows an ESC. Yields what follows the whole sequence, by the grammar of ECMA-48. */
static const char *skip_escape(const char *c, const char *end)
{
    if (c < end && *c == ']') { /* a title or a hyperlink, up to BEL or the next ESC */
        while (c < end && *c != '\a' && *c != ESCAPE)
            c++;
        return c < end && *c == '\a' ? c + 1 : c;
    }
    bool is_control_sequence = c < end && *c == '[';
    char first_final = is_control_sequence ? '@' : '0';
    for (c += is_control_sequence; c < end && *c >= ' ' && *c < first_final; c++)
        ;
    return c < end ? c + 1 : end;
}

static bool turns_red(const char *start, const char *end)
{
    if (start[1] != '[' || end[-1] != 'm')
        return false;
    for (const char *c = start + 2; c < end; c += strspn(c, "0123456789") + 1) {
        long code = strtol(c, NULL, 10);
        if (code == OTHER_TEXT || code == OTHER_GROUND)
            return false;
        if (code == RED_TEXT || code == RED_GROUND)
            return true;
    }
    return false;
}

/* So a runner writes a test's result over its name, and npm a message over its spinner. */
static bool goes_to_margin(const char *start)
{
    return bw_starts_with(start + 1, "[G") || bw_starts_with(start + 1, "[0G") ||
           bw_starts_with(start + 1, "[1G");
}

size_t bw_remove_escapes(char *bytes, size_t size, bool *is_red)
{
    bytes[size] = '\0';
    bool has_lane = *bytes == '#'; /* BuildKit's number must stay */
    bool is_at_margin = false;
    char *kept = strchrnul(bytes, ESCAPE);
    for (const char *c = kept, *end = bytes + size; c < end;) {
        const char *text = c + 1;
        if (*c == ESCAPE) {
            text = skip_escape(text, end);
            *is_red |= turns_red(c, text);
            is_at_margin |= !has_lane && goes_to_margin(c);
        }
        c = strchrnul(text, ESCAPE);
        if (is_at_margin && c > text) {
            kept = bytes;
            is_at_margin = false;
        }
        memmove(kept, text, (size_t)(c - text));
        kept += c - text;
    }
    return (size_t)(kept - bytes);
}
