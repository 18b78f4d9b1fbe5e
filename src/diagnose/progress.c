#include "progress.h"

#include <string.h>

#include <buildwarden/sys/text.h>

#define LARGEST_COUNT 1000000000

static bool is_digit(char c)
{
    return c >= '0' && c <= '9';
}

/* Reads "12" or Bazel's "1,234", with the blanks around it. Yields what follows, or null. */
static const char *read_count(const char *text, uint64_t *count)
{
    while (*text == ' ')
        text++;
    if (!is_digit(*text))
        return NULL;
    for (*count = 0; is_digit(*text) && *count <= LARGEST_COUNT; text += *text == ',')
        *count = *count * 10 + (uint64_t)(*text++ - '0');
    while (*text == ' ')
        text++;
    return text;
}

/* "3/40" or "42%", followed by one of `closers` or by nothing. */
static bool read_share(const char *text, const char *closers, struct bw_progress *progress)
{
    struct bw_progress share = {.total = 100};
    text = read_count(text, &share.done);
    if (!text || (*text != '/' && *text != '%'))
        return false;
    text = *text == '/' ? read_count(text + 1, &share.total) : text + 1;
    if (!text || !strchr(closers, *text) || share.total == 0 || share.done > share.total)
        return false;
    *progress = share;
    return true;
}

static bool names_crate(const char *line)
{
    if (!bw_starts_with(line, "Compiling "))
        return false;
    const char *gap = strchr(line + strlen("Compiling "), ' ');
    return gap && gap[1] == 'v' && is_digit(gap[2]);
}

bool bw_progress_read(const char *line, struct bw_progress *progress)
{
    switch (line[0]) {
    case '[':
        return read_share(line + 1, "]", progress);
    case 'B': {
        const char *bar_end = bw_starts_with(line, "Building [") ? strchr(line, ']') : NULL;
        return bar_end && read_share(bar_end + 1, ":", progress);
    }
    case 'C':
        if (progress->total > 0 || !names_crate(line))
            return false;
        progress->done++;
        return true;
    default:
        return false;
    }
}
