#include "window.h"

#include <string.h>

struct bw_recent_line *bw_window_add(struct bw_window *window, const struct bw_line *line,
                                     size_t skipped)
{
    const char *text = line->text + skipped;
    size_t size = line->size - skipped, indent = bw_indent_of(text);
    if (indent == size)
        return NULL;

    struct bw_recent_line *recent = &window->lines[window->count++ % BW_WINDOW_LINES];
    memcpy(recent->bytes, text, size + 1);
    recent->line =
        (struct bw_line){line->number, line->offset, recent->bytes + indent, size - indent};
    recent->indent = indent;
    recent->rule = NULL;
    return recent;
}

const struct bw_recent_line *bw_window_line(const struct bw_window *window, size_t age)
{
    if (age >= BW_MIN(window->count, BW_WINDOW_LINES))
        return NULL;
    return &window->lines[(window->count - 1 - age) % BW_WINDOW_LINES];
}
