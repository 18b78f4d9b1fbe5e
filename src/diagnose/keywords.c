#include "keywords.h"

#include <stdlib.h>
#include <string.h>
#include <strings.h>

enum {
    HASH_BITS = 15,
    CHAINS = 2048,
};

struct keyword {
    char *text;
    size_t size;
    size_t anchor; /* where the four bytes that it is filed under begin */
    uint32_t gram; /* those bytes */
    uint32_t next; /* in its chain, counted from 1; 0 ends it */
    size_t tag;
};

struct bw_keywords {
    bool is_filed[1 << HASH_BITS];
    uint32_t chains[CHAINS];
    struct keyword *items;
    size_t count;
};

static uint32_t gram_at(const char *text)
{
    uint32_t gram;
    memcpy(&gram, text, sizeof gram);
    return gram | 0x20202020; /* lower case */
}

static uint32_t hash_of(uint32_t gram)
{
    return (gram * UINT32_C(0x9e3779b1)) >> (32 - HASH_BITS);
}

/* Logs are mostly paths and flags, which share many words with messages but few gaps in them. */
static size_t choose_anchor(const char *text, size_t size)
{
    const char *gap = memrchr(text, ' ', size - 1);
    size_t anchor = gap ? bw_less((size_t)(gap - text), 2) : size;
    return BW_MIN(anchor, size - BW_SHORTEST_KEYWORD);
}

struct bw_keywords *bw_keywords_new(void)
{
    return BW_NEW(struct bw_keywords);
}

void bw_keywords_add(struct bw_keywords *keywords, const char *text, size_t tag)
{
    size_t size = strlen(text), anchor = choose_anchor(text, size);
    uint32_t gram = gram_at(text + anchor), hash = hash_of(gram);
    uint32_t *chain = &keywords->chains[hash % CHAINS];
    *BW_APPEND(keywords->items, keywords->count) =
        (struct keyword){bw_copy(text), size, anchor, gram, *chain, tag};
    *chain = (uint32_t)keywords->count;
    keywords->is_filed[hash] = true;
}

static bool find_anchored_at(const struct bw_keywords *keywords, const char *text, size_t size,
                             size_t position, struct bw_tags *found)
{
    bool any = false;
    uint32_t gram = gram_at(text + position);
    for (uint32_t link = keywords->chains[hash_of(gram) % CHAINS]; link > 0;) {
        const struct keyword *keyword = &keywords->items[link - 1];
        size_t start = position - keyword->anchor;
        if (keyword->gram == gram && position >= keyword->anchor && start + keyword->size <= size &&
            strncasecmp(text + start, keyword->text, keyword->size) == 0) {
            bw_tags_add(found, keyword->tag);
            any = true;
        }
        link = keyword->next;
    }
    return any;
}

bool bw_keywords_find(const struct bw_keywords *keywords, const char *text, size_t size,
                      struct bw_tags *found)
{
    bool any = false;
    for (size_t i = 0; i + BW_SHORTEST_KEYWORD <= size; i++)
        if (__builtin_expect(keywords->is_filed[hash_of(gram_at(text + i))], false))
            any |= find_anchored_at(keywords, text, size, i, found);
    return any;
}

void bw_keywords_free(struct bw_keywords *keywords)
{
    if (!keywords)
        return;
    for (size_t i = 0; i < keywords->count; i++)
        free(keywords->items[i].text);
    free(keywords->items);
    free(keywords);
}
