#include "protocol.h"

#include <errno.h>
#include <string.h>

#include <buildwarden/sys/text.h>
#include <buildwarden/sys/units.h>

/* What follows `verb`, for the caller to free; null unless this is a whole line that has it. */
static char *argument_of(const char *verb, const char *line, size_t size)
{
    if (size == 0 || line[size - 1] != '\n' || memchr(line, '\0', size))
        return NULL;
    bw_autofree char *text = bw_copy_n(line, size - 1);
    return bw_starts_with(text, verb) ? bw_copy(text + strlen(verb)) : NULL;
}

int bw_swap_parse_request(const char *line, size_t size, uint64_t *bytes, struct bw_error *error)
{
    bw_autofree char *number = argument_of(BW_SWAP_REQUEST, line, size);
    uint64_t asked;
    int result = number ? bw_parse_count(number, BW_SWAP_LARGEST_LEASE, &asked) : -EINVAL;
    if (result == -EINVAL)
        return bw_fail(error, result, "a request is one line: \"lease\" and a number of bytes");
    if (result < 0 || asked < BW_SWAP_SMALLEST_LEASE)
        return bw_fail(error, -ERANGE, "a lease is between %s and %s",
                       bw_size_label(BW_SWAP_SMALLEST_LEASE).text,
                       bw_size_label(BW_SWAP_LARGEST_LEASE).text);
    *bytes = asked;
    return 0;
}

int bw_swap_parse_answer(const char *line, size_t size, uint64_t *bytes, struct bw_error *error)
{
    bw_autofree char *reason = argument_of(BW_SWAP_REFUSED, line, size);
    if (reason)
        return bw_fail(error, -EPERM, "%s", reason);
    bw_autofree char *number = argument_of(BW_SWAP_GRANTED, line, size);
    if (!number || bw_parse_count(number, BW_SWAP_LARGEST_LEASE, bytes) < 0)
        return bw_fail(error, -EPROTO, "the swap helper's answer made no sense");
    return 0;
}
