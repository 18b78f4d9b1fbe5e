/* The text of a CMakeCache.txt, and how changed variables bear on it. No file is touched here. */
#pragma once

#include <buildwarden/model/changes.h>
#include <buildwarden/model/command.h>

struct bw_cache_entry {
    char *name, *type, *value;
};

struct bw_cache {
    struct bw_cache_entry *entries;
    size_t count;
};

#define bw_autocache BW_CLEANUP(bw_cache_clear)

/* Lines that are not entries are skipped. */
struct bw_cache bw_cache_parse(const char *text);
struct bw_cache bw_cache_copy(const struct bw_cache *cache);
void bw_cache_clear(struct bw_cache *cache);

const char *bw_cache_get(const struct bw_cache *cache, const char *name);
/* An entry that is new gets no type, as with -DNAME=value. */
void bw_cache_set(struct bw_cache *cache, const char *name, const char *value);
void bw_cache_remove(struct bw_cache *cache, size_t index);

/* The caller frees these. */
char *bw_cache_text(const struct bw_cache *cache);
/* CMake code that puts the entries in a new cache, beneath any -D on its command line. */
char *bw_cache_script(const struct bw_cache *cache);

/* What the cache took from an environment variable such as CFLAGS, or null. */
const char *bw_cache_memory_of(const struct bw_cache *cache, const char *variable);

/*
 * Whether the cache holds something that would outlast the changes to `before`'s variables.
 * `is_generated` is false for the cache of a configure that failed.
 */
bool bw_cache_is_stale(const struct bw_cache *cache, bool is_generated,
                       const struct bw_changes *changes, const struct bw_command *before);

/* Makes it agree with those changes, and keeps every setting that they do not bear on. */
void bw_cache_update(struct bw_cache *cache, bool is_generated, const struct bw_changes *changes,
                     const struct bw_command *before);

/* Leaves only what a person may have set, and nothing that ties it to the folders it was in. */
void bw_cache_keep_settings(struct bw_cache *cache, const char *folder, bool generator_too);
