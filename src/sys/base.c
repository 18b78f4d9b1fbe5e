#include <buildwarden/sys/base.h>

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static void *or_abort(void *memory)
{
    if (!memory) {
        fputs("buildwarden: out of address space\n", stderr);
        abort();
    }
    return memory;
}

void *bw_alloc(size_t count, size_t size)
{
    return or_abort(calloc(BW_MAX(count, 1), size));
}

void *bw_resize(void *memory, size_t count, size_t size)
{
    return or_abort(reallocarray(memory, BW_MAX(count, 1), size));
}

/* The capacity is not stored: it is the count rounded up to a power of two. */
void *bw_grow(void *items, size_t count, size_t size)
{
    bool full = (count & (count - 1)) == 0;
    char *bytes = full ? bw_resize(items, 2 * count, size) : items;
    memset(bytes + count * size, 0, size);
    return bytes;
}

char *bw_copy(const char *text)
{
    return text ? or_abort(strdup(text)) : NULL;
}

char *bw_copy_n(const char *text, size_t length)
{
    return or_abort(strndup(text, length));
}

char *bw_vformat(const char *format, va_list arguments)
{
    char *text;
    return or_abort(vasprintf(&text, format, arguments) < 0 ? NULL : text);
}

char *bw_format(const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    char *text = bw_vformat(format, arguments);
    va_end(arguments);
    return text;
}

void bw_free_pointer(void *address_of_pointer)
{
    free(*(void **)address_of_pointer);
}

void bw_close(int *fd)
{
    int saved = errno;
    if (*fd >= 0)
        close(*fd);
    *fd = -1;
    errno = saved;
}

int bw_fail(struct bw_error *error, int code, const char *format, ...)
{
    if (error) {
        va_list arguments;
        va_start(arguments, format);
        vsnprintf(error->text, sizeof error->text, format, arguments);
        va_end(arguments);
    }
    return code;
}
