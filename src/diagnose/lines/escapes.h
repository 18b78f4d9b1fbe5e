/* Makes of a line with terminal escapes the text that a terminal would show. */
#pragma once

#include <stddef.h>

/* Also removes NULs. `bytes` has room for one more. Yields the new size. */
size_t bw_remove_escapes(char *bytes, size_t size);
